import numpy as np

from eigcodec.coding.jit import kernel
from eigcodec.coding.simd import interleave, largest, load, log2, multiply_add, store, total


@kernel
def product(sums, weights, inputs):
    for tile in range(len(sums) // 16):
        multiply_add(sums, weights, inputs, len(inputs), 16, tile)


@kernel
def arithmetic(values, results):
    vector = load(values, 0)
    store(results, 0, min(max(abs(vector) * 3 - 1 >> 1, 2), 200))
    store(results, 8, log2(abs(vector) + 1))
    return total(vector), largest(vector), log2(3)


def test_a_product_wraps_as_32_bit_integers_do():
    generator = np.random.default_rng(0)
    weights = generator.integers(-(2**15), 2**15, (70, 48), dtype=np.int16)
    inputs = generator.integers(-(2**15), 2**15, 70, dtype=np.int16)
    weights[:2, 0] = inputs[:2] = -(2**15)
    sums = np.arange(48, dtype=np.int32)
    product(sums, interleave(weights, 16), inputs)
    assert (sums == (np.arange(48) + inputs.astype(int) @ weights).astype(np.int32)).all()


def test_vectors_agree_with_numpy():
    values, results = np.array([-300, -7, -1, 0, 1, 2, 63, 32767], np.int16), np.zeros(16, np.int32)
    assert arithmetic(values, results) == (values.sum(), 32767, 384)
    sizes = np.abs(values.astype(int))
    assert (results[:8] == (sizes * 3 - 1 >> 1).clip(2, 200)).all()
    assert results[8:].tolist() == [2093, 768, 256, 0, 256, 384, 1536, 3840]
