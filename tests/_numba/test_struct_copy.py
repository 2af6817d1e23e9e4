import numba
import numpy as np

from fastmeta._numba.struct import Struct, Vector, define_struct
from fastmeta._numba.struct_copy import cast_to_struct, flatten_struct, unflatten_struct


@define_struct
class Inner(Struct):
    values: Vector


@define_struct
class Outer(Struct):
    count: int
    inner: Inner
    constants: Vector


def create_outer():
    constants = np.full(1000, 10.0)
    constants.flags.writeable = False
    return Outer(count=1, inner=Inner(values=np.array([1.0, 2.0])), constants=constants)


@numba.njit
def update_copy(arena, prototype):
    outer = cast_to_struct(arena, prototype)
    outer.count += 1
    outer.inner.values[1] += outer.constants[-1]
    return outer.count, outer.inner.values[1]


def test_copies_are_independent_and_share_read_only_arrays():
    image, pointer_indices = flatten_struct(outer := create_outer())
    first, second = np.empty((2, len(image)), np.int64)
    for arena in (first, second):
        unflatten_struct(image, pointer_indices, arena)
    assert [update_copy(arena, outer) for arena in (first, first, second)] == [(2, 12), (3, 22), (2, 12)]
    assert (outer.count, outer.inner.values[1]) == (1, 2)
    assert len(image) < len(outer.constants)
