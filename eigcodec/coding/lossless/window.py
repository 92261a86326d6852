"""The last few wavefronts of an image, stored so that a vector holds one neighbour of eight samples.

Wavefront t is the samples with x + SKEW * y = t. None of them is a neighbour of another, so they
can all be predicted at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, routine
from eigcodec.coding.simd import LANES, Vector, load, store

SKEW = 3

# fmt: off
TAPS = np.array([
    (0, 0), (0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0),
    (-1, -2), (-2, -1), (-2, 1), (-1, 2), (-2, -2), (-2, 2), (0, -3), (-3, 0),
    (-1, -3), (-3, -1), (-3, 1), (-2, -3), (-3, -2), (-3, 2), (-2, 3),
])
"""A sample and its neighbours, the nearest first, as (rows down, columns right)."""
# fmt: on
HERE, WEST, NORTH, NORTH_WEST, NORTH_EAST, FAR_WEST, FAR_NORTH = range(7)
MARGIN = 3

VALUE, ERROR, SPREAD = range(3)
"""What is kept of a sample: itself, its final prediction's error, and the mean size of errors around it."""
_PLANES = 3
_FRONTS = 16


class Window(NamedTuple):
    cells: NDArray[np.int32]
    """(channels, planes, wavefronts modulo _FRONTS, rows with margins)."""
    offsets: NDArray[np.int64]
    """Where each tap of row 0 of the current wavefront lies within a plane."""


def new_window(height: int, channels: int) -> Window:
    cells = np.zeros((channels, _PLANES, _FRONTS, MARGIN + height + LANES), np.int32)
    return Window(cells, np.empty(len(TAPS), np.int64))


@inline
def advance(window: Window, front: int) -> None:
    for tap in range(len(TAPS)):
        down, right = TAPS[tap, 0], TAPS[tap, 1]
        window.offsets[tap] = ((front + right + SKEW * down) & (_FRONTS - 1)) * window.cells.shape[3]
        window.offsets[tap] += MARGIN + down


@inline
def locate(window: Window, channel: int, plane: int, row: int) -> int:
    return (channel * _PLANES + plane) * _FRONTS * window.cells.shape[3] + row


@inline
def fetch(window: Window, location: int, tap: int) -> Vector:
    """One neighbour of the eight samples of the current wavefront from a located row down."""
    return load(window.cells, location + window.offsets[np.uint64(tap)])


@inline
def keep(window: Window, location: int, values: Vector) -> None:
    store(window.cells, location + window.offsets[HERE], values)


@inline
def _cell(channel: int, plane: int, y: int, x: int) -> tuple[np.uint64, ...]:
    return (
        np.uint64(channel),
        np.uint64(plane),
        np.uint64((x + SKEW * y) & (_FRONTS - 1)),
        np.uint64(MARGIN + y),
    )


@routine
def _spill(window: Window, source: tuple[int, int], corner: tuple[int, int], rows: int, columns: int) -> None:
    for channel in range(len(window.cells)):
        for plane in range(_PLANES):
            value = window.cells[_cell(channel, plane, *source)]
            for y in range(corner[0], corner[0] + rows):
                for x in range(corner[1], corner[1] + columns):
                    window.cells[_cell(channel, plane, y, x)] = value


@inline
def fill_margins(window: Window, front: int, height: int, width: int) -> None:
    """After a wavefront, copy pixels on the image's edges to where later ones will look for neighbours."""
    if front < width:
        left = front if front else -MARGIN
        _spill(window, (0, front), (-MARGIN, left), MARGIN, front + MARGIN + 2 - left)
    y = front // SKEW
    if front % SKEW == 0 and y < height:
        _spill(window, (y, 0), (y, -MARGIN), 1, MARGIN)
    if front % SKEW == SKEW - 1 and y + 1 < height:
        _spill(window, (y, 0), (y + 1, -MARGIN), 1, MARGIN)
    y = (front - width + 1) // SKEW
    if (front - width + 1) % SKEW == 0 and y >= 0:
        _spill(window, (y, width - 1), (y, width), 1, MARGIN)
