"""Between the samples of a 16x16 or 32x32 block and its 8x8 cells, by DCT interpolation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import LEVELS, SIDE
from eigcodec.coding.jit import inline, routine
from eigcodec.coding.planes import UNIT
from eigcodec.coding.simd import (
    LANES,
    Vector,
    interleave,
    load,
    load_rows,
    product,
    span,
    store,
)
from eigcodec.linalg.dct import dct_matrix

_BITS = 12
_TILE = 2 * LANES


def interpolation_matrix(level: int) -> NDArray[np.int16]:
    """(samples, cells) along one side. Each row sums to 2**12, so that flat cells give flat samples."""
    exact = dct_matrix(SIDE << level)[:SIDE].T @ dct_matrix(SIDE) * 2 ** (_BITS + level / 2)
    return np.diff(np.rint(exact.cumsum(1)), prepend=0).astype(np.int16)


_BY_SAMPLE = np.zeros((LEVELS, UNIT, SIDE), np.int16)
for _level in range(1, LEVELS):
    _BY_SAMPLE[_level, : SIDE << _level] = interpolation_matrix(_level)
_BY_CELL = _BY_SAMPLE.transpose(0, 2, 1).copy()
_EXPAND_ROW = interleave(_BY_CELL, _TILE).copy()
_REDUCE_ROW = interleave(_BY_SAMPLE, SIDE).copy()


@inline
def _rounded(sums: Vector, shift: int) -> Vector:
    return sums + (1 << shift - 1) >> shift


@inline
def _set_rows(matrix: NDArray[np.int32], row: int, even: Vector, odd: Vector) -> None:
    """Set an even row and the next of a matrix for `product`."""
    store(matrix, row * SIDE >> 1, even & 0xFFFF | odd << 16)


@routine
def expand(cells: NDArray[np.int16], level: int, scratch: Any) -> None:
    """Leave the block's samples in `scratch.samples`."""
    size = SIDE << level
    for row in range(0, SIDE, 2):
        _set_rows(scratch.pairs, row, load(cells, row * SIDE), load(cells, (row + 1) * SIDE))
    for y in range(size):
        sums = product(_BY_SAMPLE[level, y], SIDE, scratch.pairs, SIDE, 0)
        store(scratch.lines, y * SIDE, _rounded(sums, _BITS))
    for tile in range(size // _TILE):
        for y in range(size):
            sums = product(scratch.lines[y], SIDE, _EXPAND_ROW[level], _TILE, tile)
            store(scratch.samples, y * UNIT + tile * _TILE, _rounded(sums, _BITS))


@routine
def reduce(
    plane: NDArray[np.int16],
    top: int,
    left: int,
    level: int,
    mean: int,
    cells: NDArray[np.int16],
    scratch: Any,
) -> None:
    """The cells of a block of `plane`, less `mean`."""
    if level == 0:
        store(cells, 0, load_rows(plane, top * plane.shape[1] + left, plane.shape[1], SIDE) - mean)
        return
    size, shift = SIDE << level, _BITS + level
    for y in range(size):
        for x in range(0, size, _TILE):
            store(
                scratch.samples,
                y * UNIT + x,
                span(plane, (top + y) * plane.shape[1] + left + x, _TILE) - mean,
            )
    for y in range(0, size, 2):
        even = product(scratch.samples[y], size, _REDUCE_ROW[level], SIDE, 0)
        odd = product(scratch.samples[y + 1], size, _REDUCE_ROW[level], SIDE, 0)
        _set_rows(scratch.pairs, y, _rounded(even, shift), _rounded(odd, shift))
    for row in range(SIDE):
        sums = product(_BY_CELL[level, row], size, scratch.pairs, SIDE, 0)
        store(cells, row * SIDE, _rounded(sums, shift))
