"""What follows from a block's class, on both sides: its probability, prediction, scales and samples."""

from typing import Any

from eigcodec.coding.blocks.cells import expand
from eigcodec.coding.blocks.layout import (
    BAND_OF,
    BORDER,
    CELLS,
    GUIDED_CONTEXT,
    HEAD,
    HEAD_BITS,
    PLAIN_CONTEXT,
    PREDICTOR_BITS,
    SCALES,
    SCALES_PER_OCTAVE,
    SIDE,
    SUMMARY,
    UNIT_SCALE,
    Canvas,
)
from eigcodec.coding.blocks.syntax import odds_of
from eigcodec.coding.jit import inline, quotient, routine, wide
from eigcodec.coding.network import (
    FRACTION_BITS,
    INPUT_BITS,
    ONE,
    apply_linear,
)
from eigcodec.coding.planes import MARGIN, MIDDLE, UNIT, WHITE
from eigcodec.coding.rangecoder import PROBABILITY_BITS, SEARCH_WIDTH, TOTAL
from eigcodec.coding.simd import (
    LANES,
    Vector,
    byte_product,
    join,
    lane_at,
    lane_numbers,
    largest,
    load,
    log2,
    permutation,
    product,
    running_total,
    span,
    store,
    total,
    whole,
)

MAX_CELL = 2**13 - 1

_gains_by_cell = permutation((1 + BAND_OF).tolist())


@routine
def weigh_classes(level: Any, scratch: Any) -> None:
    """A softmax in base 2: leave the classes' cumulative shares of TOTAL in `scratch.class_starts`."""
    count, logits, starts = level.class_count, scratch.sums, scratch.class_starts
    apply_linear(level.layers[level.depth], scratch.hidden[0], logits)
    peak = span(logits, 0, SEARCH_WIDTH)
    for lane in range(SEARCH_WIDTH, count, SEARCH_WIDTH):
        peak = max(peak, span(logits, lane, SEARCH_WIDTH))
    top, weights = largest(peak), peak & 0
    for lane in range(0, count, SEARCH_WIDTH):
        below = max(span(logits, lane, SEARCH_WIDTH) - top, -16 * ONE)
        fraction = ONE + (below & ONE - 1) << PROBABILITY_BITS - FRACTION_BITS
        weight = fraction >> 0 - (below >> FRACTION_BITS)
        store(logits, lane, weight)
        weights += weight
    factor, start = quotient(TOTAL - count << PROBABILITY_BITS, total(weights)), 0
    for lane in range(0, count + 1, SEARCH_WIDTH):
        sizes = 1 + (span(logits, lane, SEARCH_WIDTH) * factor >> PROBABILITY_BITS)
        ends = running_total(sizes) + start
        # The last class takes what rounding has left.
        is_class = lane_numbers(ends) + (lane - count) >> 31
        store(starts, lane, TOTAL + (ends - sizes - TOTAL & is_class))
        start = lane_at(ends, SEARCH_WIDTH - 1)


@routine
def adopt_class(level: Any, chosen: Any, block: Any, scratch: Any) -> None:
    """Predict the block's cells, in `scratch.prediction`, and the scales of its coefficients."""
    sums = byte_product(scratch.hidden, level.hidden, chosen.head, HEAD, 0)
    head = (sums >> INPUT_BITS + HEAD_BITS - FRACTION_BITS) + whole(chosen.head_bias)
    block.empty_odds = odds_of(lane_at(head, 0))
    scales = (whole(chosen.spreads) + _gains_by_cell(head)) * SCALES_PER_OCTAVE >> FRACTION_BITS
    store(block.scales, 0, min(max(scales + UNIT_SCALE, 0), SCALES - 1))

    context, border = block.context, whole(block.border)
    block.gain = 0
    if level.context == GUIDED_CONTEXT:
        block.gain = chosen.gain + (chosen.slope_gain * block.slope >> FRACTION_BITS)
        guide = whole(block.guide_border)
        border = border - (guide * block.gain >> FRACTION_BITS)
        store(context, PLAIN_CONTEXT, guide)
        store(context, PLAIN_CONTEXT + BORDER, whole(block.guide_cells))
    store(context, 0, border)
    store(
        context, BORDER, join((block.mean - MIDDLE, block.mean - block.guide_mean, ONE, block.step_size >> 4))
    )
    cells = product(context, level.context, chosen.predictor, CELLS, 0)
    store(scratch.prediction, 0, (cells << FRACTION_BITS - PREDICTOR_BITS) + ONE // 2)


@routine
def synthesise(chosen: Any, block: Any, scratch: Any) -> None:
    """Add the block's coefficients to its prediction, giving `block.cells`."""
    sums = product(block.amplitudes, block.count + 1 & ~1, chosen.atoms, CELLS, 0)
    set_cells(block, whole(scratch.prediction) + (sums * block.step_size >> 5 + block.level))


@inline
def set_cells(block: Any, precise: Vector) -> None:
    store(block.cells, 0, min(max(precise >> FRACTION_BITS, -MAX_CELL), MAX_CELL))


@routine
def paint(canvas: Canvas, block: Any, scratch: Any) -> None:
    """Put a finished block on the canvas, with a summary for its neighbours."""
    size, stride = SIDE << block.level, canvas.samples.shape[1]
    corner = (block.y + MARGIN) * stride + block.x + MARGIN
    mean, gain, guide_mean = block.mean, block.gain, block.guide_mean
    samples, guide = canvas.samples, canvas.guide
    if block.level:
        expand(block.cells, wide(block.level), scratch)
    for x in range(0, size, LANES):
        for y in range(size):
            at = corner + y * stride + x
            values = load(scratch.samples, y * UNIT + x) if size > SIDE else load(block.cells, y * SIDE)
            if gain:
                values += (load(guide, at) - guide_mean) * gain + ONE // 2 >> FRACTION_BITS
            store(samples, at, min(max(values + mean, 0), WHITE))

    coarse = total(abs(load(block.amplitudes, 0)))
    fine = total(abs(whole(block.amplitudes))) - coarse
    summary = log2(join((8 << 2 * block.level, 2 + 2 * block.count, 2 + coarse, 2 + fine))) - ONE >> 2
    top, left = quotient(block.y + MARGIN, SIDE), quotient(block.x + MARGIN, SIDE)
    for row in range(top, top + (1 << block.level)):
        for column in range(left, left + (1 << block.level)):
            store(canvas.summaries, (row * canvas.summaries.shape[1] + column) * SUMMARY, summary)
