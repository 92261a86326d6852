import zlib

import numpy as np
import pytest

from eigcodec.coding.components import Components, component_tables
from eigcodec.coding.quantiser import step_size
from eigcodec.coding.rangecoder import finish, new_reader, new_writer
from eigcodec.errors import DamagedBasisError
from eigcodec.linalg.pca import fit_pca


def waves(shape, count=30):
    rng = np.random.default_rng(0)
    rows, columns, channels = np.indices(shape)
    patterns = [np.cos(rows * k / 9 + columns * (5 - k) / 11 + channels) for k in range(5)]
    mixed = np.tensordot(rng.normal(size=(count, 5)) * [20, 12, 8, 4, 2], patterns, 1)
    return (mixed + 128).round().clip(0, 255).astype(np.uint8)


def stored(images, precision=0.0):
    return component_tables(fit_pca(images, 5), "guide/", precision)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 19, 3), (50, 47, 1), (30, 31, 3)])
def test_images_in_the_span_come_back_through_a_stream(shape):
    images = waves(shape)
    components = Components(stored(images), "guide/")
    quantised = components.quantise(components.project(images), 256)
    writer = new_writer(4 * quantised.size)
    components.write(writer, quantised, 256)
    read = components.read(new_reader(finish(writer)), 256, (len(images),))
    np.testing.assert_array_equal(read, quantised)
    pixels = components.synthesise(read, 256)
    assert np.mean((pixels - images.astype(float)) ** 2) < 0.5
    np.testing.assert_array_equal(components.synthesise(read[4], 256), pixels[4])


def test_a_coarser_precision_is_smaller_and_stays_within_its_promise():
    images = waves((50, 47, 1))
    fine, coarse = (len(zlib.compress(stored(images, step)["guide/wavelets"])) for step in (0, 4))
    assert coarse < fine / 3
    components = Components(stored(images, 4), "guide/")
    pixels = components.synthesise(components.quantise(components.project(images), 256), 256)
    assert np.mean((pixels - images.astype(float)) ** 2) < 6 * 4**2 / 12


def test_the_largest_coefficient_fits_at_the_finest_step():
    images = np.zeros((2, 300, 300, 1), np.uint8)
    images[1] = 255
    components = Components(stored(images), "guide/")
    pixels = components.synthesise(
        components.quantise(components.project(images), step_size(0)), step_size(0)
    )
    assert np.abs(pixels - images.astype(int)).max() <= 1


def test_a_mean_alone_is_a_basis():
    components = Components(stored(np.full((1, 4, 5, 1), 77, np.uint8)), "guide/")
    assert (components.synthesise(components.read(new_reader(b""), 256), 256) == 77).all()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("wavelets", lambda table: table[..., :3]),
        ("wavelets", lambda table: table[:, :0]),
        ("escapes", lambda table: table[1:]),
        ("steps", lambda table: table * 0),
        ("spreads", lambda table: -table),
    ],
)
def test_unusable_tables_are_refused(name, change):
    tables = stored(waves((9, 8, 1)))
    tables["guide/" + name] = change(tables["guide/" + name])
    with pytest.raises(DamagedBasisError):
        Components(tables, "guide/")
