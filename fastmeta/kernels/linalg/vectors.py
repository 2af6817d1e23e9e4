"""Clipping and ranking. NumPy's own versions take seconds to compile."""

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats, Ints

# A counting rank has no branch to mispredict, which outweighs its quadratic cost up to this length.
_MAX_COUNTING_LENGTH = 256


@kernel(forceinline=True, allocates=False)
def clip_scalar(x: float, low: float, high: float) -> float:
    """``min(max(x, low), high)``, where NaN becomes ``low``."""
    x = x if x > low else low
    return x if x < high else high


@kernel(forceinline=True, allocates=False)
def argmin(values: Floats) -> int:
    """The index of the first minimum."""
    index = 0
    for i in range(len(values)):
        if values[i] < values[index]:
            index = i
    return index


@kernel(forceinline=True, allocates=False)
def argmax(values: Floats) -> int:
    """The index of the first maximum."""
    index = 0
    for i in range(len(values)):
        if values[i] > values[index]:
            index = i
    return index


@kernel(allocates=False)
def argsort_into(values: Floats, order: Ints) -> None:
    """``order[:] = np.argsort(values, kind="stable")``. ``values`` must not contain NaN."""
    length = min(len(values), len(order))
    if length <= _MAX_COUNTING_LENGTH:
        for i in range(length):
            rank, value = 0, values[i]
            for k in range(length):
                rank += (values[k] < value) | ((values[k] == value) & (k < i))
            order[rank] = i
        return
    for i in range(length):
        order[i] = i
    gap = length
    while gap > 1:  # Shellsort
        gap = max(1, gap * 5 // 14) | 1
        for i in range(gap, length):
            index, k = order[i], i
            while k >= gap and (values[order[k - gap]], order[k - gap]) > (values[index], index):
                order[k] = order[k - gap]
                k -= gap
            order[k] = index
