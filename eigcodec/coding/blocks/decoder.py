"""Decode whole pictures, many in one call that needs no GIL."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.classes import adopt_class, paint, synthesise, weigh_classes
from eigcodec.coding.blocks.context import LEAVES, describe, is_outside, level_starting_at, must_split, place
from eigcodec.coding.blocks.layout import BLOCK, SCRATCH, SIDE, SUMMARY, Canvas, Model
from eigcodec.coding.blocks.postfilter import PATCHES, filter_plane
from eigcodec.coding.blocks.syntax import ZERO_SIZE, read_class, read_levels
from eigcodec.coding.jit import kernel, unfolded
from eigcodec.coding.network import aligned_records
from eigcodec.coding.planes import HUE_BITS, UNIT, Plane, extend_edges, merge_planes, padded_shape
from eigcodec.coding.rangecoder import Stream, read_bits, read_flag, reader_at
from eigcodec.coding.simd import LANES, store

PICTURE = np.dtype([("step_size", np.int64), ("hue", np.int64), ("guide", np.int64)])
"""What is known before a picture's planes are read. `guide` is its place among the guides, or -1.

A guide depends on the hue, so whoever made it has read that. Any other picture's hue is still to be read.
"""

NO_GUIDES = np.empty((0, 0, 0, 0), np.int16)

_WORK = np.dtype([("patches", PATCHES), ("scratch", SCRATCH), ("block", BLOCK)], align=True)


class _Workspace(threading.local):
    def __init__(self) -> None:
        self.work = aligned_records(1, _WORK)


_workspace = _Workspace()


def decode_pictures(
    models: Sequence[NDArray[Any]],
    readers: Stream,
    pictures: NDArray[Any],
    guides: Plane,
    out: NDArray[np.uint8],
) -> None:
    """Fill (pictures, height, width, channels). The models are for luma, chroma and guided planes."""
    _, height, width, channels = out.shape
    rows, columns = padded_shape(height, width)
    planes = np.empty((channels + 1, rows, columns), np.int16)
    summaries = np.empty((rows // SIDE, columns // SIDE, SUMMARY), np.int16)
    luma, chroma, guided = models
    _decode(luma, chroma, guided, *readers, pictures, guides, out, planes, summaries, _workspace.work)


@kernel
def _decode(
    luma: NDArray[Any],
    chroma: NDArray[Any],
    guided: NDArray[Any],
    states: NDArray[Any],
    data: NDArray[np.uint8],
    pictures: NDArray[Any],
    guides: Plane,
    out: NDArray[np.uint8],
    planes: Plane,
    summaries: NDArray[np.int16],
    work: NDArray[Any],
) -> None:
    """The arguments are all plain arrays, since numba takes microseconds to look into a tuple."""
    count, height, width, channels = out.shape
    for number in range(count):
        picture, reader = pictures[number], reader_at((states, data), number)
        if picture.guide < 0:
            picture.hue = read_bits(reader, HUE_BITS) if channels > 1 else 0
        for index in range(channels):
            model, guide = chroma[0] if index else luma[0], planes[0]
            if picture.guide >= 0 and (index == 0 or read_bits(reader, 1)):
                model, guide = guided[0], guides[picture.guide, index]
            for lane in range(0, summaries.size, LANES):
                store(summaries, lane, 0)
            canvas = Canvas(planes[index], guide, summaries, height, width, picture.step_size)
            _decode_blocks(reader, model, canvas, work[0].block, work[0].scratch)
            passes = min(read_bits(reader, model.pass_bits), model.pass_count)
            # The last plane is no guide, so only a filter looks past its edges.
            if passes or index + 1 < channels:
                extend_edges(canvas.samples, height, width)
            for filter_index in range(passes):
                filter_plane(model.passes[filter_index], canvas, planes[channels], work[0].patches)
        merge_planes(planes, picture.hue, out[number])


@unfolded
def _decode_blocks(reader: Stream, model: Model, canvas: Canvas, block: Any, scratch: Any) -> None:
    for unit_y in range(0, canvas.height, UNIT):
        for unit_x in range(0, canvas.width, UNIT):
            leaf = 0
            while leaf < LEAVES:
                place(block, unit_y, unit_x, leaf, level_starting_at(leaf))
                if not is_outside(canvas, block):
                    _decode_block(reader, model, canvas, block, scratch)
                leaf += 1 << 2 * block.level


@unfolded
def _decode_block(reader: Stream, model: Model, canvas: Canvas, block: Any, scratch: Any) -> None:
    """Follow splits down to the first block at this place, and decode that."""
    while True:
        if not must_split(canvas, block):
            describe(model.levels[block.level], canvas, block, scratch)
            if block.level == 0 or not read_flag(reader, ZERO_SIZE[block.split_odds]):
                break
        block.level -= 1
    level = model.levels[block.level]
    weigh_classes(level, scratch)
    chosen = model.classes[level.first_class + read_class(reader, scratch.class_starts)]
    adopt_class(level, chosen, block, scratch)
    read_levels(reader, model.entropy, block)
    synthesise(chosen, block, scratch)
    paint(canvas, block, scratch)
