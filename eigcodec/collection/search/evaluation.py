"""How well identification works on labelled images: leave-one-out, or on a given split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eigcodec.collection.search.error_rates import ErrorRates, Outcomes
from eigcodec.collection.search.folds import leave_one_out, split_fold, stranger_folds
from eigcodec.collection.search.index import Progress
from eigcodec.collection.search.measures import Integers
from eigcodec.collection.search.preparation import Preparation, Singles, choose_preparation
from eigcodec.collection.search.projection import sample_of
from eigcodec.collection.search.settings import Settings, check_k
from eigcodec.collection.search.trials import UNKNOWN, Trial, nearest_by_pixels, nearest_distances, run_trials
from eigcodec.errors import OptionError
from eigcodec.files import StrPath
from eigcodec.images.finding import Found, Skipped, Source, find_images, natural_key
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture

Images: TypeAlias = "StrPath | Iterable[StrPath] | Found"

MAX_LEAVE_ONE_OUT = 5000
"""Every fold projects every image, so the time grows with the square of their number."""

_COUNTS = (1, 2, 3, 5, 10, 20, 40, 80, 160, 320)
_KS = (1, 3, 5, 7, 9, 15)
_CURVE_POINTS = 200


class Answer(NamedTuple):
    query: Source
    label: str | None
    """None is "unknown"."""
    match: Source
    distance: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    preparation: Preparation
    k: int
    leave_one_out: bool
    enrolled: int
    answers: list[Answer]
    """For the queries whose label is enrolled. Accuracy is a share of these."""
    strangers: int
    """Queries whose label no enrolled image has. They are impostor trials only."""
    pixel_accuracy: float
    """Of the nearest neighbour among the prepared images themselves."""
    accuracy_by_components: dict[int, float]
    accuracy_by_k: dict[int, float]
    rates: ErrorRates
    skipped: list[Skipped]

    @property
    def mistakes(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.label != answer.query.label]

    @property
    def accuracy(self) -> float:
        return (len(self.answers) - len(self.mistakes)) / len(self.answers)

    @property
    def threshold(self) -> float:
        """The one that was given, or else the best one."""
        given = self.preparation.settings.threshold
        return self.rates.best_threshold if given is None else given

    @property
    def confusions(self) -> list[tuple[tuple[str, str | None], int]]:
        """(true label, answer) and how often, the commonest first."""
        return Counter((mistake.query.label, mistake.label) for mistake in self.mistakes).most_common()

    @property
    def by_label(self) -> dict[str, Outcomes]:
        """Each label against all the others."""
        asked = Counter(answer.query.label for answer in self.answers)
        missed = Counter(mistake.query.label for mistake in self.mistakes)
        misused = Counter(mistake.label for mistake in self.mistakes if mistake.label is not None)
        others = {
            label: len(self.answers) - asked[label] for label in sorted(asked | misused, key=natural_key)
        }
        return {
            label: Outcomes(
                asked[label] - missed[label], misused[label], rest - misused[label], missed[label]
            )
            for label, rest in others.items()
        }

    def to_json(self) -> dict[str, Any]:
        rates, thresholds = self.rates, self.rates.thresholds
        curve = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, _CURVE_POINTS).astype(int))]
        return {
            "accuracy": self.accuracy,
            "pixel_accuracy": self.pixel_accuracy,
            "method": "leave-one-out" if self.leave_one_out else "split",
            "enrolled": self.enrolled,
            "queries": len(self.answers),
            "strangers": self.strangers,
            "settings": self.preparation.facts(),
            "k": self.k,
            "equal_error_rate": rates.equal_error_rate,
            "best_threshold": rates.best_threshold,
            **_rates_at(rates, self.threshold),
            **rates.outcomes(self.threshold)._asdict(),
            "confusions": [{"label": a, "answer": b, "count": count} for (a, b), count in self.confusions],
            "mistakes": [
                {"query": str(query.path), "answer": label, "match": str(match.path), "distance": distance}
                for query, label, match, distance in self.mistakes
            ],
            "labels": {label: outcomes._asdict() for label, outcomes in self.by_label.items()},
            "accuracy_by_components": self.accuracy_by_components,
            "accuracy_by_k": self.accuracy_by_k,
            "det_curve": [_rates_at(rates, threshold) for threshold in curve.tolist()],
            "skipped": [{"path": str(skipped.path), "reason": skipped.reason} for skipped in self.skipped],
        }


def evaluate(
    images: Images,
    test: Images | None = None,
    *,
    k: int = 1,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Identify each of `test` among `images`, or else each of `images` among the others.

    An image's label is its folder's name. The options are the fields of `Settings`.
    """
    settings = Settings(**options)
    check_k(k)
    gallery, probes = _found(images), _found([] if test is None else test)
    if test is None and len(gallery.sources) > MAX_LEAVE_ONE_OUT:
        raise OptionError(
            f"leave-one-out takes at most {MAX_LEAVE_ONE_OUT} images, not {len(gallery.sources)}:"
            " set some aside and give them with --test"
        )
    _check_labels(gallery.sources, None if test is None else probes.sources)
    shuffled = (gallery.sources[at] for at in sample_of(len(gallery.sources), len(gallery.sources)))
    preparation = choose_preparation(settings, (picture for _, picture in _readable(shuffled, [])))
    skipped = gallery.skipped + probes.skipped
    enrolled, vectors = _prepared(gallery.sources, preparation, skipped)
    tested, test_vectors = _prepared(probes.sources, preparation, skipped)
    _check_labels(enrolled, None if test is None else tested)

    matrix = np.array(vectors + test_vectors)
    del vectors, test_vectors
    return _measure(enrolled, tested, matrix, preparation, k, skipped, progress or (lambda fraction: None))


