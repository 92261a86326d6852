import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from eigcodec.report import metrics
from tests.pictures import scene


def test_measures_agree_with_scikit_image():
    source, decoded = scene(channels=3), scene(channels=3, seed=1)
    errors = source.astype(float) - decoded
    assert metrics.distortion(source, decoded) == pytest.approx(
        (
            np.sqrt(np.mean(errors**2)),
            np.abs(errors).mean(),
            peak_signal_noise_ratio(source, decoded),
            structural_similarity(source, decoded, channel_axis=2),
        )
    )


def test_ssim_in_strips_equals_ssim_of_the_whole(monkeypatch):
    monkeypatch.setattr(metrics, "_STRIP_PIXELS", 1)
    source, decoded = scene(20, 103, 3), scene(20, 103, 3, seed=1)
    whole = structural_similarity(source, decoded, channel_axis=2)
    assert metrics.ssim(source, decoded) == pytest.approx(whole, abs=1e-9)


def test_an_exact_tiny_image_has_a_finite_psnr_and_no_ssim():
    pixels = np.zeros((6, 30, 1), np.uint8)
    assert metrics.distortion(pixels, pixels) == (0, 0, pytest.approx(metrics.MAX_PSNR), None)


def test_the_largest_16_bit_error_does_not_overflow():
    black, white = np.zeros((8, 8, 1), np.uint16), np.full((8, 8, 1), 65535, np.uint16)
    assert metrics.distortion(black, white, 65535)[:3] == (65535, 65535, 0)
