"""Encode one plane: choose each unit's quadtree by rate and distortion, then write the blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.classes import paint
from eigcodec.coding.blocks.context import LEAVES, describe, is_outside, level_starting_at, must_split, place
from eigcodec.coding.blocks.costs import BIT_COST, FLAG_COST, Costs
from eigcodec.coding.blocks.layout import BLOCK, LEVELS, TOP_LEVEL, Canvas, Model
from eigcodec.coding.blocks.search import SEARCH, Breadth, aim, choose_class, least_detail_cost
from eigcodec.coding.blocks.syntax import write_block
from eigcodec.coding.jit import inline, kernel, unfolded
from eigcodec.coding.network import (
    aligned_records,
)
from eigcodec.coding.planes import UNIT, Plane, extend_edges
from eigcodec.coding.rangecoder import Stream

_NODES = (4**LEVELS - 1) // 3
_UNITS_AT_ONCE = 32

# Detail that costs this much for each 8x8 samples rules a large block out.
_TOO_DETAILED = 48 * BIT_COST
_BITS_PER_COEFFICIENT = 16

_TREE = np.dtype(
    [
        ("search", SEARCH),
        # For the open node of each level: its place among the blocks, its cost whole, and split so far.
        ("slot", np.int64, LEVELS),
        ("whole", np.float64, LEVELS),
        ("parts", np.float64, LEVELS),
    ],
    align=True,
)


def choose_blocks(
    model: NDArray[Any], costs: Costs, source: Plane, canvas: Canvas, breadth: Breadth
) -> Iterator[Any]:
    """Paint the canvas and extend its edges, yielding runs of BLOCK records. Each run overwrites the last."""
    units = -(-canvas.height // UNIT) * -(-canvas.width // UNIT)
    blocks, tree = np.empty(min(units, _UNITS_AT_ONCE) * _NODES + 1, BLOCK), aligned_records(1, _TREE)
    for first in range(0, units, _UNITS_AT_ONCE):
        stop = min(first + _UNITS_AT_ONCE, units)
        yield blocks[: _choose(model, costs, source, canvas, breadth, first, stop, blocks, tree)]


@kernel
def write_blocks(writer: Stream, model: NDArray[Any], blocks: NDArray[Any]) -> None:
    for index in range(len(blocks)):
        write_block(writer, model[0].entropy, blocks[index])


@kernel
def _choose(
    models: NDArray[Any],
    costs: Costs,
    source: Plane,
    canvas: Canvas,
    breadth: Breadth,
    first_unit: int,
    stop_unit: int,
    blocks: NDArray[Any],
    trees: NDArray[Any],
) -> int:
    """Walk each quadtree depth first. A node is costed whole on the way down, and settled on the way up."""
    tree, count, across = trees[0], 0, (canvas.width + UNIT - 1) // UNIT
    for unit in range(first_unit, stop_unit):
        leaf = 0
        while leaf < LEAVES:
            level, cost = level_starting_at(leaf), 0.0
            while True:
                block = blocks[count]
                place(block, unit // across * UNIT, unit % across * UNIT, leaf, level)
                if is_outside(canvas, block):
                    break
                tree.slot[level], tree.whole[level], tree.parts[level] = count, np.inf, 0.0
                if not must_split(canvas, block):
                    count += 1
                    _cost_whole(models[0], costs, source, canvas, breadth, block, tree)
                    if level == 0 or _is_settled(block, breadth, tree):
                        cost, block.split = tree.whole[level], 0
                        paint(canvas, block, tree.search.scratch)
                        break
                level -= 1
            leaf += 4**level
            while level < TOP_LEVEL:
                level += 1
                tree.parts[level] += cost
                if tree.parts[level] < tree.whole[level] and leaf % 4**level:
                    break
                leaf += -leaf % 4**level
                cost = min(tree.parts[level], tree.whole[level])
                if tree.whole[level] == cost:
                    count = tree.slot[level] + 1
                    blocks[count - 1].split = 0
                    paint(canvas, blocks[count - 1], tree.search.scratch)
    if stop_unit // across * UNIT >= canvas.height:
        extend_edges(canvas.samples, canvas.height, canvas.width)
    return count


@unfolded
def _cost_whole(
    model: Model, costs: Costs, source: Plane, canvas: Canvas, breadth: Breadth, block: Any, tree: Any
) -> None:
    search, level = tree.search, block.level
    describe(model.levels[level], canvas, block, search.scratch)
    slack = aim(model, canvas, source, block, search)
    block.split = 1
    if level == 0 or least_detail_cost(search) < _TOO_DETAILED * 4**level:
        tree.whole[level] = choose_class(model, costs, block, slack, breadth, search)
    if level:
        tree.whole[level] += FLAG_COST[block.split_odds, 0]
        tree.parts[level] = FLAG_COST[block.split_odds, 1]


@inline
def _is_settled(block: Any, breadth: Breadth, tree: Any) -> bool:
    """Splitting seldom wins over a cheap block with few coefficients, least of all against the odds."""
    level = block.level
    bits = (tree.whole[level] - 2 * tree.parts[level]) / BIT_COST + _BITS_PER_COEFFICIENT * block.count
    return bits < breadth.cheap_enough * 4**level
