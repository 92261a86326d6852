import numpy as np
import pytest

from eigcodec.coding import lossless
from eigcodec.format.basis import builtin_basis
from eigcodec.transform import Training


def woven(seed, channels=1):
    """Each pixel nearly repeats the one two rows up and two columns left, as no photograph does."""
    rng = np.random.default_rng(seed)
    threads = rng.integers(40, 200, (2, 128, channels))
    y, x = np.mgrid[:64, :64]
    return (threads[y % 2, x - y] + rng.integers(3, size=(64, 64, channels))).astype(np.uint8)


def train(images, builtin=None, **options):
    builtin = builtin_basis().tables if builtin is None else builtin
    return lossless.train(Training(images, range(len(images)), builtin, "fast", **options))


def size(tables, image):
    return len(lossless.load({**builtin_basis().tables, **tables}).encode(image, 8)[0])


@pytest.fixture(scope="module")
def collection():
    return [woven(seed) for seed in range(12)]


@pytest.fixture(scope="module")
def tables(collection):
    return train(collection)


def test_training_shrinks_unseen_images_of_the_kind(tables):
    assert size(tables, woven(99)) < 0.7 * size({}, woven(99))


def test_grey_images_leave_the_colour_tables_alone(tables):
    assert {name.rpartition("/")[0] for name in tables} == {"lossless/0"}


def test_training_repeats_exactly_and_reports_progress(collection, tables):
    fractions = []
    again = train(collection, progress=fractions.append)
    assert all(np.array_equal(again[name], table) for name, table in tables.items())
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_trials_and_tiny_collections_keep_the_built_in_tables(collection):
    assert train(collection, trial=True) == {}
    assert train(collection[:2]) == {}


def test_flat_and_thin_images_train():
    images = [np.zeros((200, 200, 3), np.uint8), woven(0)[:1], woven(1, 3)[:, :1], woven(2)[:1, :1]]
    assert size(train(images), images[0]) < 40


def test_training_without_a_built_in_basis_gives_every_table():
    tables = train([woven(seed, 3) for seed in range(3)], builtin={})
    image = woven(99, 3)
    payload, _ = lossless.load(tables).encode(image, 8)
    assert len(payload) < image.size
    assert np.array_equal(lossless.load(tables).decode(payload, image.shape, 8), image)
