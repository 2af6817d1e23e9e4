"""The one kernel of all CEC functions, and the layout of the ``data`` array that it interprets.

A function is one component, or a weighted mean of several (a composition). A component shifts and rotates the
candidate, and sums terms: basic functions of ranges of the variables (several in a hybrid function).
Candidates are transposed so that each occupies one SIMD lane, and no instruction mixes lanes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    REGISTER_WIDTH,
    allocate_aligned,
    broadcast_like,
    fma,
    load_column,
    load_panel,
    load_scalar,
    sqrt,
    store_vector,
)
from fastmeta._numba.vector_math import select_positive
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import exp
from fastmeta.objectives.suites.cec_functions import evaluate_basic_function, square, vector_kernel

# Five rows of two registers hide the latency of a multiply-add, and divide every dimension but 2.
TILE_ROWS = 5
_FUNCTION_HEADER, _COMPONENT_HEADER, _TERM_HEADER = 3, 5, 4
# The official code's weight for a component at its own shift vector.
_INFINITE_WEIGHT = 1e99


class Term(NamedTuple):
    """A basic function of ``scales * v[start : start + len(scales)] + offset``.

    ``v`` is the rotated vector if ``rotated``, else the shifted one.
    """

    function: int
    rotated: bool
    start: int
    scales: Floats
    offset: float


class Component(NamedTuple):
    """``factor * sum(terms) + bias``. In a composition, ``sigma`` is the width of its weight."""

    shift: Floats
    rotation: Floats
    terms: Sequence[Term]
    factor: float
    bias: float
    sigma: float


def pack_components(components: Sequence[Component], bias: float) -> Floats:
    """The ``data`` of ``evaluate_cec``. Each header is followed by its arrays, then by its parts."""
    dim = len(components[0].shift)
    parts: list[Any] = [(dim, len(components), bias)]
    for component in components:
        # Tiles of TILE_ROWS rows, each stored column by column. A rotation that no term reads is left out.
        padded = np.pad(component.rotation, ((0, -dim % TILE_ROWS), (0, 0)))
        tiles = padded.reshape(-1, TILE_ROWS, dim).transpose(0, 2, 1)
        if not any(term.rotated for term in component.terms):
            tiles = tiles[:0]
        parts += [(len(tiles), len(component.terms), component.factor, component.bias, component.sigma)]
        parts += [component.shift, tiles.ravel()]
        for term in component.terms:
            first_row = term.start + (dim if term.rotated else 0)
            parts += [(term.function, first_row, len(term.scales), term.offset), term.scales]
    return np.concatenate(parts)


@vector_kernel
def _rotate(rows: Floats, dim: int, data: Floats, cursor: int, tile_count: int) -> int:
    """Multiply the first ``dim`` rows by the matrix at ``cursor``, into the next rows. Returns its end."""
    for tile in range(tile_count):
        a = b = c = d = e = broadcast_like(load_panel(rows, 0), 0.0)
        for j in range(dim):
            x = load_panel(rows, j * PANEL_WIDTH)
            a = fma(x, load_scalar(data, cursor), a)
            b = fma(x, load_scalar(data, cursor + 1), b)
            c = fma(x, load_scalar(data, cursor + 2), c)
            d = fma(x, load_scalar(data, cursor + 3), d)
            e = fma(x, load_scalar(data, cursor + 4), e)
            cursor += TILE_ROWS
        offset = (dim + tile * TILE_ROWS) * PANEL_WIDTH
        store_vector(rows, offset, a)
        store_vector(rows, offset + PANEL_WIDTH, b)
        store_vector(rows, offset + 2 * PANEL_WIDTH, c)
        store_vector(rows, offset + 3 * PANEL_WIDTH, d)
        store_vector(rows, offset + 4 * PANEL_WIDTH, e)
    return cursor


@kernel
def evaluate_cec(points: Floats, costs: Floats, data: Floats) -> None:
    """Write the cost of each row of ``points``, for the function that ``pack_components`` described."""
    dim = points.shape[1]
    if len(data) < _FUNCTION_HEADER or dim != load_scalar(data, 0) or len(costs) != len(points):
        raise ValueError("points must have one column for each variable, and costs one item for each row.")
    component_count = int(load_scalar(data, 1))
    workspace = allocate_aligned((4 * dim + TILE_ROWS) * PANEL_WIDTH)
    # ``z`` is a term's input. ``rows`` is the shifted variables, then the rotated ones.
    z, x, rows = workspace, workspace[dim * PANEL_WIDTH :], workspace[2 * dim * PANEL_WIDTH :]
    for first in range(0, len(points), PANEL_WIDTH):
        for j in range(2 * dim):
            store_vector(x, j * REGISTER_WIDTH, load_column(points, j >> 1, first + (j & 1) * REGISTER_WIDTH))
        zero = broadcast_like(load_panel(x, 0), 0.0)
        value_sum = weight_sum = weighted_sum = zero
        cursor = _FUNCTION_HEADER
        for _ in range(component_count):
            header, squared_distance, value = cursor, zero, zero
            cursor += _COMPONENT_HEADER
            for j in range(dim):
                shifted = load_panel(x, j * PANEL_WIDTH) - load_scalar(data, cursor + j)
                squared_distance = fma(shifted, shifted, squared_distance)
                store_vector(rows, j * PANEL_WIDTH, shifted)
            cursor = _rotate(rows, dim, data, cursor + dim, int(load_scalar(data, header)))
            for _ in range(int(load_scalar(data, header + 1))):
                function, first_row = int(load_scalar(data, cursor)), int(load_scalar(data, cursor + 1))
                variable_count, offset = int(load_scalar(data, cursor + 2)), load_scalar(data, cursor + 3)
                cursor += _TERM_HEADER
                for j in range(variable_count):
                    scaled = load_panel(rows, (first_row + j) * PANEL_WIDTH) * load_scalar(data, cursor + j)
                    store_vector(z, j * PANEL_WIDTH, scaled + offset)
                cursor += variable_count
                value = value + evaluate_basic_function(function, z, variable_count)
            value = fma(value, load_scalar(data, header + 2), load_scalar(data, header + 3))
            value_sum = value_sum + value
            if component_count > 1:
                sigma = load_scalar(data, header + 4)
                # Squaring reaches the subnormal weights, which ``exp`` would flush to zero.
                decay = square(exp(squared_distance * (-0.25 / (dim * sigma * sigma))))
                weight = select_positive(squared_distance, decay / sqrt(squared_distance), _INFINITE_WEIGHT)
                weight_sum, weighted_sum = weight_sum + weight, fma(weight, value, weighted_sum)
        # Where every weight is zero the components count equally.
        mean = select_positive(weight_sum, weighted_sum / weight_sum, value_sum / component_count)
        store_vector(z, 0, mean + load_scalar(data, 2))
        for lane in range(min(PANEL_WIDTH, len(points) - first)):
            costs[first + lane] = load_scalar(z, lane)
