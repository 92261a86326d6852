"""Exact conversions between an image's samples and the 8-bit grey or RGB that transforms code."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.format.layout import Layout
from eigcodec.transform import Pixels


def sample_type(layout: Layout) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if layout.mode == "I;16" else np.uint8


def to_pixels(samples: NDArray[Any], layout: Layout) -> Pixels:
    """Ink is inverted into light, and 16-bit samples are scaled by the depth in use."""
    if layout.mode == "CMYK":
        samples = 255 - samples
    elif layout.mode == "I;16":
        samples = _rescaling(layout.bits, 8).astype(np.uint8)[samples]
    return np.ascontiguousarray(samples)


def from_pixels(pixels: Pixels, layout: Layout) -> NDArray[Any]:
    if layout.mode == "CMYK":
        return 255 - pixels
    return _rescaling(8, layout.bits)[pixels] if layout.mode == "I;16" else pixels


@functools.cache
def _rescaling(from_bits: int, to_bits: int) -> NDArray[np.uint16]:
    old_peak, new_peak = (1 << from_bits) - 1, (1 << to_bits) - 1
    return ((np.arange(old_peak + 1) * new_peak + old_peak // 2) // old_peak).astype(np.uint16)


def joined(planes: list[NDArray[Any]]) -> NDArray[Any]:
    """Planes as one image. Channel by channel is several times faster than `np.concatenate`."""
    if len(planes) == 1:
        return planes[0]
    return np.stack([plane[..., channel] for plane in planes for channel in range(plane.shape[2])], axis=2)


def squared_error(first: NDArray[Any], second: NDArray[Any]) -> int:
    difference = np.maximum(first, second) - np.minimum(first, second)
    return int(np.square(difference, dtype=np.uint32).sum(dtype=np.uint64))


def shrunk(samples: NDArray[Any], factor: int, layout: Layout) -> NDArray[Any]:
    """Rounded means of squares, the last row and column repeated to fill them. Labels are picked instead."""
    if factor == 1:
        return samples
    if layout.mode in ("1", "P") or layout.transparency is not None:
        return np.ascontiguousarray(samples[::factor, ::factor])
    height, width, channels = samples.shape
    padded = np.pad(samples, ((0, -height % factor), (0, -width % factor), (0, 0)), mode="edge")
    rows = padded.reshape(-1, factor, padded.shape[1] * channels).sum(axis=1, dtype=np.uint32)
    columns = rows.reshape(len(rows), -1, factor, channels)
    total = sum((columns[:, :, offset] for offset in range(1, factor)), columns[:, :, 0])
    return ((total + factor**2 // 2) // factor**2).astype(samples.dtype)
