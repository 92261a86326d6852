"""Choosing the basis, and how many members are anchors, so that the whole archive is smallest."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.rate import Rate
from eigcodec.coding.learning import CLASSES
from eigcodec.collection.packing.groups import NO_GUIDES, Job, group_bounds, probe_group
from eigcodec.collection.packing.survey import Item, Reading
from eigcodec.collection.shard import most_guides
from eigcodec.collection.workers import Workers
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.training.fitting import AUTO, new_training, train_pixels
from eigcodec.training.sampling import draw_sample
from eigcodec.training.splitting import group_numbers
from eigcodec.transform import Effort, Pixels

Progress = Callable[[float], None]

_SPACINGS = {"fast": (3, 8), "default": (2, 3, 5, 8, 16), "max": (2, 3, 4, 6, 8, 12, 16, 32)}
_GUIDES_MUST_SAVE = 0.04
"""A guided member takes longer to read."""
_PROBED_GROUPS = 3
_PROBED_SAMPLES = 2 << 20
_PROBE_COUNTS = (48, 256)
_MEMBERS_A_PROBE = 12
"""A probe is coded some eight times, and a member about twice."""

_SAMPLE_VALUES = 128 << 20
_SAMPLE_IMAGES = 20_000
_SAMPLING_TASKS = 32

# What trained bases take and give, roughly. These only decide what is tried: measured totals decide the rest.
_CLASS_BYTES = 7_000
_CLASSES_SHARE = 0.07
_FEWEST_CLASSES = 6
"""With fewer, a basis gains about a tenth and takes more than that."""
_CLASSES_FOR_HYBRID = 32
_LEAST_LOSSLESS_BYTES = 80_000


class Work(NamedTuple):
    """The images to code, and how."""

    items: Sequence[Item]
    rows: NDArray[np.void]
    """What the survey found of each."""
    reading: Reading
    rate: Rate
    effort: Effort
    workers: Workers

    @property
    def samples(self) -> NDArray[np.int64]:
        return self.rows["samples"].astype(np.int64)

    def only(self, positions: NDArray[np.intp]) -> "Work":
        return self._replace(items=[self.items[at] for at in positions.tolist()], rows=self.rows[positions])

    def jobs(self, groups: Sequence[range], basis: Basis) -> Iterator[Job]:
        """Where groups are too few for the workers, each takes several threads."""
        threads = math.ceil(self.workers.size / len(groups))
        for group in groups:
            images = [item.image for item in self.items[group.start : group.stop]]
            digests = self.rows["digest"][group.start : group.stop].tolist()
            yield Job(images, digests, self.reading, basis, self.rate, self.effort, threads)


class Request(NamedTuple):
    """What the user said about the basis."""

    basis: Basis | None = None
    transform: str = AUTO
    seed: int = 0
    options: Mapping[str, Any] = {}


class Choice(NamedTuple):
    basis: Basis
    spacing: int = NO_GUIDES
    cost: float = 0
    """Of all members, in the units of `Packed.cost`."""
    bytes_per_cost: float = 0
    lossy: bool = True


def choose(work: Work, request: Request, present: Sequence[Basis], progress: Progress) -> Choice:
    """`present` are bases that the archive holds already, which cost nothing."""
    if request.basis is not None:
        return _estimate(work, request.basis) if _may_guide(work, request.basis) else Choice(request.basis)
    if request.transform != AUTO or request.options:
        basis = _train(_sample(work, request.seed), work, request, progress)
        return _estimate(work, basis)
    free = [_estimate(work, basis) for basis in dict.fromkeys([*present, builtin_basis()])]
    best = min(free, key=lambda choice: choice.cost)
    size = best.cost * best.bytes_per_cost
    totals = [(size, best)]
    for basis in _worth_training(work, size, best.lossy, request.seed, progress):
        choice = _estimate(work, basis)
        totals.append((choice.cost * best.bytes_per_cost + len(basis.to_bytes()), choice))
    return min(totals, key=lambda total: total[0])[1]


def _may_guide(work: Work, basis: Basis) -> bool:
    return not work.rate.lossless and work.rate.max_error is None and most_guides(basis) > 0


def _estimate(work: Work, basis: Basis) -> Choice:
    """Always on the same images, so that the estimates for two bases differ by little but their merit."""
    samples = work.samples
    groups = group_bounds(samples)
    count = min(len(groups), _PROBED_GROUPS)
    groups = [groups[(2 * place + 1) * len(groups) // (2 * count)] for place in range(count)]
    affordable = np.clip(len(samples) / _MEMBERS_A_PROBE, *_PROBE_COUNTS)
    probes_a_group = math.ceil(min(_PROBED_SAMPLES / samples.mean(), affordable) / count)
    spacings = _SPACINGS[work.effort] if _may_guide(work, basis) else ()
    tasks = ((job, spacings, probes_a_group) for job in work.jobs(groups, basis))
    probes = list(work.workers.map(probe_group, tasks))
    costs = {spacing: sum(probe.costs[spacing] for probe in probes) for spacing in (NO_GUIDES, *spacings)}
    spacing = min(costs, key=costs.__getitem__)
    if costs[spacing] >= (1 - _GUIDES_MUST_SAVE) * costs[NO_GUIDES]:
        spacing = NO_GUIDES
    scale = samples.sum() / max(sum(probe.samples for probe in probes), 1)
    bytes_per_cost = sum(probe.size for probe in probes) / (costs[NO_GUIDES] or 1)
    return Choice(
        basis, spacing, costs[spacing] * scale, bytes_per_cost, any(probe.lossy for probe in probes)
    )


class _Sample(NamedTuple):
    images: list[Pixels]
    groups: list[int]


def _worth_training(work: Work, size: float, lossy: bool, seed: int, progress: Progress) -> Iterator[Basis]:
    """Bases that might pay for themselves on members that take `size` bytes without."""
    affordable = round(size * _CLASSES_SHARE / _CLASS_BYTES)
    classes = min(affordable, CLASSES[work.effort])
    if not lossy and size > _LEAST_LOSSLESS_BYTES:
        yield _train_lossless(_sample(work, seed), work, seed, progress)
    elif lossy and classes >= _FEWEST_CLASSES:
        transform = "hybrid" if affordable >= _CLASSES_FOR_HYBRID else "block"
        yield _train(
            _sample(work, seed), work, Request(None, transform, seed, {"classes": classes}), progress
        )


def _train(sample: _Sample, work: Work, request: Request, progress: Progress) -> Basis:
    exact = work.rate.lossless or work.rate.max_error is not None
    return train_pixels(
        *sample, request.transform, work.effort, request.seed, request.options, progress, exact
    )


def _train_lossless(sample: _Sample, work: Work, seed: int, progress: Progress) -> Basis:
    from eigcodec.coding import lossless

    tables = lossless.train(new_training(*sample, work.effort, seed, {}, progress))
    return Basis(builtin_basis().transform, tables, builtin_basis().digest)


def _sample(work: Work, seed: int) -> _Sample:
    order = np.random.default_rng(seed).permutation(len(work.items))[:_SAMPLE_IMAGES]
    fitting = np.searchsorted(np.cumsum(work.samples[order]), _SAMPLE_VALUES)
    parts = np.array_split(np.sort(order[: max(fitting, 2)]), _SAMPLING_TASKS)
    jobs = ((work.reading, [work.items[position] for position in part]) for part in parts if len(part))
    pieces = [piece for part in work.workers.map(_read_sample, jobs) for piece in part]
    return _Sample([pixels for pixels, _ in pieces], group_numbers([label for _, label in pieces]))


def _read_sample(job: tuple[Reading, list[Item]]) -> list[tuple[Pixels, str | None]]:
    reading, items = job
    return [
        (piece, item.label)
        for item in items
        for piece in draw_sample(reading.load(item.image).picture).images[0].pieces
    ]
