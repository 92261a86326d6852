from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eigcodec
from tests.pictures import image_in, scene


def test_a_folder_gets_formats_that_hold_each_image(cli):
    Path("in").mkdir()
    for mode in ("RGBA", "CMYK"):
        image_in(mode).save(f"in/{mode}.eig")
    assert cli("decode", "in", "-o", "out").stdout.startswith("decoded 2 files: ")
    assert {path.name: Image.open(path).mode for path in Path("out").iterdir()} == {
        "RGBA.png": "RGBA",
        "CMYK.tif": "CMYK",
    }


@pytest.mark.parametrize(("mode", "loss"), [("RGBA", "alpha"), ("I;16", "16-bit")])
def test_a_format_that_cannot_hold_the_image_stops_it(cli, mode, loss):
    image_in(mode).save("a.eig")
    assert loss in cli("decode", "a.eig", "-o", "a.jpg", status=1).stderr
    assert not Path("a.jpg").exists()


def test_metadata_that_has_no_place_is_named(cli):
    image_in("RGB").save("a.eig", icc_profile=b"profile")
    assert "no place for its ICC profile" in cli("decode", "a.eig", "-o", "a.ppm").stderr


def test_the_original_is_not_replaced(cli):
    image_in("RGB").save("a.png")
    original = Path("a.png").read_bytes()
    cli("encode", "a.png")
    assert "a.png already exists" in cli("decode", "a.eig", status=1).stderr
    assert Path("a.png").read_bytes() == original


def test_region_reduce_and_partial(cli, small_basis):
    data = eigcodec.encode(scene(160, 128), small_basis("multiscale"), quality=80)
    Path("a.eig").write_bytes(data)
    cli("decode", "a.eig", "-o", "region.png", "--region", "10,20,50,40")
    assert np.array_equal(Image.open("region.png"), eigcodec.decode(data)[20:40, 10:50])
    cli("decode", "a.eig", "-o", "small.png", "--reduce", 2)
    assert Image.open("small.png").size == (80, 64)
    assert "truncated" in cli("decode", "-", "-o", "start.png", input=data[:-20], status=1).stderr
    assert "80x64" in cli("decode", "-", "-o", "start.png", "--partial", input=data[:-20]).stderr
    assert np.array_equal(Image.open("start.png"), Image.open("small.png"))
