import numpy as np
import pytest

from eigcodec.collection.search.lsi import fit_lsi
from eigcodec.errors import OptionError


@pytest.mark.parametrize("unit_length", [False, True])
@pytest.mark.parametrize(("shape", "count"), [((60, 200), 12), ((200, 60), 12), ((9, 30), 8), ((9, 30), 50)])
def test_agrees_with_a_full_svd_up_to_sign(shape, count, unit_length):
    records = np.random.default_rng(0).random(shape)
    lsi = fit_lsi(records, count, unit_length=unit_length)
    scaled = records / np.linalg.norm(records, axis=1, keepdims=True) if unit_length else records
    left, values, right = np.linalg.svd(scaled, full_matrices=False)
    signs = np.sign(np.sum(lsi.components * right[:count], axis=1))
    np.testing.assert_allclose(lsi.singular_values, values[:count], rtol=1e-9)
    np.testing.assert_allclose(lsi.components, right[:count] * signs[:, None], atol=1e-8)
    np.testing.assert_allclose(lsi.coordinates, left[:, :count] * signs, atol=1e-8)
    np.testing.assert_allclose(lsi.project(records), lsi.coordinates, atol=1e-10)


def test_finds_a_document_by_a_term_that_it_lacks():
    #           ship boat ocean wood tree
    documents = [[1, 0, 1, 0, 0], [0, 1, 1, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 2, 1]]
    rows, similarities = fit_lsi(documents, 2).search([1, 0, 0, 0, 0], k=3)
    assert set(rows[:2]) == {0, 1}
    np.testing.assert_allclose(similarities, [1, 1, 0], atol=1e-9)


def test_leaves_out_directions_that_hold_nothing():
    assert len(fit_lsi(np.outer(np.arange(20), np.arange(30)), 5).singular_values) == 1
    assert fit_lsi(np.zeros((20, 30)), 5, unit_length=True).coordinates.shape == (20, 0)


@pytest.mark.parametrize(
    ("records", "count", "message"),
    [
        ([1, 2], 1, "shape"),
        (np.empty((0, 3)), 1, "shape"),
        ([[np.nan]], 1, "finite"),
        ([[1]], 0, "1 or more"),
    ],
)
def test_refuses_bad_records(records, count, message):
    with pytest.raises(OptionError, match=message):
        fit_lsi(records, count)
