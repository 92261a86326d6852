"""Products of a vector and a matrix, which take much of the block coder's time.

Processors multiply the two 16-bit numbers or four bytes in each lane, and add them up, in one instruction.
"""

from collections.abc import Callable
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
    call_llvm,
    concatenate,
    constant,
    flat,
    from_flat,
    neighbours_added,
    read,
    repeat,
)

MAX_BYTE_WEIGHT = 64
"""Two products of this and a byte fit 16 bits, where AVX2 would otherwise saturate."""

# A multiplication takes several cycles, so this many independent sums keep the processor busy.
_SUMS = 4

_Step = Callable[[Any, Any, Any, Any], Any]
"""Writes the code that, given a builder, adds to sums the products of inputs and weights in each lane."""


def interleave(matrices: Any, width: int, group: int = 2) -> Any:
    """Flatten (..., inputs, outputs) matrices by tile of `width` outputs, group of inputs, output, input."""
    *stack, inputs, outputs = matrices.shape
    tiles = matrices.reshape(-1, inputs // group, group, outputs // width, width)
    return tiles.transpose(0, 3, 1, 4, 2).reshape(*stack, inputs * outputs)


@intrinsic(prefer_literal=True)
def product(typing: Any, inputs: Any, count: Any, weights: Any, width: Any, tile: Any) -> Any:
    """`width` outputs, from `tile * width` on, of `count` int16 inputs times a matrix interleaved in pairs.

    The matrix is int16, or those pairs as int32, or int8, which halves the traffic between the caches.
    `width` is a constant: 8, 16, 32 or 64. `count` is then a multiple of 8, 8, 4 or 2.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _multiply(context, builder, signature, args, 2 * LANES, _plain_step)

    return VectorType(width.literal_value)(inputs, types.intp, weights, width, types.intp), build


@intrinsic(prefer_literal=True)
def byte_product(typing: Any, inputs: Any, count: Any, weights: Any, width: Any, tile: Any) -> Any:
    """`product` for a multiple of 16 uint8 inputs, and int8 weights within MAX_BYTE_WEIGHT, in fours."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        features = context.codegen().magic_tuple()[2].split(",")
        if "+avx512vnni" in features and "+avx512vl" in features:
            return _multiply(context, builder, signature, args, 2 * LANES, _vnni_step)
        return _multiply(
            context, builder, signature, args, LANES, _avx2_step if "+avx2" in features else _plain_step
        )

    return VectorType(width.literal_value)(inputs, types.intp, weights, width, types.intp), build


@intrinsic
def dot_pairs(typing: Any, left: Any, right: Any) -> Any:
    """Read each lane as two int16, multiply them by the other vector's, and add the two products."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(INT16, 2 * left.lanes)
        first, second = (builder.bitcast(flat(builder, each), halves) for each in args)
        return from_flat(builder, _plain_step(builder, constant([0] * left.lanes), first, second))

    return left(left, right), build


def _plain_step(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """For 16-bit inputs, LLVM knows this pattern as the one instruction."""
    wide = ir.VectorType(INT32, inputs.type.count)
    factors = (builder.zext if inputs.type.element == INT8 else builder.sext)(inputs, wide)
    products = builder.mul(builder.sext(weights, wide), factors)
    return builder.add(sums, neighbours_added(builder, products, wide.count // sums.type.count))


def _avx2_step(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    pairs = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(INT16, 2 * LANES), inputs, weights)
    ones = pairs.type([1] * 2 * LANES)
    return builder.add(sums, call_llvm(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, ones))


def _vnni_step(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    # As 32-bit lanes, the operands suit every version of LLVM.
    operands = (builder.bitcast(each, sums.type) for each in (inputs, weights))
    return call_llvm(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, *operands)


def _multiply(context: Any, builder: Any, signature: Any, args: Any, most_lanes: int, step: _Step) -> Any:
    input_array, _, weight_array, *_ = signature.args
    columns, length, index = signature.return_type.lanes, args[1], args[1].type
    lanes, group = min(columns, most_lanes), 32 // input_array.dtype.bitwidth
    parts = columns // lanes
    inputs_type = ir.VectorType(ir.IntType(input_array.dtype.bitwidth), group * lanes)
    weight_type = ir.IntType(min(weight_array.dtype.bitwidth, 16))

    elements = builder.mul(length, index(columns * weight_type.width // weight_array.dtype.bitwidth))
    weights_at = address(context, builder, weight_array, args[2], builder.mul(args[4], elements), elements)
    weights_at = builder.bitcast(weights_at, weight_type.as_pointer())
    inputs_at = address(context, builder, input_array, args[0], index(0), length)
    sums = [cgutils.alloca_once_value(builder, constant([0] * lanes)) for _ in range(max(_SUMS, parts))]
    with cgutils.for_range_slice(builder, index(0), length, index(group * len(sums) // parts)) as (row, _):
        for number, running in enumerate(sums):
            at = builder.gep(inputs_at, [builder.add(row, index(number // parts * group))])
            inputs = builder.bitcast(repeat(builder, read(builder, at, INT32), lanes), inputs_type)
            offset = builder.add(builder.mul(row, index(columns)), index(group * lanes * number))
            weights = read(
                builder, builder.gep(weights_at, [offset]), ir.VectorType(weight_type, group * lanes)
            )
            builder.store(step(builder, builder.load(running), inputs, weights), running)
    totals = [builder.load(running) for running in sums]
    for number in range(parts, len(sums)):
        totals[number % parts] = builder.add(totals[number % parts], totals[number])
    return from_flat(builder, concatenate(builder, totals[:parts]))
