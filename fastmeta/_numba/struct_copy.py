"""Deep copies of a struct that a kernel can make without allocating."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastmeta._numba.arrays import copy_array
from fastmeta._numba.decorator import kernel
from fastmeta._numba.struct import Struct
from fastmeta._utils.array_types import Ints

_CACHE_LINE_WORDS = 8


def _iter_mutable_fields(node: Any) -> Iterator[tuple[int, Any]]:
    """(the byte offset of the pointer, the value) for each struct and writable array that ``node`` holds."""
    for name, (offset, _) in node._numba_type_.fields.items() if isinstance(node, Struct) else ():
        value = vars(node).get(name)
        if isinstance(value, Struct) or (value is not None and value.size and value.flags.writeable):
            yield offset, value


def flatten_struct(root: Struct) -> tuple[Ints, Ints]:
    """(a relocatable image of ``root`` as 64-bit words, the indices of the pointers in that image).

    Those pointers are byte offsets from the image's start. Read-only arrays are shared, not copied.
    """
    segments: list[Ints] = []
    pointer_indices: list[int] = []

    def append_segment(node: Any) -> int:
        start = sum(map(len, segments))
        words = np.frombuffer(node, np.int64)
        segment = np.zeros((len(words) // _CACHE_LINE_WORDS + 1) * _CACHE_LINE_WORDS, np.int64)
        segment[: len(words)] = words
        segments.append(segment)
        for offset, value in _iter_mutable_fields(node):
            segment[offset // 8] = 8 * append_segment(value)
            pointer_indices.append(start + offset // 8)
        return start

    append_segment(root)
    return np.concatenate(segments), np.array(pointer_indices, np.int64)


@kernel(allocates=False)
def unflatten_struct(image: Ints, pointer_indices: Ints, arena: Ints) -> None:
    """Copy the result of ``flatten_struct`` into ``arena``, and relocate its pointers."""
    copy_array(image, arena)
    for index in pointer_indices:
        arena[index] += np.int64(arena.ctypes.data)


@intrinsic
def cast_to_struct(context: Any, arena: Any, prototype: Any) -> Any:
    """The struct that ``unflatten_struct`` wrote into ``arena``. It must have the class of ``prototype``."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(context.make_array(arena)(context, builder, values[0]).data, cgutils.voidptr_t)

    return (prototype(arena, prototype), generate_code) if isinstance(arena, types.Array) else None
