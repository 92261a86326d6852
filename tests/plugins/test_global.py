import numpy as np
import pytest
from PIL import Image

import eigcodec
from corpus.testing import require_files
from eigcodec.errors import OptionError, RateError, UnsupportedImageError
from tests.pictures import lookalikes, psnr


def train(images, **options):
    return eigcodec.train(images, "global", effort="fast", **options)


def round_trip(image, basis):
    return eigcodec.decode(eigcodec.encode(image, basis, quality=100))


@pytest.fixture(scope="module")
def images():
    return lookalikes(48)


@pytest.fixture(scope="module")
def default(images):
    return train(images)


def test_the_default_keeps_far_fewer_components_than_images(default):
    assert len(eigcodec.eigenimages(default)) == 3
    assert not default.holds_exemplars


def test_a_handful_of_images_is_refused_however_often_they_repeat(images):
    with pytest.raises(OptionError, match=r"here 4.*hybrid"):
        train(images[:4] * 20)


def test_a_basis_asked_to_hold_its_images_does_so_and_says_so(images):
    basis = train(images[:6], components=100)
    assert basis.holds_exemplars
    assert psnr(round_trip(images[2], basis), images[2]) > 45


def test_energy_sets_the_number_of_components(images):
    assert len(eigcodec.eigenimages(train(images, energy=0.9))) == eigcodec.fit_pca(images).count_for(0.9)


def test_grey_images_among_colour_ones_count_as_colour(images):
    basis = train([*images[:3], *lookalikes(3, channels=3)], components=2)
    assert eigcodec.eigenimages(basis).mean.shape == (32, 32, 3)


@pytest.mark.parametrize("options", [{"components": -1}, {"energy": 95.0}, {"components": 2, "energy": 0.5}])
def test_bad_options_are_refused(images, options):
    with pytest.raises(OptionError):
        train(images, **options)


def test_what_it_cannot_do_points_to_hybrid(images, default):
    with pytest.raises(UnsupportedImageError, match=r"32x32 grey images, not 32x31.*hybrid"):
        eigcodec.encode(images[0][1:], default)
    with pytest.raises(RateError, match="hybrid"):
        eigcodec.encode(images[0], default, psnr=45)
    with pytest.raises(UnsupportedImageError, match=r"--resize.*hybrid"):
        train([*images, images[0][1:]])


def orl(split):
    return np.array([Image.open(path) for path in require_files("orl", split)])


def mean_psnr(basis, faces):
    return np.mean([psnr(round_trip(face, basis), face) for face in faces])


def test_a_training_face_comes_out_little_better_than_an_unseen_one():
    faces, held_out = orl("train"), np.arange(300) % 10 == 0
    basis = train(faces[~held_out])
    trained = mean_psnr(basis, faces[~held_out])
    assert trained < 22
    assert trained - mean_psnr(basis, faces[held_out]) < 0.5, "against other photos of the same people"
    assert trained - mean_psnr(basis, orl("test")) < 2.5, "against other people"


def test_all_components_reach_about_22_db_on_unseen_faces():
    assert mean_psnr(train(orl("train"), energy=1.0), orl("test")) == pytest.approx(22.5, abs=0.3)
