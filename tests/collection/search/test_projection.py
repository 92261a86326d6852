import dataclasses

import numpy as np
import pytest

from eigcodec.collection.search.preparation import Preparation
from eigcodec.collection.search.projection import Projection
from eigcodec.collection.search.settings import Settings
from eigcodec.errors import DamagedFileError, OptionError

VECTORS = (np.random.default_rng(0).random((30, 12)) * np.geomspace(50, 1, 12)).astype(np.float32)
EVERY_OPTION = Settings(5, 1, "lsi", (4, 3), 0.8, "dog", True, True, False, 0.25)


def fitted(settings, vectors=VECTORS):
    return Projection.fit(Preparation(settings, (3, 4, 1)), list(vectors))


@pytest.mark.parametrize("count", [0, 1, 30])
@pytest.mark.parametrize("settings", [Settings(), EVERY_OPTION])
def test_survives_storage_exactly(settings, count):
    projection = fitted(settings, VECTORS[:count])
    loaded = Projection.from_bytes(projection.to_bytes())
    assert loaded.preparation == projection.preparation
    assert loaded.fitted_on == count
    np.testing.assert_array_equal(loaded.rows(VECTORS), projection.rows(VECTORS))


@pytest.mark.parametrize("gain", [1, 1000])
def test_rows_keep_coefficients_however_far_from_the_fitted_ones(gain):
    projection, vectors = fitted(Settings()), VECTORS * gain
    exact = (vectors - projection.mean) @ projection.components.T
    errors = np.linalg.norm(projection.coefficients(projection.rows(vectors)) - exact, axis=1)
    assert (errors < 0.02 * np.linalg.norm(exact, axis=1)).all()


def test_any_truncation_or_changed_byte_is_refused_or_usable():
    data = fitted(EVERY_OPTION).to_bytes()
    for position in range(len(data)):
        with pytest.raises(DamagedFileError):
            Projection.from_bytes(data[:position])
        try:
            loaded = Projection.from_bytes(data[:position] + b"\xff" + data[position + 1 :])
        except DamagedFileError:
            continue
        assert np.isfinite(loaded.coefficients(loaded.rows(VECTORS))).all()


def test_more_components_than_the_settings_allow_are_refused():
    projection = dataclasses.replace(fitted(Settings()), preparation=Preparation(EVERY_OPTION, (3, 4, 1)))
    with pytest.raises(DamagedFileError):
        Projection.from_bytes(projection.to_bytes())


@pytest.mark.parametrize(
    "options",
    [
        {"components": 0},
        {"components": 513},
        {"drop": 96},
        {"measure": "manhattan"},
        {"lighting": "sun"},
        {"crop": 0},
        {"size": (300, 300)},
        {"threshold": float("nan")},
    ],
)
def test_settings_out_of_range_are_named(options):
    with pytest.raises(OptionError, match=f"^{next(iter(options))} is"):
        Settings(**options)
