"""Exact nearest neighbours among an index's rows.

A large index is scanned in integers, which gives each member a lower bound on its distance. Only the
members that this cannot rule out are measured in double precision.
"""

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.measures import Integers, Metric
from eigcodec.collection.search.preparation import Singles
from eigcodec.collection.search.projection import MAX_CODE, Projection, Rows, row_scales
from eigcodec.forking import cached_property
from eigcodec.linalg.pca import Floats

_SCAN_FROM = 20_000
"""Below this many members, loading the compiler takes longer than a great many queries."""
_BLOCK_ROWS = 1024
_FOLDS = 64
_MAX_WEIGHT = 32767
_ROUNDING = 1e-6
"""Covers the scan's few operations in single precision."""


class Neighbours:
    def __init__(
        self, projection: Projection, rows: Rows, metric: Metric, eligible: NDArray[np.bool]
    ) -> None:
        self._projection, self._rows, self._metric, self._eligible = projection, rows, metric, eligible
        self.count = int(np.count_nonzero(eligible))

    def nearest(self, coefficients: Floats, k: int) -> tuple[Integers, Floats]:
        """The `k` members nearest to (1, K) coefficients, and their distances. Ties go to the earlier one."""
        query = self._metric.points(coefficients)
        if k >= self.count:
            members = np.flatnonzero(self._eligible)
        else:
            members = (
                self._shortlist(query, k) if len(self._rows) < _SCAN_FROM else self._candidates(query, k)
            )
        distances = self._distances(query, members)
        order = np.argsort(distances, kind="stable")[:k]
        return members[order], distances[order]

    def _points(self, rows: Rows) -> Floats:
        return self._metric.points(self._projection.coefficients(rows))

    def _distances(self, query: Floats, members: Integers) -> Floats:
        distances = np.empty(len(members))
        for start in range(0, len(members), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            distances[block] = self._metric.distances(query, self._points(self._rows[members[block]]))[0]
        return distances

    def _shortlist(self, query: Floats, k: int) -> Integers:
        """A product ranks all members but near twins, in a fraction of the time that differences take."""
        members, points, offsets = self._all_points
        scores = offsets - points @ (2 * query[0])
        limit = np.partition(scores, k - 1)[k - 1]
        return members[scores <= limit + _ROUNDING * (abs(limit) + np.vdot(query, query))]

    def _candidates(self, query: Floats, k: int) -> Integers:
        bounds = self._lower_bounds(query[0])
        reach = self._distances(query, _among_the_least(bounds, k)).max()
        length = np.vdot(query, query)
        limit = reach - 1 if self._metric.angular else reach**2 - length
        return np.flatnonzero(bounds <= np.float32(limit + _ROUNDING * (abs(limit) + length)))

    def _lower_bounds(self, point: Floats) -> Singles:
        """Of each member's score: its distance less 1 for angles, else its square less that of `point`."""
        from eigcodec.collection.search.scan import scan

        weights = self._metric.pulled_back(point) * self._projection.steps
        unit = np.abs(weights).max(initial=0) / _MAX_WEIGHT or 1.0
        whole = np.rint(weights / unit)
        slack = (MAX_CODE + 1) * (np.abs(weights / unit - whole).sum() + _ROUNDING * np.abs(whole).sum())
        bounds = np.empty(len(self._rows), np.float32)
        scan(self._rows, *self._terms, whole.astype(np.int16), np.float32(slack), np.float32(unit), bounds)
        return bounds

    @cached_property
    def _all_points(self) -> tuple[Integers, Floats, Floats | float]:
        members = np.flatnonzero(self._eligible)
        points = self._points(self._rows[members])
        return members, points, 0.0 if self._metric.angular else np.einsum("ij,ij->i", points, points)

    @cached_property
    def _terms(self) -> tuple[Singles, Singles]:
        """Each member's score is `offset - gain * (codes @ weights)`."""
        on_codes = self._metric._replace(scales=self._metric.scales * self._projection.steps)
        squares = np.empty(len(self._rows))
        for start in range(0, len(squares), _BLOCK_ROWS):
            mapped = on_codes.mapped(self._rows[start : start + _BLOCK_ROWS, :-1].astype(np.float64))
            squares[start : start + _BLOCK_ROWS] = np.einsum("ij,ij->i", mapped, mapped)
        if self._metric.angular:
            offsets, gains = np.zeros_like(squares), 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
        else:
            scales = row_scales(self._rows)
            offsets, gains = squares * scales**2 * (1 - _ROUNDING), 2 * scales
        return np.where(self._eligible, offsets, np.inf).astype(np.float32), gains.astype(np.float32)


def _among_the_least(values: Singles, k: int) -> Integers:
    """Where the `k` least values are. The minima of groups rule most out sooner than a partition does."""
    folds = min(_FOLDS, len(values) // k)
    minima = values[: len(values) // folds * folds].reshape(folds, -1).min(axis=0)
    places = np.flatnonzero(values <= np.partition(minima, k - 1)[k - 1])
    return places[np.argpartition(values[places], k - 1)[:k]]
