"""What the encoder and the decoder both know about a block before it is coded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.cells import reduce
from eigcodec.coding.blocks.layout import (
    BORDER,
    CELLS,
    CORNER,
    GUIDED_CONTEXT,
    HEAD,
    LEFT,
    NEIGHBOURS_AT,
    NUMBERS_AT,
    PLAIN_FEATURES,
    POSITION_AT,
    ROW,
    SIDE,
    SUMMARY,
    TOP_LEVEL,
    Canvas,
    Model,
)
from eigcodec.coding.blocks.syntax import odds_of
from eigcodec.coding.jit import inline, routine, wide
from eigcodec.coding.network import FRACTION_BITS, ONE, apply_hidden, log_ratio, normalise
from eigcodec.coding.planes import MARGIN, MIDDLE, Plane
from eigcodec.coding.simd import LANES, load, log2, multiply_add, splat, store, total

LEAVES = 4**TOP_LEVEL
"""How many 8x8 blocks a unit has. They are visited in Z order."""

_MAX_SLOPE = 2 * ONE
_KNOTS = np.arange(LANES, dtype=np.int32) * ONE


@inline
def level_starting_at(leaf: int) -> int:
    """The level of the largest block whose first leaf this is."""
    return TOP_LEVEL if leaf == 0 else int(leaf & 3 == 0)


@inline
def place(block: Any, unit_y: int, unit_x: int, leaf: int, level: int) -> None:
    block.y = unit_y + SIDE * ((leaf >> 1 & 1) | (leaf >> 2 & 2))
    block.x = unit_x + SIDE * ((leaf & 1) | (leaf >> 1 & 2))
    block.level = level


@inline
def is_outside(canvas: Canvas, block: Any) -> bool:
    return block.y >= canvas.height or block.x >= canvas.width


@inline
def must_split(canvas: Canvas, block: Any) -> bool:
    """Whether half of a large block or more lies outside the picture."""
    half = SIDE // 2 << block.level
    return block.level > 0 and (block.y + half >= canvas.height or block.x + half >= canvas.width)


@routine
def _gather_border(plane: Plane, block: Any, above: int, beside: int, border: NDArray[np.int16]) -> int:
    """Fill `border` with samples less their mean, and return that mean.

    A border sample of a large block averages 2 or 4 along the edge. Only the first `above` in each row
    and `beside` in each column have been decoded: the last of them stands in for the rest.
    """
    level, top, left = wide(block.level), block.y + MARGIN, block.x + MARGIN
    scale = 1 << level
    for depth in range(2):
        row, column = top - 1 - depth * scale, np.uint64(left - 1 - depth * scale)
        if level == 0:
            for lane in range(0, ROW, LANES):
                store(border, depth * ROW + lane, load(plane, row * plane.shape[1] + left - CORNER + lane))
            for index in range(SIDE):
                border[LEFT + depth * SIDE + index] = plane[np.uint64(top + index), column]
            continue
        along_row, down_column = plane[row, left - CORNER * scale :], plane[top:, column]
        for index in range(above):
            border[depth * ROW + index] = _average(along_row, index, level)
        for index in range(beside):
            border[LEFT + depth * SIDE + index] = _average(down_column, index, level)
    for depth in range(2):
        for index in range(above, ROW):
            border[depth * ROW + index] = border[depth * ROW + above - 1]
        for index in range(beside, SIDE):
            border[LEFT + depth * SIDE + index] = border[LEFT + depth * SIDE + beside - 1]
    if block.y == 0:
        nearest = border[LEFT] if block.x else MIDDLE
        for lane in range(0, LEFT, LANES):
            store(border, lane, nearest)
    if block.x == 0:
        for lane in range(LEFT, BORDER, LANES):
            store(border, lane, border[CORNER])
        for index in range(CORNER):
            border[index], border[ROW + index] = border[CORNER], border[ROW + CORNER]
    mean = (total(load(border, CORNER) + load(border, LEFT)) + SIDE) >> 4
    for lane in range(0, BORDER, LANES):
        store(border, lane, load(border, lane) - mean)
    return mean


@inline
def _average(line: NDArray[np.int16], index: int, level: int) -> int:
    at = np.uint64(index << level)
    pair = line[at] + line[at + np.uint64(1)]
    return pair >> 1 if level == 1 else (pair + line[at + np.uint64(2)] + line[at + np.uint64(3)]) >> 2


@inline
def _slope(block: Any, usual: int, step_size: int) -> int:
    """How the border follows the guide's: a regression, pulled towards the usual where that is flat."""
    products, squares = splat(0), splat(0)
    for lane in range(0, BORDER, LANES):
        guide = load(block.guide_border, lane)
        products += guide * load(block.border, lane)
        squares += guide * guide
    pull = (step_size * step_size >> 6) + 4096
    slope = (total(products) * ONE + pull * usual) // (total(squares) + pull)
    return min(max(slope, -_MAX_SLOPE), _MAX_SLOPE)


