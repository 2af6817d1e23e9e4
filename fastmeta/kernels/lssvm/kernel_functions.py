"""The LSSVM's kernel functions, evaluated a panel of columns at a time, and the predictions they give.

A kernel function is a profile applied to a pairwise statistic of two rows. Solvers pass a ``Similarity`` on
without inspecting it, and the estimator and its tuner read only ``KERNEL_FAMILIES``. To add a kernel
function, append a kind and its family, and add its profile to ``_apply_profile``.
"""

from typing import NamedTuple

import numpy as np

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    PANEL_WIDTH,
    absolute,
    broadcast_like,
    define_elementwise,
    fma,
    load_panel,
    load_scalar,
    sqrt,
    store_vector,
)
from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice, check_integer
from fastmeta.kernels.linalg.cholesky import allocate_panel, allocate_panel_matrix
from fastmeta.kernels.network.activations import exp

# Model files store these kinds, so their values must not change.
RBF, LINEAR, POLY, MATERN_32, MATERN_52, LAPLACE = range(6)
PLUS_LAPLACE = 64  # added to the kind of a kernel that has a width
SQUARED_DISTANCE, DOT_PRODUCT, ABSOLUTE_DISTANCE = range(3)
MAX_DEGREE = 100
_STATISTIC_BY_KIND = (
    SQUARED_DISTANCE,
    DOT_PRODUCT,
    DOT_PRODUCT,
    SQUARED_DISTANCE,
    SQUARED_DISTANCE,
    ABSOLUTE_DISTANCE,
)

# exp(-r) is zero beyond this, and its product with an infinite r would be NaN.
_clip_distance = define_elementwise(lambda r: r.replace_where(">", 1e3, 1e3))


class Similarity(NamedTuple):
    """A kernel function K(x, z).

    RBF: exp(-‖x - z‖² / (2 parameter)). LINEAR: xᵀz. POLY: (xᵀz + parameter) ** degree.
    MATERN_32: (1 + r) exp(-r), with r = √(3 / parameter) ‖x - z‖. MATERN_52: (1 + r + r² / 3) exp(-r), with
    r = √(5 / parameter) ‖x - z‖. LAPLACE: exp(-‖x - z‖₁ / √parameter).

    kind + PLUS_LAPLACE: that kernel on the first half of the columns, plus ``parameter`` times LAPLACE on the
    second half. Both have a width of 1.
    """

    kind: int
    parameter: float
    degree: int


class KernelFamily(NamedTuple):
    """A kernel function whose ``Similarity.parameter`` is still free.

    ``parameter_name`` is the estimator's name for that parameter, or None if the profile ignores it.
    """

    kind: int
    statistic: int
    parameter_name: str | None
    degree: int = 1

    @property
    def has_width(self) -> bool:
        """Whether the parameter is a squared width, equivalent to dividing the inputs by its square root."""
        return self.parameter_name == "sigma2"

    def create_similarity(self, parameter: float = 1.0) -> Similarity:
        return Similarity(self.kind, float(parameter), self.degree)


KERNEL_FAMILIES = {
    "rbf": KernelFamily(RBF, SQUARED_DISTANCE, "sigma2"),
    "linear": KernelFamily(LINEAR, DOT_PRODUCT, None),
    "poly": KernelFamily(POLY, DOT_PRODUCT, "coef0"),
    "matern": KernelFamily(MATERN_32, SQUARED_DISTANCE, "sigma2"),
    "matern32": KernelFamily(MATERN_32, SQUARED_DISTANCE, "sigma2"),
    "matern52": KernelFamily(MATERN_52, SQUARED_DISTANCE, "sigma2"),
    "laplace": KernelFamily(LAPLACE, ABSOLUTE_DISTANCE, "sigma2"),
}


def resolve_kernel_family(name: str, degree: int, *, ard: bool = False) -> KernelFamily:
    """The family for the parameters ``kernel`` and ``degree``. ``ard`` requires that it has a width."""
    family = KERNEL_FAMILIES[check_choice("kernel", name, KERNEL_FAMILIES)]
    if ard and not family.has_width:
        names = ", ".join(key for key, other in KERNEL_FAMILIES.items() if other.has_width)
        raise ValueError(
            f"A width for each input (ard=True, or a sequence as sigma2) needs one of the kernels {names}; "
            f"got kernel={name!r}."
        )
    return family._replace(degree=check_integer("degree", degree, 1, MAX_DEGREE))


