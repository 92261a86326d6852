"""Coefficients for testing recognition, from components that never saw the images under test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dlasd4

from eigcodec.collection.search.measures import Integers
from eigcodec.collection.search.preparation import Singles
from eigcodec.collection.search.projection import FIT_SAMPLE, fit_components, sample_of
from eigcodec.collection.search.settings import Settings
from eigcodec.linalg.pca import PCA, Floats, eigenpairs, fit_pca

_NEGLIGIBLE = 1e-10
"""Of the largest eigenvalue."""
_NUDGE = 1e-14
_LABEL_GROUPS = 20
"""Labels are left out in at most this many groups, since each needs a fit of its own."""


class Fold(NamedTuple):
    coefficients: Floats
    """(N, K), of every image."""
    spreads: Floats
    enrolled: Integers
    """The images that were fitted on, and that queries are compared with."""
    queries: Integers


def split_fold(vectors: Singles, enrolled: Integers, queries: Integers, settings: Settings) -> Fold:
    """Fit on the enrolled vectors as an index does."""
    sample = enrolled[sample_of(len(enrolled), FIT_SAMPLE)]
    mean, components, spreads = fit_components(vectors[sample], settings)
    coefficients = PCA(mean, components, spreads**2, total_variance=np.nan).project(vectors)
    return Fold(coefficients, spreads, enrolled, queries)


def stranger_folds(
    vectors: Singles, labels: Integers, enrolled: Integers, queries: Integers, settings: Settings
) -> Iterator[Fold]:
    """Each query against a fit that has seen nothing of its label.

    Merely ignoring the query's label afterwards would not do. Components fitted on a person hold that
    person apart from everyone else, and the false accept rate comes out several times too low.
    """
    known = np.unique(labels[enrolled])
    group_of = np.full(labels.max() + 1, -1)
    group_of[known] = np.arange(len(known)) % _LABEL_GROUPS
    groups = group_of[labels]
    for group in np.unique(groups[queries]):
        others = enrolled[groups[enrolled] != group]
        yield split_fold(vectors, others, queries[groups[queries] == group], settings)


def leave_one_out(vectors: Singles, settings: Settings) -> Iterator[Fold]:
    """For each image, exactly the fit to all the others.

    The Gram matrix is decomposed once, which gives complete coordinates in which the scatter is diagonal.
    Taking an image out subtracts a term of rank one from that, so no fold needs a decomposition of its own.
    """
    total, everyone = len(vectors), np.arange(len(vectors))
    whole = fit_pca(vectors, centred=settings.centred)
    coordinates = whole.project(vectors)
    mean_shift = 1 / (total - 1) if settings.centred else 0
    for image, own in enumerate(coordinates):
        removed = own * np.sqrt(1 + mean_shift)
        scatters, axes = _downdated(whole.eigenvalues * total, removed, settings.components)
        coefficients = coordinates @ axes.T + mean_shift * (axes @ own)
        yield Fold(
            coefficients, np.sqrt(scatters / (total - 1)), np.delete(everyone, image), everyone[[image]]
        )


def _downdated(diagonal: Floats, removed: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of `diag(diagonal) - outer(removed, removed)`, and their vectors as rows."""
    if not len(diagonal):
        return diagonal, np.empty((0, 0))
    solved = _secular(diagonal / diagonal[0], removed / np.sqrt(diagonal[0]), min(count, len(diagonal)))
    if solved:
        values, vectors = solved[0] * diagonal[0], solved[1]
    else:
        values, vectors = eigenpairs(np.diag(diagonal) - np.outer(removed, removed), count)
    kept = values > _NEGLIGIBLE * diagonal[0]
    return values[kept], vectors[kept]


def _secular(diagonal: Floats, removed: Floats, count: int) -> tuple[Floats, Floats] | None:
    """Solve the secular equation, for a diagonal that falls from 1. None if LAPACK does not converge.

    LAPACK adds a term to a rising diagonal of squares, so it gets the identity less our matrix. It also
    needs distinct poles and no zero weight, which a nudge near rounding error provides.
    """
    stairs = _NUDGE * np.arange(len(diagonal))
    poles = np.sqrt(np.maximum.accumulate(1 - diagonal - stairs) + stairs)
    weights = np.copysign(np.maximum(np.abs(removed), _NUDGE), removed)
    strength = weights @ weights
    weights /= np.sqrt(strength)
    values, vectors = np.empty(count), np.empty((count, len(poles)))
    for index in range(count):
        differences, root, sums, failed = dlasd4(index, poles, weights, strength)
        if failed:
            return None
        values[index], vectors[index] = 1 - root**2, weights / (differences * sums)
    return values, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
