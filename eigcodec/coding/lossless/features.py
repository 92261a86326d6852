"""What is known about eight samples before they are coded: a linear prediction, and the network's inputs.

The network sees differences in units of the local error, so one network serves every bit depth.
Predictions, errors and units are in 16ths of a level.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline
from eigcodec.coding.lossless.window import (
    ERROR,
    FAR_NORTH,
    FAR_WEST,
    HERE,
    NORTH,
    NORTH_EAST,
    NORTH_WEST,
    SKEW,
    SPREAD,
    TAPS,
    VALUE,
    WEST,
    Window,
    fetch,
    keep,
    locate,
)
from eigcodec.coding.simd import LANES, Vector, load, log2, splat, store

ROLES = 3
"""A channel draws on no, one or two earlier ones (the first, then the last). Each role has its tables."""
LINEAR_BITS = 10
OWN_TAPS = np.arange(NORTH, len(TAPS))
EARLIER_TAPS = np.array([HERE, *range(NORTH, 13)])
"""The linear predictor weighs these neighbours, each less the western one of its channel."""

_VALUE_INPUTS = 14
_ERROR_INPUTS = 6
_OWN_INPUTS = _VALUE_INPUTS + _ERROR_INPUTS + 12
_EARLIER_INPUTS = 12

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)


def input_count(role: int) -> int:
    return _OWN_INPUTS + role * _EARLIER_INPUTS


def weight_count(role: int) -> int:
    return len(OWN_TAPS) + role * len(EARLIER_TAPS)


class Frame(NamedTuple):
    """What holds for a whole image."""

    weights: NDArray[np.int32]
    """(channels, weight_count(ROLES - 1)) for the linear predictor."""
    peak: int
    """The largest value that a sample may have."""
    max_error: int
    level_gain: int
    row_gain: int
    column_gain: int


def new_frame(weights: NDArray[np.int32], height: int, width: int, peak: int, max_error: int) -> Frame:
    return Frame(weights, peak, max_error, 2**26 // max(peak, 1), 2**30 // height, 2**30 // width)


@inline
def role_of(channel: int) -> int:
    return min(channel, ROLES - 1)


@inline
def _predict(window: Window, frame: Frame, channel: int, y: int) -> Vector:
    own = locate(window, channel, VALUE, y)
    west = fetch(window, own, WEST)
    total = west << LINEAR_BITS
    weights = frame.weights[channel]
    for index in range(len(OWN_TAPS)):
        total += (fetch(window, own, OWN_TAPS[index]) - west) * weights[index]
    for source in range(role_of(channel)):
        earlier = locate(window, source * (channel - 1), VALUE, y)
        west = fetch(window, earlier, WEST)
        first = np.uint64(len(OWN_TAPS) + source * len(EARLIER_TAPS))
        for index in range(len(EARLIER_TAPS)):
            total += (fetch(window, earlier, EARLIER_TAPS[index]) - west) * weights[first + np.uint64(index)]
    return min(max(total >> (LINEAR_BITS - 4), 0), frame.peak << 4)


@inline
def _nearby_error(window: Window, errors: int) -> Vector:
    closest = abs(fetch(window, errors, WEST)) + abs(fetch(window, errors, NORTH))
    total = closest + closest
    for tap in range(NORTH_WEST, FAR_NORTH + 1):
        total += abs(fetch(window, errors, tap))
    return total >> 3


@inline
def _slope(window: Window, location: int, tap: int) -> Vector:
    """How much a neighbour exceeds the sample itself, in a channel that is already known."""
    return (fetch(window, location, tap) - fetch(window, location, HERE)) << 4


@inline
def _divider(log_unit: Vector) -> tuple[Vector, Vector]:
    """A factor and a shift that divide by the unit to within 2%, giving 256ths."""
    fraction = log_unit & 255
    return 512 - fraction - (fraction * (256 - fraction) * 3 >> 10), (log_unit >> 8) + 1


@inline
def _add(values: NDArray[np.int32], row: int, value: Vector) -> int:
    store(values, row * LANES, value)
    return row + 1


@inline
def describe(
    window: Window, frame: Frame, values: NDArray[np.int32], channel: int, front: int, y: int
) -> tuple[Vector, Vector]:
    """Put the inputs for eight samples, from row `y` down, in `values`. Return predictions and units."""
    own, errors = locate(window, channel, VALUE, y), locate(window, channel, ERROR, y)
    spreads, first = locate(window, channel, SPREAD, y), locate(window, 0, VALUE, y)
    prediction = _predict(window, frame, channel, y)

    west, north = fetch(window, own, WEST), fetch(window, own, NORTH)
    corner = fetch(window, own, NORTH_WEST)
    gradient = abs(west - corner) + abs(north - corner) + abs(north - fetch(window, own, NORTH_EAST))
    nearby = _nearby_error(window, errors)
    spread = ((fetch(window, spreads, WEST) + fetch(window, spreads, NORTH_EAST)) * 7 + nearby * 2) >> 4
    unit = ((nearby + spread) >> 1) + (gradient >> 1) + 4 * (frame.max_error + 1)
    log_unit = log2(unit)
    factor, shift = _divider(log_unit)
    keep(window, spreads, spread)

    row = 0
    for tap in range(WEST, WEST + _VALUE_INPUTS):
        difference = (fetch(window, own, tap) << 4) - prediction
        if channel:
            difference = difference - _slope(window, first, tap)
        row = _add(values, row, difference * factor >> shift)
    for tap in range(WEST, WEST + _ERROR_INPUTS):
        row = _add(values, row, fetch(window, errors, tap) * factor >> shift)

    ys = load(_LANE_NUMBERS, 0) + y
    xs = front - ys * SKEW
    row = _add(values, row, (min(log_unit, 11 << 8) >> 1) - 640)
    row = _add(values, row, log2(nearby + 1) - log_unit)
    row = _add(values, row, log2(spread + 1) - log_unit)
    row = _add(values, row, (log2(gradient * 4 + 1) - log_unit) >> 1)
    row = _add(values, row, max(1024 - (prediction * factor >> shift), 0))
    row = _add(values, row, max(1024 - (((frame.peak << 4) - prediction) * factor >> shift), 0))
    row = _add(values, row, (prediction * frame.level_gain >> 20) - 512)
    row = _add(values, row, (ys * frame.row_gain >> 21) - 256)
    row = _add(values, row, (xs * frame.column_gain >> 21) - 256)
    row = _add(values, row, max(2 - ys, 0) << 8)
    row = _add(values, row, max(2 - xs, 0) << 8)
    row = _add(values, row, splat(frame.max_error << 4) * factor >> shift)

    for source in range(role_of(channel)):
        earlier = locate(window, source * (channel - 1), VALUE, y)
        earlier_errors = locate(window, source * (channel - 1), ERROR, y)
        for tap in range(WEST, FAR_WEST):
            slope = _slope(window, earlier, tap)
            slope = slope - _slope(window, first, tap) if source else slope >> 2
            row = _add(values, row, slope * factor >> shift)
        for tap in range(HERE, FAR_WEST):
            row = _add(values, row, fetch(window, earlier_errors, tap) * factor >> (shift + 1))
        row = _add(values, row, (log2(abs(fetch(window, earlier_errors, HERE)) + 4) - log_unit) >> 1)
        row = _add(values, row, (log2(_nearby_error(window, earlier_errors) + 4) - log_unit) >> 1)
        row = _add(values, row, ((fetch(window, earlier, HERE) << 4) * frame.level_gain >> 20) - 512)
    return prediction, unit
