"""Train `hybrid`. It keeps a guide only where that wins, and is otherwise `block`."""

from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.learning.learner import Learner
from eigcodec.coding.learning.plain import chroma_learners, train_plain
from eigcodec.coding.learning.rounds import (
    Lesson,
    random_step,
    random_view,
    run_rounds,
    sample_count,
    schedule_for,
    size_for,
)
from eigcodec.coding.picture_coder import (
    Models,
    PictureCoder,
    cost_in_bits,
    models_of,
    picture_guides,
    writer_for,
)
from eigcodec.coding.rangecoder import finish
from eigcodec.errors import OptionError
from eigcodec.transform import Encoded, Pixels, Tables, Training
from eigcodec_hybrid.eigenguide import Eigenguide, fit_eigenguide, limit_misfit
from eigcodec_hybrid.exemplars import MAX_EXEMPLARS, MAX_PIXELS, Exemplars, store_exemplars

# So that a basis does not carry its training images, a guide has far fewer components than there were.
_FEWEST_IMAGES = 40
_IMAGES_PER_COMPONENT = 10
_COMPONENTS = 24
_COMPONENT_SAMPLES = 1 << 25

_FOLDS = 4
_PCA_SAMPLES = 1 << 25
_PCA_IMAGES = 1000
_JUDGED_SAMPLES = 400_000
_JUDGED_STEPS = (130, 155)
_WRONG_GUIDES = 0.15
_GUIDED_SHARE = 0.55
# A short trial on known subjects flatters the guide by some points, and a guide slows decoding.
_CLEAR_WIN = 0.15


