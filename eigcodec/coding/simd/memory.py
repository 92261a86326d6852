"""Between vectors and integer arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from eigcodec.coding.simd.vector import (
    INT8,
    INT16,
    INT32,
    LANES,
    VectorType,
    address,
    as_pieces,
    concatenate,
    cut,
    flat,
    from_pieces,
    read,
    repeat,
    shuffle,
    write,
)


def _loader(array: Any, lanes: int, runs: int = 1) -> Any:
    """Code that takes (array, offset, stride), or the first of those, and reads so many runs of lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        index = context.get_value_type(types.intp)
        offset, parts = args[1] if len(args) > 1 else index(0), []
        for run in range(runs):
            start = builder.add(offset, builder.mul(args[2], index(run))) if run else offset
            at = address(context, builder, array, args[0], start, index(lanes))
            parts.append(read(builder, at, ir.VectorType(ir.IntType(array.dtype.bitwidth), lanes)))
        extend = builder.sext if array.dtype.signed else builder.zext
        pieces = cut(builder, concatenate(builder, parts))
        return from_pieces(
            builder, [extend(piece, ir.VectorType(INT32, piece.type.count)) for piece in pieces]
        )

    return build


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """LANES neighbouring elements."""
    return VectorType()(array, types.intp), _loader(array, LANES)


@intrinsic(prefer_literal=True)
def span(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """A constant `count` of neighbouring elements."""
    return VectorType(count.literal_value)(array, types.intp, count), _loader(array, count.literal_value)


@intrinsic
def whole(typing: Any, field: Any) -> Any:
    """All of an array that is a record's field."""
    return VectorType(field.nitems)(field), _loader(field, field.nitems)


@intrinsic(prefer_literal=True)
def load_rows(typing: Any, array: Any, offset: Any, stride: Any, count: Any) -> Any:
    """A constant `count` of rows of LANES elements, `stride` apart."""
    result = VectorType(LANES * count.literal_value)
    return result(array, types.intp, types.intp, count), _loader(array, LANES, count.literal_value)


@intrinsic
def gather(typing: Any, array: Any, offset: Any, stride: Any) -> Any:
    """LANES elements, `stride` apart."""
    return VectorType()(array, types.intp, types.intp), _loader(array, 1, LANES)


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or one integer LANES times, keeping the low bits that fit."""
    lanes = getattr(value, "lanes", LANES)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at = address(context, builder, array, args[0], args[1], args[1].type(lanes))
        stored = ir.VectorType(ir.IntType(array.dtype.bitwidth), lanes)
        write(
            builder,
            at,
            builder.trunc(concatenate(builder, as_pieces(context, builder, args[2], value, lanes)), stored),
        )

    return types.void(array, types.intp, value), build


@intrinsic
def store_pixels(typing: Any, array: Any, offset: Any, count: Any, channels: Any) -> Any:
    """Write the first `count` lanes of a tuple of vectors as bytes, lane by lane."""
    lanes = channels[0].lanes

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        size = builder.mul(args[2], args[2].type(len(channels)))
        at = address(context, builder, array, args[0], args[1], size)
        narrow = [
            builder.trunc(flat(builder, each), ir.VectorType(INT8, lanes))
            for each in cgutils.unpack_tuple(builder, args[3])
        ]
        order = [channel * lanes + lane for lane in range(lanes) for channel in range(len(channels))]
        values = shuffle(builder, concatenate(builder, narrow), order)
        with builder.if_else(builder.icmp_signed("==", args[2], args[2].type(lanes)), True) as (full, part):
            with full:
                write(builder, at, values)
            with part:
                cgutils.raw_memcpy(builder, at, cgutils.alloca_once_value(builder, values), size, 1)

    return types.void(array, types.intp, types.intp, channels), build


@intrinsic
def count_at_most(typing: Any, array: Any, offset: Any, limit: Any) -> Any:
    """How many of 2 LANES neighbouring elements of a uint16 array are at most a 16-bit `limit`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at = address(context, builder, array, args[0], args[1], args[1].type(2 * LANES))
        limits = repeat(builder, builder.trunc(args[2], INT16), 2 * LANES)
        passed = builder.icmp_unsigned("<=", read(builder, at, limits.type), limits)
        return builder.ctpop(builder.zext(builder.bitcast(passed, INT16), args[1].type))

    return types.intp(array, types.intp, types.intp), build
