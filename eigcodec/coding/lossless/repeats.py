"""The method for screenshots, masks and palette indices, where most pixels repeat an earlier one.

A pixel is tested against a few guesses: what followed the same surroundings last time, and its
neighbours. Only if all fail is it spelled out, as a difference or, for labels, bit by bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, kernel, routine
from eigcodec.coding.lossless.adaptive import NUMBER_CONTEXTS, Flags, code_flag, code_number
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.simd import log2

MAX_LABEL_BITS = 8

_MARGIN = 3
_GUESSES = 4
_MAX_TRUST = 3
_MAX_SLOT_BITS = 18
_MULTIPLIER = 0x2545F4914F6CDD1D
_ACTIVITIES = 12

# Where each family of contexts starts. A guess has 16 levels of trust and 64 patterns of neighbours.
_GUESS_PARENTS = 0
_GUESS_CONTEXTS = _GUESS_PARENTS + _GUESSES * 16
_SPELLING = _GUESS_CONTEXTS + _GUESSES * 16 * 64
_DIFFERENCE_CONTEXTS = 4 * (1 + _ACTIVITIES**2) * NUMBER_CONTEXTS


class Around(NamedTuple):
    """Neighbouring pixels, each with its channels packed 16 bits apart."""

    west: int
    north: int
    north_west: int
    north_east: int
    far_west: int
    far_north: int


def code_pixels(stream: Stream, decoding: bool, samples: NDArray[np.uint16], bits: int, labels: bool) -> None:
    """Write or read (height, width, channels) samples. `labels` needs one channel of few bits."""
    height, width, channels = samples.shape
    spelling_contexts = (1 + (1 << bits)) << bits if labels else _DIFFERENCE_CONTEXTS * channels // 4
    flags = Flags(stream, decoding, np.zeros(_SPELLING + spelling_contexts, np.int32))
    memory = np.zeros((2, 1 << min((height * width).bit_length(), _MAX_SLOT_BITS), 2), np.int64)
    _walk(flags, samples, bits, labels, memory, np.zeros((4, width + 2 * _MARGIN), np.int64))


@inline
def _stir(digest: int, pixel: int) -> int:
    digest = (digest + pixel + 1) * _MULTIPLIER
    return digest ^ (digest >> 32 & 0xFFFFFFFF)


@inline
def _recall(memory: NDArray[np.int64], digest: int) -> np.uint64:
    """Claim the entry for these surroundings: a pixel, and a tag whose low two bits are the trust in it."""
    slot = np.uint64(digest >> 2 & (len(memory) - 1))
    if memory[slot, 1] >> 2 != digest >> 2:
        memory[slot, 1] = digest >> 2 << 2
    return slot


@inline
def _remember(entry: NDArray[np.int64], pixel: int) -> None:
    trust = entry[1] & 3
    if entry[0] == pixel:
        entry[1] += trust < _MAX_TRUST
    elif trust == _MAX_TRUST:
        entry[1] -= 2
    else:
        entry[0] = pixel
        entry[1] += 1 - trust


@inline
def _try_guess(flags: Flags, around: Around, kind: int, guess: int, pixel: int) -> int:
    pattern = 0
    for neighbour in around:
        pattern = 2 * pattern + (neighbour == guess)
    return code_flag(flags, _GUESS_CONTEXTS + 64 * kind + pattern, _GUESS_PARENTS + kind, pixel == guess)


@inline
def _activity(size: int) -> int:
    return min(log2(size * size + 1) >> 8, _ACTIVITIES - 1) if size < 64 else _ACTIVITIES - 1


@routine
def _spell_differences(flags: Flags, around: Around, channels: int, bits: int, pixel: int) -> int:
    peak, half = (1 << bits) - 1, 1 << (bits - 1)
    known = carried = surprise = 0
    for channel in range(channels):
        shift = 16 * channel
        west, north = around.west >> shift & peak, around.north >> shift & peak
        corner, ahead = around.north_west >> shift & peak, around.north_east >> shift & peak
        median = min(max(west + north - corner, min(west, north)), max(west, north))
        prediction = min(max(median + carried, 0), peak)
        gradient = abs(west - corner) + abs(north - corner) + abs(north - ahead)
        parent = _SPELLING + channel * (1 + _ACTIVITIES**2) * NUMBER_CONTEXTS
        context = (
            parent + (1 + _activity(gradient >> 1) * _ACTIVITIES + _activity(surprise)) * NUMBER_CONTEXTS
        )

        error = ((pixel >> shift) - prediction + half & peak) - half
        number = code_number(flags, context, parent, 2 * error + 1 if error >= 0 else -2 * error)
        error = number >> 1 if number & 1 else -(number >> 1)
        value = prediction + error & peak
        known |= value << shift
        carried, surprise = value - median, abs(error)
    return known


@routine
def _spell_label(flags: Flags, west: int, bits: int, pixel: int) -> int:
    context = _SPELLING + ((1 + west) << bits)
    node = 1
    for place in range(bits - 1, -1, -1):
        node = 2 * node + code_flag(flags, context + node, _SPELLING + node, pixel >> place & 1 == 1)
    return node - (1 << bits)


@inline
def _code_pixel(
    flags: Flags,
    around: Around,
    entries: tuple[NDArray[np.int64], NDArray[np.int64]],
    channels: int,
    bits: int,
    labels: bool,
    pixel: int,
) -> int:
    wide, narrow = entries
    guesses = (wide[0], narrow[0], around.west, around.north)
    wide_trust, narrow_trust = wide[1] & 3, narrow[1] & 3
    for rank in range(_GUESSES):
        guess = guesses[rank]
        tried = (rank > 0 and wide_trust > 0 and guess == wide[0]) or (
            (rank > 1 and narrow_trust > 0 and guess == narrow[0]) or (rank > 2 and guess == around.west)
        )
        if tried or (rank == 0 and wide_trust == 0) or (rank == 1 and narrow_trust == 0):
            continue
        kind = 16 * rank + 4 * wide_trust + (narrow_trust if rank or guess == narrow[0] else 0)
        if _try_guess(flags, around, kind, guess, pixel):
            return guess
        if bits * channels == 1:
            return 1 - guess
    if labels:
        return _spell_label(flags, around.west, bits, pixel)
    return _spell_differences(flags, around, channels, bits, pixel)


@kernel
def _walk(
    flags: Flags,
    samples: NDArray[np.uint16],
    bits: int,
    labels: bool,
    memory: NDArray[np.int64],
    rows: NDArray[np.int64],
) -> None:
    height, width, channels = samples.shape
    for y in range(height):
        row, above, higher, highest = rows[y & 3], rows[y - 1 & 3], rows[y - 2 & 3], rows[y - 3 & 3]
        for x in range(width):
            at = x + _MARGIN
            around = Around(row[at - 1], above[at], above[at - 1], above[at + 1], row[at - 2], higher[at])
            narrow = _stir(_stir(_stir(0, around.north), around.north_west), around.west)
            wide = 0
            for other in (highest[at], higher[at - 1], higher[at], higher[at + 1]):
                wide = wide * _MULTIPLIER + other
            for other in (
                above[at - 2],
                above[at + 1],
                above[at + 2],
                above[at + 3],
                row[at - 3],
                row[at - 2],
            ):
                wide = wide * _MULTIPLIER + other
            wide = _stir(wide * _MULTIPLIER, narrow)
            entries = memory[0, _recall(memory[0], wide)], memory[1, _recall(memory[1], narrow)]

            pixel = 0
            for channel in range(channels):
                pixel += samples[y, x, channel] * (1 << 16 * channel)
            row[at] = pixel = _code_pixel(flags, around, entries, channels, bits, labels, pixel)
            for channel in range(channels):
                samples[y, x, channel] = pixel >> 16 * channel & 0xFFFF
            _remember(entries[0], pixel)
            _remember(entries[1], pixel)
