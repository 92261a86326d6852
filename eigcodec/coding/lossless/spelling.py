"""How a pixel that repeats nothing is coded: as differences from its neighbours, or as a label."""

from typing import NamedTuple

from eigcodec.coding.jit import inline, routine
from eigcodec.coding.lossless.adaptive import NUMBER_CONTEXTS, Flags, code_flag, code_number
from eigcodec.coding.simd import log2

MAX_LABEL_BITS = 8

_ACTIVITIES = 12
_CHANNEL_CONTEXTS = (1 + _ACTIVITIES**2) * NUMBER_CONTEXTS


class Around(NamedTuple):
    """Neighbouring pixels, each with its channels packed 16 bits apart."""

    west: int
    north: int
    north_west: int
    north_east: int
    far_west: int
    far_north: int


def spelling_contexts(channels: int, bits: int, labels: bool) -> int:
    return (1 + (1 << bits)) << bits if labels else channels * _CHANNEL_CONTEXTS


@inline
def _activity(size: int) -> int:
    return min(log2(min(size, 64) ** 2 + 1) >> 8, _ACTIVITIES - 1)


@routine
def spell_differences(
    flags: Flags, first_context: int, around: Around, channels: int, bits: int, pixel: int
) -> int:
    """Each channel is expected to miss its median prediction by as much as the one before did."""
    peak, half = (1 << bits) - 1, 1 << (bits - 1)
    known = carried = surprise = 0
    for channel in range(channels):
        shift = 16 * channel
        west, north = around.west >> shift & peak, around.north >> shift & peak
        corner, ahead = around.north_west >> shift & peak, around.north_east >> shift & peak
        median = min(max(west + north - corner, min(west, north)), max(west, north))
        prediction = min(max(median + carried, 0), peak)
        gradient = abs(west - corner) + abs(north - corner) + abs(north - ahead)
        parent = first_context + channel * _CHANNEL_CONTEXTS
        activity = _activity(gradient >> 1) * _ACTIVITIES + _activity(surprise)

        error = ((pixel >> shift) - prediction + half & peak) - half
        number = 2 * error + 1 if error >= 0 else -2 * error
        number = code_number(flags, parent + (1 + activity) * NUMBER_CONTEXTS, parent, number)
        error = number >> 1 if number & 1 else -(number >> 1)
        value = prediction + error & peak
        known |= value << shift
        carried, surprise = value - median, abs(error)
    return known


@routine
def spell_label(flags: Flags, first_context: int, west: int, bits: int, pixel: int) -> int:
    """Bit by bit from the top, for values whose order means nothing."""
    context = first_context + ((1 + west) << bits)
    node = 1
    for place in range(bits - 1, -1, -1):
        node = 2 * node + code_flag(flags, context + node, first_context + node, pixel >> place & 1 == 1)
    return node - (1 << bits)