@routine
def describe(model: Model, canvas: Canvas, block: Any, scratch: Any) -> None:
    """Gather the block's surroundings and run the network on them, as far as `scratch.hidden`."""
    level, features, summaries = model.levels[block.level], block.features, canvas.summaries
    size, step_size = SIDE << block.level, canvas.step_size
    block.step_size = step_size
    row, column, span = (block.y + MARGIN) // SIDE, (block.x + MARGIN) // SIDE, size // SIDE
    rows_left, columns_left = canvas.height - block.y, canvas.width - block.x
    reach = ROW if summaries[row - 1, column + span, 0] else CORNER + SIDE
    above = min(reach, CORNER + ((columns_left + -columns_left % SIDE) >> block.level))
    beside = min(SIDE, (rows_left + -rows_left % SIDE) >> block.level)

    block.mean = _gather_border(canvas.samples, block, above, beside, block.border)
    store(features, NUMBERS_AT + LANES, 0)
    if level.context == GUIDED_CONTEXT:
        block.guide_mean = _gather_border(canvas.guide, block, above, beside, block.guide_border)
        block.slope = _slope(block, level.usual_slope, step_size)
        _describe_guide(canvas, block, scratch)
    else:
        block.guide_mean, block.slope = block.mean, 0
        for lane in range(0, BORDER, LANES):
            store(features, lane, load(block.border, lane))

    features[NUMBERS_AT] = normalise(features, 0, BORDER, step_size)
    features[NUMBERS_AT + 1] = (log2(step_size) - 13 * ONE) >> 1
    features[NUMBERS_AT + 2] = (block.mean - MIDDLE) >> 3
    features[NUMBERS_AT + 3] = log_ratio(block.mean, step_size) >> 1
    features[NUMBERS_AT + 4] = max(size - rows_left, 0) * 2 * ONE >> (3 + block.level)
    features[NUMBERS_AT + 5] = max(size - columns_left, 0) * 2 * ONE >> (3 + block.level)
    features[NUMBERS_AT + 6] = ONE * (block.y == 0)
    features[NUMBERS_AT + 7] = ONE * (block.x == 0)
    for index in range(SUMMARY):
        at = NEIGHBOURS_AT + index
        features[at] = summaries[row, column - 1, index]
        features[at + SUMMARY] = summaries[row - 1, column, index]
        features[at + 2 * SUMMARY] = summaries[row - 1, column + span, index]
        features[at + 3 * SUMMARY] = (
            summaries[row + span - 1, column - 1, index]
            if span > 1
            else (summaries[row - 1, column - 1, index])
        )
    down = (2 * block.y + size) * (LANES * ONE // 2) // canvas.height - ONE // 2
    across = (2 * block.x + size) * (LANES * ONE // 2) // canvas.width - ONE // 2
    store(features, POSITION_AT, max(ONE - abs(load(_KNOTS, 0) - down), 0))
    store(features, POSITION_AT + LANES, max(ONE - abs(load(_KNOTS, 0) - across), 0))

    apply_hidden(model.layers[level.first_layer], features, scratch.sums, scratch.hidden)
    for index in range(level.first_layer + 1, level.class_layer):
        apply_hidden(model.layers[index], scratch.hidden, scratch.sums, scratch.hidden)
    if block.level:
        store(scratch.sums, 0, level.split_bias)
        multiply_add(scratch.sums, level.split_weights, scratch.hidden, level.hidden, HEAD, 0)
        block.split_odds = odds_of(scratch.sums[0])


@inline
def _describe_guide(canvas: Canvas, block: Any, scratch: Any) -> None:
    features, step_size = block.features, canvas.step_size
    top, left = block.y + MARGIN, block.x + MARGIN
    reduce(canvas.guide, top, left, wide(block.level), wide(block.guide_mean), block.guide_cells, scratch)
    for lane in range(0, CELLS, LANES):
        store(features, PLAIN_FEATURES + lane, load(block.guide_cells, lane))
    own, guides, differences = splat(0), splat(0), splat(0)
    for lane in range(0, BORDER, LANES):
        border, guide = load(block.border, lane), load(block.guide_border, lane)
        store(features, lane, border - (guide * block.slope >> FRACTION_BITS))
        own += abs(border)
        guides += abs(guide)
        differences += abs(border - guide)
    at = NUMBERS_AT + LANES
    features[at] = normalise(features, PLAIN_FEATURES, CELLS, step_size)
    features[at + 1] = log_ratio(total(own) // BORDER, step_size)
    features[at + 2] = log_ratio(total(guides) // BORDER, step_size)
    features[at + 3] = log_ratio(total(differences) // BORDER, step_size)
    features[at + 4] = log_ratio(abs(block.mean - block.guide_mean), step_size)
    features[at + 5] = block.slope
    features[at + 6] = (block.guide_mean - MIDDLE) >> 3
