"""Vector arithmetic for kernels, since numba leaves short loops scalar.

`load` gives eight 32-bit integers, which take + - * & << >> abs min max with each other or with plain
integers. Arithmetic wraps modulo 2**32, so results are the same on every processor. Arrays are
C-contiguous, and offsets count elements from their start whatever their shape.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Vector: TypeAlias = Any

_INT16, _INT32 = ir.IntType(16), ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def _repeat(builder: Any, scalar: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT32(0)), [0] * LANES)


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    return _repeat(builder, context.cast(builder, value, numba_type, types.int32))


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: _vector if _vector in (left, right) else None

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Integer)
    @lower_builtin(function, types.Integer, _VectorType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (_as_vector(context, builder, *pair) for pair in zip(args, signature.args, strict=True))
        return build(builder, left, right)


_define(operator.add, ir.IRBuilder.add)
_define(operator.iadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(min, lambda builder, left, right: builder.select(builder.icmp_signed("<", left, right), left, right))
_define(max, lambda builder, left, right: builder.select(builder.icmp_signed(">", left, right), left, right))


@type_callable(abs)
def _infer_abs(context: Any) -> Any:
    return lambda value: _vector if value == _vector else None


@lower_builtin(abs, _VectorType)
def _lower_abs(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    zero = _VECTOR([0] * LANES)
    return builder.select(builder.icmp_signed("<", args[0], zero), builder.sub(zero, args[0]), args[0])


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any) -> Any:
    """Point at `count` elements of an array, honouring NUMBA_BOUNDSCHECK."""
    assert array_type.layout == "C"
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        before = builder.icmp_signed("<", offset, offset.type(0))
        after = builder.icmp_signed(">", builder.add(offset, count), view.nitems)
        with cgutils.if_unlikely(builder, builder.or_(before, after)):
            context.call_conv.return_user_exc(builder, IndexError, ("vector access is out of bounds",))
    return builder.gep(view.data, [offset])


def _pointer(builder: Any, address: Any, pointee: Any, offset: int = 0) -> Any:
    return builder.bitcast(builder.gep(address, [_INT32(offset)]), pointee.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Eight neighbouring elements of an integer array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], args[1].type(LANES))
        stored = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
        values = builder.load(_pointer(builder, address, stored), align=1)
        return (builder.sext if array.dtype.signed else builder.zext)(values, _VECTOR)

    return _vector(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or one integer eight times, keeping the low bits that fit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[1].type(LANES))
        stored = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
        values = builder.trunc(_as_vector(context, builder, args[2], value), stored)
        builder.store(values, _pointer(builder, address, stored), align=1)

    return types.void(array, types.intp, value), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One integer in every lane."""
    return _vector(value), lambda context, builder, _, args: _as_vector(context, builder, args[0], value)


def _reduction(name: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(_INT32, [_VECTOR])
        reduce = cgutils.get_or_insert_function(
            builder.module, function_type, f"llvm.vector.reduce.{name}.v8i32"
        )
        return builder.sext(builder.call(reduce, args), ir.IntType(64))

    return intrinsic(lambda typing, vector: (types.int64(_vector), build))


total = _reduction("add")
largest = _reduction("smax")


@intrinsic
def log2(typing: Any, value: Any) -> Any:
    """256 log2(value) for 0 < value < 2**24, linear between powers of two and rounded down.

    These are the leading bits of the value as a float, and that conversion is exact.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = builder.sitofp(
            _as_vector(context, builder, args[0], value), ir.VectorType(ir.FloatType(), LANES)
        )
        leading = builder.ashr(builder.bitcast(floats, _VECTOR), _VECTOR([15] * LANES))
        result = builder.sub(leading, _VECTOR([127 << 8] * LANES))
        if value == _vector:
            return result
        return builder.sext(builder.extract_element(result, _INT32(0)), ir.IntType(64))

    return (_vector if value == _vector else types.int64)(value), build


@intrinsic(prefer_literal=True)
def multiply_add(typing: Any, sums: Any, weights: Any, inputs: Any, count: Any, width: Any, tile: Any) -> Any:
    """Add a matrix-vector product to `width` of the int32 `sums`, from `tile * width` on.

    `inputs` has an even `count` of int16. `weights` is an int16 matrix laid out by `interleave` with
    the same `width`, which must be a constant multiple of LANES.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None
    columns = width.literal_value
    pairs_type, wide_type = ir.VectorType(_INT16, 2 * LANES), ir.VectorType(_INT32, 2 * LANES)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        length, index = args[3], args[3].type
        tile_size = builder.mul(length, index(columns))
        sums_at = _address(
            context, builder, sums, args[0], builder.mul(args[5], index(columns)), index(columns)
        )
        weights_at = _address(context, builder, weights, args[1], builder.mul(args[5], tile_size), tile_size)
        inputs_at = _address(context, builder, inputs, args[2], index(0), length)
        outputs = [_pointer(builder, sums_at, _VECTOR, start) for start in range(0, columns, LANES)]
        registers = [cgutils.alloca_once_value(builder, builder.load(output, align=1)) for output in outputs]
        with cgutils.for_range_slice(builder, index(0), length, index(2)) as (row, _):
            pair = builder.load(_pointer(builder, builder.gep(inputs_at, [row]), _INT32), align=1)
            factors = builder.sext(builder.bitcast(_repeat(builder, pair), pairs_type), wide_type)
            row_at = builder.gep(weights_at, [builder.mul(row, index(columns))])
            for number, register in enumerate(registers):
                # LLVM knows this pattern as one multiply-and-add-pairs instruction.
                stored = builder.load(_pointer(builder, row_at, pairs_type, 2 * LANES * number), align=1)
                products = builder.mul(builder.sext(stored, wide_type), factors)
                even, odd = (_shuffle(builder, products, range(first, 2 * LANES, 2)) for first in (0, 1))
                builder.store(builder.add(builder.load(register), builder.add(even, odd)), register)
        for output, register in zip(outputs, registers, strict=True):
            builder.store(builder.load(register), output, align=1)

    return types.void(sums, weights, inputs, types.intp, width, types.intp), build


def interleave(matrices: Any, width: int) -> Any:
    """Flatten (..., inputs, outputs) matrices for `multiply_add`: by tile, input pair, output, input."""
    *stack, inputs, outputs = matrices.shape
    tiles = matrices.reshape(-1, inputs // 2, 2, outputs // width, width)
    return tiles.transpose(0, 3, 1, 4, 2).reshape(*stack, inputs * outputs)
