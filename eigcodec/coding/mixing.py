"""A guide mixed from reference images: each is shifted tile by tile, and they are summed with weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.integers import integer_cost, read_integer, write_integer
from eigcodec.coding.jit import inline, kernel, routine
from eigcodec.coding.planes import MARGIN, MIDDLE, WHITE, Plane, extend_edges
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.simd import LANES, load, store

MAX_REFERENCES = 3

TILE = 16
WEIGHT_BITS = 5
_MAX_WEIGHT = 2 << WEIGHT_BITS
SHIFT_BITS = 2

# The spreads (see `integers`) of a weight, of the number that tells the spread of shifts, and those spreads.
_WEIGHT_SPREAD = 16 << 8
_CHOICE_SPREAD = 6 << 8
_SHIFT_SPREADS = np.array([(2 + index % 2) << index // 2 + 3 for index in range(16)])


class Mixture(NamedTuple):
    weights: NDArray[np.int64]
    """(references,) in 32nds."""
    shifts: NDArray[np.int64]
    """(references, tile rows, tile columns, 2) in quarter samples, down and right."""


def no_shifts(count: int, height: int, width: int) -> NDArray[np.int64]:
    return np.zeros((count, -(-height // TILE), -(-width // TILE), 2), np.int64)


@inline
def predicted_shift(shifts: NDArray[np.int64], row: int, column: int, axis: int) -> int:
    """A tile's shift is coded against that to its left or, at the start of a row, above it."""
    return shifts[row, column - 1, axis] if column else shifts[row - 1, 0, axis] if row else 0


@kernel
def write_mixture(writer: Stream, mixture: Mixture) -> None:
    for index in range(len(mixture.weights) if len(mixture.weights) > 1 else 0):
        write_integer(writer, mixture.weights[index], _WEIGHT_SPREAD)
    for index in range(len(mixture.shifts)):
        shifts, choice, lowest = mixture.shifts[index], 0, np.inf
        for candidate in range(len(_SHIFT_SPREADS)):
            cost = 0
            for row, column, axis in np.ndindex(shifts.shape):
                change = shifts[row, column, axis] - predicted_shift(shifts, row, column, axis)
                cost += integer_cost(change, _SHIFT_SPREADS[candidate])
            if cost < lowest:
                choice, lowest = candidate, cost
        write_integer(writer, choice, _CHOICE_SPREAD)
        for row, column, axis in np.ndindex(shifts.shape):
            change = shifts[row, column, axis] - predicted_shift(shifts, row, column, axis)
            write_integer(writer, change, _SHIFT_SPREADS[choice])


def read_mixture(reader: Stream, count: int, height: int, width: int) -> Mixture:
    mixture = Mixture(np.empty(count, np.int64), no_shifts(count, height, width))
    _read(reader, mixture)
    return mixture


@kernel
def _read(reader: Stream, mixture: Mixture) -> None:
    count = len(mixture.weights)
    for index in range(count):
        mixture.weights[index] = read_integer(reader, _WEIGHT_SPREAD) if count > 1 else 1 << WEIGHT_BITS
    for index in range(count):
        shifts = mixture.shifts[index]
        spread = _SHIFT_SPREADS[read_integer(reader, _CHOICE_SPREAD) % len(_SHIFT_SPREADS)]
        for row, column, axis in np.ndindex(shifts.shape):
            shifts[row, column, axis] = predicted_shift(shifts, row, column, axis) + read_integer(
                reader, spread
            )


def mixed_guide(references: Plane, mixture: Mixture, height: int, width: int) -> Plane:
    guide = np.empty_like(references[0])
    _mix(
        references,
        mixture.weights,
        mixture.shifts,
        guide,
        height,
        width,
        np.empty((2, TILE, TILE), np.int16),
    )
    return guide


@routine
def fetch_tile(plane: Plane, row: int, column: int, down: int, right: int, tile: NDArray[np.int16]) -> None:
    """A shifted tile, interpolated bilinearly. It stops at the edges of the padded plane."""
    whole, stride = 1 << SHIFT_BITS, plane.shape[1]
    y = min(max((MARGIN + row * TILE) * whole + down, 0), (plane.shape[0] - TILE - 1) * whole)
    x = min(max((MARGIN + column * TILE) * whole + right, 0), (stride - TILE - 1) * whole)
    corner = (y >> SHIFT_BITS) * stride + (x >> SHIFT_BITS)
    below, beside = y % whole, x % whole
    for lane in range(0, TILE, LANES):
        lower = load(plane, corner + lane) * (whole - beside) + load(plane, corner + lane + 1) * beside
        for line in range(TILE):
            at, upper = corner + (line + 1) * stride + lane, lower
            lower = load(plane, at) * (whole - beside) + load(plane, at + 1) * beside
            store(tile, line * TILE + lane, upper * (whole - below) + lower * below + 8 >> 2 * SHIFT_BITS)


@kernel
def _mix(
    references: Plane,
    weights: NDArray[np.int64],
    shifts: NDArray[np.int64],
    guide: Plane,
    height: int,
    width: int,
    scratch: NDArray[np.int16],
) -> None:
    tile, mixed = scratch[0], scratch[1]
    for row in range(shifts.shape[1]):
        for column in range(shifts.shape[2]):
            for lane in range(0, TILE * TILE, LANES):
                store(mixed, lane, MIDDLE)
            for index in range(len(references)):
                fetch_tile(
                    references[index],
                    row,
                    column,
                    shifts[index, row, column, 0],
                    shifts[index, row, column, 1],
                    tile,
                )
                weight = min(max(weights[index], -_MAX_WEIGHT), _MAX_WEIGHT)
                for lane in range(0, TILE * TILE, LANES):
                    store(
                        mixed,
                        lane,
                        load(mixed, lane) + ((load(tile, lane) - MIDDLE) * weight >> WEIGHT_BITS),
                    )
            for line in range(TILE):
                at = (MARGIN + row * TILE + line) * guide.shape[1] + MARGIN + column * TILE
                for lane in range(0, TILE, LANES):
                    store(guide, at + lane, min(max(load(mixed, line * TILE + lane), 0), WHITE))
    extend_edges(guide, height, width)
