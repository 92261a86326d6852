"""The training loop, and the examples that it draws."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.plane_coder import PlaneCoder
from eigcodec.coding.learning import CLASSES
from eigcodec.coding.learning.learner import Learner, Size
from eigcodec.coding.learning.level import Phase
from eigcodec.coding.picture_coder import Models, models_of
from eigcodec.errors import OptionError
from eigcodec.transform import Pixels, Tables, Training

Lesson = Callable[[np.random.Generator, bool], int]
"""Codes one random example, varied if the flag says so, and returns how many samples it had."""

_RATE = 5e-3
_SETTLING = 0.55
_CROP = 256
_SHIFT = 4
# A round sees the collection at most this often, and a round is worth having for this many samples of it.
_MOST_REPEATS = 2
_SAMPLES_FOR_A_ROUND = 50_000


class Schedule(NamedTuple):
    rounds: int
    work: int
    """For each round: see `Learner.work`."""


_TRIAL = Schedule(4, 15_000)
_SCHEDULES = {"fast": Schedule(8, 40_000), "default": Schedule(22, 55_000), "max": Schedule(48, 110_000)}
_WIDTHS = {"fast": 32, "default": 64, "max": 64}


def schedule_for(training: Training) -> Schedule:
    rounds, work = _TRIAL if training.trial else _SCHEDULES[training.effort]
    return Schedule(min(rounds, 2 + sample_count(training.images) // _SAMPLES_FOR_A_ROUND), work)


def size_for(training: Training, share: float = 1.0) -> Size:
    """A model with this share of the classes that the options or the effort ask for."""
    classes = training.options.get("classes", CLASSES[training.effort])
    if not 0 <= classes <= 256:
        raise OptionError(f"classes must be from 0 to 256, not {classes}")
    if classes == 0:
        return Size((0, 0, 0), False, _WIDTHS[training.effort])
    small, medium, large = (max(round(classes * share * part), 1) for part in (1, 0.4, 0.12))
    all_passes = training.effort == "max" and not training.trial
    return Size((small, medium, large), all_passes, _WIDTHS[training.effort])


def sample_count(images: Sequence[Pixels]) -> int:
    return sum(image.size for image in images)


def run_rounds(
    learners: Mapping[str, Learner],
    fixed: Tables,
    prepare: Callable[[Models], Lesson],
    schedule: Schedule,
    samples: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> dict[str, NDArray[Any]]:
    """Train the learners on a collection of so many samples. Other models come from `fixed`."""
    fixed_models = models_of(fixed)

    def models(name: str, guided: bool) -> PlaneCoder:
        return learners[name].coder() if name in learners else fixed_models(name, guided)

    for index in range(schedule.rounds):
        left, lesson, seen = schedule.rounds - index, prepare(functools.cache(models)), 0
        while sum(each.work for each in learners.values()) < schedule.work and seen < _MOST_REPEATS * samples:
            seen += lesson(rng, left > 1 and rng.random() < 0.8)
        for learner in learners.values():
            learner.learn(_phase(index, schedule.rounds))
        progress((index + 1) / schedule.rounds)
    return {key: table for name, learner in learners.items() for key, table in learner.tables(name).items()}


def _phase(index: int, rounds: int) -> Phase:
    """Classes move quickly, then average over many rounds. In the last they rest, and the odds catch up."""
    left = rounds - index
    regroups = index == 0 or left > _SETTLING * rounds
    memory = 0.5 if regroups else max(0.9, 1 - 3 / rounds)
    return Phase(_RATE * min(1, 1.5 * left / rounds), regroups, refits=left > 1, memory=memory)


def random_step(rng: np.random.Generator) -> int:
    """Mostly from 28 to 45 dB, with enough beyond that for the model to serve every quality."""
    return int(rng.integers(98, 180) if rng.random() < 0.93 else rng.integers(50, 205))


def random_view(shape: Sequence[int], varied: bool, rng: np.random.Generator) -> Callable[[Pixels], Pixels]:
    """A crop of large images. Varied, it is also moved off the block grid, and perhaps mirrored."""
    indices = []
    for side in shape[:2]:
        length = side if side < 1.5 * _CROP else _CROP
        start = rng.integers(side - length + 1)
        start += rng.integers(-_SHIFT, _SHIFT) if varied else -(start % 32)
        indices.append(np.pad(np.arange(side), _SHIFT, "symmetric")[_SHIFT + start :][:length])
    rows, columns = indices[0], indices[1][:: -1 if varied and rng.random() < 0.5 else 1]
    return lambda pixels: pixels.take(rows, 0).take(columns, 1)
