"""Explicit SIMD vectors for kernels.

Numba has no vector math library, so loops that call ``tanh`` or ``exp`` stay scalar. A vector here is one
register, a panel (two) or a strip (four) wide; LLVM lowers it to whatever instructions the CPU has. Vectors
support ``+``, ``-``, ``*`` and ``/``, with each other or with scalars.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats


def _detect_register_bytes() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten() if config.ENABLE_AVX else ""
    # Arm's 32 registers of 16 bytes hold as much as AVX2's 16 of 32.
    return 64 if "+avx512f" in features else 32


REGISTER_BYTES = _detect_register_bytes()
# Widths count float64 lanes.
REGISTER_WIDTH = REGISTER_BYTES // 8
PANEL_WIDTH = 2 * REGISTER_WIDTH
STRIP_WIDTH = 4 * REGISTER_WIDTH  # four independent dependency chains hide the latency of a multiply-add


class VectorType(types.Type):
    """Numba's type for ``lane_count`` floats in registers."""

    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        super().__init__(name=f"Vector({dtype}, {lane_count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def _broadcast_scalar(builder: Any, scalar: Any, lane_count: int) -> Any:
    undefined = ir.Constant(ir.VectorType(scalar.type, lane_count), ir.Undefined)
    first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    zero_mask = ir.Constant(ir.VectorType(ir.IntType(32), lane_count), None)
    return builder.shuffle_vector(first_lane, undefined, zero_mask)


class VectorValue:
    """An LLVM vector during code generation. Its operators emit instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.bits = 32 if value.type.element == ir.FloatType() else 64

    def _convert_operand(self, other: VectorValue | float) -> Any:
        if isinstance(other, VectorValue):
            return other.value
        return self.value.type([other] * self.value.type.count)

    def _emit_instruction(self, opcode: str, other: VectorValue | float) -> VectorValue:
        result = getattr(self.builder, opcode)(self.value, self._convert_operand(other))
        return VectorValue(self.builder, result)

    def __add__(self, other: VectorValue | float) -> VectorValue:
        return self._emit_instruction("fadd", other)

    def __sub__(self, other: VectorValue | float) -> VectorValue:
        return self._emit_instruction("fsub", other)

    def __mul__(self, other: VectorValue | float) -> VectorValue:
        return self._emit_instruction("fmul", other)

    def __truediv__(self, other: VectorValue | float) -> VectorValue:
        return self._emit_instruction("fdiv", other)

    def __neg__(self) -> VectorValue:
        return VectorValue(self.builder, self.builder.fneg(self.value))

    def call_intrinsic(self, name: str, *others: VectorValue | float) -> VectorValue:
        """Apply the elementwise intrinsic ``llvm.<name>``."""
        llvm_type = self.value.type
        signature = ir.FunctionType(llvm_type, [llvm_type] * (1 + len(others)))
        symbol = f"llvm.{name}.v{llvm_type.count}f{self.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, symbol)
        operands = [self.value, *map(self._convert_operand, others)]
        return VectorValue(self.builder, self.builder.call(function, operands))

    def fma(self, factor: VectorValue | float, addend: VectorValue | float) -> VectorValue:
        return self.call_intrinsic("fmuladd", factor, addend)

    def replace_where(self, relation: str, bound: float, replacement: float) -> VectorValue:
        """``replacement`` in the lanes where ``self <relation> bound`` is true. NaN is kept."""
        mask = self.builder.fcmp_ordered(relation, self.value, self._convert_operand(bound))
        selected = self.builder.select(mask, self._convert_operand(replacement), self.value)
        return VectorValue(self.builder, selected)

    def clip(self, low: float, high: float) -> VectorValue:
        return self.replace_where("<", low, low).replace_where(">", high, high)

    def shift_into_exponent(self) -> VectorValue:
        """The power of two whose biased exponent is this number's lowest bits."""
        mantissa_bits = 23 if self.bits == 32 else 52
        integer_type = ir.VectorType(ir.IntType(self.bits), self.value.type.count)
        integers = self.builder.bitcast(self.value, integer_type)
        shifted = self.builder.shl(integers, integer_type([mantissa_bits] * integer_type.count))
        return VectorValue(self.builder, self.builder.bitcast(shifted, self.value.type))


def _find_vector_type(argument_types: Any) -> VectorType | None:
    """The one vector type among the arguments, if all the others are scalars."""
    vector_types = {argument for argument in argument_types if isinstance(argument, VectorType)}
    is_numeric = all(isinstance(argument, VectorType | types.Number) for argument in argument_types)
    return vector_types.pop() if is_numeric and len(vector_types) == 1 else None


def _create_code_generator(formula: Callable[..., VectorValue]) -> Callable[..., Any]:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector_type, operands = signature.return_type, []
        for argument_type, value in zip(signature.args, values, strict=True):
            if argument_type != vector_type:
                scalar = context.cast(builder, value, argument_type, vector_type.dtype)
                value = _broadcast_scalar(builder, scalar, vector_type.lane_count)
            operands.append(VectorValue(builder, value))
        return formula(*operands).value

    return generate_code


def define_elementwise(formula: Callable[..., VectorValue]) -> Any:
    """Turn a function of one to three ``VectorValue`` into one that kernels call on vectors and scalars."""

    def resolve_signature(*argument_types: Any) -> Any:
        vector_type = _find_vector_type(argument_types)
        return vector_type and (vector_type(*argument_types), _create_code_generator(formula))

    typers_by_arity = {
        1: lambda context, a: resolve_signature(a),
        2: lambda context, a, b: resolve_signature(a, b),
        3: lambda context, a, b, c: resolve_signature(a, b, c),
    }
    return intrinsic(typers_by_arity[formula.__code__.co_argcount])


for _operator in (operator.add, operator.sub, operator.mul, operator.truediv):
    type_callable(_operator)(lambda context: lambda a, b: _find_vector_type((a, b)))
    for _pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(_operator, *_pair)(_create_code_generator(_operator))

fma = define_elementwise(lambda a, b, c: a.fma(b, c))  # a * b + c
subtract_product = define_elementwise(lambda c, a, b: (-a).fma(b, c))  # c - a * b
absolute = define_elementwise(lambda a: a.call_intrinsic("fabs"))
sqrt = define_elementwise(lambda a: a.call_intrinsic("sqrt"))
broadcast_like = define_elementwise(lambda prototype, scalar: scalar)  # in every lane of prototype's type


class ArrayValue:
    """A C-contiguous array of any shape during code generation. Offsets count its elements."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        self.context, self.builder = context, builder
        self.array = context.make_array(array_type)(context, builder, value)
        self.register_lane_count = REGISTER_BYTES * 8 // array_type.dtype.bitwidth

    def get_pointer(self, offset: Any, lane_count: int = 1) -> Any:
        if self.context.enable_boundscheck:
            for index in (offset, self.builder.add(offset, offset.type(lane_count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, self.array.nitems)
        pointer = self.builder.gep(self.array.data, [offset])
        if lane_count == 1:
            return pointer
        return self.builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lane_count).as_pointer())

    def load_scalar(self, offset: Any) -> Any:
        return self.builder.load(self.get_pointer(offset))

    def load_vector(self, offset: Any, lane_count: int) -> VectorValue:
        return VectorValue(self.builder, self.builder.load(self.get_pointer(offset, lane_count), align=4))

    def broadcast_element(self, offset: Any) -> VectorValue:
        """One element in every lane of a register."""
        vector = _broadcast_scalar(self.builder, self.load_scalar(offset), self.register_lane_count)
        return VectorValue(self.builder, vector)

    def store_vector(self, offset: Any, value: Any) -> None:
        self.builder.store(value, self.get_pointer(offset, value.type.count), align=4)


def is_contiguous_float_array(numba_type: Any) -> bool:
    return (
        isinstance(numba_type, types.Array)
        and numba_type.layout == "C"
        and isinstance(numba_type.dtype, types.Float)
    )


def _define_access(array_type: Any, return_type: Any, emit: Callable[..., Any], *other_types: Any) -> Any:
    """What an intrinsic of (array, offset, *others) returns to run ``emit(array_value, offset, *others)``."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(ArrayValue(context, builder, array_type, values[0]), *values[1:])
        return context.get_dummy_value() if result is None else result

    if not is_contiguous_float_array(array_type):
        return None
    return return_type(array_type, types.intp, *other_types), generate_code


def _define_load(register_count: int) -> Any:
    def resolve_signature(context: Any, array: Any, offset: Any) -> Any:
        lane_count = register_count * REGISTER_BYTES * 8 // array.dtype.bitwidth
        vector_type = VectorType(array.dtype, lane_count)
        return _define_access(array, vector_type, lambda source, i: source.load_vector(i, lane_count).value)

    return intrinsic(resolve_signature)


# load_panel(array, offset): the vector at an element offset into a C-contiguous array of any shape.
load_panel, load_strip = _define_load(2), _define_load(4)


@intrinsic
def load_scalar(context: Any, array: Any, offset: Any) -> Any:
    """The element at ``offset`` in a C-contiguous array, without the check for a negative index."""
    return _define_access(array, array.dtype, ArrayValue.load_scalar)


@intrinsic
def store_vector(context: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write ``vector`` at an element offset into a C-contiguous array of any shape."""
    if not array.mutable or array.dtype != vector.dtype:
        return None
    return _define_access(array, types.none, ArrayValue.store_vector, vector)


def _emit_prefetch(builder: Any, pointer: Any, byte_offset: Any) -> None:
    """A prefetch is only a hint, so it may point past the end of an array."""
    address, int32 = cgutils.pointer_add(builder, pointer, byte_offset, cgutils.voidptr_t), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [address, int32(0), int32(3), int32(1)])  # read, high locality, data cache


@intrinsic
def load_column(context: Any, matrix: Any, column: Any, first_row: Any) -> Any:
    """One register of ``matrix[first_row:, column]``, padded with the last row. float64, in any layout."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, intp = context.make_array(matrix)(context, builder, values[0]), cgutils.intp_t
        row_count = builder.extract_value(array.shape, 0)
        vector = ir.VectorType(ir.DoubleType(), REGISTER_WIDTH)(None)
        for lane in map(intp, range(REGISTER_WIDTH)):
            row = builder.add(values[2], lane)
            is_in_bounds = builder.icmp_signed("<", row, row_count)
            row = builder.select(is_in_bounds, row, builder.sub(row_count, intp(1)))
            pointer = cgutils.get_item_pointer(
                context, builder, matrix, array, [row, values[1]], boundscheck=context.enable_boundscheck
            )
            vector = builder.insert_element(vector, builder.load(pointer), lane)
        # A wide matrix has more streams than the hardware prefetcher tracks. Each column prefetches one row.
        row_distance = builder.add(builder.and_(values[1], intp(REGISTER_WIDTH - 1)), intp(STRIP_WIDTH + 1))
        _emit_prefetch(builder, pointer, builder.mul(row_distance, builder.extract_value(array.strides, 0)))
        return vector

    if matrix.ndim != 2 or matrix.dtype != types.float64:
        return None
    return VectorType(types.float64, REGISTER_WIDTH)(matrix, types.intp, types.intp), generate_code


@intrinsic
def sum_lanes(context: Any, vector: Any) -> Any:
    """The pairwise sum of a vector's lanes."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, int32 = values[0], ir.IntType(32)
        while (half := value.type.count // 2) >= 1:
            masks = (ir.VectorType(int32, half)(list(range(start, start + half))) for start in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks))
        return builder.extract_element(value, int32(0))

    return vector.dtype(vector), generate_code


@kernel(forceinline=True)
def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@kernel
def allocate_aligned(size: int) -> Floats:
    """``size`` uninitialized float64 values that start on a cache line, so that no load spans two."""
    buffer = np.empty(size + 8)
    start = (-np.int64(buffer.ctypes.data) % 64) // 8
    return buffer[start : start + size]
