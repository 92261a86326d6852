"""What follows from a block's class, on both sides: its probability, prediction, scales and samples."""

from typing import Any

import numpy as np

from eigcodec.coding.blocks.cells import expand
from eigcodec.coding.blocks.layout import (
    BAND_STARTS,
    BANDS,
    BORDER,
    CELLS,
    GUIDED_CONTEXT,
    HEAD,
    NEXT_STATE,
    PLAIN_CONTEXT,
    SCALES,
    SCALES_PER_OCTAVE,
    SIDE,
    UNIT_SCALE,
    Canvas,
    Model,
)
from eigcodec.coding.blocks.syntax import odds_of
from eigcodec.coding.jit import inline, routine, wide
from eigcodec.coding.network import FRACTION_BITS, ONE, apply_linear
from eigcodec.coding.planes import MARGIN, MIDDLE, UNIT, WHITE
from eigcodec.coding.rangecoder import PROBABILITY_BITS, TOTAL
from eigcodec.coding.simd import LANES, largest, load, log2, multiply_add, splat, store, total

MAX_CELL = 2**13 - 1

_FINE_DETAIL_FROM = 6


@routine
def weigh_classes(model: Model, block: Any, scratch: Any) -> None:
    """A softmax in base 2: leave each class's share of TOTAL in `scratch.class_sizes`."""
    level, logits, sizes = model.levels[block.level], scratch.sums, scratch.class_sizes
    apply_linear(model.layers[level.class_layer], scratch.hidden, logits)
    for index in range(level.classes, level.classes + -level.classes % LANES):
        logits[index] = -(2**31)
    peak = splat(-(2**31))
    for lane in range(0, level.classes, LANES):
        peak = max(peak, load(logits, lane))
    top, weights = largest(peak) >> FRACTION_BITS, splat(0)
    for lane in range(0, level.classes, LANES):
        below = max((load(logits, lane) >> FRACTION_BITS) - top, -16 * ONE)
        weight = (ONE + (below & ONE - 1) << PROBABILITY_BITS - FRACTION_BITS) >> (
            0 - (below >> FRACTION_BITS)
        )
        store(sizes, lane, weight)
        weights += weight
    factor = (TOTAL - level.classes << PROBABILITY_BITS) // total(weights)
    for lane in range(0, level.classes, LANES):
        store(sizes, lane, 1 + (load(sizes, lane) * factor >> PROBABILITY_BITS))


@routine
def adopt_class(model: Model, block: Any, index: int, scratch: Any) -> None:
    """Predict the block's cells, in `scratch.prediction`, and the scales of its coefficients."""
    level = model.levels[block.level]
    chosen, context, sums = model.classes[level.first_class + index], block.context, scratch.sums
    block.class_index = index
    if level.context == GUIDED_CONTEXT:
        block.gain = chosen.gain + (chosen.slope_gain * block.slope >> FRACTION_BITS)
        for lane in range(0, BORDER, LANES):
            guide = load(block.guide_border, lane)
            store(context, lane, load(block.border, lane) - (guide * block.gain >> FRACTION_BITS))
            store(context, PLAIN_CONTEXT + lane, guide)
        for lane in range(0, CELLS, LANES):
            store(context, PLAIN_CONTEXT + BORDER + lane, load(block.guide_cells, lane))
    else:
        block.gain = 0
        for lane in range(0, BORDER, LANES):
            store(context, lane, load(block.border, lane))
    context[BORDER] = block.mean - MIDDLE
    context[BORDER + 1] = block.mean - block.guide_mean
    context[BORDER + 2] = ONE
    context[BORDER + 3] = block.step_size >> 4
    for lane in range(0, CELLS, LANES):
        store(scratch.prediction, lane, ONE // 2)
    multiply_add(scratch.prediction, chosen.predictor, context, level.context, CELLS, 0)

    store(sums, 0, load(chosen.head_bias, 0))
    multiply_add(sums, chosen.head, scratch.hidden, level.hidden, HEAD, 0)
    block.empty_odds = odds_of(sums[0])
    for band in range(BANDS):
        gain = sums[1 + band] >> FRACTION_BITS
        # A band writes past its end, and the next one over that.
        for start in range(BAND_STARTS[band], BAND_STARTS[band + 1], LANES):
            lane = min(start, CELLS - LANES)
            scale = ((load(chosen.spreads, lane) + gain) * SCALES_PER_OCTAVE >> FRACTION_BITS) + UNIT_SCALE
            store(block.scales, lane, min(max(scale, 0), SCALES - 1))


@inline
def half_steps(level: int, state: int) -> int:
    """The magnitude that a level stands for: an even number of half steps, or in odd states an odd one."""
    return 2 * level - (state & (level > 0))


@routine
def synthesise(model: Model, block: Any, scratch: Any) -> None:
    """Add the block's coefficients to its prediction, giving `block.cells`."""
    atoms, sums = model.classes[model.levels[block.level].first_class + block.class_index].atoms, scratch.sums
    for lane in range(0, CELLS, LANES):
        store(sums, lane, load(scratch.prediction, lane))
    state, shift = 0, 5 + block.level
    for index in range(block.count):
        level = block.levels[index]
        if level:
            size = (half_steps(abs(level), state) * block.step_size + (1 << shift - 1)) >> shift
            value = size if level > 0 else -size
            for lane in range(0, CELLS, LANES):
                store(sums, lane, load(sums, lane) + load(atoms, index * CELLS + lane) * value)
        state = NEXT_STATE[np.uint64(state), level & 1]
    for lane in range(0, CELLS, LANES):
        store(block.cells, lane, min(max(load(sums, lane) >> FRACTION_BITS, -MAX_CELL), MAX_CELL))


@routine
def paint(canvas: Canvas, block: Any, scratch: Any) -> None:
    """Put a finished block on the canvas, with a summary for its neighbours."""
    size, stride = SIDE << block.level, canvas.samples.shape[1]
    corner = (block.y + MARGIN) * stride + block.x + MARGIN
    mean, gain, guide_mean = block.mean, block.gain, block.guide_mean
    if block.level:
        expand(block.cells, wide(block.level), scratch)
    for y in range(size):
        for x in range(0, size, LANES):
            at = corner + y * stride + x
            samples = (
                load(scratch.samples, y * UNIT + x) if size > SIDE else load(block.cells, y * SIDE)
            ) + mean
            if gain:
                samples += (load(canvas.guide, at) - guide_mean) * gain + ONE // 2 >> FRACTION_BITS
            store(canvas.samples, at, min(max(samples, 0), WHITE))

    coarse, fine = 0, 0
    for index in range(block.count):
        if index < _FINE_DETAIL_FROM:
            coarse += abs(block.levels[index])
        else:
            fine += abs(block.levels[index])
    summary = (
        (block.level + 1) * ONE // 2,
        log2(1 + block.count) >> 2,
        log2(1 + coarse) >> 2,
        log2(1 + fine) >> 2,
    )
    top, left = (block.y + MARGIN) // SIDE, (block.x + MARGIN) // SIDE
    for row in range(top, top + size // SIDE):
        for column in range(left, left + size // SIDE):
            for index in range(len(summary)):
                canvas.summaries[np.uint64(row), np.uint64(column), index] = summary[index]
