import math

import numpy as np
import pytest

import eigcodec
from eigcodec.codec import Rate, encode_picture
from eigcodec.codec.rate import search_level
from eigcodec.errors import OptionError, RateError
from eigcodec.format.basis import Basis
from eigcodec.format.eig import read_header
from eigcodec.images.reading import read_picture
from tests.pictures import image_in, psnr, scene
from tests.toys import Toy


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quality": 101}, "from 0 to 100, not 101"),
        ({"quality": "high"}, "not 'high'"),
        ({"psnr": math.nan}, "not nan"),
        ({"max_bytes": 0}, "at least 1"),
        ({"max_error": 1.5}, "whole number"),
        ({"quality": 5, "lossless": True}, "quality and lossless"),
        ({"effort": "slow"}, "fast, default, max"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(OptionError, match=message):
        eigcodec.encode(scene(), **options)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("curve", [lambda x: x / 9, lambda x: x**3, np.sign, lambda x: math.inf * x])
def test_the_search_finds_the_boundary_of_any_monotonic_curve(curve, sign):
    for boundary in (0, 1, 77, 254, 255):
        tried = []

        def attempt(step, boundary=boundary, tried=tried):
            tried.append(step)
            return curve(sign * (step - boundary) + 0.5), step

        assert search_level(attempt, 100, sign * 0.2) == (True, boundary)
        assert len(tried) <= 14
    assert search_level(lambda step: (-1, step), 100, sign * 0.2) == (False, 255 if sign > 0 else 0)


@pytest.mark.parametrize("floor", [28, 36.5, 44])
def test_a_psnr_floor_is_met_and_the_next_step_would_miss_it(floor):
    pixels = scene(channels=3)
    data = eigcodec.encode(pixels, psnr=floor)
    coarser = encode_picture(read_picture(pixels), rate=Rate(step=read_header(data).layout.step + 1))
    assert psnr(pixels, eigcodec.decode(coarser)) < floor <= psnr(pixels, eigcodec.decode(data))


def test_a_floor_beyond_eight_bits_is_met_without_going_lossless():
    image = image_in("I;16")
    data = eigcodec.encode(image, psnr=66)
    assert 66 <= psnr(image, eigcodec.decode(data), 4095) < 70
    assert read_header(eigcodec.encode(image, psnr=math.inf)).layout.lossless


def test_a_transform_with_a_ceiling_points_to_hybrid(install):
    install(limited=Toy(worst_step=150))
    with pytest.raises(RateError, match=r"reaches only \d\d\.\d dB.*hybrid"):
        eigcodec.encode(scene(), Basis("limited", {}), psnr=45)


@pytest.mark.parametrize("ceiling", [300, 500, 1000])
def test_a_size_ceiling_counts_metadata_and_is_used_up(ceiling):
    image = image_in("RGB")
    image.info["xmp"] = np.random.default_rng(0).bytes(100)
    assert 0.85 * ceiling < len(eigcodec.encode(image, max_bytes=ceiling)) <= ceiling


def test_a_generous_ceiling_gives_the_exact_image():
    image = image_in("I;16")
    np.testing.assert_array_equal(eigcodec.decode(eigcodec.encode(image, max_bytes=10**6)), image)


def test_an_impossible_ceiling_gives_the_least_size():
    with pytest.raises(RateError, match=r"does not fit in 5 bytes: it takes at least \d+"):
        eigcodec.encode(scene(), max_bytes=5)
