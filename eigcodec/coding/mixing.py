"""A guide mixed from reference images: each is shifted tile by tile, and they are summed with weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.integers import read_integers, write_integers
from eigcodec.coding.jit import inline, kernel, routine
from eigcodec.coding.planes import MARGIN, MIDDLE, WHITE, Plane, extend_edges
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.simd import LANES, load, splat, store, total

MAX_REFERENCES = 3

_TILE = 16
_WEIGHT_BITS = 5
_MAX_WEIGHT = 2 << _WEIGHT_BITS
_SHIFT_BITS = 2
_MAX_SHIFT = 64 << _SHIFT_BITS

# The spreads (see `integers`) of a weight, of the number that tells the spread of shifts, and those spreads.
_WEIGHT_SPREAD = 16 << 8
_CHOICE_SPREAD = 6 << 8
_SHIFT_SPREADS = np.array([(2 + index % 2) << index // 2 + 3 for index in range(16)])

# The encoder's model of what a tile will cost: bits for each doubling of its error beyond the noise (in steps).
_BITS_PER_DOUBLING = 24.0
_NOISE = 0.04


class Mixture(NamedTuple):
    weights: NDArray[np.int64]
    """(references,) in 32nds."""
    shifts: NDArray[np.int64]
    """(references, tile rows, tile columns, 2) in quarter samples, down and right."""


def _still(count: int, height: int, width: int) -> NDArray[np.int64]:
    return np.zeros((count, -(-height // _TILE), -(-width // _TILE), 2), np.int64)


def choose_mixture(references: Plane, source: Plane, height: int, width: int, step_size: int) -> Mixture:
    """`references` is a stack of luma planes."""
    count = len(references)
    shifts, moved = _still(count, height, width), np.zeros_like(references)
    alone = np.array([1 << _WEIGHT_BITS])
    scratch = np.empty((2, _TILE, _TILE), np.int16)
    for index in range(count):
        _align(references[index], alone[0], source, shifts[index], step_size, scratch)
        _mix(
            references[index : index + 1],
            alone,
            shifts[index : index + 1],
            moved[index],
            height,
            width,
            scratch,
        )
    if count == 1:
        return Mixture(alone, shifts)
    # Fit on differences along a diagonal: levels and slow changes are the block coder's job.
    planes = np.concatenate([moved, source[None]])[:, MARGIN:, MARGIN:][:, : height + 2, : width + 2]
    detail = (planes[:, 2::2, 2::2] - planes[:, :-2:2, :-2:2]).reshape(count + 1, -1).astype(np.float64)
    products = detail[:count] @ detail.T
    ridge = 1 + 1e-4 * products.trace()
    exact = np.linalg.solve(products[:, :count] + ridge * np.eye(count), products[:, count] + ridge / count)
    # Weights that sum to one keep the guide's level and contrast, which suits the classes with a fixed gain.
    exact = exact / exact.sum() if exact.sum() > 0.3 else np.eye(count)[0]
    weights = np.diff(np.rint(exact.clip(-1, 2).cumsum() * alone[0]), prepend=0).astype(np.int64)
    for index in range(count):
        if weights[index] == 0:
            shifts[index] = 0
            continue
        others = (weights * (np.arange(count) != index)).astype(np.int32)
        wanted = source - (np.tensordot(others, moved, 1) >> _WEIGHT_BITS).astype(np.int16)
        _align(references[index], weights[index], wanted, shifts[index], step_size, scratch)
        _mix(
            references[index : index + 1],
            alone,
            shifts[index : index + 1],
            moved[index],
            height,
            width,
            scratch,
        )
    return Mixture(weights, shifts)


def write_mixture(writer: Stream, mixture: Mixture) -> None:
    count = len(mixture.weights)
    if count > 1:
        write_integers(writer, mixture.weights, np.full(count, _WEIGHT_SPREAD))
    for shifts in mixture.shifts:
        changes = np.diff(shifts, axis=1, prepend=0)
        changes[:, 0] = np.diff(shifts[:, 0], axis=0, prepend=0)
        spread = (
            256 * np.sqrt(np.abs(changes)).mean() ** 2 * 1.3 + 256 * 0.6 * np.sqrt(np.mean(changes != 0)) / 2
        )
        choice = min(int(np.searchsorted(_SHIFT_SPREADS, spread)), len(_SHIFT_SPREADS) - 1)
        write_integers(writer, np.array([choice]), np.array([_CHOICE_SPREAD]))
        write_integers(writer, changes.ravel(), np.full(changes.size, _SHIFT_SPREADS[choice]))


def read_mixture(reader: Stream, count: int, height: int, width: int) -> Mixture:
    weights = (
        read_integers(reader, np.full(count, _WEIGHT_SPREAD)) if count > 1 else np.array([1 << _WEIGHT_BITS])
    )
    shifts = _still(count, height, width)
    for each in shifts:
        spread = _SHIFT_SPREADS[read_integers(reader, np.array([_CHOICE_SPREAD]))[0] % len(_SHIFT_SPREADS)]
        each[:] = read_integers(reader, np.full(each.size, spread)).reshape(each.shape)
    shifts[:, :, 0] = shifts[:, :, 0].cumsum(1)
    return Mixture(weights, shifts.cumsum(2))


def mixed_guide(references: Plane, mixture: Mixture, height: int, width: int) -> Plane:
    guide = np.empty_like(references[0])
    _mix(
        references,
        mixture.weights,
        mixture.shifts,
        guide,
        height,
        width,
        np.empty((2, _TILE, _TILE), np.int16),
    )
    return guide


@routine
def _fetch(plane: Plane, row: int, column: int, down: int, right: int, tile: NDArray[np.int16]) -> None:
    """A shifted tile, interpolated bilinearly. It stops at the edges of the padded plane."""
    whole, stride = 1 << _SHIFT_BITS, plane.shape[1]
    y = min(max((MARGIN + row * _TILE) * whole + down, 0), (plane.shape[0] - _TILE - 1) * whole)
    x = min(max((MARGIN + column * _TILE) * whole + right, 0), (stride - _TILE - 1) * whole)
    corner = (y >> _SHIFT_BITS) * stride + (x >> _SHIFT_BITS)
    below, beside = y % whole, x % whole
    for lane in range(0, _TILE, LANES):
        lower = load(plane, corner + lane) * (whole - beside) + load(plane, corner + lane + 1) * beside
        for line in range(_TILE):
            at, upper = corner + (line + 1) * stride + lane, lower
            lower = load(plane, at) * (whole - beside) + load(plane, at + 1) * beside
            store(tile, line * _TILE + lane, upper * (whole - below) + lower * below + 8 >> 2 * _SHIFT_BITS)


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
            for lane in range(0, _TILE * _TILE, LANES):
                store(mixed, lane, MIDDLE)
            for index in range(len(references)):
                _fetch(
                    references[index],
                    row,
                    column,
                    shifts[index, row, column, 0],
                    shifts[index, row, column, 1],
                    tile,
                )
                weight = min(max(weights[index], -_MAX_WEIGHT), _MAX_WEIGHT)
                for lane in range(0, _TILE * _TILE, LANES):
                    store(
                        mixed,
                        lane,
                        load(mixed, lane) + ((load(tile, lane) - MIDDLE) * weight >> _WEIGHT_BITS),
                    )
            for line in range(_TILE):
                at = (MARGIN + row * _TILE + line) * guide.shape[1] + MARGIN + column * _TILE
                for lane in range(0, _TILE, LANES):
                    store(guide, at + lane, min(max(load(mixed, line * _TILE + lane), 0), WHITE))
    extend_edges(guide, height, width)


@inline
def _variance_left(wanted: Plane, row: int, column: int, weight: int, tile: NDArray[np.int16]) -> float:
    sums, squares = splat(0), splat(0)
    for line in range(_TILE):
        at = (MARGIN + row * _TILE + line) * wanted.shape[1] + MARGIN + column * _TILE
        for lane in range(0, _TILE, LANES):
            error = load(wanted, at + lane) - (load(tile, line * _TILE + lane) * weight >> _WEIGHT_BITS)
            error = min(max(error, -2047), 2047)
            sums += error
            squares += error * error
    return total(squares) / _TILE**2 - (total(sums) / _TILE**2) ** 2


@kernel
def _align(
    reference: Plane,
    weight: int,
    wanted: Plane,
    shifts: NDArray[np.int64],
    step_size: int,
    scratch: NDArray[Any],
) -> None:
    """Improve each tile's shift: try its neighbours' shifts, then ever smaller moves."""
    noise = _NOISE * (step_size / 16) ** 2
    for row in range(shifts.shape[0]):
        for column in range(shifts.shape[1]):
            before, above = shifts[row, max(column - 1, 0)], shifts[max(row - 1, 0), column]
            expected = before if column else above
            expected_down, expected_right = (expected[0], expected[1]) if row or column else (0, 0)
            starts = (
                (expected_down, expected_right),
                (0, 0),
                (above[0], above[1]),
                (shifts[row, column, 0], shifts[row, column, 1]),
            )
            best, best_down, best_right, reach, move, moved = (
                np.inf,
                0,
                0,
                4 << _SHIFT_BITS,
                -len(starts),
                False,
            )
            while reach:
                if move < 0:
                    down, right = starts[len(starts) + move]
                else:
                    down, right = (
                        best_down + reach * (0, 0, 1, -1)[move],
                        best_right + reach * (1, -1, 0, 0)[move],
                    )
                cost = _shift_bits(down - expected_down) + _shift_bits(right - expected_right)
                if cost < best and max(abs(down), abs(right)) <= _MAX_SHIFT:
                    _fetch(reference, row, column, down, right, scratch[0])
                    cost += _BITS_PER_DOUBLING * np.log2(
                        1 + _variance_left(wanted, row, column, weight, scratch[0]) / noise
                    )
                    if cost < best:
                        best, best_down, best_right, moved = cost, down, right, move >= 0
                move += 1
                if move == 4:
                    reach, move, moved = reach if moved else reach >> 1, 0, False
            shifts[row, column, 0], shifts[row, column, 1] = best_down, best_right


@inline
def _shift_bits(change: int) -> float:
    return 3 + 2 * np.log2(1.0 + abs(change)) if change else 0.0
