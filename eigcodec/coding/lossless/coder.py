"""Chooses a method for each image, and says which in the payload's first byte."""

import math
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from eigcodec.coding.lossless.levels import ranks, read_levels, sparse_levels, write_levels
from eigcodec.coding.lossless.predictive import PredictiveCoder
from eigcodec.coding.lossless.repeats import code_pixels
from eigcodec.coding.lossless.spelling import MAX_LABEL_BITS
from eigcodec.coding.lossless.streams import two_way_reader
from eigcodec.coding.rangecoder import finish, new_writer
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.transform import Effort, Shape, Tables

Samples = NDArray[Any]
"""(height, width, channels): uint8 for up to 8 bits, otherwise uint16."""

MAX_BITS = 16
MAX_CHANNELS = 4

# A quick pass of zstandard shows how much of an image repeats exactly, and so what is worth trying.
_DRAWN_BELOW = 1 / 20
"""An image that it shrinks to less than this share is not worth predicting."""
_PARTLY_DRAWN_BELOW = 1 / 4
"""Repeats are worth seeking in an image that it shrinks to less than this share,"""
_RIVALS_PREDICTION_ABOVE = 0.75
"""or where prediction gives more than this share of its result."""


class Method(IntEnum):
    STORED = 0
    PREDICTED = 1
    PREDICTED_RANKS = 2
    REPEATS = 3
    REPEATED_LABELS = 4


class _Attempt(NamedTuple):
    method: Method
    body: bytes
    decoded: Samples


class LosslessCoder:
    """Bound to one basis, and shared between threads."""

    def __init__(self, tables: Tables) -> None:
        self._predictive = PredictiveCoder(tables)

    def encode(
        self, samples: Samples, bits: int, max_error: int = 0, effort: Effort = "default"
    ) -> tuple[bytes, Samples]:
        """The payload, and what it decodes to. No sample of that is off by more than `max_error`."""
        _check(samples.shape, bits, max_error)
        if int(samples.max()) >> bits:
            raise OptionError(f"a sample of {samples.max()} does not fit in {bits} bits")
        source = coding_order(samples, _sample_type(bits))
        attempts = self._attempts(source, bits, min(max_error, (1 << bits) - 1), effort)
        best = min(attempts, key=lambda attempt: len(attempt.body), default=None)
        if best is None or len(best.body) >= _stored_length(source.size, bits):
            best = _Attempt(Method.STORED, _pack(source, bits), source)
        return bytes([best.method]) + best.body, coding_order(best.decoded, source.dtype)

    def _attempts(self, source: Samples, bits: int, max_error: int, effort: Effort) -> Iterator[_Attempt]:
        """A method overflows, and drops out, once it is longer than the samples themselves."""
        indices = _grid_indices(bits, max_error)[source] if max_error else source
        probe = len(zstandard.compress(indices.data, 1))
        shortest = math.inf
        if effort == "max" or (bits > 1 and probe > _DRAWN_BELOW * source.size):
            with suppress(OverflowError):
                body, decoded = self._predictive.encode(source, (1 << bits) - 1, max_error, effort)
                shortest = len(body)
                yield _Attempt(Method.PREDICTED, body, decoded)
            if (levels := sparse_levels(source)) is not None:
                with suppress(OverflowError):
                    body, _ = self._predictive.encode(ranks(source, levels), len(levels) - 1, 0, effort)
                    yield _Attempt(Method.PREDICTED_RANKS, write_levels(levels, bits) + body, source)
        partly_drawn = probe < _PARTLY_DRAWN_BELOW * source.size
        rivals_prediction = probe < indices.nbytes and shortest > _RIVALS_PREDICTION_ABOVE * probe
        if effort == "max" or partly_drawn or rivals_prediction:
            yield from _attempts_at_repeats(indices, bits, max_error)

    def decode(self, payload: bytes, shape: Shape, bits: int, max_error: int = 0) -> Samples:
        """For any bytes, give samples that fit in `bits` or raise DamagedFileError."""
        _check(shape, bits, max_error)
        if not payload:
            raise DamagedFileError("the lossless data is empty")
        peak = (1 << bits) - 1
        method, body, max_error = payload[0], bytes(payload[1:]), min(max_error, peak)
        decoded: Samples
        if method == Method.STORED:
            decoded = _unpack(body, shape, bits)
        elif method == Method.PREDICTED:
            decoded = self._predictive.decode(body, shape, peak, max_error)
        elif method == Method.PREDICTED_RANKS:
            levels, body = read_levels(body, bits)
            decoded = levels[self._predictive.decode(body, shape, len(levels) - 1, 0)]
        elif method in _repeat_methods(shape[2], bits):
            decoded = np.zeros(shape, np.uint16)
            code_pixels(two_way_reader(body), True, decoded, bits, method == Method.REPEATED_LABELS)
            decoded = _grid(bits, max_error)[decoded] if max_error else decoded
        else:
            raise DamagedFileError(f"the lossless data names method {method}, which this image cannot have")
        return coding_order(decoded, _sample_type(bits))


