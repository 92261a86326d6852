"""From a picture of any size and mode to the vector that is compared."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.settings import MAX_SIDE, Settings
from eigcodec.images.picture import Picture
from eigcodec.transform import Pixels, Shape

Singles: TypeAlias = NDArray[np.float32]

LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)

_PROBES = 32
_THUMBNAIL_PIXELS = 1024
_DOG_PIXELS = 6144
"""A difference of Gaussians keeps only fine detail, so it needs more of it."""
_DOG_GAMMA = 0.2
_DOG_SIGMAS = (0.5, 0.8)
_DOG_POWER = 0.1
_DOG_LIMIT = 10.0
_FLAT = 1e-4
_STRIP_ROWS = 256
_BACKGROUND = 128


class Preparation(NamedTuple):
    settings: Settings
    shape: Shape

    def vector(self, picture: Picture) -> Singles:
        """(D,), scaled so that Euclidean distance is the RMSE between prepared images."""
        image = _thumbnail(as_displayed(picture).samples, self.shape, self.settings.crop)
        if self.settings.lighting == "equalise":
            image = _equalised(image)
        elif self.settings.lighting == "dog":
            image = _difference_of_gaussians(image)
        if self.settings.unit_length:
            return unit_rows(image.ravel())
        return image.ravel() / np.float32(math.sqrt(image.size))

    def facts(self) -> dict[str, Any]:
        """The settings as identification uses them, with every choice that was left open filled in."""
        height, width, channels = self.shape
        return dataclasses.asdict(self.settings) | {
            "measure": self.settings.identify_measure,
            "size": f"{width}x{height}",
            "grey": channels == 1,
            "discriminant": self.settings.uses_labels,
        }


def choose_preparation(settings: Settings, probes: Iterable[Picture]) -> Preparation:
    """Take the typical proportions and colour of the first few pictures."""
    shapes = [as_displayed(picture).samples.shape for picture in itertools.islice(probes, _PROBES)]
    height, width, channels = np.median(shapes or [(1, 1, 1)], axis=0)
    if settings.size:
        width, height = settings.size
    else:
        budget = _DOG_PIXELS if settings.lighting == "dog" else _THUMBNAIL_PIXELS
        scale = min(settings.crop, math.sqrt(budget / (width * height)))
        width, height = (min(max(1, round(side * scale)), MAX_SIDE) for side in (width, height))
    colour = channels > 1 and not settings.grey and settings.lighting == "none"
    return Preparation(settings, (int(height), int(width), 3 if colour else 1))


def as_displayed(picture: Picture) -> Picture:
    """8-bit grey or RGB, upright, and over mid-grey, against which black shapes and white ones both show."""
    picture = picture.upright().expanded()
    pixels = picture.to_pixels()
    if picture.mode in ("LA", "RGBA"):
        alpha = picture.samples[:, :, -1:].astype(np.uint16)
        pixels = ((pixels * alpha + _BACKGROUND * (255 - alpha) + 127) // 255).astype(np.uint8)
    return Picture(pixels, "L" if pixels.shape[2] == 1 else "RGB")


def unit_rows(rows: NDArray[np.floating]) -> NDArray:
    """Scale along the last axis to length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i", rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


def _thumbnail(pixels: Pixels, shape: Shape, crop: float) -> Singles:
    """Exact area averages. Unlike a resampling filter they never increase an RMSE, which duplicates need."""
    height, width, channels = pixels.shape
    if (height, width) == shape[:2] and crop == 1:
        image = pixels.astype(np.float32)
    else:
        down, rows = _area_weights(height, shape[0], crop), pixels.reshape(height, -1)
        short = np.zeros((shape[0], width * channels), np.float32)
        for top in range(0, height, _STRIP_ROWS):
            short += down[:, top : top + _STRIP_ROWS] @ rows[top : top + _STRIP_ROWS]
        image = _area_weights(width, shape[1], crop) @ short.reshape(shape[0], width, channels)
    if channels == shape[2]:
        return image
    return image @ LUMA if channels == 3 else image.repeat(3, axis=2)


@functools.lru_cache(maxsize=16)
def _area_weights(length: int, cells: int, crop: float) -> Singles:
    """(cells, length): each pixel's share of each of the equal cells that tile the central crop."""
    edges = np.linspace(1 - crop, 1 + crop, cells + 1) * length / 2
    overlap = np.diff(np.clip(edges[:, None] - np.arange(length), 0, 1), axis=0)
    return (overlap * (cells / (crop * length))).astype(np.float32)


def _equalised(image: Singles) -> Singles:
    """Each value becomes its level's mean rank. Rounding first keeps a flat area flat."""
    levels = np.rint(image).astype(np.intp)
    counts = np.bincount(levels.ravel())
    ranks = (np.cumsum(counts) - counts / 2) * (255 / image.size)
    return ranks.astype(np.float32)[levels]


def _difference_of_gaussians(image: Singles) -> Singles:
    """Gamma, a band-pass, then a contrast normalisation that highlights and shadow edges cannot dominate."""
    from scipy.ndimage import gaussian_filter

    compressed = (image / 255) ** _DOG_GAMMA
    fine, coarse = (gaussian_filter(compressed, sigma, axes=(0, 1)) for sigma in _DOG_SIGMAS)
    detail = fine - coarse
    if np.abs(detail).max() < _FLAT:
        return np.zeros_like(image)
    for cap in (np.inf, _DOG_LIMIT):
        detail /= np.mean(np.minimum(np.abs(detail), cap) ** _DOG_POWER) ** (1 / _DOG_POWER)
    detail = np.tanh(detail / _DOG_LIMIT)
    return detail / np.sqrt(np.mean(detail**2))
