"""Code an index from 0 to `last`, given the mean, scale and shape of its distribution.

A shape is a cumulative curve, counted in shares of TOTAL, at even spacings of (index - mean) / scale.
The first and the last index take all that lies beyond them. What the curve leaves of TOTAL is the
escape, for an index whose share rounds to nothing.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, routine
from eigcodec.coding.rangecoder import TOTAL, Stream, consume, peek, read_bits, write_bits, write_interval

SHAPES = 8
CELLS_PER_SCALE = 16
CELLS = 64 * CELLS_PER_SCALE
SCALES_PER_OCTAVE = 16
UNIT_SCALE = 5 * SCALES_PER_OCTAVE
"""Scales are numbered from 1/32 up. This is the number of the scale 1."""
SCALES = 20 * SCALES_PER_OCTAVE

_OCTAVES, _STEPS = np.divmod(np.arange(SCALES), SCALES_PER_OCTAVE)
# No value is near enough to a half for a maths library to round it another way.
_POWERS = np.array([round(4096 * 2 ** (step / SCALES_PER_OCTAVE)) for step in range(SCALES_PER_OCTAVE + 1)])
_SIZES = _POWERS[_STEPS] << _OCTAVES
_INVERSE_SIZES = _POWERS[SCALES_PER_OCTAVE - _STEPS] << (19 - _OCTAVES)
# From a scale of 16 up, low bits are sent raw: the curve is all but straight across them.
_RAW_BITS = np.maximum(_OCTAVES - 8, 0)
_GUESS_SHIFT = 5


class Shapes(NamedTuple):
    curves: NDArray[np.int32]
    """(SHAPES, CELLS + 2), with the last point repeated."""
    inverses: NDArray[np.int16]
    """Roughly where each curve reaches each height, in 16ths of a cell. It only speeds up the search."""


class Distribution(NamedTuple):
    mean: int
    """In 256ths."""
    scale: int
    shape: int
    last: int


def pack_shapes(shares: NDArray[Any]) -> Shapes:
    """`shares` is (SHAPES, CELLS), each row summing to less than TOTAL."""
    curves = np.pad(shares.astype(np.int32), ((0, 0), (1, 1))).cumsum(1, dtype=np.int32)
    heights = (np.arange(TOTAL >> _GUESS_SHIFT) + 0.5) * (1 << _GUESS_SHIFT)
    inverses = [np.interp(heights, curve[:-1], np.arange(CELLS + 1) - CELLS // 2) * 16 for curve in curves]
    return Shapes(curves, np.array(inverses, np.int16))


@inline
def _start(shapes: Shapes, distribution: Distribution, index: int) -> int:
    """The share of all smaller indices."""
    offset = ((index << 8) - 128 - distribution.mean) * _INVERSE_SIZES[np.uint64(distribution.scale)] >> 23
    position = min(max(offset + (CELLS << 7), 0), CELLS << 8)
    position = 0 if index <= 0 else CELLS << 8 if index > distribution.last else position
    shape, cell = np.uint64(distribution.shape), np.uint64(position >> 8)
    below, above = shapes.curves[shape, cell], shapes.curves[shape, cell + np.uint64(1)]
    return below + ((above - below) * (position & 255) >> 8)


@routine
def _write_escaped(writer: Stream, value: int) -> None:
    write_bits(writer, 8, value >> 8)
    write_bits(writer, 8, value & 255)


@routine
def _read_escaped(reader: Stream) -> int:
    high = read_bits(reader, 8)
    return high << 8 | read_bits(reader, 8)


@inline
def write_index(writer: Stream, shapes: Shapes, distribution: Distribution, index: int) -> None:
    raw_bits = _RAW_BITS[np.uint64(distribution.scale)]
    first = index >> raw_bits << raw_bits
    start, end = _start(shapes, distribution, first), _start(shapes, distribution, first + (1 << raw_bits))
    if start == end:
        escape = shapes.curves[distribution.shape, CELLS]
        write_interval(writer, escape, TOTAL - escape)
        _write_escaped(writer, index)
        return
    write_interval(writer, start, end - start)
    if raw_bits:
        write_bits(writer, raw_bits, index - first)


@inline
def read_index(reader: Stream, shapes: Shapes, distribution: Distribution) -> int:
    point = peek(reader)
    shape = np.uint64(distribution.shape)
    escape = shapes.curves[shape, CELLS]
    if point >= escape:
        consume(reader, escape, TOTAL - escape)
        return min(_read_escaped(reader), distribution.last)

    raw_bits, scale = _RAW_BITS[np.uint64(distribution.scale)], _SIZES[np.uint64(distribution.scale)]
    guess = distribution.mean + 128 + (shapes.inverses[shape, np.uint64(point >> _GUESS_SHIFT)] * scale >> 17)
    first = min(max(guess >> 8, 0), distribution.last) >> raw_bits << raw_bits
    span = 1 << raw_bits
    while True:
        start, end = _start(shapes, distribution, first), _start(shapes, distribution, first + span)
        if start <= point < end:
            break
        first += span if point >= end else -span
    consume(reader, start, end - start)
    return min(first + read_bits(reader, raw_bits), distribution.last) if raw_bits else first
