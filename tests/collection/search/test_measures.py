import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eigcodec.collection.search.measures import label_scatter, make_metric

SPREADS = np.array([9.0, 4.0, 2.0, 1.0])
COEFFICIENTS = np.random.default_rng(0).standard_normal((12, 4)) * SPREADS


@pytest.mark.parametrize("queries", [1, 12])
@pytest.mark.parametrize("drop", [0, 2])
@pytest.mark.parametrize(
    ("measure", "name", "whiten"),
    [
        ("euclidean", "euclidean", 0),
        ("cosine", "cosine", 0),
        ("whitened", "euclidean", 1),
        ("lsi", "cosine", 1),
    ],
)
def test_measures_agree_with_scipy(measure, name, whiten, drop, queries):
    metric = make_metric(measure, SPREADS, drop)
    points, plain = metric.points(COEFFICIENTS), (COEFFICIENTS / SPREADS**whiten)[:, drop:]
    np.testing.assert_allclose(
        metric.distances(points[:queries], points), cdist(plain[:queries], plain, name), atol=1e-6
    )


def test_the_discriminant_looks_past_what_varies_within_labels():
    labels = np.arange(40) % 2
    coefficients = np.random.default_rng(1).standard_normal((40, 8)) * ([100, 100] + [0.1] * 6)
    coefficients[:, 2] += 12 * labels

    def accuracy(scatter):
        metric = make_metric("euclidean", np.ones(8), scatter=scatter)
        distances = metric.distances(*[metric.points(coefficients)] * 2) + np.diag([np.inf] * 40)
        return np.mean(labels[distances.argmin(axis=1)] == labels)

    assert accuracy(None) < 0.8 < 0.9 < accuracy(label_scatter(coefficients, labels))


def test_labels_that_teach_nothing_give_no_discriminant():
    assert label_scatter(COEFFICIENTS, np.zeros(12, int)) is None
    assert label_scatter(COEFFICIENTS, np.arange(12)) is None
    copies = label_scatter(COEFFICIENTS.repeat(2, axis=0), np.arange(24) // 2)
    assert make_metric("cosine", SPREADS, scatter=copies).rotation is None
