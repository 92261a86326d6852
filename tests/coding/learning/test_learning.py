from collections import ChainMap

import numpy as np
import pytest

from eigcodec.coding.learning.photos import train_on_photos
from eigcodec.coding.learning.plain import train_plain
from eigcodec.coding.picture_coder import PictureCoder, cost_in_bits, models_of
from eigcodec.errors import OptionError
from eigcodec.format.basis import builtin_basis
from eigcodec.transform import Training
from tests.pictures import psnr, scene


def fabric(seed, side=96):
    """Two crossed waves: nothing like a photo, and very like each other."""
    generator = np.random.default_rng(seed)
    y, x = np.ogrid[:side, :side]
    first, second = generator.uniform(0, 7, 2)
    waves = 50 * np.sin(1.9 * x + 0.7 * y + first) + 40 * np.sin(0.5 * x - 2.3 * y + second)
    return (128 + waves + generator.normal(0, 2, waves.shape)).astype(np.uint8)[..., None]


def train(images, **settings):
    return train_plain(Training(images, range(len(images)), builtin_basis().tables, "fast", **settings))


def cost(tables, pixels, step=130):
    coder = PictureCoder(models_of(ChainMap(tables, builtin_basis().tables)))
    return cost_in_bits(coder.encode(pixels, step, "default"), pixels, step)


def test_training_learns_what_a_collection_shares():
    tables = train([fabric(seed) for seed in range(16)])
    assert cost(tables, fabric(99)) < 0.6 * cost({}, fabric(99))


def test_narrowing_the_networks_keeps_most_of_what_they_knew():
    tables, other = (
        train([scene(96, 96, seed=1)[..., None]], options={"classes": 256}),
        scene(96, 96)[..., None],
    )
    assert tables["luma/0/hidden/0/bias"].size < builtin_basis().tables["luma/0/hidden/0/bias"].size
    assert cost(tables, other) < 1.05 * cost({}, other)


def test_one_image_teaches_without_spoiling_other_images():
    tables = train([fabric(0)])
    assert cost(tables, fabric(99)) < cost({}, fabric(99))
    other = scene(96, 96)[..., None]
    assert cost(tables, other) < 1.2 * cost({}, other)


def test_the_seed_decides_the_tables():
    images = [fabric(seed, 48) for seed in range(4)]
    first, again, other = train(images), train(images), train(images, seed=1)
    assert all((first[name] == again[name]).all() for name in first)
    assert not all(np.array_equal(first[name], other[name]) for name in first)


@pytest.mark.parametrize("classes", [-1, 257])
def test_impossible_class_counts_are_refused(classes):
    with pytest.raises(OptionError, match=f"from 0 to 256, not {classes}"):
        train([fabric(0)], options={"classes": classes})


def test_models_grow_from_nothing():
    photo = scene(64, 64, 3)
    tables = train_on_photos([photo], 3, 0, lambda fraction: None)
    assert tables.keys() == {name for name in builtin_basis().tables if not name.startswith("lossless/")}
    assert psnr(PictureCoder(models_of(tables)).encode(photo, 110, "max").pixels, photo) > 35
