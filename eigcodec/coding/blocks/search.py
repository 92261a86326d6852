"""Find the cheapest class and levels for one block."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.cells import expand, reduce
from eigcodec.coding.blocks.classes import MAX_CELL, adopt_class, set_cells, synthesise, weigh_classes
from eigcodec.coding.blocks.costs import (
    ANALYSIS_BITS,
    BIT_COST,
    ESTIMATE,
    ESTIMATE_UNIT,
    FLAG_COST,
    SIZES,
    UNIT_SIZE,
    Costs,
)
from eigcodec.coding.blocks.layout import CELLS, GUIDED_CONTEXT, MAX_CLASSES, SCRATCH, SIDE, Canvas, Model
from eigcodec.coding.blocks.trellis import TRELLIS, choose_levels
from eigcodec.coding.jit import inline, routine, wide
from eigcodec.coding.network import (
    FRACTION_BITS,
    ONE,
)
from eigcodec.coding.planes import MARGIN, UNIT, WHITE, Plane
from eigcodec.coding.rangecoder import PROBABILITY_BITS, interval_of
from eigcodec.coding.simd import (
    LANES,
    Vector,
    lane_numbers,
    largest,
    load,
    log2,
    pair_sums,
    product,
    span,
    splat,
    store,
    total,
    whole,
)


class Breadth(NamedTuple):
    estimated: int
    """How many of the likeliest classes have their cost estimated."""
    quantised: int
    """How many of the best of those go through the trellis."""
    cheap_enough: float
    """A large block is not tried split if it costs less than this, in bits for each 8x8 samples."""


SEARCH = np.dtype(
    [
        ("scratch", SCRATCH),
        # Any value from `low` to `high` is right for a cell: it may be clipped, or lie outside the picture.
        ("low", np.int16, CELLS),
        ("high", np.int16, CELLS),
        ("source", np.int16, CELLS),
        ("guide_part", np.int16, CELLS),
        ("residual", np.int16, CELLS),
        ("best_amplitudes", np.int16, CELLS),
        ("detail", np.int16, (2, UNIT * UNIT)),
        ("likeliest", np.int32, MAX_CLASSES),
        ("cheapest", np.int32, MAX_CLASSES),
        ("detail_products", np.float64, 3),
        ("trellis", TRELLIS),
    ],
    align=True,
)

# A block with slack is quantised from two starts, its prediction and its source, and each time aimed again
# at the allowed cells nearest to the result.
_TRIES_FROM_A_START = 2
_MAX_KEY = 2**23 - 1
# A class whose estimate is this much above the best one's is not worth quantising.
_HOPELESS = int(5 * BIT_COST * ESTIMATE_UNIT)


@routine
def aim(model: Model, canvas: Canvas, source: Plane, block: Any, search: Any) -> bool:
    """Set the bounds of the block's cells. Return whether any of them has slack."""
    top, left, level = block.y + MARGIN, block.x + MARGIN, wide(block.level)
    reduce(source, top, left, level, wide(block.mean), search.low, search.scratch)
    store(search.high, 0, whole(search.low))
    store(search.source, 0, whole(search.low))
    if level:
        _measure_detail(model, canvas, source, block, search)
        return False
    cells = whole(search.source)
    numbers, samples = lane_numbers(cells), cells + block.mean
    rows_left, columns_left = canvas.height - 1 - block.y, canvas.width - 1 - block.x
    # Masks are all ones where a difference is negative.
    outside = (rows_left - (numbers >> 3) | columns_left - (numbers & SIDE - 1)) >> 31
    free_below, free_above = outside | samples - 1 >> 31, outside | WHITE - 1 - samples >> 31
    store(search.low, 0, cells + (-MAX_CELL - cells & free_below))
    store(search.high, 0, cells + (MAX_CELL - cells & free_above))
    return total(free_below | free_above) != 0