def _measure(
    enrolled: list[Source],
    tested: list[Source],
    vectors: Singles,
    preparation: Preparation,
    k: int,
    skipped: list[Skipped],
    progress: Progress,
) -> Evaluation:
    settings, sources = preparation.settings, enrolled + tested
    names, labels = np.unique([source.label for source in sources], return_inverse=True)
    gallery = np.arange(len(enrolled))
    queries = np.arange(len(enrolled), len(sources)) if tested else gallery
    most = min(settings.components, vectors.shape[1], len(enrolled) - settings.centred - (not tested))
    if most <= settings.drop:
        raise OptionError(f"these images give {most} components, so dropping {settings.drop} leaves none")
    counts = [*(count for count in _COUNTS if settings.drop < count < most), most]
    ks = sorted({k, *(voting for voting in _KS if voting < len(enrolled))})

    trials: list[Trial] = []
    impostors: list[float] = []
    folds = [split_fold(vectors, gallery, queries, settings)] if tested else leave_one_out(vectors, settings)
    for fold in folds:
        trials += run_trials(fold, labels, settings, k, counts, ks)
        progress(len(trials) / len(queries) / 2)
    for fold in stranger_folds(vectors, labels, gallery, queries, settings):
        impostors += nearest_distances(fold, labels, settings)
        progress((1 + len(impostors) / len(queries)) / 2)

    known = [trial for trial in trials if trial.genuine < np.inf]
    queries = np.array([trial.query for trial in known])
    truth = labels[queries]
    return Evaluation(
        preparation,
        k,
        leave_one_out=not tested,
        enrolled=len(enrolled),
        answers=[
            Answer(
                sources[query], None if answer == UNKNOWN else str(names[answer]), sources[match], distance
            )
            for query, answer, match, distance, *_ in known
        ],
        strangers=len(trials) - len(known),
        pixel_accuracy=float(np.mean(labels[nearest_by_pixels(vectors, len(enrolled), queries)] == truth)),
        accuracy_by_components=_accuracies(counts, [trial.by_components for trial in known], truth),
        accuracy_by_k=_accuracies(ks, [trial.by_k for trial in known], truth),
        rates=ErrorRates(np.sort([trial.genuine for trial in known]), np.sort(impostors)),
        skipped=skipped,
    )


def _found(images: Images) -> Found:
    return images if isinstance(images, Found) else find_images(images)


def _check_labels(enrolled: Sequence[Source], tested: Sequence[Source] | None) -> None:
    counts = Counter(source.label for source in enrolled)
    hint = "An image's label is the name of its folder"
    if not counts or (tested is not None and not tested):
        raise OptionError(f"found no readable images to {'test' if counts else 'enrol'}")
    if len(counts) == 1:
        raise OptionError(f"every image has the label {enrolled[0].label!r}, so none can be confused. {hint}")
    if tested is None:
        if max(counts.values()) == 1:
            raise OptionError(f"no label has two images, so none can be recognised when left out. {hint}")
        tested, seen = enrolled, set()
    elif any(source.label in counts for source in tested):
        seen = {source.path.resolve() for source in enrolled}
    else:
        raise OptionError(f"no test image has a label that is enrolled. {hint}")
    for source in tested:
        if (path := source.path.resolve()) in seen:
            raise OptionError(f"{source.path} is given twice, so it could be tested against itself")
        seen.add(path)


def _readable(sources: Iterable[Source], skipped: list[Skipped]) -> Iterator[tuple[Source, Picture]]:
    for source in sources:
        try:
            yield source, read_picture(source.path)
        except OSError as error:
            reason = error.strerror or str(error).removeprefix(f"{source.path}: ")
            skipped.append(Skipped(source.path, reason, unreadable=True))


def _prepared(
    sources: Iterable[Source], preparation: Preparation, skipped: list[Skipped]
) -> tuple[list[Source], list[Singles]]:
    pairs = [(source, preparation.vector(picture)) for source, picture in _readable(sources, skipped)]
    return [source for source, _ in pairs], [vector for _, vector in pairs]


def _accuracies(choices: list[int], answers: list[list[int]], truth: Integers) -> dict[int, float]:
    return dict(zip(choices, np.mean(np.array(answers) == truth[:, None], axis=0).tolist(), strict=True))


def _rates_at(rates: ErrorRates, threshold: float) -> dict[str, float]:
    return {
        "threshold": threshold,
        "false_accept_rate": float(rates.false_accept(threshold)),
        "false_reject_rate": float(rates.false_reject(threshold)),
    }
