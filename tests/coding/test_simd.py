import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from eigcodec.coding.jit import kernel
from eigcodec.coding.simd import (
    MAX_BYTE_WEIGHT,
    byte_product,
    count_at_most,
    gather,
    interleave,
    join,
    largest,
    load,
    log2,
    pair_sums,
    product,
    running_total,
    store,
    store_pixels,
    total,
)


def multiplier(width, of_bytes):
    @kernel
    def multiply(inputs, weights, sums):
        for tile in range(len(sums) // width):
            if of_bytes:
                store(sums, tile * width, byte_product(inputs, len(inputs), weights, width, tile))
            else:
                store(sums, tile * width, product(inputs, len(inputs), weights, width, tile))

    return multiply


@kernel
def rearrange(values, results, pixels):
    first, second = gather(values, 1, 2), load(values, 8)
    store(results, 0, pair_sums(join((first, second))))
    store(results, 8, running_total(second))
    store_pixels(pixels, 1, 2, (first, second, first + second))


@kernel
def count(values, limit):
    return count_at_most(values, 0, limit)


@kernel
def arithmetic(values, results):
    vector = load(values, 0)
    store(results, 0, min(max(abs(vector) * 3 - 1 >> 1, 2), 200))
    store(results, 8, log2(abs(vector) + 1))
    return total(vector), largest(vector), log2(3)


@pytest.mark.parametrize(("width", "kind"), [(8, np.int16), (16, np.int8), (32, np.int8), (64, np.int16)])
def test_a_product_wraps_as_32_bit_integers_do(width, kind):
    generator, limits = np.random.default_rng(0), np.iinfo(kind)
    weights = generator.integers(limits.min, limits.max, (72, 128), dtype=kind)
    inputs = generator.integers(-(2**15), 2**15, 72, dtype=np.int16)
    weights[:2, 0], inputs[:2] = limits.min, -(2**15)
    sums = np.empty(128, np.int32)
    multiplier(width, False)(inputs, interleave(weights, width), sums)
    assert (sums == (inputs.astype(int) @ weights).astype(np.int32)).all()


@pytest.mark.parametrize("width", [8, 32])
def test_a_product_of_bytes_is_exact_at_its_limits(width):
    generator = np.random.default_rng(0)
    weights = generator.integers(-MAX_BYTE_WEIGHT, MAX_BYTE_WEIGHT, (48, 64), dtype=np.int8)
    inputs, sums = generator.integers(0, 256, 48, dtype=np.uint8), np.empty(64, np.int32)
    weights[:4, :2], inputs[:4] = (MAX_BYTE_WEIGHT, -MAX_BYTE_WEIGHT), 255
    multiplier(width, True)(inputs, interleave(weights, width, 4), sums)
    assert (sums == inputs.astype(int) @ weights).all()


@pytest.mark.skipif(not get_host_cpu_features().get("avx512vnni"), reason="AVX2 is then tested as it is")
def test_a_product_of_bytes_is_the_same_with_avx2_alone():
    program = "from tests.coding.test_simd import *; test_a_product_of_bytes_is_exact_at_its_limits(32)"
    machine = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
    subprocess.run([sys.executable, "-c", program], env=os.environ | machine, check=True)


def test_lanes_move_as_described():
    values, results, pixels = np.arange(16, dtype=np.int16), np.empty(16, np.int32), np.zeros(9, np.uint8)
    rearrange(values, results, pixels)
    assert results.tolist() == [4, 12, 20, 28, 17, 21, 25, 29, *np.cumsum(values[8:])]
    assert pixels.tolist() == [0, 1, 8, 9, 3, 9, 12, 0, 0]


def test_counting_is_unsigned():
    values = np.array([0, 5, 32767, *[32768] * 13], np.uint16)
    assert [count(values, limit) for limit in (0, 4, 5, 32767, 32768)] == [1, 1, 2, 3, 16]


def test_vectors_agree_with_numpy():
    values, results = np.array([-300, -7, -1, 0, 1, 2, 63, 32767], np.int16), np.zeros(16, np.int32)
    assert arithmetic(values, results) == (values.sum(), 32767, 384)
    sizes = np.abs(values.astype(int))
    assert (results[:8] == (sizes * 3 - 1 >> 1).clip(2, 200)).all()
    assert results[8:].tolist() == [2093, 768, 256, 0, 256, 384, 1536, 3840]
