"""Coding a group: a run of images, small enough for memory, that may guide each other. It is one task."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.encoder import Coded, code_picture
from eigcodec.codec.rate import Rate
from eigcodec.codec.threads import map_on_threads
from eigcodec.codec.tiles import choose_tile_size
from eigcodec.collection.packing.guides import choose_guides
from eigcodec.collection.packing.survey import Loaded, Reading
from eigcodec.collection.records import GUIDED_MODES, Content, coded_content, source_content
from eigcodec.collection.shard import may_be_guided, most_guides
from eigcodec.collection.workers import abandoned
from eigcodec.format.basis import Basis
from eigcodec.format.eiga.layout import CODED
from eigcodec.format.eiga.pages import MAX_GUIDES
from eigcodec.format.records import metadata_to_bytes
from eigcodec.transform import Effort, Pixels

Result = TypeVar("Result")

NO_GUIDES = 1
"""The spacing at which every member is an anchor."""

_GROUP_MEMBERS = 2048
_GROUP_SAMPLES = 32 << 20
_GUIDE_COUNTS = {"fast": (2,), "default": (0, 1, 3), "max": range(MAX_GUIDES + 1)}
_EACH_GUIDE_MUST_SAVE = 0.01
_LINK_BYTES = 1.3
_LEAST_SAMPLES_FOR_THREADS = 4096


class Job(NamedTuple):
    images: list[Any]
    digests: list[bytes]
    reading: Reading
    basis: Basis
    rate: Rate
    effort: Effort
    threads: int = 1


class Packed(NamedTuple):
    content: Content
    guides: tuple[int, ...]
    """Positions in the group."""
    cost: float
    """Size weighted by error, which ranks codings of one image that differ a little in quality."""


class Probe(NamedTuple):
    """What a few of a group's images took."""

    samples: int
    size: int
    """Without guides."""
    costs: dict[int, float]
    """At each spacing."""
    lossy: bool


