"""Other kinds of image made from photographs, so that the built-in networks are ready for more than those."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from eigcodec.transform import Pixels


class Exercise(NamedTuple):
    samples: NDArray[Any]
    peak: int = 255
    max_error: int = 0


def varied(images: Sequence[Pixels], count: int, rng: np.random.Generator) -> Iterator[Exercise]:
    for pixels in islice(cycle(images), count):
        yield _view(Image.fromarray(pixels.squeeze(2) if pixels.shape[2] == 1 else pixels), rng)


def _view(image: Image.Image, rng: np.random.Generator) -> Exercise:
    side = int(rng.choice([24, 32, 48, 64, 128, 128, 256, 256]))
    reach = min(side * rng.choice([0.6, 1, 1, 1, 1, 1, 2, 4, 8]), *image.size)
    left, top = (int(rng.uniform(0, length - reach)) for length in image.size)
    image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else image
    image = image.resize((side, side), Image.Resampling.BICUBIC, (left, top, left + reach, top + reach))
    if rng.random() < 0.2:
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=int(rng.integers(75, 98)))
        image = Image.open(buffer)
    image = image.convert("L") if rng.random() < 0.3 else image
    light = np.atleast_3d(np.asarray(image)) / 255
    if rng.random() < 0.3:  # Video and scanners keep colour at a lower resolution than brightness.
        grey = light.mean(2, keepdims=True)
        light = grey + gaussian_filter(light - grey, (*[rng.uniform(0.6, 2.5)] * 2, 0))

    peak, kind = 255, rng.random()
    if kind < 0.1:  # A deep, oversampled measurement.
        peak = (1 << int(rng.integers(10, 17))) - 1
        light = gaussian_filter(light + rng.normal(0, 0.01, light.shape), (*[rng.uniform(0.5, 1.2)] * 2, 0))
    elif kind < 0.2:  # A noisy sensor.
        light = light + rng.normal(0, rng.uniform(0.002, 0.02), light.shape)
    elif kind < 0.3:  # Poor light.
        light = light * rng.uniform(0.05, 0.5)
    elif kind < 0.45:  # An object cut out on black or white.
        blobs = Image.fromarray(rng.normal(size=(4, 4)).astype(np.float32)).resize((side, side))
        cover = np.clip(np.asarray(blobs)[..., None] * side / 8, 0, 1)
        light = light * cover + (1 - cover) * (rng.random() < 0.3)
    return Exercise(np.rint(np.clip(light, 0, 1) * peak).astype(np.uint16), peak)
