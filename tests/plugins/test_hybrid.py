from collections import ChainMap

import numpy as np
import pytest

import eigcodec
from corpus.testing import require_files
from eigcodec.coding.picture_coder import cost_in_bits
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.format.basis import builtin_basis
from eigcodec.images.reading import read_picture
from eigcodec.linalg.dct import block_dct
from eigcodec.transform import Training, load_transform
from eigcodec_hybrid.eigenguide import Eigenguide
from tests.pictures import psnr, scene

BACKGROUND = np.random.default_rng(0).uniform(40, 200, (48, 64, 1))


def frame(seed):
    """A fixed, detailed background under changing light."""
    generator = np.random.default_rng(seed)
    light = generator.uniform(0.8, 1.1) + generator.uniform(-0.1, 0.1) * np.linspace(-1, 1, 64)[:, None]
    return (BACKGROUND * light + generator.normal(0, 2, BACKGROUND.shape)).astype(np.uint8)


def train(images, name="hybrid", groups=None, trial=False, **options):
    groups = groups or range(len(images))
    training = Training(images, groups, builtin_basis().tables, "fast", options=options, trial=trial)
    return load_transform(name).train(training)


def load(tables):
    return load_transform("hybrid").load(ChainMap(tables, builtin_basis().tables))


@pytest.fixture(scope="module")
def frames():
    return [frame(seed) for seed in range(40)]


@pytest.fixture(scope="module")
def guided(frames):
    return train(frames)


def test_a_guide_pays_on_a_fixed_scene(guided):
    pixels = frame(99)
    ours, plain = load(guided).encode(pixels, 130, "default"), load({}).encode(pixels, 130, "default")
    assert len(ours.layers[0]) < 0.1 * len(plain.layers[0])
    assert psnr(ours.pixels, pixels) > psnr(plain.pixels, pixels)


@pytest.mark.parametrize("size", [(64, 48), (50, 30)], ids=["unlike the training set", "another size"])
def test_other_images_are_coded_as_well_as_without_a_guide(guided, size):
    pixels = scene(*size)[..., None]
    ours, plain = load(guided).encode(pixels, 110, "default"), load({}).encode(pixels, 110, "default")
    assert cost_in_bits(ours, pixels, 110) <= cost_in_bits(plain, pixels, 110) + 8
    assert psnr(ours.pixels, pixels) > psnr(plain.pixels, pixels) - 0.5


def test_a_guide_still_serves_the_background_when_something_new_covers_the_rest(guided):
    pixels = frame(99)
    pixels[:, :24] = 250
    ours, plain = load(guided).encode(pixels, 130, "default"), load({}).encode(pixels, 130, "default")
    assert not Eigenguide(guided).suits(pixels)
    assert len(ours.layers[0]) < 0.8 * len(plain.layers[0])


def test_where_a_guide_does_not_pay_it_is_block():
    generator = np.random.default_rng(0)
    images = [generator.integers(0, 256, (16, 16, 1), np.uint8) for _ in range(40)]
    hybrid, block = train(images), train(images, "block")
    assert hybrid.keys() == block.keys()
    assert all((hybrid[name] == block[name]).all() for name in block)


def test_a_default_basis_keeps_few_components_and_none_of_a_handful(frames, guided):
    assert Eigenguide(guided).components.count <= len(frames) // 10
    assert not any(name.startswith("exemplars") for name in guided)
    assert not Eigenguide.is_in(train(frames[:12]))


def test_a_training_face_comes_out_of_the_guide_little_better_than_a_new_one():
    paths = require_files("orl", "train")
    faces = [read_picture(path).to_pixels() for path in paths]
    unseen = [read_picture(path).to_pixels() for path in require_files("orl", "test")]
    people = np.unique([path.parent.name for path in paths], return_inverse=True)[1].tolist()
    guide = Eigenguide(train(faces, groups=people, trial=True, classes=0))
    known, new = (np.mean([psnr(guide.picture(face, 0), face) for face in each]) for each in (faces, unseen))
    assert known < min(new + 2.5, 23)


def test_no_classes_is_the_plain_dct_in_a_small_basis():
    basis = eigcodec.train([frame(seed) for seed in range(48)], "hybrid", effort="fast", classes=0)
    assert len(basis.to_bytes()) < 150_000
    guide, *classes = basis.coder.atoms()
    assert guide.mean is not None
    assert classes
    assert all((each.images.reshape(64, 64) @ block_dct(8).T).max(1).min() > 0.99 for each in classes)


def test_exemplars_guide_images_that_resemble_one_of_them():
    generator = np.random.default_rng(0)
    things = [
        read_picture(generator.integers(0, 256, (16, 16), np.uint8)).resized((48, 48)) for _ in range(6)
    ]
    views = [np.roll(thing.to_pixels(), shift, 1) for thing in things for shift in (0, 2)]
    coder, pixels = load(train(views, exemplars=True)), np.roll(things[3].to_pixels(), 1, 1)
    costs = [cost_in_bits(each.encode(pixels, 125, "default"), pixels, 125) for each in (coder, load({}))]
    assert costs[0] < 0.5 * costs[1]


def test_a_stream_that_asks_for_missing_exemplars_is_damaged(guided):
    with pytest.raises(DamagedFileError, match="kind of guide"):
        load(guided).decode([b"\x80"], BACKGROUND.shape, 100)


def test_more_components_than_images_are_refused(frames):
    with pytest.raises(OptionError, match="from 0 to 39 for 40 images"):
        train(frames, components=40)
