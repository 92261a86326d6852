import tracemalloc

import numpy as np
import pytest

from eigcodec.errors import OptionError
from eigcodec.linalg import pca as pca_module
from eigcodec.linalg.pca import fit_pca, fix_signs, spectrum


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(60, 40)) * 30 * 0.7 ** np.arange(40)
    return (weights @ rng.normal(size=(40, 48)) + 100).reshape(60, 6, 8)


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("solver", ["gram", "covariance", "randomised"])
def test_every_solver_agrees_with_an_svd(samples, solver, centred, monkeypatch):
    monkeypatch.setattr(pca_module, "_BLOCK_VALUES", 500)
    rows = samples.reshape(60, -1)
    _, singular, vectors = np.linalg.svd(rows - centred * rows.mean(axis=0))
    pca = fit_pca(list(samples), 5, centred=centred, solver=solver)
    np.testing.assert_allclose(pca.eigenvalues, singular[:5] ** 2 / 60, rtol=1e-4)
    np.testing.assert_allclose(pca.components.reshape(5, -1), fix_signs(vectors[:5]), atol=1e-4)
    assert pca.total_variance == pytest.approx((singular**2).sum() / 60)


def test_the_error_is_the_sum_of_the_discarded_eigenvalues(samples):
    pca = fit_pca(samples)
    error = pca.reconstruct(pca.project(samples), 4) - samples
    assert (error**2).sum() / 60 == pytest.approx(pca.eigenvalues[4:].sum())


def test_one_sample_and_a_batch_give_the_same(samples):
    pca = fit_pca(samples, 6)
    np.testing.assert_allclose(pca.project(samples[3], 4), pca.project(samples)[3, :4])
    np.testing.assert_allclose(pca.project(samples[3].tolist()), pca.project(list(samples))[3])
    assert pca.reconstruct(pca.project(samples[3])).shape == (6, 8)
    assert pca.project([]).shape == (0, 6)
    np.testing.assert_array_equal(pca.reconstruct([]), pca.mean)


@pytest.mark.parametrize("solver", ["gram", "covariance", "randomised"])
def test_energy_keeps_the_fewest_components_that_reach_it(samples, solver, monkeypatch):
    monkeypatch.setattr(pca_module, "_FIRST_GUESS", 1)
    pca = fit_pca(samples, energy=0.99, solver=solver)
    assert pca.energy[-2] < 0.99 <= pca.energy[-1]
    assert pca.count_for(0.99) == len(pca)
    assert pca.count_for(0.9999) is None


@pytest.mark.parametrize("solver", ["gram", "covariance", "randomised"])
def test_directions_without_variance_are_left_out(samples, solver):
    assert len(fit_pca(samples[:3], 10, solver=solver)) == 2
    flat = fit_pca(np.full((4, 5), 7, np.uint8), solver=solver)
    assert flat.components.shape == (0, 5)
    np.testing.assert_array_equal(flat.reconstruct(flat.project(np.zeros(5))), 7)


def test_a_large_problem_is_streamed(monkeypatch):
    monkeypatch.setattr(pca_module, "_BLOCK_VALUES", 1 << 16)
    rows = np.random.default_rng(0).integers(0, 256, (3000, 2500), np.uint8)
    tracemalloc.start()
    fit_pca(rows, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_pca([]), "at least one"),
        (lambda: fit_pca([np.zeros(2), np.zeros(3)]), r"shape \(3,\)"),
        (lambda: fit_pca(np.eye(3), -1), "-1"),
        (lambda: fit_pca(np.eye(3), energy=95), "95"),
        (lambda: fit_pca(np.full((2, 2), np.nan)), "finite"),
        (lambda: fit_pca(np.eye(3)).project(np.zeros(4)), r"shape \(4,\)"),
        (lambda: fit_pca(np.eye(3)).reconstruct(np.zeros(4)), "4 coefficients"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(OptionError, match=message):
        call()


@pytest.mark.parametrize("count", [10, 60])
def test_the_spectrum_is_the_fits_eigenvalues(samples, count):
    np.testing.assert_allclose(spectrum(samples[:count]), fit_pca(samples[:count]).eigenvalues, atol=1e-8)
