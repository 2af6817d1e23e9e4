"""The microkernels of matrix products: a tile of accumulators that stays in registers.

Their code is generated, so that the tile's shape can depend on the number of registers that the CPU has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastmeta._numba.simd import (
    REGISTER_BYTES,
    REGISTER_WIDTH,
    ArrayValue,
    VectorValue,
    is_contiguous_float_array,
)

_HAS_32_REGISTERS = REGISTER_BYTES == 64
# The two tile shapes: weight rows by registers of a strip, and left rows by right rows.
WEIGHT_TILE_ROWS, _WEIGHT_TILE_REGISTERS = (4, 4) if _HAS_32_REGISTERS else (6, 2)
LEFT_TILE_ROWS, RIGHT_TILE_ROWS = (5, 4) if _HAS_32_REGISTERS else (4, 3)

type _OperandLoader = Callable[..., VectorValue]  # of (index in the tile, loop index)
type _Tile = list[list[VectorValue]]


class _IndexValue:
    """An LLVM integer during code generation. Its operators emit instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _convert_operand(self, other: _IndexValue | int) -> Any:
        return other.value if isinstance(other, _IndexValue) else cgutils.intp_t(other)

    def __add__(self, other: _IndexValue | int) -> _IndexValue:
        return _IndexValue(self.builder, self.builder.add(self.value, self._convert_operand(other)))

    def __mul__(self, other: _IndexValue | int) -> _IndexValue:
        return _IndexValue(self.builder, self.builder.mul(self.value, self._convert_operand(other)))

    def is_greater_than(self, constant: int) -> Any:
        return self.builder.icmp_signed(">", self.value, self._convert_operand(constant))

    def clamp_index(self, index: int) -> _IndexValue:
        """``min(index, self - 1)``."""
        is_in_bounds = self.is_greater_than(index)
        clamped = self.builder.select(is_in_bounds, self._convert_operand(index), (self + -1).value)
        return _IndexValue(self.builder, clamped)


def _define_procedure(emit: Callable[..., None], *argument_types: Any) -> Any:
    """What an intrinsic returns to run ``emit`` on its arguments, as ``ArrayValue`` and ``_IndexValue``."""
    declared_types = [types.intp if isinstance(t, types.Integer) else t for t in argument_types]

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            _IndexValue(builder, value) if t == types.intp else ArrayValue(context, builder, t, value)
            for t, value in zip(declared_types, values, strict=True)
        ]
        emit(*operands)
        return context.get_dummy_value()

    array_types = [t for t in declared_types if t != types.intp]
    is_supported = all(is_contiguous_float_array(t) and t.dtype == array_types[0].dtype for t in array_types)
    return (types.none(*declared_types), generate_code) if is_supported else None


def _emit_product_loop(
    initial: _Tile, step_count: _IndexValue, load_left: _OperandLoader, load_right: _OperandLoader
) -> _Tile:
    """initial[i][j] + Σₖ load_left(i, k) load_right(j, k), for k below ``step_count``."""
    builder = step_count.builder
    slots = [[cgutils.alloca_once_value(builder, total.value) for total in row] for row in initial]
    with cgutils.for_range(builder, step_count.value) as loop:
        step = _IndexValue(builder, loop.index)
        right_operands = [load_right(j, step) for j in range(len(slots[0]))]
        for i, row in enumerate(slots):
            left = load_left(i, step)
            for slot, right in zip(row, right_operands, strict=True):
                builder.store(left.fma(right, VectorValue(builder, builder.load(slot))).value, slot)
    return [[VectorValue(builder, builder.load(slot)) for slot in row] for row in slots]


def _emit_preactivations(
    weights: ArrayValue,
    biases: ArrayValue,
    first_unit: _IndexValue,
    input_count: _IndexValue,
    table: ArrayValue,
    strip_offset: _IndexValue,
    out: ArrayValue,
    out_offset: _IndexValue,
    out_stride: _IndexValue,
) -> None:
    lane_count = table.register_lane_count
    for first_register in range(0, 4, _WEIGHT_TILE_REGISTERS):
        offsets = [(first_register + j) * lane_count for j in range(_WEIGHT_TILE_REGISTERS)]
        bias_vectors = [biases.broadcast_element((first_unit + i).value) for i in range(WEIGHT_TILE_ROWS)]
        tile = _emit_product_loop(
            [[bias] * _WEIGHT_TILE_REGISTERS for bias in bias_vectors],
            input_count,
            lambda i, k: weights.broadcast_element(((first_unit + i) * input_count + k).value),
            lambda j, k, offsets=offsets: table.load_vector(
                (strip_offset + k * (4 * lane_count) + offsets[j]).value, lane_count
            ),
        )
        for i, row in enumerate(tile):
            for offset, total in zip(offsets, row, strict=True):
                out.store_vector((out_offset + out_stride * i + offset).value, total.value)