def group_bounds(samples: NDArray[np.int64], parts: int = 1) -> list[range]:
    """Cut a run of images, given their sizes, into groups of about equal weight, each in so many `parts`."""
    weights = np.maximum(samples, _GROUP_SAMPLES // _GROUP_MEMBERS)
    ends = np.cumsum(weights)
    count = parts * math.ceil(ends[-1] / _GROUP_SAMPLES)
    numbers = (ends - weights) // -(-ends[-1] // count)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return list(map(range, starts, [*starts[1:], len(samples)]))


def code_group(task: tuple[Job, int]) -> list[Packed | str]:
    """Each image as it is to be stored, or why it cannot be. One image in `spacing` is an anchor."""
    job, spacing = task
    group = _Group(job, range(len(job.images)))
    plan = group.plan([spacing])[spacing]
    packed = group.best_of(list(group.loaded), plan)
    return [packed.get(position) or group.failures[position] for position in range(len(job.images))]


def probe_group(task: tuple[Job, Sequence[int], int]) -> Probe:
    """Estimate a group's cost at several spacings by coding only `count` images and their anchors."""
    job, spacings, count = task
    chosen = random.Random(0).sample(range(len(job.images)), min(count, len(job.images)))
    group = _Group(job, range(len(job.images)) if spacings else chosen)
    alone = {position: packed for position, (packed, _) in group.each(group.alone, chosen).items()}
    costs = {NO_GUIDES: sum(packed.cost for packed in alone.values())}
    for spacing, plan in group.plan(spacings).items():
        followers = [position for position in alone if plan.get(position)]
        guided = group.best_of(followers, plan)
        saving = sum(alone[position].cost - packed.cost for position, packed in guided.items())
        # Scaled by the group's share of followers, since that among so few probes is a matter of luck.
        share = sum(map(bool, plan.values())) / max(len(group.loaded), 1)
        costs[spacing] = costs[NO_GUIDES] - saving * share * len(alone) / max(len(guided), 1)
    samples = sum(group.loaded[position].picture.samples.size for position in alone)
    return Probe(samples, sum(packed.content.size for packed in alone.values()), costs, group.lossy)


def code_member(
    job: Job, image: Any, loaded: Loaded, references: Sequence[Pixels], likely_step: int | None, threads: int
) -> tuple[Content, Coded]:
    """What is to be stored, which may be the image's own file, and its coding."""
    picture = loaded.picture
    extra = len(metadata_to_bytes(picture.metadata._replace(icc=None))) if job.rate.max_bytes else 0
    coded = code_picture(
        picture,
        job.basis,
        job.rate,
        job.effort,
        references,
        threads,
        lambda coded: len(coded.body) + extra,
        measure=True,
        likely_step=likely_step,
        for_batches=True,
    )
    content = coded_content(coded.layout, coded.body, picture.metadata)
    if loaded.may_keep_file and loaded.source_bytes < content.size:
        data = job.reading.file_to_keep(image, loaded.digest)
        content = content if data is None else source_content(coded.layout, data)
    return content, coded


def _with_reading_cost(packed: Packed) -> float:
    return packed.cost * (1 + _EACH_GUIDE_MUST_SAVE * len(packed.guides))


class _Group:
    def __init__(self, job: Job, positions: Iterable[int]) -> None:
        self._job = job
        self._stop = abandoned()
        self._threads = 1
        self._alone: dict[int, tuple[Packed, Pixels | None]] = {}
        self._attempts: dict[tuple[int, tuple[int, ...]], Packed] = {}
        self._steps: dict[int, int | None] = {}
        self.failures: dict[int, str] = {}
        self.lossy = False
        self.loaded: dict[int, Loaded] = self.each(
            lambda position: job.reading.load_again(job.images[position], job.digests[position]), positions
        )
        if any(loaded.picture.samples.size >= _LEAST_SAMPLES_FOR_THREADS for loaded in self.loaded.values()):
            self._threads = job.threads

    def each(self, work: Callable[[int], Result], positions: Iterable[int]) -> dict[int, Result]:
        """The results for those images that have not failed, now or before."""
        results = {}

        def attempt(position: int) -> None:
            if self._stop.is_set():
                raise CancelledError
            try:
                results[position] = work(position)
            except OSError as error:
                self.failures[position] = self._job.reading.reason(error, self._job.images[position])

        wanted = [position for position in positions if position not in self.failures]
        map_on_threads(attempt, wanted, self._threads)
        return {position: results[position] for position in wanted if position in results}

    def plan(self, spacings: Sequence[int]) -> dict[int, dict[int, tuple[int, ...]]]:
        """At each spacing, the guides of each image that could have any."""
        plans: dict[int, dict[int, tuple[int, ...]]] = {spacing: {} for spacing in spacings}
        spacings = [spacing for spacing in spacings if spacing != NO_GUIDES]
        alike = defaultdict(list)
        for position, loaded in self.loaded.items() if spacings else ():
            picture = loaded.picture
            if (
                picture.mode in GUIDED_MODES
                and picture.transparency is None
                and not choose_tile_size(*picture.size)
            ):
                alike[picture.samples.shape].append(position)
        for positions in alike.values():
            pictures = [self.loaded[position].picture for position in positions]
            most = min(most_guides(self._job.basis), MAX_GUIDES)
            for spacing, guides in zip(spacings, choose_guides(pictures, spacings, most), strict=True):
                for position, own in zip(positions, guides, strict=True):
                    plans[spacing][position] = tuple(positions[guide] for guide in own)
        return plans

    def alone(self, position: int) -> tuple[Packed, Pixels | None]:
        """An image without guides, and its decoded pixels if it can guide others."""
        if position not in self._alone:
            self._alone[position] = self._code(position, ())
        return self._alone[position]

    def best_of(self, positions: list[int], plan: dict[int, tuple[int, ...]]) -> dict[int, Packed]:
        self.each(self.alone, {guide for position in positions for guide in plan.get(position, ())})
        return self.each(lambda position: self._best(position, plan.get(position, ())), positions)

    def _best(self, position: int, guides: Sequence[int]) -> Packed:
        usable = tuple(
            guide for guide in guides if guide in self._alone and self._alone[guide][1] is not None
        )
        if not usable:
            return self.alone(position)[0]
        counts = dict.fromkeys(min(count, len(usable)) for count in _GUIDE_COUNTS[self._job.effort])
        return min((self._attempt(position, usable[:count]) for count in counts), key=_with_reading_cost)

    def _attempt(self, position: int, guides: tuple[int, ...]) -> Packed:
        """Spacings often agree on an image's guides. Its pixels are not kept: only anchors may guide."""
        if not guides and position in self._alone:
            return self._alone[position][0]
        if (position, guides) not in self._attempts:
            self._attempts[position, guides] = self._code(position, guides)[0]
        return self._attempts[position, guides]

    def _code(self, position: int, guides: tuple[int, ...]) -> tuple[Packed, Pixels | None]:
        job, loaded = self._job, self.loaded[position]
        references: list[Any] = [self._alone[guide][1] for guide in guides]
        threads = max(self._threads // len(self.loaded), 1)
        content, coded = code_member(
            job, job.images[position], loaded, references, self._steps.get(position), threads
        )
        self._steps[position] = coded.layout.step  # Other guides will need much the same.
        self.lossy |= coded.layout.layers > 0
        is_guided = content.storage == CODED and may_be_guided(coded.layout)
        guides = guides if is_guided else ()
        # Near the usual qualities, size falls as the square root of the error.
        weight = (
            math.sqrt(coded.squared_error / loaded.picture.samples.size + 0.5) if coded.layout.layers else 1
        )
        cost = (content.size + _LINK_BYTES * len(guides)) * weight
        return Packed(content, guides, cost), coded.samples if is_guided else None
