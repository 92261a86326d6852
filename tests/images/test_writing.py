import numpy as np
import pytest
from PIL import ExifTags, Image

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.images.metadata import Metadata
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture
from eigcodec.images.writing import metadata_left_out, picture_bytes, write_picture

NOISE = np.random.default_rng(0).integers(0, 256, (6, 10, 4), np.uint8)
RGB = read_picture(NOISE[:, :, :3])
KEYED = RGB._replace(transparency=tuple(NOISE[0, 0, :3].tolist()))
DEEP = read_picture(NOISE[:, :, 0].astype(np.uint16) * 251)
PALETTE = Picture(NOISE[:, :, :1] % 4, "P", bytes(range(12)), b"\0\x80")


def camera_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Acme"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ISOSpeedRatings: 200}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()[6:]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "JPEG2000", "TGA", "QOI"])
@pytest.mark.parametrize("picture", [KEYED, PALETTE, read_picture(NOISE), read_picture(NOISE[:, :, :2])])
def test_transparency_survives(picture, format):
    written = read_picture(picture_bytes(picture, format))
    assert written.to_image().convert("RGBA").tobytes() == picture.to_image().convert("RGBA").tobytes()


@pytest.mark.parametrize(
    ("picture", "name", "loss"),
    [
        (read_picture(NOISE), "a.jpg", "alpha"),
        (KEYED, "a.bmp", "alpha"),
        (PALETTE, "a.gif", "alpha"),
        (DEEP, "a.webp", "16-bit"),
        (DEEP._replace(transparency=(0,)), "a.tif", "alpha"),
        (Picture(NOISE, "CMYK"), "a.png", "CMYK"),
        (RGB, "a.gif", "RGB"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(tmp_path, picture, name, loss):
    with pytest.raises(UnsupportedImageError, match=loss):
        write_picture(picture, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_unknown_extension_lists_the_known(tmp_path):
    with pytest.raises(OptionError, match=r"\.xyz.*\.png"):
        write_picture(RGB, tmp_path / "a.xyz")


def test_png_holds_all_metadata():
    chromaticity = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
    metadata = Metadata(b"profile", camera_exif(), "<é/>".encode(), (254.0, 127.0), 0.45455, chromaticity)
    assert read_picture(picture_bytes(RGB._replace(metadata=metadata), "PNG")).metadata == metadata


@pytest.mark.parametrize("format", ["TIFF", "JPEG", "WEBP", "AVIF"])
def test_other_formats_hold_profile_exif_and_xmp(format):
    picture = RGB._replace(metadata=Metadata(b"profile", camera_exif(), b"<x/>", gamma=0.5))
    written = read_picture(picture_bytes(picture, format))
    exif = written.to_image().getexif()
    assert (written.metadata.icc, written.metadata.xmp) == (b"profile", b"<x/>")
    assert exif[ExifTags.Base.Make] == "Acme"
    assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ISOSpeedRatings] == 200
    assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
    assert ExifTags.Base.StripOffsets not in exif
    assert metadata_left_out(picture, format) == ["gamma"]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "BMP", "PPM"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_displays_the_right_way_up(format, orientation):
    picture = RGB._replace(metadata=Metadata(orientation=orientation))
    written = read_picture(picture_bytes(picture, format))
    assert np.array_equal(written.upright().samples, picture.upright().samples)
