"""Pixels to and from planes: padded int16 arrays with 4 fraction bits, one for luma and two for chroma."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import kernel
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
    # Read-only and writable arrays would each get a kernel compiled.
    rows = pixels.reshape(height, width * channels)
    rows.flags.writeable = False
    _split(rows, _TO_PLANES[hue], planes)
    for plane in planes:
        extend_edges(plane, height, width)
    return planes


def to_pixels(planes: Sequence[Plane], height: int, width: int, hue: int) -> Pixels:
    pixels = np.empty((height, width * len(planes)), np.uint8)
    if len(planes) == 1:
        _merge_grey(planes[0], pixels)
    else:
        _merge_colour(planes[0], planes[1], planes[2], _TO_RGB[hue], pixels)
    return pixels.reshape(height, width, len(planes))


@kernel
def extend_edges(plane: Plane, height: int, width: int) -> None:
    for y in range(MARGIN, MARGIN + height):
        for x in range(MARGIN):
            plane[y, x] = plane[y, MARGIN]
        for x in range(MARGIN + width, plane.shape[1]):
            plane[y, x] = plane[y, MARGIN + width - 1]
    for y in range(plane.shape[0]):
        if not MARGIN <= y < MARGIN + height:
            row, edge = plane[y], plane[MARGIN if y < MARGIN else MARGIN + height - 1]
            for x in range(len(row)):
                row[x] = edge[x]


@kernel
def _split(rows: NDArray[np.uint8], matrix: NDArray[np.int32], planes: Plane) -> None:
    for y in range(len(rows)):
        source = rows[y]
        for index in range(len(planes)):
            row = planes[index, MARGIN + y, MARGIN:]
            if len(planes) == 1:
                for x in range(len(source)):
                    row[x] = source[x] << FRACTION_BITS
                continue
            red, green, blue = matrix[index, 0], matrix[index, 1], matrix[index, 2]
            offset = ((MIDDLE if index else 0) << _MATRIX_BITS) + (1 << _MATRIX_BITS - 1)
            for x in range(len(source) // 3):
                mixed = red * source[3 * x] + green * source[3 * x + 1] + blue * source[3 * x + 2]
                row[x] = (mixed + offset) >> _MATRIX_BITS


@kernel
def _merge_grey(luma: Plane, rows: NDArray[np.uint8]) -> None:
    for y in range(len(rows)):
        row, samples = rows[y], luma[MARGIN + y, MARGIN:]
        for x in range(len(row)):
            row[x] = (samples[x] + (1 << FRACTION_BITS - 1)) >> FRACTION_BITS


@kernel
def _merge_colour(
    luma: Plane, major: Plane, minor: Plane, matrix: NDArray[np.int32], rows: NDArray[np.uint8]
) -> None:
    shift = _MATRIX_BITS + FRACTION_BITS
    from_major = (matrix[1, 0], matrix[1, 1], matrix[1, 2])
    from_minor = (matrix[2, 0], matrix[2, 1], matrix[2, 2])
    for y in range(len(rows)):
        row, lumas = rows[y], luma[MARGIN + y, MARGIN:]
        majors, minors = major[MARGIN + y, MARGIN:], minor[MARGIN + y, MARGIN:]
        for x in range(len(row) // 3):
            grey = (lumas[x] << _MATRIX_BITS) + (1 << shift - 1)
            first, second = majors[x] - MIDDLE, minors[x] - MIDDLE
            for channel in range(3):
                # Narrowing lets the loop run in 32-bit lanes.
                value = np.int32(grey + from_major[channel] * first + from_minor[channel] * second)
                row[3 * x + channel] = min(max(np.int32(value >> shift), np.int32(0)), np.int32(255))
