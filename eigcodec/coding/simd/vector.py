"""The vector type, and what its operations share when they write LLVM code."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 8
_PIECE = 16

Vector: TypeAlias = Any

INT8, INT16, INT32, INT64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class VectorType(types.Type):
    def __init__(self, lanes: int = LANES) -> None:
        super().__init__(f"Vector{lanes}")
        self.lanes = lanes


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _value_type(numba_type.lanes))


def _value_type(lanes: int) -> Any:
    """Long vectors are held in pieces: LLVM would take one of 48 lanes apart at every branch."""
    return ir.ArrayType(ir.VectorType(INT32, min(lanes, _PIECE)), -(-lanes // _PIECE))


def pieces_of(builder: Any, vector: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, vector)


def from_pieces(builder: Any, pieces: Sequence[Any]) -> Any:
    return cgutils.pack_array(builder, pieces)


def flat(builder: Any, vector: Any) -> Any:
    """One LLVM vector, for a moment's use."""
    return concatenate(builder, pieces_of(builder, vector))


def cut(builder: Any, values: Any) -> list[Any]:
    """The pieces of an LLVM vector."""
    lanes = values.type.count
    assert lanes < _PIECE or lanes % _PIECE == 0
    return [
        shuffle(builder, values, range(lanes)[start : start + _PIECE]) for start in range(0, lanes, _PIECE)
    ]


def from_flat(builder: Any, values: Any) -> Any:
    return from_pieces(builder, cut(builder, values))


def constant(values: Sequence[int]) -> Any:
    return ir.VectorType(INT32, len(values))(list(values))


def shuffle(builder: Any, vector: Any, lanes: Sequence[int], second: Any = None) -> Any:
    """Pick lanes. Those of `second` are numbered on from the first's."""
    return builder.shuffle_vector(vector, vector if second is None else second, constant(lanes))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, INT32(0))
    return shuffle(builder, first, [0] * lanes)


def concatenate(builder: Any, vectors: Sequence[Any]) -> Any:
    if len(vectors) == 1:
        return vectors[0]
    half = 1 << (len(vectors) - 1).bit_length() - 1
    parts = [concatenate(builder, part) for part in (vectors[:half], vectors[half:])]
    first, second = (part.type.count for part in parts)
    longer = max(first, second)
    left, right = (shuffle(builder, part, [n % part.type.count for n in range(longer)]) for part in parts)
    return shuffle(builder, left, [*range(first), *range(longer, longer + second)], right)


def neighbours_added(builder: Any, vector: Any, group: int) -> Any:
    """A vector of the sums of each `group` lanes."""
    first, *others = (
        shuffle(builder, vector, range(start, vector.type.count, group)) for start in range(group)
    )
    for other in others:
        first = builder.add(first, other)
    return first


def as_pieces(context: Any, builder: Any, value: Any, numba_type: Any, lanes: int) -> list[Any]:
    """Those of a vector, or of an integer in so many lanes."""
    if isinstance(numba_type, VectorType):
        return pieces_of(builder, value)
    return cut(builder, repeat(builder, context.cast(builder, value, numba_type, types.int32), lanes))


def call_llvm(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: Any) -> Any:
    """Point at `count` elements of an array, honouring NUMBA_BOUNDSCHECK."""
    assert array_type.layout == "C"
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        before = builder.icmp_signed("<", offset, offset.type(0))
        after = builder.icmp_signed(">", builder.add(offset, count), view.nitems)
        with cgutils.if_unlikely(builder, builder.or_(before, after)):
            context.call_conv.return_user_exc(builder, IndexError, ("vector access is out of bounds",))
    return builder.gep(view.data, [offset])


def read(builder: Any, at: Any, value_type: Any) -> Any:
    return builder.load(builder.bitcast(at, value_type.as_pointer()), align=1)


def write(builder: Any, at: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(at, value.type.as_pointer()), align=1)
