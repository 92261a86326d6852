"""Coding images and measuring what comes back, on all cores."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple, TypeVar

import numpy as np

from eigcodec.cores import usable_cores
from eigcodec.errors import EigError
from eigcodec.report import metrics
from eigcodec.report.comparison.cache import Cache
from eigcodec.report.comparison.results import Row
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.contender import Contender
from eigcodec.report.rivals import Rival, peak

Job = TypeVar("Job")
Result = TypeVar("Result")

_PIXELS_AT_ONCE = 100_000_000
"""Large photos on many cores would exhaust the memory."""

CODEC_ERRORS = (OSError, ValueError, RuntimeError)
"""What a codec raises when it can't code an image, such as one that is too wide for it."""


class Outcome(NamedTuple):
    rows: list[Row]
    refusals: dict[str, str]
    """For each image that the codec did not code, why."""


def sweep(
    samples: Sequence[Sample],
    contenders: Sequence[Contender],
    cache: Cache,
    progress: Callable[[float], None] = lambda fraction: None,
) -> dict[str, Outcome]:
    """Every image through every codec, at each setting of its sweep."""

    def attempt(job: tuple[Contender, Sample]) -> list[Row] | str:
        try:
            return _sweep_image(*job, cache)
        except CODEC_ERRORS as error:
            return str(error)

    jobs = [(contender, sample) for sample in samples for contender in contenders]
    results = on_all_cores(attempt, jobs, max((it.pixel_count for it in samples), default=1), progress)
    outcomes = {contender.name: Outcome([], {}) for contender in contenders}
    for (contender, sample), result in zip(jobs, results, strict=True):
        if isinstance(result, str):
            outcomes[contender.name].refusals[sample.name] = result
        else:
            outcomes[contender.name].rows.extend(result)
    return outcomes


def on_all_cores(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    job_pixels: int,
    progress: Callable[[float], None] = lambda fraction: None,
) -> list[Result]:
    """Threads are enough: the codecs release the GIL."""
    pool = ThreadPoolExecutor(min(usable_cores(), max(_PIXELS_AT_ONCE // job_pixels, 1)))
    try:
        futures = [pool.submit(work, job) for job in jobs]
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(count / len(jobs))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def cached(
    contender: Contender, sample: Sample, cache: Cache, key: object, compute: Callable[[], bytes]
) -> bytes:
    """Only the rivals' results are kept: ours are quick, and change with every basis and plugin."""
    if not isinstance(contender, Rival):
        return compute()
    return cache.fetch(
        (sample.digest, contender.name, contender.description, contender.version, key), compute
    )


def measure(contender: Contender, sample: Sample, setting: float) -> Row:
    picture = sample.picture
    data = contender.encode(picture, setting)
    source, decoded = picture.expanded().samples, contender.decode(data, picture)
    if not contender.lossless:
        distortion = metrics.distortion(source, decoded, peak(picture))
    elif np.array_equal(source, decoded):
        distortion = metrics.EXACT
    else:
        raise EigError("it did not give back the same pixels")
    return Row(
        sample.name,
        contender.name,
        None if contender.lossless else setting,
        len(data),
        contender.payload(data),
        8 * len(data) / sample.pixel_count,
        *distortion,
    )


def _sweep_image(contender: Contender, sample: Sample, cache: Cache) -> list[Row]:
    def compute() -> bytes:
        return json.dumps([measure(contender, sample, setting)[1:] for setting in contender.sweep]).encode()

    stored = cached(contender, sample, cache, (contender.sweep, Row._fields), compute)
    return [Row(sample.name, *values) for values in json.loads(stored)]
