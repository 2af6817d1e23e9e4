"""Structs: named scalars, arrays and other structs that Python and kernels share through one pointer.

A kernel that takes a struct has the same machine signature whatever its fields are. So the search loop
compiles once and calls any algorithm by address, and a call from Python unboxes one argument.
"""

import ctypes
import hashlib
import inspect
from typing import Annotated, Any, ClassVar, get_args

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_untracked
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numpy.typing import NDArray

from fastmeta._utils.array_types import Floats, Ints

# The annotations of array fields. Every element is 8 bytes wide.
Vector = Annotated[Floats, types.float64[::1]]
Matrix = Annotated[Floats, types.float64[:, ::1]]
Indices = Annotated[Ints, types.int64[::1]]
IndexMatrix = Annotated[Ints, types.int64[:, ::1]]
UInt64Vector = Annotated[NDArray[np.uint64], types.uint64[::1]]

_SCALAR_TYPES = {int: (ctypes.c_int64, types.int64), float: (ctypes.c_double, types.float64)}


class StructType(types.Type):
    """Numba's type for one ``Struct`` class. ``fields`` maps each name to its byte offset and Numba type."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields
        # Numba and the disk caches identify a type by its name, which a redefined class would reuse.
        layout_digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:16]
        super().__init__(name=f"{name}.{layout_digest}")


class Struct(ctypes.Structure):
    """Base of the classes decorated with ``@define_struct``. Scalars start at zero and arrays empty."""

    _numba_type_: ClassVar[StructType] = StructType("Struct", {})

    def __init__(self, **fields: Any) -> None:
        self.address = ctypes.addressof(self)
        for name, value in fields.items():
            setattr(self, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {name: getattr(self, name) for name in self._numba_type_.fields}
        assigned = {name: value for name, value in fields.items() if not isinstance(value, _ReferenceField)}
        return type(self), (), assigned

    def __setstate__(self, fields: dict[str, Any]) -> None:
        Struct.__init__(self, **fields)


class _ReferenceField:
    """A descriptor that keeps an array or a struct alive, and stores its address and shape for kernels.

    It has no ``__get__``, so a read is a plain lookup in the instance's dict.
    """

    def __init__(self, name: str, numba_type: Any) -> None:
        self.name, self.slot_name, self.ndim = name, f"_{name}", getattr(numba_type, "ndim", 0)
        self.dtype = np.dtype(numba_type.dtype.name) if self.ndim else None

    def __set__(self, instance: Struct, value: Any) -> None:
        if not self.ndim:
            words: tuple[int, ...] = (value.address,)
        elif value.dtype != self.dtype or value.ndim != self.ndim or not value.flags.c_contiguous:
            raise ValueError(
                f"{self.name} must be a C-contiguous {self.ndim}-D array of {self.dtype}; "
                f"got dtype {value.dtype}, shape {value.shape} and strides {value.strides}."
            )
        elif not value.size:
            words = (0, *value.shape)
        elif value.flags.writeable:  # three times faster than ``value.ctypes.data``
            words = (ctypes.addressof(ctypes.c_char.from_buffer(value)), *value.shape)
        else:
            words = (value.ctypes.data, *value.shape)
        setattr(instance, self.slot_name, words)
        instance.__dict__[self.name] = value


def define_struct[StructClass: type[Struct]](cls: StructClass) -> StructClass:
    """Lay out a class's annotated fields after those of its base, so that it can be passed as its base."""
    fields, slots = dict(cls._numba_type_.fields), []
    offset = ctypes.sizeof(cls.__mro__[1])
    for name, annotation in inspect.get_annotations(cls).items():
        c_type: Any
        if annotation in _SCALAR_TYPES:
            c_type, numba_type = _SCALAR_TYPES[annotation]
            slots.append((name, c_type))
        else:
            numba_type = getattr(annotation, "_numba_type_", None) or get_args(annotation)[1]
            c_type = ctypes.c_int64 * (1 + getattr(numba_type, "ndim", 0))
            slots.append((f"_{name}", c_type))
            setattr(cls, name, _ReferenceField(name, numba_type))
        fields[name] = (offset, numba_type)
        offset += ctypes.sizeof(c_type)
    cls._fields_ = slots
    cls._numba_type_ = StructType(f"{cls.__module__}.{cls.__qualname__}", fields)
    return cls


register_model(StructType)(models.OpaqueModel)
typeof_impl.register(Struct)(lambda instance, context: instance._numba_type_)


@unbox(StructType)
def _unbox_struct(struct_type: StructType, instance: Any, context: Any) -> NativeValue:
    address = context.pyapi.object_getattr_string(instance, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _FieldTemplate(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        return struct_type.fields[name][1] if name in struct_type.fields else None


def _get_field_pointer(context: Any, builder: Any, pointer: Any, offset: int, field_type: Any) -> Any:
    byte_pointer = builder.gep(pointer, [cgutils.intp_t(offset)])
    return builder.bitcast(byte_pointer, context.get_value_type(field_type).as_pointer())


@lower_getattr_generic(StructType)
def _load_field(context: Any, builder: Any, struct_type: StructType, pointer: Any, name: str) -> Any:
    offset, field_type = struct_type.fields[name]

    def load_word(index: int, word_type: Any) -> Any:
        return builder.load(_get_field_pointer(context, builder, pointer, offset + 8 * index, word_type))

    if not isinstance(field_type, types.Array):
        return load_word(0, field_type)
    data = load_word(0, types.CPointer(field_type.dtype))
    shape = [load_word(1 + axis, types.int64) for axis in range(field_type.ndim)]
    itemsize = cgutils.intp_t(8)
    strides = [itemsize] if field_type.ndim == 1 else [builder.mul(shape[1], itemsize), itemsize]
    array = context.make_array(field_type)(context, builder)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return impl_ret_untracked(context, builder, field_type, array._getvalue())


@lower_setattr_generic(StructType)
def _store_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    offset, field_type = signature.args[0].fields[name]
    if not isinstance(field_type, types.Number):
        raise TypeError(f"A kernel can assign only scalar fields of a struct; {name} has type {field_type}.")
    value = context.cast(builder, values[1], signature.args[1], field_type)
    builder.store(value, _get_field_pointer(context, builder, values[0], offset, field_type))
