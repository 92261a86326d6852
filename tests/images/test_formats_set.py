"""Every file of the public `formats` set, through the API, Pillow and the CLI."""

import io

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageOps

import eigcodec
from corpus.testing import require, require_files
from eigcodec.cli import main
from eigcodec.errors import UnsupportedImageError
from tests.pictures import psnr

COLOUR_INFORMATION = ("icc_profile", "gamma", "chromaticity", "srgb")


def is_deep_colour(path):
    return path.stem.endswith(("2c16", "4a16", "6a16", "monkey16"))


def small_files():
    return [path for path in require_files("formats") if max(Image.open(path).size) <= 1000]


def test_lossless_is_exact_or_refused():
    for path in small_files():
        original, file = Image.open(path), io.BytesIO()
        if is_deep_colour(path):
            with pytest.raises(UnsupportedImageError, match="8 bits"):
                eigcodec.encode(path, lossless=True)
            with pytest.raises(UnsupportedImageError, match="8 bits"):
                original.save(file, "EIG", lossless=True)
            continue
        assert np.array_equal(eigcodec.decode(eigcodec.encode(path, lossless=True, effort="fast")), original)
        original.save(file, "EIG", lossless=True, effort="fast")
        copy = Image.open(file)
        assert np.array_equal(ImageOps.exif_transpose(copy), ImageOps.exif_transpose(original)), path
        assert (copy.mode, copy.getpalette()) == (original.mode, original.getpalette()), path
        assert copy.has_transparency_data == original.has_transparency_data, path
        assert all(copy.info.get(key) == original.info.get(key) for key in COLOUR_INFORMATION), path


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
def test_the_cli_keeps_the_look_and_the_metadata(tmp_path):
    paths = small_files()
    lines = [
        ["encode", "--files-from", "-", "-o", f"{tmp_path}/eig", "--psnr", "35", "--effort", "fast"],
        ["decode", f"{tmp_path}/eig", "-o", f"{tmp_path}/back"],
    ]
    for line in lines:
        result = CliRunner().invoke(main, line, input="\n".join(map(str, paths)))
        assert result.exit_code == 0, result.output
    for path in paths:
        [decoded] = (tmp_path / "back" / path.parent.name).glob(f"{path.stem}.*")
        original, copy = Image.open(path), Image.open(decoded)
        original.load()
        for key in (*COLOUR_INFORMATION, "exif", "xmp"):
            assert copy.info.get(key) == original.info.get(key), (path, key)
        assert copy.info.get("dpi", (1, 1)) == pytest.approx(original.info.get("dpi", (1, 1)), abs=0.02), path
        assert copy.has_transparency_data == original.has_transparency_data, path
        if original.mode == "I;16":
            assert psnr(copy, original, peak=65535) >= 35, path
        else:
            mode = "CMYK" if original.mode == "CMYK" else "RGB"
            assert psnr(copy.convert(mode), original.convert(mode)) >= 35, path


def test_all_orientations_display_correctly():
    for path in require("formats").glob("exif/*.jpg"):
        original, file = Image.open(path), io.BytesIO()
        original.thumbnail((90, 90))
        original.save(file, "EIG")
        assert psnr(ImageOps.exif_transpose(Image.open(file)), ImageOps.exif_transpose(original)) > 30, path
