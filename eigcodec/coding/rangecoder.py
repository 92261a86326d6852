"""A range coder that kernels can call, and that ends its stream within a byte of the ideal length.

A symbol is an interval [start, start + size) of TOTAL. The range is kept between 2**32 and 2**48, so
rounding wastes next to nothing. A reader sees zeros past the end of its data, and the writer leaves
trailing zeros out. Any bytes decode to something: checksums are the container's job.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import brief, inline, kernel, quotient, wide
from eigcodec.coding.simd import LANES, count_at_most

PROBABILITY_BITS = 15
TOTAL = 1 << PROBABILITY_BITS

SEARCH_WIDTH = 2 * LANES
"""A cumulative table is padded with TOTAL to a multiple of this length."""

_WINDOW_BITS = 48
_WINDOW_BYTES = _WINDOW_BITS // 8
_MIN_RANGE = 1 << 32

_STATE = np.dtype([("value", np.int64), ("range", np.int64), ("position", np.int64), ("end", np.int64)])

Bytes: TypeAlias = NDArray[np.uint8]
Stream: TypeAlias = tuple[Any, Bytes]
"""An array of coder states, and the bytes being read or written. Coding uses the first state."""


def new_writer(capacity: int) -> Stream:
    """Start a stream. Bytes past `capacity` are dropped, and `finish` then raises OverflowError."""
    state = np.zeros(1, _STATE)
    state[0] = (0, 1 << _WINDOW_BITS, 0, 0)
    return state, np.zeros(capacity + _WINDOW_BYTES, np.uint8)


def new_reader(*streams: bytes) -> Stream:
    """Start to read a stream, or each of several: see `reader_at`."""
    states, data = np.empty(len(streams), _STATE), np.frombuffer(b"".join(streams), np.uint8)
    _start_reading(states, data, np.fromiter(map(len, streams), np.int64, len(streams)))
    return states, data


@brief
def _start_reading(states: NDArray[Any], data: Bytes, lengths: NDArray[np.int64]) -> None:
    start = 0
    for index in range(len(states)):
        state = states[index]
        state.value, state.range = 0, 1 << _WINDOW_BITS
        state.position, state.end = start + _WINDOW_BYTES, start + lengths[index]
        for position in range(start, state.position):
            state.value = state.value << 8 | (data[position] if position < state.end else 0)
        start = state.end


@inline
def reader_at(readers: Stream, index: int) -> Stream:
    return readers[0][index:], readers[1]


def finish(writer: Stream) -> bytes:
    length = _flush(writer)
    if length > len(writer[1]):
        raise OverflowError(f"a stream of {length} bytes outgrew its buffer")
    return writer[1][:length].tobytes().rstrip(b"\0")


@kernel
def _flush(writer: Stream) -> int:
    """Write the value in the final range that ends in the most zero bits."""
    state = writer[0][0]
    mask = (1 << _WINDOW_BITS) - 1
    while (-state.value & mask) >= state.range:
        mask >>= 1
    state.value += -state.value & mask
    for _ in range(_WINDOW_BYTES):
        _emit_byte(writer)
    return state.position


@inline
def _emit_byte(writer: Stream) -> None:
    state, data = writer[0][0], writer[1]
    if state.position < len(data):
        if state.value >> _WINDOW_BITS:
            carry_at = state.position - 1
            while data[carry_at] == 255:
                data[carry_at] = 0
                carry_at -= 1
            data[carry_at] += 1
        data[state.position] = (state.value >> (_WINDOW_BITS - 8)) & 255
    state.position += 1
    state.value = (state.value << 8) & ((1 << _WINDOW_BITS) - 1)


@inline
def write_interval(writer: Stream, start: int, size: int) -> None:
    write_with_sign(writer, start, size, 0)


@inline
def write_with_sign(writer: Stream, start: int, size: int, sign: int) -> None:
    """Write an interval whole if `sign` is 0, its lower half if that is 1, and its upper half if -1."""
    state = writer[0][0]
    unit = state.range >> PROBABILITY_BITS
    state.range = unit * size >> (sign & 1)
    state.value += unit * start + state.range * (sign < 0)
    if state.range < _MIN_RANGE:
        state.range <<= 16
        _emit_byte(writer)
        _emit_byte(writer)


@inline
def peek(reader: Stream) -> int:
    """A point in the next symbol's interval. Find that interval, then `consume` it."""
    state = reader[0][0]
    # Both sides are scaled up, since LLVM would branch on whether they fit 32 bits.
    return min(quotient(state.value << PROBABILITY_BITS, state.range & -TOTAL), TOTAL - 1)


@inline
def consume(reader: Stream, start: int, size: int) -> None:
    consume_with_sign(reader, start, size, False)


@inline
def consume_with_sign(reader: Stream, start: int, size: int, signed: bool) -> bool:
    """Consume an interval or, if `signed`, the half that the stream is in. Return if that is the upper."""
    state, data = reader[0][0], reader[1]
    unit = state.range >> PROBABILITY_BITS
    span, value = unit * size >> signed, state.value - unit * start
    upper = signed & (value >= span)
    # Only a stream that no writer made can point past the range.
    value = min(value - span * upper, span - 1)
    if span < _MIN_RANGE:
        span <<= 16
        for position in (state.position, state.position + 1):
            value = value << 8 | (data[np.uint64(position)] if position < state.end else 0)
        state.position += 2
    state.value, state.range = value, span
    return upper


@inline
def interval_of(cumulative: NDArray[np.uint16], symbol: int) -> tuple[int, int]:
    """The start and size. `cumulative` rises strictly from 0 to TOTAL."""
    start = wide(cumulative[np.uint64(symbol)])
    return start, wide(cumulative[np.uint64(symbol + 1)]) - start


@inline
def peek_symbol(reader: Stream, cumulative: NDArray[np.uint16]) -> int:
    """Find the next symbol, and leave it to be consumed. The first SEARCH_WIDTH - 1 are found soonest."""
    point = peek(reader)
    passed, searched = count_at_most(cumulative, 0, point), SEARCH_WIDTH
    while passed == searched:
        passed += count_at_most(cumulative, searched, point)
        searched += SEARCH_WIDTH
    return passed - 1


@inline
def write_flag(writer: Stream, zero_size: int, flag: int) -> None:
    """`zero_size` is the share of TOTAL that a 0 has: from 1 to TOTAL - 1."""
    write_interval(writer, zero_size if flag else 0, TOTAL - zero_size if flag else zero_size)


@inline
def read_flag(reader: Stream, zero_size: int) -> int:
    state = reader[0][0]
    flag = state.value >= (state.range >> PROBABILITY_BITS) * zero_size
    consume(reader, zero_size if flag else 0, TOTAL - zero_size if flag else zero_size)
    return int(flag)


@inline
def write_bits(writer: Stream, count: int, value: int) -> None:
    """Up to PROBABILITY_BITS bits, all values equally likely."""
    size = TOTAL >> count
    write_interval(writer, value * size, size)


@inline
def read_bits(reader: Stream, count: int) -> int:
    size = TOTAL >> count
    value = peek(reader) >> (PROBABILITY_BITS - count)
    consume(reader, value * size, size)
    return value