class _Aligned:
    """The images of the commonest shape, each with a guide that was fitted without it or its group."""

    def __init__(self, training: Training) -> None:
        shape = Counter(image.shape for image in training.images).most_common(1)[0][0]
        numbers = [number for number, image in enumerate(training.images) if image.shape == shape]
        self.is_most = 2 * len(numbers) > len(training.images)
        numbers = _spread(numbers, MAX_EXEMPLARS)
        self.images = [training.images[number] for number in numbers]
        self.groups = np.unique([training.groups[number] for number in numbers], return_inverse=True)[1]
        if self.groups.max() + 1 < _FOLDS:
            self.groups = np.arange(len(numbers)) * 2 * _FOLDS // len(numbers)
        # Neighbouring groups share a fold, so that a guide must cope with a collection that drifts.
        self._fold_of = self.groups * _FOLDS // (self.groups.max() + 1)
        self.guide_tables: dict[str, NDArray[Any]] = {}
        self._folds: list[Eigenguide] = []

    def fit_guides(self, count: int, seed: int) -> None:
        def fit(images: Sequence[Pixels]) -> dict[str, NDArray[Any]]:
            most = max(
                min(_PCA_IMAGES, _PCA_SAMPLES // images[0].size),
                _IMAGES_PER_COMPONENT * count,
                _FEWEST_IMAGES,
            )
            return fit_eigenguide(_spread(images, most), count, seed)

        for fold in range(_FOLDS):
            others = [self.images[number] for number in np.flatnonzero(self._fold_of != fold).tolist()]
            self._folds.append(Eigenguide(fit(others)))
        misfits = [
            self.guide_for(number).misfit(self.images[number])
            for number in _spread(range(len(self.images)), 64)
        ]
        self.guide_tables = fit(self.images) | limit_misfit(1.25 * max(misfits))
        if len(self.images) < max(_FEWEST_IMAGES, count * _IMAGES_PER_COMPONENT):
            # Only an option leads here. This name has the basis handled as one that holds its images.
            self.guide_tables["exemplars"] = np.array([len(self.images)], np.int32)

    def guide_for(self, number: int) -> Eigenguide:
        return self._folds[self._fold_of[number]]


def train_hybrid(training: Training) -> Tables:
    aligned = _Aligned(training)
    count = _component_count(training, aligned)
    if count is not None:
        aligned.fit_guides(count, training.seed)
    if training.options.get("exemplars"):
        return _train_with_exemplars(training, aligned)
    if count is None:
        return train_plain(training)
    if "components" in training.options or training.options.get("classes") == 0:
        return aligned.guide_tables | _train_guided(training, aligned, {}, None)

    trial = replace(training, trial=True, progress=lambda fraction: None)
    plain, guided = train_plain(trial), _train_guided(trial, aligned, {}, None)
    rest = training.during(0.2, 1)
    if _guide_saving(training, aligned, plain, guided) < _CLEAR_WIN:
        return plain if training.trial else train_plain(rest)
    return aligned.guide_tables | (guided if training.trial else _train_guided(rest, aligned, {}, None))


def _component_count(training: Training, aligned: _Aligned) -> int | None:
    images = len(aligned.images)
    if "components" not in training.options:
        count = min(
            _COMPONENTS, images // _IMAGES_PER_COMPONENT, _COMPONENT_SAMPLES // aligned.images[0].size
        )
        return count if images >= _FEWEST_IMAGES and aligned.is_most else None
    count = training.options["components"]
    most = images - 1 if images >= 2 * _FOLDS else 0
    if not 0 <= count <= most:
        raise OptionError(f"components must be from 0 to {most} for {images} images of one size, not {count}")
    return count or None


def _train_with_exemplars(training: Training, aligned: _Aligned) -> Tables:
    height, width, _ = aligned.images[0].shape
    if height * width > MAX_PIXELS:
        raise OptionError(
            f"exemplars have at most {MAX_PIXELS:,} pixels, and these images have {height * width:,}"
        )
    tables = train_plain(training.during(0, 0.45))
    coder = PictureCoder(models_of(ChainMap(tables, dict(training.builtin))))
    tables |= store_exemplars(aligned.images, coder)
    # The exemplars decode through the models above, so those must stay as they are.
    guided = _train_guided(training.during(0.5, 1), aligned, tables, Exemplars(tables, coder.decode))
    return tables | aligned.guide_tables | guided


def _train_guided(
    training: Training, aligned: _Aligned, trained: Tables, exemplars: Exemplars | None
) -> dict[str, NDArray[Any]]:
    rng = np.random.default_rng(training.seed)
    learners = {"guided": Learner(training.builtin, "guided", size_for(training, _GUIDED_SHARE), rng)}
    return run_rounds(
        learners if trained else learners | chroma_learners(training, rng),
        ChainMap(dict(trained), dict(training.builtin)),
        lambda models: _guided_lesson(aligned, exemplars, models),
        schedule_for(training),
        sample_count(aligned.images),
        rng,
        training.progress,
    )


def _guided_lesson(aligned: _Aligned, exemplars: Exemplars | None, models: Models) -> Lesson:
    coder = PictureCoder(models)

    def lesson(rng: np.random.Generator, varied: bool) -> int:
        number, step = int(rng.integers(len(aligned.images))), random_step(rng)
        image = aligned.images[number]
        view = random_view(image.shape, varied, rng)
        example = view(image)
        if exemplars and (not aligned.guide_tables or rng.random() < 0.7):
            # A new image may be of a subject or a run that the exemplars know, or may not.
            kin = np.arange(exemplars.count) if rng.random() < 0.6 else aligned.groups
            references = [
                view(exemplars.picture(each)) for each in exemplars.choose(image, kin == kin[number])
            ]
            coder.encode_from(references, example, step, "default")
        else:
            # Now and then it is another image's guide, so that the model does well where a guide is wrong.
            other = int(rng.integers(len(aligned.images))) if rng.random() < _WRONG_GUIDES else number
            guide = view(aligned.guide_for(number).picture(aligned.images[other], step))
            coder.write(writer_for(example), example, step, "default", picture_guides(guide))
        return example.size

    return lesson


def _guide_saving(training: Training, aligned: _Aligned, plain: Tables, guided: Tables) -> float:
    """The share of the bits that the guide saves at equal error."""
    without, with_guide = (
        PictureCoder(models_of(ChainMap(dict(own), dict(training.builtin)))) for own in (plain, guided)
    )
    saved, bits = 0.0, 1
    for number in _spread(range(len(aligned.images)), max(_JUDGED_SAMPLES // aligned.images[0].size, _FOLDS))[
        :200
    ]:
        for step in _JUDGED_STEPS:
            image, writer = aligned.images[number], writer_for(aligned.images[number])
            guides = picture_guides(aligned.guide_for(number).write(writer, image, step))
            decoded = with_guide.write(writer, image, step, "default", guides)
            baseline = without.encode(image, step, "default")
            saved += cost_in_bits(baseline, image, step) - cost_in_bits(
                Encoded([finish(writer)], decoded), image, step
            )
            bits += 8 * len(baseline.layers[0])
    return saved / bits


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    """At most so many of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
