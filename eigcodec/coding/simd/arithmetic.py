"""Operators on vectors, sums across their lanes, and logarithms."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from eigcodec.coding.simd.vector import (
    INT32,
    INT64,
    VectorType,
    as_pieces,
    call_llvm,
    concatenate,
    constant,
    flat,
    from_flat,
    from_pieces,
    pieces_of,
    shuffle,
)


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        vectors = {each for each in (left, right) if isinstance(each, VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    type_callable(function)(lambda context: result_type)

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Integer)
    @lower_builtin(function, types.Integer, VectorType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, pairs = signature.return_type.lanes, zip(args, signature.args, strict=True)
        left, right = (as_pieces(context, builder, value, value_type, lanes) for value, value_type in pairs)
        return from_pieces(builder, [build(builder, *pair) for pair in zip(left, right, strict=True)])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


_define(operator.add, ir.IRBuilder.add)
_define(operator.iadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(min, lambda builder, left, right: builder.select(builder.icmp_signed("<", left, right), left, right))
_define(max, _larger)

type_callable(abs)(lambda context: lambda value: value if isinstance(value, VectorType) else None)
type_callable(len)(lambda context: lambda value: types.intp if isinstance(value, VectorType) else None)


@lower_builtin(abs, VectorType)
def _lower_abs(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pieces = pieces_of(builder, args[0])
    return from_pieces(
        builder, [_larger(builder, piece, builder.sub(piece.type(None), piece)) for piece in pieces]
    )


@lower_builtin(len, VectorType)
def _lower_len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(types.intp, signature.args[0].lanes)


def _reduction(name: str, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        piece = functools.reduce(functools.partial(combine, builder), pieces_of(builder, args[0]))
        function = f"llvm.vector.reduce.{name}.v{piece.type.count}i32"
        return builder.sext(call_llvm(builder, function, INT32, piece), INT64)

    return intrinsic(lambda typing, vector: (types.int64(vector), build))


total = _reduction("add", ir.IRBuilder.add)
largest = _reduction("smax", _larger)


@intrinsic
def running_total(typing: Any, vector: Any) -> Any:
    """Each lane plus those before it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, lanes = flat(builder, args[0]), vector.lanes
        for power in range((lanes - 1).bit_length()):
            earlier = range(lanes - 2**power, 2 * lanes - 2**power)
            sums = builder.add(sums, shuffle(builder, constant([0] * lanes), earlier, sums))
        return from_flat(builder, sums)

    return vector(vector), build


@intrinsic
def log2(typing: Any, value: Any) -> Any:
    """256 log2(value) for 0 < value < 2**24, linear between powers of two and rounded down.

    These are the leading bits of the value as a float, and that conversion is exact.
    """
    lanes = value.lanes if isinstance(value, VectorType) else 1

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = concatenate(builder, as_pieces(context, builder, args[0], value, lanes))
        bits = builder.bitcast(builder.sitofp(integers, ir.VectorType(ir.FloatType(), lanes)), integers.type)
        result = builder.sub(builder.ashr(bits, constant([15] * lanes)), constant([127 << 8] * lanes))
        if lanes > 1:
            return from_flat(builder, result)
        return builder.sext(builder.extract_element(result, INT32(0)), INT64)

    return (value if lanes > 1 else types.int64)(value), build
