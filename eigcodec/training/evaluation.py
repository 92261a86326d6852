"""How a basis does against the built-in one, on images that it has not seen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigcodec.codec.encoder import code_picture
from eigcodec.codec.rate import Rate
from eigcodec.coding.quantiser import DEFAULT_QUALITY, MAX_STEP, STEPS_PER_OCTAVE, step_for_quality
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.eig import build_file
from eigcodec.images.picture import Picture
from eigcodec.transform import Pixels

_STEP = step_for_quality(DEFAULT_QUALITY)
_MOST_PIXELS = 3 << 20


class Comparison(NamedTuple):
    """Mean sizes of whole files at equal PSNR, that of the basis at the default quality."""

    bytes: float
    builtin_bytes: float
    psnr: float

    @property
    def ratio(self) -> float:
        return self.bytes / self.builtin_bytes


class _Point(NamedTuple):
    log_error: float
    log_bytes: float


class Yardstick:
    """The built-in basis's rate-distortion curve on some images, measured only as far as it is needed."""

    def __init__(self, images: Sequence[Pixels]) -> None:
        areas = np.cumsum([image.shape[0] * image.shape[1] for image in images])
        self.images = images[: max(int(np.searchsorted(areas, _MOST_PIXELS, "right")), 1)]
        self._curve = {_STEP: self._measure(builtin_basis(), _STEP)}

    def compare(self, basis: Basis) -> Comparison:
        point, curve = self._measure(basis, _STEP), self._curve
        while (step := max(curve)) < MAX_STEP and curve[step].log_error < point.log_error:
            self._extend(min(step + STEPS_PER_OCTAVE, MAX_STEP))
        while (step := min(curve)) > 0 and curve[step].log_error > point.log_error:
            self._extend(max(step - STEPS_PER_OCTAVE, 0))
        log_errors, log_sizes = zip(*sorted(curve.values()), strict=True)
        builtin_bytes = math.exp(np.interp(point.log_error, log_errors, log_sizes))
        worst_error = 255**2 * sum(image.size for image in self.images)
        psnr = 10 * math.log10(worst_error / math.exp(point.log_error))
        return Comparison(math.exp(point.log_bytes), builtin_bytes, psnr)

    def _extend(self, step: int) -> None:
        self._curve[step] = self._measure(builtin_basis(), step)

    def _measure(self, basis: Basis, step: int) -> _Point:
        size, error = 0, 1
        for pixels in self.images:
            picture = Picture(pixels, "L" if pixels.shape[2] == 1 else "RGB")
            coded = code_picture(picture, basis, Rate(step=step), measure=True)
            size += len(build_file(coded.layout, coded.streams, basis))
            error += coded.squared_error
        return _Point(math.log(error), math.log(size / len(self.images)))
