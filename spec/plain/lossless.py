"""lossless.md: the choice of method, stored samples and lists of levels.

The page's two long sections are in lossless_predicted.py and lossless_repeats.py.
"""

import math

import numpy as np

from .conventions import Array, Fields, InvalidError, require
from .eigb import Basis
from .lossless_predicted import Tables, decode_predicted
from .lossless_repeats import decode_repeats

STORED, PREDICTED, PREDICTED_RANKS, REPEATS, REPEATED_LABELS = range(5)


def decode(stream: bytes, basis: Basis, shape: tuple[int, ...], bits: int, E: int) -> Array:
    peak, C = (1 << bits) - 1, shape[2]
    E = min(E, peak)
    tables = Tables(basis)  # The basis must have them, whatever the method.
    body = Fields(stream)
    method = body.unsigned(1)
    if method == STORED:
        samples = decode_stored(body.rest(), shape, bits)
    elif method == PREDICTED:
        samples = decode_predicted(body, tables, shape, peak, E)
    elif method == PREDICTED_RANKS:
        levels = read_levels(body, bits)
        samples = levels[decode_predicted(body, tables, shape, len(levels) - 1, 0)]
    elif method in (REPEATS, REPEATED_LABELS):
        as_labels = method == REPEATED_LABELS
        require(not as_labels or (C == 1 and 2 <= bits <= 8), "these samples cannot be labels")
        samples = np.minimum(decode_repeats(body.rest(), shape, bits, as_labels) * (2 * E + 1), peak)
    else:
        raise InvalidError("the lossless method is unknown")
    return samples[:, :, [1, 0, *range(2, C)]] if C >= 3 else samples


def decode_stored(body: bytes, shape: tuple[int, ...], bits: int) -> Array:
    count = math.prod(shape) * bits
    require(len(body) == (count + 7) // 8, "the stored samples have the wrong length")
    digits = np.unpackbits(np.frombuffer(body, np.uint8), count=count, bitorder="little")
    return digits.reshape(*shape, bits) @ (1 << np.arange(bits))


def read_levels(body: Fields, bits: int) -> Array:
    count = body.unsigned(2) + 1
    gaps = decode_repeats(body.take(body.unsigned(3)), (1, count, 1), bits, as_labels=False).ravel()
    levels = np.cumsum(gaps + 1) - 1
    require(levels[-1] < 1 << bits, "a level exceeds the peak")
    return levels
