"""How far a decoded image is from its source."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import structural_similarity

MAX_PSNR = 60.0
"""For 8 bits. Without a ceiling, one blank image that is coded exactly would make a set's mean infinite."""

_SSIM_WINDOW = 7
_STRIP_PIXELS = 1 << 19


class Distortion(NamedTuple):
    rmse: float
    mean_absolute_difference: float
    psnr: float | None
    ssim: float | None


EXACT = Distortion(0.0, 0.0, None, 1.0)


def distortion(source: NDArray[Any], decoded: NDArray[Any], peak: int = 255) -> Distortion:
    """Compare two (height, width, channels) images over all their channels."""
    errors = np.subtract(source, decoded, dtype=np.int32).ravel()
    np.abs(errors, out=errors)
    rmse = math.sqrt(np.einsum("i,i", errors, errors, dtype=np.int64) / errors.size)
    least_rmse = 255 * 10 ** (-MAX_PSNR / 20)
    psnr = 20 * math.log10(peak / max(rmse, least_rmse))
    return Distortion(rmse, float(errors.mean()), psnr, ssim(source, decoded, peak))


def ssim(source: NDArray[Any], decoded: NDArray[Any], peak: int = 255) -> float | None:
    """scikit-image's SSIM, taken in strips to bound its memory. None for an image smaller than its window."""
    height, width = source.shape[:2]
    if min(height, width) < _SSIM_WINDOW:
        return None
    overlap = _SSIM_WINDOW - 1
    rows, strip = height - overlap, max(_STRIP_PIXELS // width, 32)
    total = 0.0
    for top in range(0, rows, strip):
        bottom = min(top + strip, rows)
        part = slice(top, bottom + overlap)
        total += (bottom - top) * structural_similarity(
            source[part], decoded[part], win_size=_SSIM_WINDOW, data_range=peak, channel_axis=2
        )
    return float(total / rows)