def is_valid_similarity(similarity: Similarity) -> bool:
    """Whether a ``Similarity`` read from a model file has a known kind and a supported degree."""
    kind = similarity.kind - PLUS_LAPLACE if similarity.kind >= PLUS_LAPLACE else similarity.kind
    return kind in range(len(_STATISTIC_BY_KIND)) and similarity.degree in range(1, MAX_DEGREE + 1)


@kernel(allocates=False)
def transpose_rows(X: Floats, p: int, transposed: Floats) -> None:
    """Write panel ``p`` of X's rows to ``transposed``, one input a row. The last row is repeated."""
    for lane in range(PANEL_WIDTH):
        row = min(p * PANEL_WIDTH + lane, len(X) - 1)
        for i in range(X.shape[1]):
            transposed[i, lane] = X[row, i]


@kernel(allocates=False)
def _compute_pairwise_panel(
    points: Floats, point_count: int, transposed: Floats, start: int, stop: int, statistic: int, panel: Floats
) -> None:
    """Write the statistic between ``points[:point_count]`` and the ``transposed`` rows to ``panel``.

    It covers the inputs from ``start`` to ``stop``.
    """
    input_count, last = points.shape[1], point_count - 1
    # Four points at a time hide the latency of a multiply-add. Past the end, the last is repeated.
    for j0 in range(0, point_count, 4):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        s0 = s1 = s2 = s3 = broadcast_like(load_panel(transposed, 0), 0.0)
        for i in range(start, stop):
            x = load_panel(transposed, i * PANEL_WIDTH)
            a, b = load_scalar(points, j0 * input_count + i), load_scalar(points, j1 * input_count + i)
            c, d = load_scalar(points, j2 * input_count + i), load_scalar(points, j3 * input_count + i)
            if statistic == SQUARED_DISTANCE:
                s0, s1 = fma(x - a, x - a, s0), fma(x - b, x - b, s1)
                s2, s3 = fma(x - c, x - c, s2), fma(x - d, x - d, s3)
            elif statistic == ABSOLUTE_DISTANCE:
                s0, s1 = s0 + absolute(x - a), s1 + absolute(x - b)
                s2, s3 = s2 + absolute(x - c), s3 + absolute(x - d)
            else:
                s0, s1, s2, s3 = fma(x, a, s0), fma(x, b, s1), fma(x, c, s2), fma(x, d, s3)
        store_vector(panel, j0 * PANEL_WIDTH, s0)
        store_vector(panel, j1 * PANEL_WIDTH, s1)
        store_vector(panel, j2 * PANEL_WIDTH, s2)
        store_vector(panel, j3 * PANEL_WIDTH, s3)


@kernel
def compute_pairwise_panels(X: Floats, statistic: int) -> Floats:
    """The statistic between all pairs of X's rows, as a panel matrix. A search computes it once."""
    pairwise, transposed = allocate_panel_matrix(len(X)), allocate_panel(X.shape[1])
    for p in range(len(pairwise)):
        transpose_rows(X, p, transposed)
        _compute_pairwise_panel(X, len(X), transposed, 0, X.shape[1], statistic, pairwise[p])
    return pairwise


@kernel(allocates=False)
def _apply_profile(
    similarity: Similarity, statistics: Floats, point_count: int, values: Floats, slopes: Floats
) -> None:
    """The three panels may be the same one. It then holds the values."""
    kind, parameter, degree = similarity
    if kind == LAPLACE:
        rate = -1.0 / np.sqrt(parameter)
    else:
        rate = (3.0 if kind == MATERN_32 else 5.0 if kind == MATERN_52 else -0.5) / parameter
    for offset in range(0, point_count * PANEL_WIDTH, PANEL_WIDTH):
        value = slope = load_panel(statistics, offset)
        if kind == RBF or kind == LAPLACE:  # noqa: SIM109
            value = slope = exp(value * rate)
        elif kind == POLY:
            value = base = value + parameter
            for _ in range(1, degree):
                value = value * base
        elif kind != LINEAR:
            r = _clip_distance(sqrt(value * rate))
            decay = exp(r * -1.0)
            value, slope = fma(r, decay, decay), decay * 3.0
            if kind == MATERN_52:
                value, slope = fma(r * r, decay * (1 / 3), value), value * (5 / 3)
        store_vector(slopes, offset, slope)
        store_vector(values, offset, value)


