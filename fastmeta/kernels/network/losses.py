"""The loss of a network's outputs, as a value that kernels take.

These kernels are the only ones of the trainers and searches that read a table's targets or row weights, or
depend on ``Loss.kind``. Each handles one strip of the table, whose output o is the vector at
``offset + o * stride`` of the flat array ``outputs``.
"""

from typing import Any, NamedTuple

from fastmeta._numba.decorator import kernel
from fastmeta._numba.simd import (
    absolute,
    broadcast_like,
    define_elementwise,
    fma,
    load_strip,
    sqrt,
    store_vector,
)
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.network.activations import SIGMOID_RATE, sigmoid

SQUARED, ABSOLUTE, PSEUDO_HUBER, CROSS_ENTROPY = range(4)

_log = define_elementwise(lambda x: x.call_intrinsic("log"))
_maximum = define_elementwise(lambda a, b: a.call_intrinsic("maxnum", b))


class Loss(NamedTuple):
    """The loss of an error e: e² if SQUARED, |e| if ABSOLUTE, and √(e² + scale²) - scale if PSEUDO_HUBER.

    ABSOLUTE has no derivatives, so it can rank candidates but not train them. Under CROSS_ENTROPY the outputs
    are the logits of a softmax, and a row's targets sum to 1. The row's log loss counts once for each output,
    so that the mean over rows and outputs is the mean log loss.
    """

    kind: int
    scale: float = 0.0


SQUARED_LOSS, ABSOLUTE_LOSS, CROSS_ENTROPY_LOSS = Loss(SQUARED), Loss(ABSOLUTE), Loss(CROSS_ENTROPY)


@kernel(forceinline=True, allocates=False)
def load_row_weights(table: Floats, strip: int) -> Any:
    """Return the vector of a strip's row weights, which are 0 in its padding."""
    return load_strip(table, ((strip + 1) * table.shape[1] - 1) * table.shape[2])


@kernel(forceinline=True, allocates=False)
def _get_target_offset(table: Floats, strip: int, output_count: int) -> int:
    return ((strip + 1) * table.shape[1] - 1 - output_count) * table.shape[2]


@kernel(allocates=False)
def _apply_softmax(
    table: Floats, strip: int, output_count: int, outputs: Floats, offset: int, stride: int
) -> Any:
    """Replace the logits with their softmax, and return each row's log loss."""
    target_offset, peak = _get_target_offset(table, strip, output_count), load_strip(outputs, offset)
    for o in range(1, output_count):
        peak = _maximum(peak, load_strip(outputs, offset + o * stride))
    partition = target_deficit = broadcast_like(peak, 0.0)
    for o in range(output_count):
        deficit = peak - load_strip(outputs, offset + o * stride)
        target_deficit = fma(deficit, load_strip(table, target_offset + o * table.shape[2]), target_deficit)
        # exp(x) = s / (1 - s) for s = logsig(x) ≤ 1/2. Unlike ``exp``, ``sigmoid`` also takes float32.
        s = sigmoid(deficit * -SIGMOID_RATE)
        exponential = s / (1.0 - s)
        store_vector(outputs, offset + o * stride, exponential)
        partition = partition + exponential
    reciprocal = 1.0 / partition
    for o in range(output_count):
        store_vector(outputs, offset + o * stride, load_strip(outputs, offset + o * stride) * reciprocal)
    return _log(partition) + target_deficit


@kernel(forceinline=True, allocates=False)
def add_strip_loss(
    total: Any,
    loss: Loss,
    table: Floats,
    strip: int,
    output_count: int,
    outputs: Floats,
    offset: int,
    stride: int,
) -> Any:
    """Return the vector ``total`` plus the weighted loss of each row, summed over its outputs.

    CROSS_ENTROPY replaces the outputs with their probabilities.
    """
    row_weights = load_row_weights(table, strip)
    if loss.kind == CROSS_ENTROPY:
        log_loss = _apply_softmax(table, strip, output_count, outputs, offset, stride)
        return fma(log_loss, row_weights * output_count, total)
    target_offset = _get_target_offset(table, strip, output_count)
    for o in range(output_count):
        target = load_strip(table, target_offset + o * table.shape[2])
        error = load_strip(outputs, offset + o * stride) - target
        if loss.kind == SQUARED:
            total = fma(error * row_weights, error, total)
        elif loss.kind == ABSOLUTE:
            total = total + absolute(error * row_weights)
        else:
            total = fma(sqrt(fma(error, error, loss.scale * loss.scale)) - loss.scale, row_weights, total)
    return total


@kernel(forceinline=True, allocates=False)
def differentiate_strip_loss(
    loss: Loss, table: Floats, strip: int, output_count: int, outputs: Floats, offset: int, stride: int
) -> Any:
    """After ``add_strip_loss``, replace each output with half of the weighted loss's derivative by it.

    Returns each row's curvature weight c, which is 0 in the padding: Σ c JᵀJ over the rows approximates half
    of the loss's Hessian, as in iteratively reweighted least squares. For CROSS_ENTROPY it is an upper bound.
    """
    if loss.kind == ABSOLUTE:
        raise ValueError("loss.kind must not be ABSOLUTE when derivatives are computed; use PSEUDO_HUBER.")
    row_weights, target_offset = (
        load_row_weights(table, strip),
        _get_target_offset(table, strip, output_count),
    )
    if loss.kind == CROSS_ENTROPY:
        row_weights = row_weights * (0.5 * output_count)
    weight_sum = broadcast_like(row_weights, 0.0)
    for o in range(output_count):
        target = load_strip(table, target_offset + o * table.shape[2])
        error = load_strip(outputs, offset + o * stride) - target
        if loss.kind == PSEUDO_HUBER:
            weight = 0.5 / sqrt(fma(error, error, loss.scale * loss.scale))
            error, weight_sum = error * weight, weight_sum + weight
        store_vector(outputs, offset + o * stride, error * row_weights)
    if loss.kind == PSEUDO_HUBER:
        return row_weights * (weight_sum / output_count)
    # The eigenvalues of the softmax's Hessian are at most 1/2.
    return row_weights * 0.5 if loss.kind == CROSS_ENTROPY else row_weights
