"""Decode one plane's blocks."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.classes import adopt_class, paint, synthesise, weigh_classes
from eigcodec.coding.blocks.context import LEAVES, describe, is_outside, level_starting_at, must_split, place
from eigcodec.coding.blocks.layout import BLOCK, SCRATCH, Canvas, Model
from eigcodec.coding.blocks.syntax import ZERO_SIZE, read_class, read_levels
from eigcodec.coding.jit import inline, kernel
from eigcodec.coding.network import aligned_records
from eigcodec.coding.planes import UNIT, extend_edges
from eigcodec.coding.rangecoder import Stream, read_bits, read_flag

_WORK = np.dtype([("scratch", SCRATCH), ("block", BLOCK)], align=True)


class _Workspace(threading.local):
    def __init__(self) -> None:
        self.work = aligned_records(1, _WORK)


_workspace = _Workspace()


def decode_blocks(reader: Stream, model: Model, canvas: Canvas, trailing_bits: int) -> int:
    """Paint the canvas, edges extended. Return the number in the bits after the last block."""
    return _decode(reader, model, canvas, trailing_bits, _workspace.work)


@kernel
def _decode(reader: Stream, model: Model, canvas: Canvas, trailing_bits: int, work: NDArray[Any]) -> int:
    block, scratch = work[0].block, work[0].scratch
    for unit_y in range(0, canvas.height, UNIT):
        for unit_x in range(0, canvas.width, UNIT):
            leaf = 0
            while leaf < LEAVES:
                place(block, unit_y, unit_x, leaf, level_starting_at(leaf))
                if not is_outside(canvas, block):
                    _decode_block(reader, model, canvas, block, scratch)
                leaf += 1 << 2 * block.level
    extend_edges(canvas.samples, canvas.height, canvas.width)
    return read_bits(reader, trailing_bits)


@inline
def _decode_block(reader: Stream, model: Model, canvas: Canvas, block: Any, scratch: Any) -> None:
    """Follow splits down to the first block at this place, and decode that."""
    while True:
        if not must_split(canvas, block):
            describe(model, canvas, block, scratch)
            if block.level == 0 or not read_flag(reader, ZERO_SIZE[block.split_odds]):
                break
        block.level -= 1
    weigh_classes(model, block, scratch)
    index = read_class(reader, scratch.class_sizes, model.levels[block.level].classes)
    adopt_class(model, block, index, scratch)
    read_levels(reader, model.entropy[0], block)
    synthesise(model, block, scratch)
    paint(canvas, block, scratch)
