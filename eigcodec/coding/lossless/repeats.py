"""The method for screenshots, masks and palette indices, where most pixels repeat an earlier one.

A pixel is tested against a few guesses: the next pixel of an earlier passage that has matched so far,
what last followed the same wide and narrow surroundings, and its neighbours. Only if all fail is it
spelled out.
"""

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, kernel
from eigcodec.coding.lossless.adaptive import Flags, code_flag
from eigcodec.coding.lossless.spelling import Around, spell_differences, spell_label, spelling_contexts
from eigcodec.coding.rangecoder import Stream

_MARGIN = 3
_MAX_SLOT_BITS = 17
_MULTIPLIER = 0x2545F4914F6CDD1D

_PIXEL, _TAG, _POSITION = range(3)
"""What is remembered of some surroundings. The tag is their hash, with the trust in its low two bits."""
_MAX_TRUST = 3
_FAIR_STREAK, _LONG_STREAK = 4, 32

# Three predictors each abstain, or agree or disagree with a guess at some trust. Then: is it the first guess?
_OPINIONS = 1 + 2 * _MAX_TRUST
_BALLOTS = _OPINIONS**3 * 2
_PATTERNS = 1 << len(Around._fields)
_GUESS_CONTEXTS = _BALLOTS * (1 + _PATTERNS)


def code_pixels(stream: Stream, decoding: bool, samples: NDArray[np.uint16], bits: int, labels: bool) -> None:
    """Write or read (height, width, channels) samples. `labels` needs one channel of few bits."""
    height, width, channels = samples.shape
    states = np.zeros(_GUESS_CONTEXTS + spelling_contexts(channels, bits, labels), np.int32)
    memory = np.zeros((2, 1 << min((height * width).bit_length(), _MAX_SLOT_BITS), 3), np.int64)
    rows = np.zeros((4, width + 2 * _MARGIN), np.int64)
    _walk(Flags(stream, decoding, states), samples.reshape(-1, channels), bits, labels, memory, rows)


@inline
def _stir(digest: int, pixel: int) -> int:
    digest = (digest + pixel + 1) * _MULTIPLIER
    return digest ^ (digest >> 32 & 0xFFFFFFFF)


@inline
def _recall(memory: NDArray[np.int64], digest: int) -> np.uint64:
    """Find the entry for these surroundings. If others held it, it starts again without trust."""
    slot = np.uint64(digest >> 2 & (len(memory) - 1))
    if memory[slot, _TAG] >> 2 != digest >> 2:
        memory[slot, _TAG] = digest >> 2 << 2
    return slot


@inline
def _remember(entry: NDArray[np.int64], pixel: int, position: int) -> None:
    trust = entry[_TAG] & 3
    entry[_POSITION] = position
    if entry[_PIXEL] == pixel:
        entry[_TAG] += trust < _MAX_TRUST
    elif trust == _MAX_TRUST:
        entry[_TAG] -= 2
    else:
        entry[_PIXEL] = pixel
        entry[_TAG] += 1 - trust


@inline
def _packed(samples: NDArray[np.uint16], position: int) -> int:
    pixel = 0
    for channel in range(samples.shape[1]):
        pixel += samples[np.uint64(position), channel] * (1 << 16 * channel)
    return pixel


@inline
def _code_guesses(
    flags: Flags, around: Around, guesses: tuple[int, ...], trusts: tuple[int, ...], binary: bool, pixel: int
) -> tuple[bool, int]:
    """Whether a guess is right, and then the pixel."""
    untried = (trusts[0] > 0) + 2 * (trusts[1] > 0) + 4 * (trusts[2] > 0) + 0b11000
    later = 0
    for rank in range(len(guesses)):
        if not untried >> rank & 1:
            continue
        guess, ballot, pattern = guesses[rank], 0, 0
        for voter in range(len(trusts)):
            opinion = trusts[voter] + (0 if guesses[voter] == guess else _MAX_TRUST)
            ballot = ballot * _OPINIONS + opinion * (untried >> voter & 1)
        for neighbour in around:
            pattern = 2 * pattern + (neighbour == guess)
        parent = (2 * ballot + later) * (1 + _PATTERNS)
        if code_flag(flags, parent + 1 + pattern, parent, pixel == guess):
            return True, guess
        if binary:
            return True, 1 - guess
        later = 1
        for other in range(len(guesses)):
            untried &= ~((guesses[other] == guess) << other)
    return False, pixel


@kernel
def _walk(
    flags: Flags,
    samples: NDArray[np.uint16],
    bits: int,
    labels: bool,
    memory: NDArray[np.int64],
    rows: NDArray[np.int64],
) -> None:
    width, channels = rows.shape[1] - 2 * _MARGIN, samples.shape[1]
    distance = streak = 0
    for y in range(len(samples) // width):
        row, above, higher, highest = rows[y & 3], rows[y - 1 & 3], rows[y - 2 & 3], rows[y - 3 & 3]
        for x in range(width):
            at, position = x + _MARGIN, y * width + x
            around = Around(row[at - 1], above[at], above[at - 1], above[at + 1], row[at - 2], higher[at])
            near = _stir(_stir(_stir(0, around.north), around.north_west), around.west)
            far = 0
            for other in (highest[at], higher[at - 1], higher[at], higher[at + 1], above[at - 2]):
                far = far * _MULTIPLIER + other
            for other in (above[at + 1], above[at + 2], above[at + 3], row[at - 3], row[at - 2]):
                far = far * _MULTIPLIER + other
            wide = memory[0, _recall(memory[0], _stir(far * _MULTIPLIER, near))]
            narrow = memory[1, _recall(memory[1], near)]
            if distance == 0 and wide[_TAG] & 3:
                distance = position - wide[_POSITION]

            echo = _packed(samples, position - distance)
            echo_trust = (distance > 0) + (streak >= _FAIR_STREAK) + (streak >= _LONG_STREAK)
            guesses = echo, wide[_PIXEL], narrow[_PIXEL], around.west, around.north
            trusts = echo_trust, wide[_TAG] & 3, narrow[_TAG] & 3
            known, pixel = _code_guesses(
                flags, around, guesses, trusts, bits * channels == 1, _packed(samples, position)
            )
            if not known and labels:
                pixel = spell_label(flags, _GUESS_CONTEXTS, around.west, bits, pixel)
            elif not known:
                pixel = spell_differences(flags, _GUESS_CONTEXTS, around, channels, bits, pixel)

            row[at] = pixel
            for channel in range(channels):
                samples[np.uint64(position), channel] = pixel >> 16 * channel & 0xFFFF
            _remember(wide, pixel, position)
            _remember(narrow, pixel, position)
            if distance and pixel == echo:
                streak += pixel != around.west  # Any passage matches where the image is flat.
            elif streak >= _LONG_STREAK:
                streak = _FAIR_STREAK
            else:
                distance = streak = 0
