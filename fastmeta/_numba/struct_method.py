"""A struct as an object in users' compiled code: its methods, and the types of their arguments."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, overload_method

from fastmeta._numba.cache import PACKAGE_DIRECTORY, _hash_text
from fastmeta._numba.struct import Struct, StructType


def define_method(struct_class: type[Struct], name: str, implementation: Callable[..., Any]) -> None:
    """Make ``instance.name(...)`` in compiled code call ``implementation(instance, ...)``."""

    @functools.wraps(implementation)  # Numba binds a call's arguments by this signature
    def select_implementation(instance: Any, *arguments: Any, **keywords: Any) -> Any:
        return implementation if instance == struct_class._numba_type_ else None

    overload_method(StructType, name)(select_implementation)


@lower_constant(StructType)
def _reject_constant(context: Any, builder: Any, struct_type: Any, instance: Any) -> Any:
    # Its address would dangle in a disk cache.
    raise TypingError(
        f"Pass the {type(instance).__name__} as an argument; it cannot be a global or a closure's."
    )


def _is_plain_type(numba_type: Any) -> bool:
    if isinstance(numba_type, types.BaseNamedTuple):
        package = numba_type.instance_class.__module__.partition(".")[0]
        if package != PACKAGE_DIRECTORY.name:
            return False
    if isinstance(numba_type, types.BaseTuple):
        return all(map(_is_plain_type, numba_type))
    return isinstance(numba_type, types.Array | types.Number | types.Boolean)


def infer_plain_types(values: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The Numba types of numbers, arrays, and plain or the package's tuples of them, or else None.

    Other types may be defined by the user, and must not enter the package's disk cache.
    """
    try:
        numba_types = tuple(map(numba.typeof, values))
    except ValueError, TypeError:
        return None
    return numba_types if all(map(_is_plain_type, numba_types)) else None


def hash_types(numba_types: Any) -> int:
    """A 60-bit digest of a sequence of Numba types, equal in every process."""
    return int(_hash_text(repr([str(types.unliteral(item)) for item in numba_types]))[:15], 16)


@intrinsic
def hash_item_types(context: Any, values: Any) -> Any:
    """``hash_types`` of the types of the tuple ``values``."""

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return context.get_constant(types.int64, hash_types(values))

    return (types.int64(values), generate_code) if isinstance(values, types.BaseTuple) else None