@intrinsic
def compute_preactivations(
    context: Any,
    weights: Any,
    biases: Any,
    first_unit: Any,
    input_count: Any,
    table: Any,
    strip_offset: Any,
    out: Any,
    out_offset: Any,
    out_stride: Any,
) -> Any:
    """W x + b of WEIGHT_TILE_ROWS units from ``first_unit`` on, for the strip at ``strip_offset``.

    A unit has ``input_count`` consecutive weights. Unit i's strip is written at the element offset
    ``out_offset + i * out_stride``.
    """
    inputs = weights, biases, first_unit, input_count, table, strip_offset
    return _define_procedure(_emit_preactivations, *inputs, out, out_offset, out_stride)


def _emit_lane_sums(vectors: list[VectorValue]) -> list[Any]:
    """The sum of each vector's lanes. Reducing two vectors at a time saves most shuffles."""
    builder, values, int32 = vectors[0].builder, [vector.value for vector in vectors], ir.IntType(32)
    mask_type = ir.VectorType(int32, REGISTER_WIDTH)
    masks = [mask_type(list(range(parity, 2 * REGISTER_WIDTH, 2))) for parity in (0, 1)]
    for _ in range(REGISTER_WIDTH.bit_length() - 1):
        pairs = zip(values[::2], [*values[1::2], values[-1]], strict=False)
        values = [builder.fadd(*(builder.shuffle_vector(a, b, mask) for mask in masks)) for a, b in pairs]
    return [
        builder.extract_element(values[k // REGISTER_WIDTH], int32(k % REGISTER_WIDTH))
        for k in range(len(vectors))
    ]


def _emit_dot_products(
    rows: ArrayValue,
    stride: _IndexValue,
    register_count: _IndexValue,
    left_start: _IndexValue,
    left_count: _IndexValue,
    right_start: _IndexValue,
    right_count: _IndexValue,
    out: ArrayValue,
    out_offset: _IndexValue,
    out_stride: _IndexValue,
) -> None:
    builder = stride.builder

    def create_loader(start: _IndexValue, count: _IndexValue, tile_rows: int) -> _OperandLoader:
        # A partial tile repeats its last row, and the repeated results are not stored.
        offsets = [(start + count.clamp_index(i)) * stride for i in range(tile_rows)]
        return lambda i, k: rows.load_vector((offsets[i] + k * REGISTER_WIDTH).value, REGISTER_WIDTH)

    zero = VectorValue(builder, ir.VectorType(ir.DoubleType(), REGISTER_WIDTH)(None))
    tile = _emit_product_loop(
        [[zero] * RIGHT_TILE_ROWS] * LEFT_TILE_ROWS,
        register_count,
        create_loader(left_start, left_count, LEFT_TILE_ROWS),
        create_loader(right_start, right_count, RIGHT_TILE_ROWS),
    )
    for index, total in enumerate(_emit_lane_sums([total for row in tile for total in row])):
        i, j = divmod(index, RIGHT_TILE_ROWS)
        is_in_bounds = builder.and_(left_count.is_greater_than(i), right_count.is_greater_than(j))
        with builder.if_then(is_in_bounds, likely=True):
            pointer = out.get_pointer((out_offset + out_stride * i + j).value)
            builder.store(builder.fadd(builder.load(pointer), total), pointer)


@intrinsic
def accumulate_tile_dot_products(
    context: Any,
    rows: Any,
    stride: Any,
    register_count: Any,
    left_start: Any,
    left_count: Any,
    right_start: Any,
    right_count: Any,
    out: Any,
    out_offset: Any,
    out_stride: Any,
) -> Any:
    """``out[out_offset + i * out_stride + j] += rows[left_start + i] @ rows[right_start + j]``, in float64.

    It covers i below min(left_count, LEFT_TILE_ROWS), j below min(right_count, RIGHT_TILE_ROWS), and the
    first ``register_count`` registers of each row.
    """
    inputs = rows, stride, register_count, left_start, left_count, right_start, right_count
    return _define_procedure(_emit_dot_products, *inputs, out, out_offset, out_stride)