@kernel(allocates=False)
def compute_panel_with_slopes(
    points: Floats,
    point_count: int,
    transposed: Floats,
    similarity: Similarity,
    panel: Floats,
    slopes: Floats,
    laplace_values: Floats,
) -> None:
    """Write the kernel between ``points[:point_count]`` and the ``transposed`` rows to ``panel``.

    At a width of 1, the first term's derivative by x is -slopes (x - z), or -slopes sign(x - z) for LAPLACE.
    ``slopes`` may be ``panel``. A sum's second term, before its amplitude, goes to ``laplace_values``.
    """
    is_sum, input_count = similarity.kind >= PLUS_LAPLACE, points.shape[1]
    first = Similarity(similarity.kind - PLUS_LAPLACE, 1.0, 1) if is_sum else similarity
    if not 0 <= first.kind < len(_STATISTIC_BY_KIND):
        raise ValueError("similarity.kind must be one of the kinds in fastmeta.kernels, such as RBF.")
    split = input_count // 2 if is_sum else input_count
    _compute_pairwise_panel(points, point_count, transposed, 0, split, _STATISTIC_BY_KIND[first.kind], panel)
    _apply_profile(first, panel, point_count, panel, slopes)
    if is_sum:
        _compute_pairwise_panel(
            points, point_count, transposed, split, input_count, ABSOLUTE_DISTANCE, laplace_values
        )
        _apply_profile(
            Similarity(LAPLACE, 1.0, 1), laplace_values, point_count, laplace_values, laplace_values
        )
        for offset in range(0, point_count * PANEL_WIDTH, PANEL_WIDTH):
            total = fma(load_panel(laplace_values, offset), similarity.parameter, load_panel(panel, offset))
            store_vector(panel, offset, total)


@kernel
def compute_kernel_panel(
    points: Floats,
    point_count: int,
    X: Floats,
    p: int,
    similarity: Similarity,
    pairwise: Floats,
    panel: Floats,
) -> None:
    """Write the kernel between ``points[:point_count]`` and panel ``p`` of X's rows to ``panel``.

    ``pairwise`` is empty, or ``compute_pairwise_panels`` of X if the points are X's leading rows.
    """
    if len(pairwise):
        _apply_profile(similarity, pairwise[p], point_count, panel, panel)
        return
    transposed = allocate_panel(X.shape[1])
    laplace_values = allocate_panel(point_count) if similarity.kind >= PLUS_LAPLACE else panel
    transpose_rows(X, p, transposed)
    compute_panel_with_slopes(points, point_count, transposed, similarity, panel, panel, laplace_values)


@kernel
def compute_kernel_diagonal(X: Floats, similarity: Similarity) -> Floats:
    """K(x, x) for each row x of X."""
    diagonal, panel, no_pairwise = np.empty(len(X)), allocate_panel(PANEL_WIDTH), allocate_panel_matrix(0)
    for start in range(0, len(X), PANEL_WIDTH):
        rows = X[start : start + PANEL_WIDTH]
        compute_kernel_panel(rows, len(rows), rows, 0, similarity, no_pairwise, panel)
        for lane in range(len(rows)):
            diagonal[start + lane] = panel[lane, lane]
    return diagonal


@kernel
def lssvm_predict(support: Floats, alpha: Floats, bias: Floats, similarity: Similarity, X: Floats) -> Floats:
    """Predict f(x) = Σᵢ alpha[i] K(x, support[i]) + bias for each row x of X.

    ``support`` is (support_count, input_count), ``alpha`` (support_count, output_count), ``bias``
    (output_count,) and ``X`` (row_count, input_count). ``support`` must be C-contiguous. Returns
    (row_count, output_count).
    """
    if X.shape[1] != support.shape[1] or X.shape[1] < 1:
        raise ValueError("X and support must have the same number of columns, at least one.")
    if alpha.shape != (len(support), len(bias)):
        raise ValueError("alpha must have the shape (len(support), len(bias)).")
    panel, no_pairwise = allocate_panel(max(1, len(support))), allocate_panel_matrix(0)
    predictions, lanes = np.empty((len(X), len(bias))), np.empty(PANEL_WIDTH)
    for start in range(0, len(X), PANEL_WIDTH):
        compute_kernel_panel(support, len(support), X, start // PANEL_WIDTH, similarity, no_pairwise, panel)
        for output in range(len(bias)):
            total = broadcast_like(load_panel(panel, 0), bias[output])
            for i in range(len(support)):
                total = fma(load_panel(panel, i * PANEL_WIDTH), alpha[i, output], total)
            store_vector(lanes, 0, total)
            for lane in range(min(PANEL_WIDTH, len(X) - start)):
                predictions[start + lane, output] = lanes[lane]
    return predictions