def coding_order(samples: Samples, dtype: Any) -> Samples:
    """A C-contiguous copy with green first, as it best predicts red and blue. Doing it twice undoes it."""
    ordered = samples.astype(dtype, order="C")
    if samples.shape[2] >= 3:
        ordered[..., 0], ordered[..., 1] = samples[..., 1], samples[..., 0]
    return ordered


def _check(shape: tuple[int, ...], bits: int, max_error: int) -> None:
    if len(shape) != 3 or min(shape) < 1 or shape[2] > MAX_CHANNELS:
        raise OptionError(f"samples have shape {shape}, not (height, width, 1 to {MAX_CHANNELS} channels)")
    if not 1 <= bits <= MAX_BITS:
        raise OptionError(f"samples have {bits} bits, not 1 to {MAX_BITS}")
    if max_error < 0:
        raise OptionError(f"max_error is {max_error}, not 0 or more")


def _sample_type(bits: int) -> type[np.unsignedinteger]:
    return np.uint8 if bits <= 8 else np.uint16


def _repeat_methods(channels: int, bits: int) -> list[Method]:
    may_be_labels = channels == 1 and 1 < bits <= MAX_LABEL_BITS
    return [Method.REPEATS, Method.REPEATED_LABELS] if may_be_labels else [Method.REPEATS]


def _grid(bits: int, max_error: int) -> NDArray[np.uint16]:
    """The level for each index, where repeats need not be exact."""
    return np.minimum(np.arange(1 << bits) * (2 * max_error + 1), (1 << bits) - 1).astype(np.uint16)


def _grid_indices(bits: int, max_error: int) -> Samples:
    return ((np.arange(1 << bits) + max_error) // (2 * max_error + 1)).astype(_sample_type(bits))


def _attempts_at_repeats(indices: Samples, bits: int, max_error: int) -> Iterator[_Attempt]:
    decoded = _grid(bits, max_error)[indices] if max_error else indices
    for method in _repeat_methods(indices.shape[2], bits):
        writer = new_writer(_stored_length(indices.size, bits))
        code_pixels(writer, False, indices.astype(np.uint16), bits, method == Method.REPEATED_LABELS)
        with suppress(OverflowError):
            yield _Attempt(method, finish(writer), decoded)


def _stored_length(count: int, bits: int) -> int:
    return (count * bits + 7) // 8


def _pack(samples: Samples, bits: int) -> bytes:
    if bits % 8 == 0:
        return samples.astype(f"<u{bits // 8}").tobytes()
    digits = np.unpackbits(samples.astype("<u2").reshape(-1, 1).view(np.uint8), 1, bits, "little")
    return np.packbits(digits, bitorder="little").tobytes()


def _unpack(body: bytes, shape: Shape, bits: int) -> Samples:
    count = math.prod(shape)
    if len(body) != _stored_length(count, bits):
        raise DamagedFileError(
            f"the stored samples take {len(body)} bytes, not {_stored_length(count, bits)}"
        )
    if bits % 8:
        digits = np.unpackbits(np.frombuffer(body, np.uint8), None, count * bits, "little").reshape(
            count, bits
        )
        body = np.packbits(digits, 1, "little").tobytes()
    return np.frombuffer(body, f"<u{(bits + 7) // 8}").reshape(shape)
