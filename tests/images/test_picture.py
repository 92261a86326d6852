import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from eigcodec.images.metadata import Metadata
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture

RAMP = np.arange(24, dtype=np.uint8).reshape(4, 6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_upright_turns_once(orientation):
    image = Image.fromarray(RAMP)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image.info = {"exif": exif.tobytes(), "xmp": b'<x tiff:Orientation="%d"/>' % orientation}
    expected = np.asarray(ImageOps.exif_transpose(image))
    picture = read_picture(image)
    for variant in (picture, picture.stripped(), picture.upright()):
        assert np.array_equal(ImageOps.exif_transpose(variant.to_image()), expected)
    assert np.array_equal(picture.upright().to_array(), expected)
    assert picture.upright().metadata.xmp == b'<x tiff:Orientation="1"/>'


def test_16_bit_pixels_are_scaled_and_not_clipped():
    picture = read_picture(np.array([[0, 2048, 4095]], np.uint16))
    assert picture.to_pixels().ravel().tolist() == [0, 128, 255]
    assert picture.to_pixels(3).shape == (1, 3, 3)


def test_expanding_turns_palette_transparency_into_alpha():
    picture = Picture(np.array([[[0], [1]]], np.uint8), "P", bytes(range(6)), b"\x80")
    assert picture.expanded().samples.tolist() == [[[0, 1, 2, 128], [3, 4, 5, 255]]]


def test_resizing_labels_invents_none():
    picture = Picture(np.array([[[0], [9]]], np.uint8), "P", bytes(30)).resized((7, 3))
    assert picture.size == (7, 3)
    assert set(picture.samples.ravel()) == {0, 9}


def test_resizing_keeps_the_depth():
    assert np.all(read_picture(np.full((4, 4), 40000, np.uint16)).resized((3, 2)).samples == 40000)


def test_stripping_keeps_what_changes_the_display():
    metadata = Metadata(b"icc", b"exif", b"xmp", (72.0, 72.0), 0.45, orientation=6)
    assert metadata.stripped() == Metadata(b"icc", gamma=0.45, orientation=6)
    assert Metadata(dpi=(204.0, 98.0)).stripped().dpi == (204.0, 98.0)


@pytest.mark.parametrize(("mode", "space"), [("L", b"GRAY"), ("CMYK", b"CMYK")])
def test_a_profile_does_not_follow_a_conversion_to_rgb(mode, space):
    image = Image.new(mode, (2, 2))
    image.info["icc_profile"] = bytes(16) + space
    assert read_picture(image).metadata.icc == bytes(16) + space
    assert read_picture(image.convert("RGB")).metadata.icc is None


def test_damaged_exif_is_kept_as_it_is():
    image = Image.fromarray(RAMP)
    image.info["exif"] = b"Exif\0\0nonsense"
    assert read_picture(image).metadata == Metadata(exif=b"nonsense")