@inline
def _measure_detail(model: Model, canvas: Canvas, source: Plane, block: Any, search: Any) -> None:
    """Take inner products of what cells cannot show of a large block, in the source and in the guide."""
    guided = model.levels[block.level].context == GUIDED_CONTEXT
    size, stride = SIDE << block.level, source.shape[1]
    corner = (block.y + MARGIN) * stride + block.x + MARGIN
    for index in range(1 + guided):
        plane, mean = (canvas.guide, block.guide_mean) if index else (source, block.mean)
        expand(block.guide_cells if index else search.low, wide(block.level), search.scratch)
        for y in range(size):
            for x in range(0, size, LANES):
                detail = (
                    load(plane, corner + y * stride + x) - mean - load(search.scratch.samples, y * UNIT + x)
                )
                store(search.detail[index], y * UNIT + x, min(max(detail, -WHITE), WHITE))
    for index in range(3):
        left, right, products = search.detail[index >> 1], search.detail[index + 1 >> 1], 0
        for y in range(size if guided or index == 0 else 0):
            row = splat(0)
            for x in range(0, size, LANES):
                row += load(left, y * UNIT + x) * load(right, y * UNIT + x)
            products += total(row)
        search.detail_products[index] = products * (16 / block.step_size) ** 2


@inline
def least_detail_cost(search: Any) -> float:
    """The error that a large block keeps whatever its cells are, at the best of all gains."""
    own, shared, guides = search.detail_products[0], search.detail_products[1], search.detail_products[2]
    return own - shared * shared / (guides + 1e-9)


@inline
def _class_cost(index: int, search: Any) -> float:
    return BIT_COST * (PROBABILITY_BITS - log2(interval_of(search.scratch.class_starts, index)[1]) / ONE)


@inline
def _fixed_cost(block: Any, search: Any) -> float:
    """The bits of the adopted class, and the detail that its gain leaves."""
    cost = _class_cost(block.class_index, search)
    if block.level:
        gain, products = block.gain / ONE, search.detail_products
        cost += products[0] - 2 * gain * products[1] + gain * gain * products[2]
    return cost


@routine
def _analyse(model: Model, costs: Costs, block: Any, search: Any) -> float:
    """Aim at the allowed cells nearest to `block.cells`. Leave their coefficients in `scratch.sums`.

    Return the factor that takes those to steps.
    """
    scratch, guide = search.scratch, whole(search.guide_part)
    target = min(max(whole(block.cells), whole(search.low) - guide), whole(search.high) - guide)
    residual = target - (whole(scratch.prediction) >> FRACTION_BITS)
    store(block.target, 0, target)
    store(search.residual, 0, min(max(residual, -2 * MAX_CELL), 2 * MAX_CELL))
    analysis = costs.analysis[model.levels[block.level].first_class + block.class_index]
    store(scratch.sums, 0, product(search.residual, CELLS, analysis.weights, CELLS, 0))
    return (16 << block.level) / (block.step_size << ANALYSIS_BITS)


@inline
def _chosen(model: Model, block: Any) -> Any:
    return model.classes[model.levels[block.level].first_class + block.class_index]


