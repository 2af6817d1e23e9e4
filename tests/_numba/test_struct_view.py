import numpy as np

from fastmeta._numba.struct import Matrix, Struct, Vector, define_struct
from fastmeta._numba.struct_copy import flatten_struct, unflatten_struct
from fastmeta._numba.struct_view import view_struct


@define_struct
class Inner(Struct):
    count: int
    matrix: Matrix


@define_struct
class Outer(Struct):
    inner: Inner
    shared: Vector
    empty: Vector
    unset: Vector


def test_view_shares_the_arena_and_leaves_the_template_unchanged():
    inner = Inner(count=3, matrix=np.arange(6.0).reshape(2, 3))
    template = Outer(inner=inner, shared=np.broadcast_to(np.ones(4), 4), empty=np.zeros(0))
    image, pointers = flatten_struct(template)
    unflatten_struct(image, pointers, arena := np.empty_like(image))
    view = view_struct(arena, template)
    assert view.address == arena.ctypes.data and view.shared is template.shared and view.empty.size == 0

    view.inner.count, view.inner.matrix[1, 2] = 9, -1.0
    assert (inner.count, inner.matrix[1, 2]) == (3, 5.0)
    unflatten_struct(image, pointers, arena)
    assert view.inner.count == 3 and np.array_equal(view.inner.matrix, inner.matrix)
