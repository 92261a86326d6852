"""Train the models that code a picture with no guide: all of `block`, and `hybrid`'s alternative."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.learning.learner import Learner
from eigcodec.coding.learning.rounds import (
    Lesson,
    random_step,
    random_view,
    run_rounds,
    sample_count,
    schedule_for,
    size_for,
)
from eigcodec.coding.picture_coder import PictureCoder
from eigcodec.transform import Coder, Pixels, Training

_CHROMA_SHARE = 0.17


def chroma_learners(training: Training, rng: np.random.Generator) -> dict[str, Learner]:
    """None for a grey collection, which leaves chroma to the built-in basis."""
    if all(image.shape[2] == 1 for image in training.images):
        return {}
    return {"chroma": Learner(training.builtin, "chroma", size_for(training, _CHROMA_SHARE), rng)}


def plain_lesson(images: Sequence[Pixels], coder: Coder) -> Lesson:
    def lesson(rng: np.random.Generator, varied: bool) -> int:
        image = images[int(rng.integers(len(images)))]
        example = random_view(image.shape, varied, rng)(image)
        coder.encode(example, random_step(rng), "default")
        return example.size

    return lesson


def train_plain(training: Training) -> dict[str, NDArray[Any]]:
    rng = np.random.default_rng(training.seed)
    return run_rounds(
        {
            "luma": Learner(training.builtin, "luma", size_for(training), rng),
            **chroma_learners(training, rng),
        },
        training.builtin,
        lambda models: plain_lesson(training.images, PictureCoder(models)),
        schedule_for(training),
        sample_count(training.images),
        rng,
        training.progress,
    )
