"""Vector arithmetic for kernels, since numba leaves short loops scalar.

A vector holds a constant number of 32-bit integers: LANES, unless its maker says otherwise. The compiler
spreads it over as many registers as it needs. Vectors take + - * & | << >> abs min max len, with each other
or with plain integers. Arithmetic wraps modulo 2**32, so results are the same on every processor. Arrays
are C-contiguous, and offsets count elements from their start whatever their shape.
"""

from eigcodec.coding.simd.arithmetic import largest, log2, running_total, total
from eigcodec.coding.simd.lanes import join, lane_at, lane_numbers, pair_sums, permutation, splat
from eigcodec.coding.simd.memory import (
    count_at_most,
    gather,
    load,
    load_rows,
    span,
    store,
    store_pixels,
    whole,
)
from eigcodec.coding.simd.products import MAX_BYTE_WEIGHT, byte_product, dot_pairs, interleave, product
from eigcodec.coding.simd.vector import LANES, Vector

__all__ = [
    "LANES",
    "MAX_BYTE_WEIGHT",
    "Vector",
    "byte_product",
    "count_at_most",
    "dot_pairs",
    "gather",
    "interleave",
    "join",
    "lane_at",
    "lane_numbers",
    "largest",
    "load",
    "load_rows",
    "log2",
    "pair_sums",
    "permutation",
    "product",
    "running_total",
    "span",
    "splat",
    "store",
    "store_pixels",
    "total",
    "whole",
]
