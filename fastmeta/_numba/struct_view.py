"""Access from Python to a struct that ``unflatten_struct`` has written to an arena."""

from typing import Any

import numpy as np

from fastmeta._numba.struct import Struct
from fastmeta._utils.array_types import Ints


def view_struct[StructClass: Struct](arena: Ints, template: StructClass) -> StructClass:
    """The copy of ``template`` in ``arena``: the Python counterpart of ``cast_to_struct``.

    The view and its arrays share the arena's memory, so it stays valid when the arena is unflattened again.
    """
    arena_address = arena.ctypes.data

    def view_item(item: Any, offset: int) -> Any:
        if not isinstance(item, Struct):
            return np.ndarray(item.shape, item.dtype, arena, offset)
        view = type(item).from_buffer(arena, offset)
        vars(view).update(vars(item), address=arena_address + offset)
        for name, field in item._numba_type_.fields.items():
            if (value := vars(item).get(name)) is not None:
                value_offset = arena.item((offset + field[0]) // 8) - arena_address
                if 0 <= value_offset < arena.nbytes:  # else the array is empty, or read-only and shared
                    vars(view)[name] = view_item(value, value_offset)
        return view

    return view_item(template, 0)
