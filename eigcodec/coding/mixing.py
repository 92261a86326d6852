"""A guide mixed from reference images: each is shifted tile by tile, and they are summed with weights."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.integers import integer_cost, read_integer, write_integer
from eigcodec.coding.jit import inline, kernel, routine, unfolded
from eigcodec.coding.planes import (
    HUE_BITS,
    MARGIN,
    MIDDLE,
    WHITE,
    Plane,
    extend_edges,
    padded_shape,
    split_plane,
)
from eigcodec.coding.rangecoder import Stream, read_bits, reader_at
from eigcodec.coding.simd import LANES, load, store
from eigcodec.errors import OptionError
from eigcodec.transform import Pixels, Shape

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


def read_guides(
    readers: Stream, references: Sequence[Sequence[Pixels]], pictures: NDArray[Any], shape: Shape
) -> Plane:
    """Read the mixture and the hue of each picture that has references. Return the planes of the mixtures.

    `pictures` are `blocks.decoder.PICTURE` records. Those get their hue and the place of their guide.
    """
    height, width, channels = shape
    counts = np.fromiter(map(len, references), np.int64)
    stack = list(itertools.chain.from_iterable(references))
    if counts.max() > MAX_REFERENCES or any(reference.shape != shape for reference in stack):
        raise OptionError(f"a picture has up to {MAX_REFERENCES} references, which must be of its own shape")
    # NumPy would give up the GIL for each copy, and wait to get it back.
    joined = b"".join([np.ascontiguousarray(reference).data for reference in stack])
    rows = np.frombuffer(joined, np.uint8).reshape(len(stack), height, width * channels)
    padded = padded_shape(height, width)
    guides = np.empty((np.count_nonzero(counts), channels, *padded), np.int16)
    weights, shifts = np.empty(MAX_REFERENCES, np.int64), no_shifts(MAX_REFERENCES, height, width)
    planes = np.empty((MAX_REFERENCES, *padded), np.int16)
    _read_guides(*readers, counts, rows, pictures, guides, weights, shifts, planes, _tiles())
    return guides


@kernel
def _read_guides(
    states: NDArray[Any],
    data: NDArray[np.uint8],
    counts: NDArray[np.int64],
    references: NDArray[np.uint8],
    pictures: NDArray[Any],
    guides: Plane,
    weights: NDArray[np.int64],
    shifts: NDArray[np.int64],
    planes: Plane,
    tiles: NDArray[np.int16],
) -> None:
    channels, first, place = guides.shape[1], 0, 0
    height, width = references.shape[1], references.shape[2] // channels
    for number, count in enumerate(counts):
        if count == 0:
            continue
        reader, picture = reader_at((states, data), number), pictures[number]
        _read_mixture(reader, weights[:count], shifts)
        picture.hue = read_bits(reader, HUE_BITS) if channels > 1 else 0
        picture.guide = place
        for index in range(channels):
            for each in range(count):
                split_plane(references[first + each], channels, picture.hue, index, planes[each])
            _mix(planes, weights[:count], shifts, guides[place, index], height, width, tiles)
        first, place = first + count, place + 1


@unfolded
def _read_mixture(reader: Stream, weights: NDArray[np.int64], all_shifts: NDArray[np.int64]) -> None:
    count = len(weights)
    for index in range(count):
        weights[index] = read_integer(reader, _WEIGHT_SPREAD) if count > 1 else 1 << WEIGHT_BITS
    for index in range(count):
        shifts = all_shifts[index]
        spread = _SHIFT_SPREADS[read_integer(reader, _CHOICE_SPREAD) % len(_SHIFT_SPREADS)]
        for row, column, axis in np.ndindex(shifts.shape):
            change = read_integer(reader, spread)
            shifts[row, column, axis] = predicted_shift(shifts, row, column, axis) + change


def mixed_guide(references: Plane, mixture: Mixture, height: int, width: int) -> Plane:
    guide = np.empty_like(references[0])
    _mix(references, mixture.weights, mixture.shifts, guide, height, width, _tiles())
    return guide


def _tiles() -> NDArray[np.int16]:
    return np.empty((2, TILE, TILE), np.int16)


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
            for index in range(len(weights)):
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
