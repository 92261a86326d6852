"""Distances between coefficient vectors. Each is a linear map, then a Euclidean distance or an angle."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.preparation import unit_rows
from eigcodec.collection.search.settings import Measure
from eigcodec.linalg.pca import Floats

Integers: TypeAlias = NDArray[np.intp]

_SHRINKAGE = 0.03
"""Of the mean variance within labels, added in every direction: a few images a label underestimate most."""
_LEAST_WEIGHT = 0.3
"""What is left of a direction that separates no labels. Cutting those leaves two labels a single axis."""


class Metric(NamedTuple):
    scales: Floats
    """(K,). Zero for a component that is ignored."""
    rotation: Floats | None
    """(K, L): applied after the scales, such as a discriminant projection."""
    angular: bool

    def mapped(self, coefficients: Floats) -> Floats:
        if self.rotation is None:
            return coefficients * self.scales
        return coefficients @ (self.scales[:, None] * self.rotation)

    def after(self, mix: Floats) -> "Metric":
        """This metric on `coefficients @ mix`, as one on the coefficients."""
        return Metric(np.ones(len(mix)), self.mapped(mix), self.angular)

    def pulled_back(self, point: Floats) -> Floats:
        """The weights whose product with any coefficients is `mapped(coefficients) @ point`."""
        return self.scales * (point if self.rotation is None else self.rotation @ point)

    def points(self, coefficients: Floats) -> Floats:
        mapped = self.mapped(coefficients)
        return unit_rows(mapped) if self.angular else mapped

    def distances(self, queries: Floats, points: Floats) -> Floats:
        """(Q, N) between two sets of `points`. An angle is given as 1 less its cosine."""
        if self.angular:
            return np.maximum(1 - queries @ points.T, 0)
        if len(queries) == 1:
            # Differences keep the precision that the expansion below loses between near twins.
            return np.linalg.norm(points - queries, axis=1)[None]
        squares = (queries**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * queries @ points.T
        return np.sqrt(np.maximum(squares, 0))


class Scatter(NamedTuple):
    """The (K, K) covariances of coefficients about their label's mean, and of those means."""

    within: Floats
    between: Floats

    def after(self, mix: Floats) -> "Scatter":
        """That of `coefficients @ mix`."""
        return Scatter(mix.T @ self.within @ mix, mix.T @ self.between @ mix)


def label_scatter(coefficients: Floats, labels: Integers) -> Scatter | None:
    """None where labels teach nothing: there is only one, or none has two images."""
    _, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(counts) < len(labels):
        return None
    centred = coefficients - coefficients.mean(axis=0)
    means = np.add.reduceat(centred[np.argsort(numbers)], np.cumsum(counts) - counts) / counts[:, None]
    between = (means.T * counts) @ means / len(labels)
    return Scatter(centred.T @ centred / len(labels) - between, between)


def make_metric(measure: Measure, spreads: Floats, drop: int = 0, scatter: Scatter | None = None) -> Metric:
    """A metric on as many components as there are `spreads`, their root mean square coefficients."""
    scales = 1 / spreads if measure in ("whitened", "lsi") else np.ones(len(spreads))
    scales[:drop] = 0
    rotation = _discriminant(scatter, scales, drop) if scatter else None
    return Metric(scales, rotation, angular=measure in ("cosine", "lsi"))


def _discriminant(scatter: Scatter, scales: Floats, drop: int) -> Floats | None:
    """Fisher's directions, each of unit spread within labels and weighted by how well it separates them."""
    used = slice(drop, len(scales))
    within, between = (part[used, used] * np.outer(scales[used], scales[used]) for part in scatter)
    if np.trace(within) <= 1e-9 * np.trace(between):
        return None
    within += np.eye(len(within)) * (_SHRINKAGE * np.trace(within) / len(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    ratios, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    weights = np.sqrt(1 - (1 - _LEAST_WEIGHT) / (1 + np.maximum(ratios, 0)))
    return np.pad(whitening @ directions * weights, ((drop, 0), (0, 0)))
