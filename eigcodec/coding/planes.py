"""Pixels to and from planes: padded int16 arrays with 4 fraction bits, one for luma and two for chroma."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import kernel, routine
from eigcodec.coding.simd import LANES, load, span, store, store_pixels
from eigcodec.transform import Pixels

Plane: TypeAlias = NDArray[np.int16]

FRACTION_BITS = 4
WHITE = 255 << FRACTION_BITS
MIDDLE = 128 << FRACTION_BITS
MARGIN = 8
"""Samples on every side of the picture, after that is rounded up to whole UNITs."""
UNIT = 32

HUE_BITS = 4
"""The chroma axes are turned to suit each image: its hue is one of 2**HUE_BITS angles in half a turn."""

_MATRIX_BITS = 12
_RUN = 2 * LANES


def _colour_axes(hue: int) -> NDArray[np.float64]:
    """Orthogonal rows of length 1/sqrt(3), so that an error in any plane adds as much to the RGB error."""
    angle = math.pi * hue / (1 << HUE_BITS)
    orange, green = np.array([1, 0, -1]) / math.sqrt(6), np.array([-1, 2, -1]) / math.sqrt(18)
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([np.full(3, 1 / 3), cos * orange + sin * green, cos * green - sin * orange])


_AXES = np.array([_colour_axes(hue) for hue in range(1 << HUE_BITS)])
_TO_PLANES = np.rint(_AXES * (1 << _MATRIX_BITS + FRACTION_BITS)).astype(np.int32)
_TO_RGB = np.rint(3 * _AXES * (1 << _MATRIX_BITS)).astype(np.int32)


def padded_shape(height: int, width: int) -> tuple[int, int]:
    return height + -height % UNIT + 2 * MARGIN, width + -width % UNIT + 2 * MARGIN


def best_hue(pixels: Pixels) -> int:
    """The hue that leaves the least detail in the second chroma plane."""
    stride = max(2, min(pixels.shape[:2]) // 64)
    sample = pixels[::stride, ::stride].astype(np.float32)
    detail = (sample[1:, 1:] - sample[:-1, :-1]).reshape(-1, 3)
    return int(np.abs(detail @ _AXES[:, 2].T.astype(np.float32)).sum(0).argmin())


def to_planes(pixels: Pixels, hue: int) -> Plane:
    """(channels, rows, columns), with the picture's edges repeated outwards."""
    height, width, channels = pixels.shape
    planes = np.empty((channels, *padded_shape(height, width)), np.int16)
    rows = pixels.reshape(height, width * channels)
    rows.flags.writeable = False  # So that all pictures share one compiled kernel.
    _split(rows, hue, planes)
    return planes


def to_pixels(planes: Plane, height: int, width: int, hue: int) -> Pixels:
    pixels = np.empty((height, width, len(planes)), np.uint8)
    _merge(planes, hue, pixels)
    return pixels


@kernel
def _split(rows: NDArray[np.uint8], hue: int, planes: Plane) -> None:
    for index in range(len(planes)):
        split_plane(rows, len(planes), hue, index, planes[index])


@kernel
def _merge(planes: Plane, hue: int, pixels: Pixels) -> None:
    merge_planes(planes, hue, pixels)


@routine
def extend_edges(plane: Plane, height: int, width: int) -> None:
    rows, stride = plane.shape
    for row in range(MARGIN, MARGIN + height):
        first, last = plane[row, MARGIN], plane[row, MARGIN + width - 1]
        store(plane, row * stride, first)
        for x in range(MARGIN + width, stride, LANES):
            store(plane, row * stride + min(x, stride - LANES), last)
    for y in range(rows - height):
        row, edge = (y, MARGIN) if y < MARGIN else (y + height, MARGIN + height - 1)
        for x in range(0, stride, LANES):
            store(plane, row * stride + x, load(plane, edge * stride + x))


@routine
def split_plane(rows: NDArray[np.uint8], channels: int, hue: int, index: int, plane: Plane) -> None:
    """One plane of `to_planes`."""
    height, width = len(rows), rows.shape[1] // channels
    red, green, blue = _TO_PLANES[hue, index, 0], _TO_PLANES[hue, index, 1], _TO_PLANES[hue, index, 2]
    offset = ((MIDDLE if index else 0) << _MATRIX_BITS) + (1 << _MATRIX_BITS - 1)
    for y in range(height):
        source, row = rows[y], plane[MARGIN + y, MARGIN:]
        if channels == 1:
            for x in range(width):
                row[x] = source[x] << FRACTION_BITS
            continue
        for x in range(width):
            mixed = red * source[3 * x] + green * source[3 * x + 1] + blue * source[3 * x + 2]
            row[x] = np.int32(mixed + offset) >> _MATRIX_BITS
    extend_edges(plane, height, width)


@routine
def merge_planes(planes: Plane, hue: int, pixels: Pixels) -> None:
    height, width, channels = pixels.shape
    _, rows, stride = planes.shape
    shift, matrix = _MATRIX_BITS + FRACTION_BITS, _TO_RGB[hue]
    from_major, from_minor = (
        (matrix[1, 0], matrix[1, 1], matrix[1, 2]),
        (matrix[2, 0], matrix[2, 1], matrix[2, 2]),
    )
    for y in range(height):
        for x in range(0, width, _RUN):
            at, start = (MARGIN + y) * stride + MARGIN + x, (y * width + x) * channels
            grey = (span(planes, at, _RUN) << _MATRIX_BITS) + (1 << shift - 1)
            if channels == 1:
                store_pixels(pixels, start, min(width - x, _RUN), (grey >> shift,))
                continue
            major, minor = (
                span(planes, at + rows * stride, _RUN) - MIDDLE,
                span(planes, at + 2 * rows * stride, _RUN) - MIDDLE,
            )
            red = min(max(grey + major * from_major[0] + minor * from_minor[0] >> shift, 0), 255)
            green = min(max(grey + major * from_major[1] + minor * from_minor[1] >> shift, 0), 255)
            blue = min(max(grey + major * from_major[2] + minor * from_minor[2] >> shift, 0), 255)
            store_pixels(pixels, start, min(width - x, _RUN), (red, green, blue))
