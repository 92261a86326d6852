"""Train a model for each scale, all in one closed loop."""

import numpy as np

from eigcodec.coding.learning.learner import Learner
from eigcodec.coding.learning.plain import chroma_learners, plain_lesson
from eigcodec.coding.learning.rounds import Schedule, run_rounds, sample_count, schedule_for, size_for
from eigcodec.transform import Tables, Training
from eigcodec_multiscale.coder import MAX_HALVINGS, OFFSETS_TABLE, MultiscaleCoder, halvings_of, model_name

# Shares of the classes, from the finest scale, and for the coarsest picture.
_SCALE_SHARES = (1.0, 0.05, 0.15)
_BASE_SHARE = 0.08
# Four models share the encoder's time, and the finest has three times the weights of `block`'s.
_MORE_ROUNDS, _MORE_WORK = 1.6, 1.3

# How much coarser the steps are at 1/2, 1/4 and 1/8 size. A finer scale recovers only about half of what
# a preview costs, and the half-size one costs most. Finer previews would take files past a tenth
# above `block`'s.
_STEP_OFFSETS = (60, 32, 32)


def train_multiscale(training: Training) -> Tables:
    rng = np.random.default_rng(training.seed)
    layered = any(halvings_of(image.shape) for image in training.images)
    learners = chroma_learners(training, rng)
    learners["luma"] = Learner(
        training.builtin, "luma", size_for(training, _BASE_SHARE if layered else 1), rng
    )
    for halvings in range(MAX_HALVINGS):
        size = size_for(training, _SCALE_SHARES[halvings])
        learners[model_name(halvings)] = Learner(training.builtin, "refining", size, rng)
    schedule = schedule_for(training)
    if layered and not training.trial:
        schedule = Schedule(round(schedule.rounds * _MORE_ROUNDS), round(schedule.work * _MORE_WORK))
    offsets = {OFFSETS_TABLE: np.array(_STEP_OFFSETS, np.int16)}
    return offsets | run_rounds(
        learners,
        training.builtin,
        lambda models: plain_lesson(training.images, MultiscaleCoder(models, offsets)),
        schedule,
        sample_count(training.images),
        rng,
        training.progress,
    )
