import io

import numpy as np
import pytest
from PIL import Image

import eigcodec
from corpus.testing import require
from eigcodec.errors import OptionError
from tests.pictures import lookalikes, psnr


def test_files_pillow_images_and_arrays_project_alike(collection):
    faces = eigcodec.eigenimages(collection, 5)
    assert (faces.mean.shape, faces.components.shape) == ((32, 32), (5, 32, 32))
    batch = faces.project(np.array(lookalikes()))
    path = collection / "a" / "1.png"
    for image in (path, str(path), Image.open(path).convert("RGB"), lookalikes()[1]):
        np.testing.assert_allclose(faces.project(image), batch[1], atol=1e-9)
    np.testing.assert_allclose(faces.project(collection), batch, atol=1e-9)
    np.testing.assert_allclose(faces.project([path, lookalikes()[2]], 3), batch[1:3, :3], atol=1e-9)


def test_all_components_reconstruct_the_images():
    images = lookalikes(channels=3)
    faces = eigcodec.eigenimages(images)
    np.testing.assert_allclose(faces.reconstruct(faces.project(images)), images, atol=1e-6)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_basis_gives_what_its_decoder_gives(channels, tmp_path):
    *images, unseen = lookalikes(channels=channels)
    basis = eigcodec.train(images, "global", effort="fast", components=4)
    basis.save(tmp_path / "b.eigb")
    faces = eigcodec.eigenimages(tmp_path / "b.eigb")
    decoded = eigcodec.decode(eigcodec.encode(unseen, basis, quality=100))
    assert psnr(faces.reconstruct(faces.project(unseen)), decoded) > 55
    assert len(eigcodec.eigenimages(basis, 2)) == 2


def test_a_basis_without_eigenimages_says_so(basis):
    with pytest.raises(OptionError, match="holds no eigenimages"):
        eigcodec.eigenimages(basis)


def test_a_notebook_gets_a_gallery():
    assert Image.open(io.BytesIO(eigcodec.eigenimages(lookalikes(), 4)._repr_png_())).size == (65, 65)


def test_the_energy_counts_of_orl():
    faces = eigcodec.eigenimages([require("orl", "train"), require("orl", "test")])
    assert [faces.count_for(energy) for energy in (0.8, 0.9, 0.95)] == [44, 111, 190]
