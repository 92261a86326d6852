import numpy as np
import pytest

from eigcodec.collection.search import folds
from eigcodec.collection.search.projection import fit_components
from eigcodec.collection.search.settings import Settings

RANDOM = np.random.default_rng(0)
WIDE = RANDOM.random((24, 50))
CASES = {
    "wide": (WIDE, 6),
    "tall": (RANDOM.random((40, 8)), 6),
    "every component": (WIDE[:10], 96),
    "repeated images": (np.vstack([WIDE[:8], WIDE[:3]]), 96),
    "equal eigenvalues": (np.eye(12), 96),
    "an image at the mean": (np.vstack([np.diag([1, 2, 3]), -np.diag([1, 2, 3]), np.zeros(3)]), 96),
    "one direction": (np.outer(np.arange(1, 6), [1, 2, 3]), 4),
    "three images": (WIDE[:3], 4),
    "all alike": (np.ones((4, 5)), 4),
}


def assert_folds_equal_refits(vectors, settings):
    for image, fold in enumerate(folds.leave_one_out(vectors, settings)):
        assert fold.queries.tolist() == [image]
        mean, components, spreads = fit_components(vectors[fold.enrolled], settings)
        expected = (vectors - mean) @ components.T
        np.testing.assert_allclose(fold.spreads, spreads, rtol=1e-7)
        # Inner products do not depend on signs, or on the axes chosen among equal eigenvalues.
        np.testing.assert_allclose(fold.coefficients @ fold.coefficients.T, expected @ expected.T, atol=1e-7)
    assert image == len(vectors) - 1


@pytest.mark.parametrize("measure", ["euclidean", "lsi"])
@pytest.mark.parametrize("case", CASES)
def test_each_fold_equals_a_fit_without_its_image(case, measure):
    vectors, components = CASES[case]
    assert_folds_equal_refits(vectors.astype(np.float32), Settings(components=components, measure=measure))


def test_folds_are_still_right_when_lapack_gives_up(monkeypatch):
    monkeypatch.setattr(folds, "dlasd4", lambda *arguments: (None, None, None, 1))
    assert_folds_equal_refits(WIDE, Settings(components=6))


def test_a_split_is_fitted_on_the_enrolled_alone():
    changed = np.vstack([WIDE[:20], 9 * WIDE[20:]])
    one, other = (
        folds.split_fold(vectors, np.arange(20), np.arange(20, 24), Settings(components=5))
        for vectors in (WIDE, changed)
    )
    np.testing.assert_allclose(one.coefficients[:20], other.coefficients[:20])


def test_a_stranger_fold_enrols_nothing_of_its_queries_labels(monkeypatch):
    monkeypatch.setattr(folds, "_LABEL_GROUPS", 3)
    labels, queries = np.array([0, 1, 2, 3, 4] * 4 + [0, 3, 4, 9]), np.arange(20, 24)
    made = list(folds.stranger_folds(WIDE, labels, np.arange(20), queries, Settings()))
    assert [(labels[fold.queries].tolist(), set(labels[fold.enrolled])) for fold in made] == [
        ([9], {0, 1, 2, 3, 4}),
        ([0, 3], {1, 2, 4}),
        ([4], {0, 2, 3}),
    ]
