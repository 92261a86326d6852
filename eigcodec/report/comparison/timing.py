"""Timing each codec alone: warm, on one thread, after the parallel work has ended."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from eigcodec.report.comparison.results import Timing
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.comparison.sweep import CODEC_ERRORS
from eigcodec.report.contender import Contender
from eigcodec.report.rivals import Rival
from eigcodec.report.threads import one_thread

_MAX_IMAGES = 8
_MAX_SIDE = 768
_MAX_PIXELS = 100_000
_WARM_UP_SIDE = 16
_ROUNDS = 5
_SECONDS_FOR_ROUNDS = 0.02


def samples_to_time(samples: Sequence[Sample]) -> list[Sample]:
    """A few, and only the middle of a large one, since the slowest rivals take seconds for each megapixel."""
    chosen: list[Sample] = []
    for sample in samples[:: max(len(samples) // _MAX_IMAGES, 1)][:_MAX_IMAGES]:
        if sum(it.pixel_count for it in chosen) < _MAX_PIXELS:
            chosen.append(_middle(sample, _MAX_SIDE))
    return chosen


def _middle(sample: Sample, side: int) -> Sample:
    if max(sample.picture.size) <= side:
        return sample
    left, top = (max(length - side, 0) // 2 for length in sample.picture.size)
    samples = np.ascontiguousarray(sample.picture.samples[top : top + side, left : left + side])
    return Sample(f"the middle of {sample.name}", sample.picture._replace(samples=samples))


def time_codec(contender: Contender, samples: Sequence[Sample], setting: float) -> list[Timing]:
    """Gives nothing for a codec that refuses a large image's middle, as one that needs whole images does."""
    timings = []
    with one_thread(), suppress(*CODEC_ERRORS):
        if isinstance(contender, Rival):  # Its sweep may have come from the cache, which leaves it cold.
            small = _middle(samples[0], _WARM_UP_SIDE).picture
            contender.decode(contender.encode(small, setting), small)
        for sample in samples:
            files: list[bytes] = []
            encode_ms = _median_ms(partial(_encode_into, files, contender, sample, setting))
            decode_ms = _median_ms(partial(contender.decode, files[0], sample.picture))
            shown = None if contender.lossless else setting
            timings.append(Timing(sample.name, contender.name, shown, encode_ms, decode_ms))
    return timings


def _encode_into(files: list[bytes], contender: Contender, sample: Sample, setting: float) -> None:
    files.append(contender.encode(sample.picture, setting))


def _median_ms(job: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _ROUNDS and sum(times) < _SECONDS_FOR_ROUNDS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
