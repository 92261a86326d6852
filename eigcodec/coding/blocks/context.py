"""What the encoder and the decoder both know about a block before it is coded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.cells import reduce
from eigcodec.coding.blocks.layout import (
    CORNER,
    GUIDED_CONTEXT,
    NEIGHBOURS_AT,
    NUMBERS_AT,
    PLAIN_FEATURES,
    POSITION_AT,
    ROW,
    SIDE,
    SUMMARY,
    TOP_LEVEL,
    Canvas,
)
from eigcodec.coding.blocks.syntax import odds_of
from eigcodec.coding.jit import inline, quotient, routine, unfolded, wide
from eigcodec.coding.network import (
    FRACTION_BITS,
    ONE,
    ZERO_FEATURE,
    apply_hidden,
    apply_narrow,
    log_ratios,
    mean_size,
    normalised,
    store_features,
)
from eigcodec.coding.planes import MARGIN, MIDDLE, Plane
from eigcodec.coding.simd import (
    LANES,
    Vector,
    gather,
    join,
    lane_at,
    lane_numbers,
    log2,
    pair_sums,
    permutation,
    span,
    splat,
    store,
    total,
    whole,
)

LEAVES = 4**TOP_LEVEL
"""How many 8x8 blocks a unit has. They are visited in Z order."""

MAX_SLOPE = 2 * ONE

_TWO_ROWS, _FOUR_ROWS = 2 * ROW, 4 * ROW
_above_block = permutation(range(CORNER, CORNER + SIDE))
_without_corner = permutation([max(lane, CORNER) for lane in range(ROW)])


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
    level, stride = wide(block.level), plane.shape[1]
    corner, far = (block.y + MARGIN) * stride + block.x + MARGIN, 1 + (1 << level)
    near_row = _row(plane, corner - stride, level, above)
    far_row = _row(plane, corner - far * stride, level, above)
    near_column = _column(plane, corner - 1, level, beside)
    far_column = _column(plane, corner - far, level, beside)
    if block.y == 0:
        near_row = far_row = _filled(near_row, 0, lane_at(near_column, 0) if block.x else MIDDLE)
    if block.x == 0:
        near_column = far_column = splat(lane_at(near_row, CORNER))
        near_row, far_row = _without_corner(near_row), _without_corner(far_row)
    mean = total(_above_block(near_row) + near_column) + SIDE >> 4
    store(border, 0, join((near_row, far_row, near_column, far_column)) - mean)
    return mean


@inline
def _row(plane: Plane, over_block: int, level: int, count: int) -> Vector:
    start = over_block - (CORNER << level)
    if level == 0:
        means = span(plane, start, ROW)
    elif level == 1:
        means = pair_sums(span(plane, start, _TWO_ROWS)) >> 1
    else:
        means = pair_sums(pair_sums(span(plane, start, _FOUR_ROWS))) >> 2
    return _filled(means, count, lane_at(means, count - 1))


@inline
def _column(plane: Plane, start: int, level: int, count: int) -> Vector:
    stride = plane.shape[1]
    sums = gather(plane, start, stride << level)
    for line in range(1, 1 << level):
        sums += gather(plane, start + line * stride, stride << level)
    return (sums if count == SIDE else _filled(sums, count, lane_at(sums, count - 1))) >> level


@inline
def _filled(values: Vector, start: int, filler: int) -> Vector:
    """With `filler` in the lanes from `start` on."""
    return filler + (values - filler & lane_numbers(values) - start >> 31)


@routine
def describe(level: Any, canvas: Canvas, block: Any, scratch: Any) -> None:
    """Gather the block's surroundings and run the network on them, as far as `scratch.hidden[0]`."""
    features, summaries = block.features, canvas.summaries
    size, step_size, squares = SIDE << block.level, canvas.step_size, 1 << block.level
    block.step_size = step_size
    row, column = quotient(block.y + MARGIN, SIDE) - 1, quotient(block.x + MARGIN, SIDE) - 1
    corner, stride = (row * summaries.shape[1] + column) * SUMMARY, summaries.shape[1] * SUMMARY
    above_right = span(summaries, corner + (squares + 1) * SUMMARY, SUMMARY)
    neighbours = (
        span(summaries, corner + stride, SUMMARY),
        span(summaries, corner + SUMMARY, SUMMARY),
        above_right,
        span(summaries, corner + (squares * stride if block.level else 0), SUMMARY),
    )
    store_features(features, NEIGHBOURS_AT, join(neighbours))
    down = quotient((2 * block.y + size) * (LANES * ONE // 2), canvas.height) - ONE // 2
    across = quotient((2 * block.x + size) * (LANES * ONE // 2), canvas.width) - ONE // 2
    knots = lane_numbers(splat(0)) * ONE
    store_features(features, POSITION_AT, max(ONE - abs(join((knots - down, knots - across))), 0))

    rows_left, columns_left = canvas.height - block.y, canvas.width - block.x
    reach = ROW if lane_at(above_right, 0) else CORNER + SIDE
    above = min(reach, CORNER + ((columns_left + -columns_left % SIDE) >> block.level))
    beside = min(SIDE, (rows_left + -rows_left % SIDE) >> block.level)
    block.mean = mean = _gather_border(canvas.samples, block, above, beside, block.border)
    if level.context == GUIDED_CONTEXT:
        block.guide_mean = _gather_border(canvas.guide, block, above, beside, block.guide_border)
        border = _describe_guide(level, canvas, block, scratch)
    else:
        block.guide_mean, block.slope, border = mean, 0, whole(block.border)
        store(features, NUMBERS_AT + LANES, ZERO_FEATURE)
    contrast = mean_size(border)
    store_features(features, 0, normalised(border, contrast, step_size))
    edges = (
        max(size - rows_left, 0) * 2 * ONE >> (3 + block.level),
        max(size - columns_left, 0) * 2 * ONE >> (3 + block.level),
        ONE * (block.y == 0),
        ONE * (block.x == 0),
    )
    store_features(features, NUMBERS_AT, join((levels_of(contrast, mean, step_size), join(edges))))

    apply_hidden(level.layers[0], features, scratch.hidden[level.depth - 1])
    for index in range(1, level.depth):
        after = level.depth - 1 - index
        apply_hidden(level.layers[index], scratch.hidden[after + 1], scratch.hidden[after])
    if block.level:
        block.split_odds = odds_of(lane_at(apply_narrow(level.layers[level.depth + 1], scratch.hidden[0]), 0))


@inline
def levels_of(contrast: int, mean: int, step_size: int) -> Vector:
    """Four features: the contrast, the step, and the brightness, by itself and beside the step."""
    logs = log_ratios(join((contrast, mean)), step_size)
    return join(
        (lane_at(logs, 0), log2(step_size) - 13 * ONE >> 1, mean - MIDDLE >> 3, lane_at(logs, 1) >> 1)
    )


@unfolded
def _describe_guide(level: Any, canvas: Canvas, block: Any, scratch: Any) -> Vector:
    """Set the guide's cells, slope and features. Return what of the border the guide does not explain."""
    step_size, top, left = canvas.step_size, block.y + MARGIN, block.x + MARGIN
    reduce(canvas.guide, top, left, wide(block.level), wide(block.guide_mean), block.guide_cells, scratch)
    cells = whole(block.guide_cells)
    contrast = mean_size(cells)
    store_features(block.features, PLAIN_FEATURES, normalised(cells, contrast, step_size))

    # The slope is a regression, pulled towards the usual where the guide is flat.
    border, guide = whole(block.border), whole(block.guide_border)
    pull = (step_size * step_size >> 6) + 4096
    slope = (total(guide * border) * ONE + pull * level.usual_slope) // (total(guide * guide) + pull)
    block.slope = slope = min(max(slope, -MAX_SLOPE), MAX_SLOPE)
    sizes = join(
        (
            contrast,
            mean_size(border),
            mean_size(guide),
            mean_size(border - guide),
            abs(block.mean - block.guide_mean),
        )
    )
    numbers = join((log_ratios(sizes, step_size), slope, block.guide_mean - MIDDLE >> 3, 0))
    store_features(block.features, NUMBERS_AT + LANES, numbers)
    return border - (guide * slope >> FRACTION_BITS)
