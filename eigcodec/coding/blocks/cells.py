"""Between the samples of a 16x16 or 32x32 block and its 8x8 cells, by DCT interpolation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import LEVELS, SIDE
from eigcodec.coding.jit import inline, routine
from eigcodec.coding.planes import UNIT
from eigcodec.coding.simd import LANES, interleave, load, multiply_add, store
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
def _set_row(pairs: NDArray[np.int16], row: int, values: NDArray[Any], offset: int, shift: int) -> None:
    """Fill one row of a matrix of width SIDE that `multiply_add` will read."""
    for column in range(SIDE):
        pairs[np.uint64((row & ~1) * SIDE + (row & 1) + 2 * column)] = (
            values[np.uint64(offset + column)] >> shift
        )


@routine
def expand(cells: NDArray[np.int16], level: int, scratch: Any) -> None:
    """Leave the block's samples in `scratch.samples`, UNIT to a row."""
    size, sums = SIDE << level, scratch.sums
    for row in range(SIDE):
        _set_row(scratch.pairs, row, cells, row * SIDE, 0)
    for y in range(size):
        store(sums, 0, 1 << _BITS - 1)
        multiply_add(sums, scratch.pairs, _BY_SAMPLE[level, y], SIDE, SIDE, 0)
        store(scratch.line, 0, load(sums, 0) >> _BITS)
        for x in range(0, size, _TILE):
            store(sums, x, 1 << _BITS - 1)
            store(sums, x + LANES, 1 << _BITS - 1)
            multiply_add(sums, _EXPAND_ROW[level], scratch.line, SIDE, _TILE, x // _TILE)
            store(scratch.samples, y * UNIT + x, load(sums, x) >> _BITS)
            store(scratch.samples, y * UNIT + x + LANES, load(sums, x + LANES) >> _BITS)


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
        for y in range(SIDE):
            store(cells, y * SIDE, load(plane, (top + y) * plane.shape[1] + left) - mean)
        return
    size, sums, shift = SIDE << level, scratch.sums, _BITS + level
    for y in range(size):
        for x in range(0, size, LANES):
            store(scratch.line, x, load(plane, (top + y) * plane.shape[1] + left + x) - mean)
        store(sums, 0, 1 << shift - 1)
        multiply_add(sums, _REDUCE_ROW[level], scratch.line, size, SIDE, 0)
        _set_row(scratch.pairs, y, sums, 0, shift)
    for row in range(SIDE):
        store(sums, 0, 1 << shift - 1)
        multiply_add(sums, scratch.pairs, _BY_CELL[level, row], size, SIDE, 0)
        store(cells, row * SIDE, load(sums, 0) >> shift)
