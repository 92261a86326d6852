"""Exact nearest neighbours among an index's rows.

A large index is scanned in integers, which gives each member a lower bound on its distance. Only the
members that this cannot rule out are measured in double precision.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.measures import Integers, Metric
from eigcodec.collection.search.preparation import Singles
from eigcodec.collection.search.projection import MAX_CODE, Projection, Rows, row_scales
from eigcodec.linalg.pca import Floats

_SCAN_FROM = 20_000
"""Below this many members, loading the compiler takes longer than a great many queries."""
_BLOCK_ROWS = 1024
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
        if len(self._rows) < _SCAN_FROM:
            members, points = self._all_points
            distances = self._metric.distances(query, points)[0]
        else:
            members = self._candidates(query, k) if k < self.count else np.flatnonzero(self._eligible)
            distances = self._distances(query, members)
        order = np.argsort(distances, kind="stable")[:k]
        return members[order], distances[order]

    def _points(self, rows: Rows) -> Floats:
        return self._metric.points(self._projection.coefficients(rows))

    def _distances(self, query: Floats, members: Integers) -> Floats:
        blocks = np.split(members, range(_BLOCK_ROWS, len(members), _BLOCK_ROWS))
        return np.hstack([self._metric.distances(query, self._points(self._rows[b]))[0] for b in blocks])

    def _candidates(self, query: Floats, k: int) -> Integers:
        bounds = self._lower_bounds(query[0])
        likeliest = np.flatnonzero(bounds <= np.partition(bounds, k - 1)[k - 1])[:k]
        reach = self._distances(query, likeliest).max()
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

    @functools.cached_property
    def _all_points(self) -> tuple[Integers, Floats]:
        members = np.flatnonzero(self._eligible)
        return members, self._points(self._rows[members])

    @functools.cached_property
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
