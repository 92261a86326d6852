import numpy as np
import pytest
from PIL import Image

from eigcodec.collection.search.preparation import Preparation, choose_preparation
from eigcodec.collection.search.settings import LIGHTINGS, Settings
from eigcodec.images.metadata import Metadata
from eigcodec.images.reading import read_picture

RANDOM = np.random.default_rng(0)
GREY = RANDOM.integers(20, 128, (24, 36), np.uint8)


def vector(image, shape=(12, 18, 1), **options):
    return Preparation(Settings(**options), shape).vector(read_picture(image))


@pytest.mark.parametrize("channels", [1, 3])
def test_one_look_gives_one_vector_in_any_mode_size_or_orientation(channels):
    image = Image.fromarray(GREY * 2)
    turned = read_picture(np.rot90(GREY * 2))._replace(metadata=Metadata(orientation=6))
    forms = [image.convert(mode) for mode in ("LA", "P", "RGB", "RGBA", "CMYK")]
    forms += [turned, GREY.astype(np.uint16) * 32, np.kron(GREY * 2, np.ones((13, 2), np.uint8))]
    for form in forms:
        np.testing.assert_allclose(
            vector(form, (12, 18, channels)), vector(image, (12, 18, channels)), rtol=1e-5
        )


def test_what_is_transparent_does_not_count_but_its_shape_does():
    alpha = np.where(GREY > 70, 255, 0).astype(np.uint8)
    shape, hidden, other = (
        np.dstack(pair) for pair in [(0 * GREY, alpha), (~alpha, alpha), (0 * GREY, ~alpha)]
    )
    np.testing.assert_array_equal(vector(shape), vector(hidden))
    assert np.linalg.norm(vector(shape) - vector(other)) > 10


@pytest.mark.parametrize("shape", [(24, 36, 1), (13, 19, 1), (31, 50, 3)])
def test_distance_is_an_rmse_and_never_more_than_the_images_own(shape):
    assert np.linalg.norm(vector(GREY + 5, shape) - vector(GREY, shape)) == pytest.approx(5, rel=1e-4)
    for column in range(36):
        marked = GREY.copy()
        marked[:, column] += 120
        assert np.linalg.norm(vector(marked, shape) - vector(GREY, shape)) <= 120 / 6 + 1e-3


def test_a_crop_keeps_the_centre():
    np.testing.assert_allclose(vector(GREY, crop=0.5), vector(GREY[6:18, 9:27]), rtol=1e-5)


@pytest.mark.parametrize("options", [{"lighting": "equalise"}, {"lighting": "dog"}, {"unit_length": True}])
def test_normalisation_undoes_a_change_of_exposure(options):
    dim, bright = (vector(image, (24, 36, 1), **options) for image in (GREY, GREY * 2))
    assert np.linalg.norm(dim - bright) < 0.01 * np.linalg.norm(
        dim - vector(GREY[::-1], (24, 36, 1), **options)
    )


@pytest.mark.parametrize("lighting", LIGHTINGS)
@pytest.mark.parametrize("image", [0 * GREY, 0 * GREY + 200, np.pad(GREY[:1, :1], 30), GREY[:1, :1]])
def test_flat_images_stay_finite(image, lighting):
    assert np.isfinite(vector(image, lighting=lighting, unit_length=True)).all()


def test_the_working_shape_follows_the_typical_picture():
    colour = [read_picture(np.zeros((100, 400, 3), np.uint8))] * 2 + [read_picture(GREY)]
    assert choose_preparation(Settings(), colour).shape == (16, 64, 3)
    assert choose_preparation(Settings(grey=True, size=(5, 7)), colour).shape == (7, 5, 1)
    assert choose_preparation(Settings(lighting="dog"), colour).shape == (39, 157, 1)
    assert choose_preparation(Settings(crop=0.5), colour[2:]).shape == (12, 18, 1)
