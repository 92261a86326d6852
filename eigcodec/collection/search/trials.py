"""Identifying each query of a fold, with every number of components and of neighbours that is reported."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eigcodec.collection.search.folds import Fold
from eigcodec.collection.search.measures import Integers, Metric, label_scatter, make_metric
from eigcodec.collection.search.preparation import Singles
from eigcodec.collection.search.queries import vote
from eigcodec.collection.search.settings import Settings
from eigcodec.linalg.pca import Floats

UNKNOWN = -1

_BLOCK_DISTANCES = 1 << 22


class Trial(NamedTuple):
    """One query. Images and labels are numbers."""

    query: int
    answer: int
    """A label, or UNKNOWN beyond the settings' threshold."""
    match: int
    """The nearest enrolled image with the answer's label, or the nearest of all."""
    distance: float
    genuine: float
    """The distance to the nearest image with the query's own label. Infinite if there is none."""
    by_components: list[int]
    by_k: list[int]


def run_trials(
    fold: Fold, labels: Integers, settings: Settings, k: int, counts: list[int], ks: list[int]
) -> Iterator[Trial]:
    """The last of `counts` is the number of components that the rest of each trial uses."""
    enrolled, known = fold.coefficients[fold.enrolled], labels[fold.enrolled]
    scatter = label_scatter(enrolled, known) if settings.uses_labels else None
    metrics = [
        make_metric(settings.identify_measure, fold.spreads[:n], settings.drop, scatter) for n in counts
    ]
    galleries = [_points(metric, enrolled) for metric in metrics]
    for queries in _blocks(fold.queries, len(enrolled)):
        by_components = []
        for metric, gallery in zip(metrics, galleries, strict=True):
            distances = metric.distances(_points(metric, fold.coefficients[queries]), gallery)
            voters = [known[_nearest(row, k)].tolist() for row in distances]
            by_components.append([ballot[vote(ballot)] for ballot in voters])
        for query, row, *answers in zip(queries.tolist(), distances, *by_components, strict=True):
            nearest = _nearest(row, max(ks))
            ballot = known[nearest].tolist()
            within = (
                k if settings.threshold is None else np.count_nonzero(row[nearest[:k]] <= settings.threshold)
            )
            match = nearest[vote(ballot[:within]) if within else 0]
            yield Trial(
                query,
                answer=int(known[match]) if within else UNKNOWN,
                match=int(fold.enrolled[match]),
                distance=float(row[match]),
                genuine=float(row[known == labels[query]].min(initial=np.inf)),
                by_components=answers,
                by_k=[ballot[vote(ballot[:voting])] for voting in ks],
            )


def nearest_distances(fold: Fold, labels: Integers, settings: Settings) -> list[float]:
    """From each query to whichever enrolled image is nearest."""
    return [trial.distance for trial in run_trials(fold, labels, settings, 1, [settings.components], [1])]


def nearest_by_pixels(vectors: Singles, enrolled: int, queries: Integers) -> Integers:
    """The baseline that fits nothing: each query's nearest other vector among the first `enrolled`."""
    gallery = vectors[:enrolled].astype(np.float64)
    squares = np.einsum("ij,ij->i", gallery, gallery)
    nearest = []
    for block in _blocks(queries, enrolled):
        scores = squares - 2 * vectors[block] @ gallery.T
        scores[block[:, None] == np.arange(enrolled)] = np.inf
        nearest.append(scores.argmin(axis=1))
    return np.concatenate(nearest)


def _points(metric: Metric, coefficients: Floats) -> Floats:
    return metric.points(coefficients[:, : len(metric.scales)])


def _nearest(distances: Floats, k: int) -> Integers:
    last = min(k, len(distances)) - 1
    close = np.flatnonzero(distances <= np.partition(distances, last)[last])
    return close[np.argsort(distances[close], kind="stable")[:k]]


def _blocks(queries: Integers, enrolled: int) -> list[Integers]:
    size = max(1, _BLOCK_DISTANCES // enrolled)
    return np.split(queries, range(size, len(queries), size))
