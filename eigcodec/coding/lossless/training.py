"""Fit the linear weights and the networks to a collection, starting from the built-in ones."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from eigcodec.coding.lossless.coder import coding_order
from eigcodec.coding.lossless.descent import descend, random_network, shape_shares
from eigcodec.coding.lossless.features import ROLES, input_count, weight_count
from eigcodec.coding.lossless.lessons import Lessons, lessons_from
from eigcodec.coding.lossless.levels import ranks, sparse_levels
from eigcodec.coding.lossless.linear import fit_weights, neighbourhoods
from eigcodec.coding.lossless.predictive import (
    SHAPES_TABLE,
    PredictiveCoder,
    checked_network,
    layer_tables,
    linear_table,
)
from eigcodec.coding.lossless.variety import Exercise, varied
from eigcodec.coding.lossless.wavefront import OUTPUTS
from eigcodec.transform import Tables, Training

_HIDDEN_WIDTHS = (24, 8)
_STEPS = {"fast": 1200, "default": 5000, "max": 30_000}
"""Of gradient descent, shared between the networks."""
_STEPS_FROM_SCRATCH = {"fast": 1200, "default": 30_000, "max": 240_000}
_ROUNDS = ((0.3, 0.008), (0.7, 0.006))
"""Shares of the steps, and rates. A network sees its own errors, so lessons are renewed as it improves."""
_STEPS_PER_VIEW = 100
_LESSONS_PER_STEP = 100
_MAX_LESSONS = 1_500_000
_MIN_PIXELS = 40_000
"""From fewer, a network learns the images and not their kind."""
_PIXELS_PER_STEP = 20
"""More steps than this allows would only memorise the pixels."""
_SAMPLES_PER_STEP = 1000
"""Coding samples, to see what the network would see, then takes about a quarter of the time."""
_MAX_SIDE = 512
_PIXELS_TO_FIT = 40_000
_INEXACT_SHARE = 0.15


def fit_tables(training: Training) -> Tables:
    rng = np.random.default_rng(training.seed)
    from_scratch = SHAPES_TABLE not in training.builtin
    if training.trial and not from_scratch:
        return {}
    steps = (_STEPS_FROM_SCRATCH if from_scratch else _STEPS)[training.effort]
    if from_scratch:
        tables, exercises = _untrained(rng), list(varied(training.images, steps // _STEPS_PER_VIEW, rng))
    else:
        tables, exercises = {}, _sample(training.images, steps * _SAMPLES_PER_STEP, rng)
    current = ChainMap(tables, dict(training.builtin))
    exercises = [_prepared(exercise, rng) for exercise in exercises]
    pixels = [sum(item.samples[..., role : role + 1].size for item in exercises) for role in range(ROLES)]
    roles = [role for role in range(ROLES) if pixels[role] >= _MIN_PIXELS]
    if not roles:
        return tables

    done, slowdown = 0.0, min(_STEPS["default"] / steps, 1) ** 0.25
    with threadpool_limits(1):
        tables.update({linear_table(role): _shared_weights(exercises, role) for role in roles})
        for share, rate in _ROUNDS:
            count = min(int(share * steps) * _LESSONS_PER_STEP, _MAX_LESSONS)
            for role, lessons in enumerate(_lessons(PredictiveCoder(current), exercises, roles, count)):
                own_steps = int(share * min(steps / len(roles), pixels[role] / _PIXELS_PER_STEP))
                network = descend(checked_network(current, role), lessons, own_steps, rate * slowdown, rng)
                tables.update(zip(layer_tables(role), network, strict=True))
                done += share / len(roles)
                training.progress(min(done, 1.0))
    return tables


def _untrained(rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    tables = {SHAPES_TABLE: shape_shares()}
    for role in range(ROLES):
        tables[linear_table(role)] = np.zeros(weight_count(role), np.int16)
        network = random_network([input_count(role), *_HIDDEN_WIDTHS, OUTPUTS], rng)
        tables.update(zip(layer_tables(role), network, strict=True))
    return tables


def _sample(images: Sequence[NDArray[Any]], budget: int, rng: np.random.Generator) -> list[Exercise]:
    """Whole images, or pieces of large ones, up to a number of samples."""
    exercises = []
    for index in rng.permutation(len(images)):
        top, left = (rng.integers(max(side - _MAX_SIDE, 0) + 1) for side in images[index].shape[:2])
        exercises.append(Exercise(images[index][top : top + _MAX_SIDE, left : left + _MAX_SIDE]))
        budget -= max(exercises[-1].samples.size, 2048)
        if budget <= 0:
            break
    return exercises


def _prepared(exercise: Exercise, rng: np.random.Generator) -> Exercise:
    """As the predictive coder would get it. A few are coded inexactly, so that the networks learn that."""
    samples = coding_order(exercise.samples, np.uint16)
    if rng.random() < _INEXACT_SHARE:
        return Exercise(samples, exercise.peak, int(rng.choice([1, 1, 2, 2, 3, 5, 10])))
    levels = sparse_levels(samples)
    return (
        Exercise(samples, exercise.peak)
        if levels is None
        else Exercise(ranks(samples, levels), len(levels) - 1)
    )


def _shared_weights(exercises: Sequence[Exercise], role: int) -> NDArray[np.int16]:
    usable = [item for item in exercises if item.samples.shape[2] > role]
    count = 1 + _PIXELS_TO_FIT // len(usable)
    taps = [neighbourhoods(item.samples, count)[: role + 1] * (255 / max(item.peak, 255)) for item in usable]
    return fit_weights(np.concatenate(taps, axis=2), role)


def _lessons(
    coder: PredictiveCoder, exercises: Sequence[Exercise], roles: list[int], count: int
) -> list[Lessons]:
    """For each role, what the networks saw of about `count` pixels, and what they should have said."""
    spacing = sum(item.samples[..., 0].size for item in exercises) // count | 1
    parts: list[list[Lessons]] = [[] for _ in roles]
    for samples, peak, max_error in exercises:
        examples = coder.examples(samples, peak, max_error, spacing)
        for role in roles[: samples.shape[2]]:
            parts[role].append(lessons_from(examples, samples, peak, role))
    return [Lessons(*map(np.concatenate, zip(*own, strict=True))) for own in parts]
