import numpy as np
import pytest

from eigcodec.collection.search import nearest
from eigcodec.collection.search.measures import label_scatter, make_metric
from eigcodec.collection.search.preparation import Preparation
from eigcodec.collection.search.projection import Projection
from eigcodec.collection.search.settings import MEASURES, Settings


@pytest.fixture(scope="module")
def indexed():
    """Scattered members, a tight cluster that rounding could reorder, exact copies and one at the mean."""
    random = np.random.default_rng(0)
    vectors = (random.standard_normal((3000, 36)) * np.geomspace(20, 0.1, 36)).astype(np.float32)
    vectors[1000:2000] = 8 * vectors[1000] + vectors[1000:2000] / 20
    vectors[2000:2030] = vectors[7]
    projection = Projection.fit(Preparation(Settings(components=24), (6, 6, 1)), list(vectors))
    vectors[5] = projection.mean
    return projection, projection.rows(vectors)


@pytest.mark.parametrize("scan_from", [0, 10_000])
@pytest.mark.parametrize("discriminant", [False, True])
@pytest.mark.parametrize("measure", MEASURES)
def test_finds_exactly_what_measuring_everyone_finds(indexed, measure, discriminant, scan_from, monkeypatch):
    monkeypatch.setattr(nearest, "_SCAN_FROM", scan_from)
    projection, rows = indexed
    coefficients = projection.coefficients(rows)
    scatter = label_scatter(coefficients, np.arange(len(rows)) // 100) if discriminant else None
    metric = make_metric(measure, projection.spreads, drop=1, scatter=scatter)
    eligible = np.arange(len(rows)) % 11 != 3
    neighbours = nearest.Neighbours(projection, rows, metric, eligible)
    points = metric.points(coefficients)
    for query in [3, 5, 7, *range(0, 3000, 150)]:
        everyone = np.where(eligible, metric.distances(points[[query]], points)[0], np.inf)
        for k in (1, 10):
            members, distances = neighbours.nearest(coefficients[[query]], k)
            assert len(set(members)) == k
            np.testing.assert_allclose(distances, np.sort(everyone)[:k], atol=1e-10)
            np.testing.assert_allclose(distances, everyone[members], atol=1e-10)
    assert sorted(neighbours.nearest(coefficients[:1], 5000)[0]) == np.flatnonzero(eligible).tolist()
