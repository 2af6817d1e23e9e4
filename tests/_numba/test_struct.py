import pickle

import numba
import numpy as np
import pytest

from fastmeta._numba.cache import _CacheFiles
from fastmeta._numba.struct import Matrix, Struct, Vector, define_struct


@define_struct
class Counter(Struct):
    count: int


@define_struct
class Grid(Counter):
    values: Matrix
    unassigned: Vector


def create_struct_class(**annotations):
    """Every class that this returns has the same module and name, as after rerunning a notebook cell."""
    namespace = {"__annotations__": annotations, "__module__": __name__}
    return define_struct(type(Struct)("State", (Struct,), namespace))


@numba.njit
def get_scale(state):
    return state.scale


@numba.njit
def get_inner_scale(state):
    return state.inner.scale


@numba.njit
def update_grid(grid):
    grid.count += 1
    grid.values[1, 2] = grid.count
    return len(grid.unassigned)


def test_a_kernel_shares_the_fields_and_a_pickle_copies_them():
    grid = Grid(count=4, values=np.zeros((2, 3)))
    unpickled = pickle.loads(pickle.dumps(grid))
    assert update_grid(grid) == update_grid(grid) == update_grid(unpickled) == 0
    assert (grid.count, grid.values[1, 2], unpickled.count, unpickled.values[1, 2]) == (6, 6, 5, 5)


@pytest.mark.parametrize("values", [np.zeros(3), np.zeros((2, 3), int), np.zeros((2, 3)).T])
def test_an_array_of_another_type_is_rejected(values):
    with pytest.raises(ValueError, match="values must be a C-contiguous 2-D array of float64"):
        Grid(values=values)


def test_a_redefined_class_has_its_new_layout():
    original = create_struct_class(scale=float, size=int)
    reordered = create_struct_class(values=Vector, scale=float)
    retyped = create_struct_class(scale=int, size=int)
    assert get_scale(original(scale=1.5, size=2)) == 1.5
    assert get_scale(reordered(values=np.ones(3), scale=2.5)) == 2.5
    assert get_scale(retyped(scale=7, size=2)) == 7
    for inner in (original, reordered):
        assert get_inner_scale(create_struct_class(inner=inner)(inner=inner(scale=3.5))) == 3.5


def test_the_disk_cache_is_keyed_by_layout(tmp_path):
    def get_path(**annotations):
        key = (create_struct_class(**annotations)._numba_type_,)
        return _CacheFiles(tmp_path, "kernel", "hash")._get_path(key)

    assert get_path(a=int, b=float) == get_path(a=int, b=float) != get_path(b=float, a=int)
    assert get_path(inner=create_struct_class(a=int)) != get_path(inner=create_struct_class(a=float))
