import numpy as np
from scipy.fft import dctn

from eigcodec.linalg.dct import block_dct, zigzag


def test_the_block_dct_is_scipys_in_jpegs_order():
    block = np.random.default_rng(0).normal(size=(8, 8))
    assert zigzag(8, 8)[:10].tolist() == [0, 1, 8, 16, 9, 2, 3, 10, 17, 24]
    assert np.allclose(block_dct(8) @ block.ravel(), dctn(block, norm="ortho").ravel()[zigzag(8, 8)])
