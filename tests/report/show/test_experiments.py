import numpy as np
import pytest

from eigcodec.linalg.pca import fit_pca
from eigcodec.report.show import experiments
from eigcodec.report.show.experiments import RatePoint
from tests.pictures import lookalikes

IMAGES = np.array(lookalikes(channels=3))


def test_spectra_cover_each_channel_and_noise():
    spectra = {each.name: each for each in experiments.spectra(list(IMAGES))}
    assert list(spectra) == ["images", "red", "green", "blue", "uniform noise"]
    assert spectra["green"].eigenvalues.sum() == pytest.approx(IMAGES[..., 1].var(axis=0).sum())
    assert spectra["uniform noise"].counts == [9, 10, 11]


def test_an_extended_basis_stays_orthonormal_and_reaches_its_images():
    pca = experiments.extended(fit_pca(IMAGES, 3), list(IMAGES))
    rows = pca.components.reshape(11, -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(11), atol=1e-5)
    few, every = experiments.truncate_pca(pca, IMAGES, [3, 11]).rmse
    assert few > 1 > 0.001 > every


def test_the_dct_starts_with_the_mean_and_ends_with_the_image():
    result = experiments.truncate_dct(IMAGES, [1, IMAGES[0].size])
    np.testing.assert_allclose(result.pictures[0], IMAGES[0].mean(), rtol=1e-5)
    assert result.rmse[1] < 0.001


def test_modes_run_from_minus_to_plus_three_deviations():
    steps = experiments.modes(np.zeros(1), np.ones(1), 4.0)
    assert (len(steps), steps[0][0], steps[5][0], steps[-1][0]) == (11, -6, 0, 6)


def test_fewer_components_and_coarser_steps_each_save_bytes():
    few, many = (
        list(experiments.rate_curve(c, IMAGES)) for c in experiments.coders(fit_pca(IMAGES), [2, 11])
    )
    assert few[0].bytes < many[0].bytes > many[-1].bytes
    assert few[0].psnr < many[0].psnr > many[-1].psnr


def test_the_envelope_drops_points_that_others_beat():
    points = [RatePoint(1, 1, *point) for point in [(1, 10), (2, 11), (3, 20), (3, 15), (4, 19), (5, 21)]]
    assert [point[2:] for point in experiments.envelope(points)] == [(1, 10), (3, 20), (5, 21)]
