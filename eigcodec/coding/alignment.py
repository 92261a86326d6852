"""The encoder's side of mixing: find each reference's shifts and weight."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, kernel, routine
from eigcodec.coding.mixing import (
    SHIFT_BITS,
    TILE,
    WEIGHT_BITS,
    Mixture,
    fetch_tile,
    mixed_guide,
    no_shifts,
    predicted_shift,
)
from eigcodec.coding.planes import MARGIN, Plane
from eigcodec.coding.simd import LANES, load, splat, total

_WHOLE_WEIGHT = 1 << WEIGHT_BITS
_LONGEST_MOVE = 4 << SHIFT_BITS
_MAX_SHIFT = 64 << SHIFT_BITS

# What a tile is expected to cost: bits for each doubling of its squared error, in steps, over the noise.
_BITS_PER_DOUBLING = 24.0
_NOISE = 0.04


def choose_mixture(references: Plane, source: Plane, height: int, width: int, step_size: int) -> Mixture:
    """Align each of a stack of luma planes alone, weigh them, then align each to what the others leave."""
    count, alone = len(references), np.array([_WHOLE_WEIGHT])
    shifts, moved = no_shifts(count, height, width), np.empty_like(references)
    tile, noise = np.empty((TILE, TILE), np.int16), _NOISE * (step_size / 16) ** 2

    def align(index: int, weight: int, wanted: Plane) -> None:
        _align(references[index], weight, wanted, noise, shifts[index], tile)
        moved[index] = mixed_guide(
            references[index, None], Mixture(alone, shifts[index, None]), height, width
        )

    for index in range(count):
        align(index, _WHOLE_WEIGHT, source)
    if count == 1:
        return Mixture(alone, shifts)
    weights = _fit_weights(moved, source, height, width)
    shifts[weights == 0] = 0
    for index in np.flatnonzero(weights).tolist():
        others = (weights * (np.arange(count) != index)).astype(np.int32)
        align(
            index, weights[index], source - (np.tensordot(others, moved, 1) >> WEIGHT_BITS).astype(np.int16)
        )
    return Mixture(weights, shifts)


def _fit_weights(moved: Plane, source: Plane, height: int, width: int) -> NDArray[np.int64]:
    count = len(moved)
    # Fit on differences along a diagonal: levels and slow changes are the block coder's job.
    planes = np.concatenate([moved, source[None]])[:, MARGIN:, MARGIN:][:, : height + 2, : width + 2]
    detail = (planes[:, 2::2, 2::2] - planes[:, :-2:2, :-2:2]).reshape(count + 1, -1).astype(np.float64)
    products = detail[:count] @ detail.T
    ridge = 1 + 1e-4 * products.trace()
    exact = np.linalg.solve(products[:, :count] + ridge * np.eye(count), products[:, count] + ridge / count)
    # Weights that sum to one keep the guide's level and contrast, which suits the classes with a fixed gain.
    exact = exact / exact.sum() if exact.sum() > 0.3 else np.eye(count)[0]
    return np.diff(np.rint(exact.clip(-1, 2).cumsum() * _WHOLE_WEIGHT), prepend=0).astype(np.int64)


@kernel
def _align(
    reference: Plane, weight: int, wanted: Plane, noise: float, shifts: NDArray[np.int64], tile: Plane
) -> None:
    """Improve each tile's shift: start from the best of a few, then try ever smaller moves."""
    for row, column in np.ndindex(shifts.shape[:2]):
        own, above = shifts[row, column], shifts[max(row - 1, 0), column]
        expected = (predicted_shift(shifts, row, column, 0), predicted_shift(shifts, row, column, 1))
        goal = (reference, weight, wanted, noise, row, column, expected)
        lowest, best = np.inf, expected
        for shift in (expected, (0, 0), (above[0], above[1]), (own[0], own[1])):
            cost = _cost(goal, shift, tile)
            if cost < lowest:
                lowest, best = cost, shift
        reach = _LONGEST_MOVE
        while reach:
            before = lowest
            for down, right in ((0, reach), (0, -reach), (reach, 0), (-reach, 0)):
                shift = (best[0] + down, best[1] + right)
                cost = _cost(goal, shift, tile)
                if cost < lowest:
                    lowest, best = cost, shift
            if lowest == before:
                reach >>= 1
        own[0], own[1] = best


@routine
def _cost(goal: tuple[Any, ...], shift: tuple[int, int], tile: Plane) -> float:
    reference, weight, wanted, noise, row, column, expected = goal
    if max(abs(shift[0]), abs(shift[1])) > _MAX_SHIFT:
        return np.inf
    fetch_tile(reference, row, column, shift[0], shift[1], tile)
    doublings = np.log2(1 + _variance_left(wanted, row, column, weight, tile) / noise)
    return _BITS_PER_DOUBLING * doublings + _bits(shift[0] - expected[0]) + _bits(shift[1] - expected[1])


@inline
def _bits(change: int) -> float:
    return 3 + 2 * np.log2(1.0 + abs(change)) if change else 0.0


@inline
def _variance_left(wanted: Plane, row: int, column: int, weight: int, tile: NDArray[np.int16]) -> float:
    sums, squares = splat(0), splat(0)
    for line in range(TILE):
        at = (MARGIN + row * TILE + line) * wanted.shape[1] + MARGIN + column * TILE
        for lane in range(0, TILE, LANES):
            error = load(wanted, at + lane) - (load(tile, line * TILE + lane) * weight >> WEIGHT_BITS)
            error = min(max(error, -2047), 2047)
            sums += error
            squares += error * error
    return total(squares) / TILE**2 - (total(sums) / TILE**2) ** 2
