import numpy as np
import pytest

from eigcodec.linalg import wavelet


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 2), (1, 7, 12), (3, 33, 20)])
def test_the_inverse_undoes_the_transform_up_to_rounding(shape):
    values = np.random.default_rng(0).integers(-8000, 8000, shape)
    coefficients = np.rint(wavelet.forward(values, (0, 1, 2))).astype(np.int32)
    assert np.abs(wavelet.inverse(coefficients, (0, 1, 2)) - values).max() <= 8


def test_a_flat_picture_has_one_coefficient():
    coefficients = wavelet.forward(np.full((3, 9, 14), 64), (0, 1, 2))
    assert np.flatnonzero(np.abs(coefficients) > 0.01).tolist() == [0]
