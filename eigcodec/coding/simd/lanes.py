"""Making vectors from integers and from other vectors."""

from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from eigcodec.coding.simd.vector import (
    INT64,
    LANES,
    VectorType,
    as_pieces,
    concatenate,
    constant,
    flat,
    from_flat,
    from_pieces,
    neighbours_added,
    shuffle,
)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One integer in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return from_pieces(builder, as_pieces(context, builder, args[0], value, LANES))

    return VectorType()(value), build


@intrinsic
def join(typing: Any, parts: Any) -> Any:
    """A tuple of vectors and integers, end to end."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(cgutils.unpack_tuple(builder, args[0]), parts, strict=True)
        pieces = [piece for value, part in pairs for piece in as_pieces(context, builder, value, part, 1)]
        return from_flat(builder, concatenate(builder, pieces))

    return VectorType(sum(getattr(part, "lanes", 1) for part in parts))(parts), build


@intrinsic
def lane_at(typing: Any, vector: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(builder.extract_element(flat(builder, args[0]), args[1]), INT64)

    return types.int64(vector, types.intp), build


@intrinsic
def lane_numbers(typing: Any, vector: Any) -> Any:
    """0, 1, 2, ... in a vector as long as this one."""
    return vector(vector), lambda context, builder, *_: from_flat(builder, constant(range(vector.lanes)))


@intrinsic
def pair_sums(typing: Any, vector: Any) -> Any:
    """Add each even lane to the next, which halves the vector's length."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return from_flat(builder, neighbours_added(builder, flat(builder, args[0]), 2))

    return VectorType(vector.lanes // 2)(vector), build


def permutation(order: Sequence[int]) -> Any:
    """A function for kernels that gives these lanes of a vector."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return from_flat(builder, shuffle(builder, flat(builder, args[0]), order))

    return intrinsic(lambda typing, vector: (VectorType(len(order))(vector), build))