@routine
def _try_class(model: Model, block: Any, index: int, search: Any) -> None:
    block.class_index = index
    adopt_class(model.levels[block.level], _chosen(model, block), block, search.scratch)
    set_cells(block, whole(search.scratch.prediction))
    store(search.guide_part, 0, whole(block.guide_cells) * block.gain + ONE // 2 >> FRACTION_BITS)


@inline
def _sum_of_squares(values: Vector) -> int:
    """Nearly, for CELLS values below 2**14: the exact sum could overflow."""
    return total(pair_sums(pair_sums(values * values)) >> 3) << 3


@inline
def _estimate(block: Any, to_steps: float, search: Any) -> float:
    magnitudes = abs(span(search.scratch.sums, 0, CELLS))
    offset = (log2(int(to_steps * 2**32)) - 32 * ONE) + UNIT_SIZE * 32 + 16
    sizes = min(max(log2(magnitudes + 1) + offset >> 5, 0), SIZES - 1)
    store(search.residual, 0, whole(block.scales) * SIZES + sizes)
    squares = _sum_of_squares(min(magnitudes >> ANALYSIS_BITS, 2 * MAX_CELL))
    estimate = 0
    for index in range(CELLS):
        estimate += ESTIMATE[np.uint16(search.residual[index])]
    coded = estimate / ESTIMATE_UNIT + FLAG_COST[block.empty_odds, 0]
    return min(coded, squares * (to_steps * (1 << ANALYSIS_BITS)) ** 2 + FLAG_COST[block.empty_odds, 1])


@inline
def _take_largest(keys: NDArray[np.int32], count: int) -> int:
    """Remove and return the largest key. A key's low byte is its index, and past `count` that is all."""
    peak = splat(0)
    for lane in range(0, count, LANES):
        peak = max(peak, load(keys, lane))
    key = largest(peak)
    keys[key & 255] = 0
    return key


@inline
def _set_coefficients(model: Model, costs: Costs, block: Any, search: Any) -> None:
    to_steps = _analyse(model, costs, block, search)
    for index in range(CELLS):
        block.coefficients[index] = search.scratch.sums[index] * np.float32(to_steps)


@inline
def _error_outside_bounds(block: Any, search: Any) -> float:
    cells = whole(block.cells) + whole(search.guide_part)
    errors = min(max(max(whole(search.low) - cells, cells - whole(search.high)), 0), MAX_CELL)
    return _sum_of_squares(errors) * (16 / block.step_size) ** 2


@routine
def choose_class(model: Model, costs: Costs, block: Any, slack: bool, breadth: Breadth, search: Any) -> float:
    """Finish a described block as cheaply as the search can find, and return its cost."""
    scratch, classes = search.scratch, model.levels[block.level].class_count
    weigh_classes(model.levels[block.level], scratch)
    for lane in range(0, classes, LANES):
        sizes = max(load(scratch.class_starts, lane + 1) - load(scratch.class_starts, lane), 0)
        store(search.likeliest, lane, sizes << 8 | lane_numbers(sizes) + lane)
        store(search.cheapest, lane, 0)

    lowest = np.inf
    for _ in range(min(breadth.estimated, classes)):
        index = _take_largest(search.likeliest, classes) & 255
        if _class_cost(index, search) >= lowest:
            break
        _try_class(model, block, index, search)
        estimate = _fixed_cost(block, search) + _estimate(
            block, _analyse(model, costs, block, search), search
        )
        search.cheapest[index] = int(max(_MAX_KEY - estimate * ESTIMATE_UNIT, 1)) << 8 | index
        lowest = min(lowest, estimate)

    best, best_index, best_count, first_key = np.inf, 0, 0, 0
    for _ in range(breadth.quantised):
        key = _take_largest(search.cheapest, classes)
        first_key = max(first_key, key)
        if key == 0 or first_key - key >> 8 > _HOPELESS:
            break
        _try_class(model, block, key & 255, search)
        for attempt in range(2 * _TRIES_FROM_A_START if slack else 1):
            if attempt == _TRIES_FROM_A_START:
                store(block.cells, 0, whole(search.source) - whole(search.guide_part))
            _set_coefficients(model, costs, block, search)
            cost, bits_cost = choose_levels(model.entropy, costs.tokens, block, search.trellis)
            if slack:
                synthesise(_chosen(model, block), block, scratch)
                cost = bits_cost + _error_outside_bounds(block, search)
            cost += _fixed_cost(block, search)
            if cost < best:
                best, best_index, best_count = cost, key & 255, block.count
                store(search.best_amplitudes, 0, whole(block.amplitudes))

    _try_class(model, block, best_index, search)
    block.count = best_count
    store(block.amplitudes, 0, whole(search.best_amplitudes))
    synthesise(_chosen(model, block), block, scratch)
    _set_coefficients(model, costs, block, search)
    block.class_start, block.class_size = interval_of(scratch.class_starts, best_index)
    return best
