import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.testing import require_files
from eigcodec.coding.quantiser import step_for_quality
from eigcodec.errors import OptionError
from eigcodec.format.basis import BUILTIN_PATH, builtin_basis
from eigcodec.images.reading import read_picture
from tests.pictures import psnr, scene


@pytest.fixture(scope="module")
def coder():
    return builtin_basis().coder


def content(kind, width, height, channels):
    noise = np.random.default_rng(width).integers(0, 256, (height, width, channels), np.uint8)
    return {
        "scene": np.atleast_3d(scene(width, height, channels)),
        "noise": noise,
        "extremes": (noise >> 7) * np.uint8(255),
        "flat": np.full_like(noise, noise[0, 0]),
    }[kind]


pictures = st.builds(
    content,
    st.sampled_from(["scene", "noise", "extremes", "flat"]),
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from([1, 3]),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(pictures, st.integers(0, 255), st.sampled_from(["fast", "default", "max"]), st.integers(0, 3))
def test_decoding_gives_the_encoders_own_picture(coder, pixels, step, effort, count):
    references = [
        np.roll(pixels, (shift, -2 * shift), (0, 1)) // np.uint8(1 + shift // 2) for shift in range(count)
    ]
    if references:
        encoded = coder.encode_from(references, pixels, step, effort)
        decoded = coder.decode_from(references, encoded.layers, step)
    else:
        encoded = coder.encode(pixels, step, effort)
        decoded = coder.decode(encoded.layers, pixels.shape, step)
    assert (decoded == encoded.pixels).all()
    # Whatever the content, the error is under a step. A few pixels may not be worth the bits of a block.
    steps = 1 + 3 / np.sqrt(pixels[..., 0].size)
    assert np.sqrt(np.mean((decoded - pixels.astype(float)) ** 2)) < 0.7 + steps * 0.5 * 2 ** (step / 24)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_batch_decodes_as_its_images_do_one_by_one(coder, channels):
    images = [np.atleast_3d(scene(150, 133, channels, seed=seed)) for seed in range(9)]
    references = [images[: number % 4] for number in range(len(images))]
    steps = range(100, 190, 10)
    encoded = [
        coder.encode_from(own, image, step, "fast") if own else coder.encode(image, step, "default")
        for own, image, step in zip(references, images, steps, strict=True)
    ]
    out = np.empty_like(images)
    coder.decode_many([each.layers for each in encoded], steps, references, out)
    assert (out == [each.pixels for each in encoded]).all()


def test_a_batch_whose_parts_disagree_is_refused(coder):
    with pytest.raises(OptionError, match="each image of a batch"):
        coder.decode_many([[b""]], [100], [[]], np.empty((2, 16, 16, 3), np.uint8))
    with pytest.raises(OptionError, match="own shape"):
        coder.decode_many([[b""]], [100], [[scene(8, 8, 3)]], np.empty((1, 16, 16, 3), np.uint8))


def test_members_of_archives_go_without_the_filter_unless_effort_is_max(coder):
    pixels, quick = scene(96, 80, 3), coder.for_batches()
    filtered, plain = (each.encode(pixels, 150, "default") for each in (coder, quick))
    assert psnr(plain.pixels, pixels) < psnr(filtered.pixels, pixels)
    assert (coder.decode(plain.layers, pixels.shape, 150) == plain.pixels).all()
    assert quick.encode(pixels, 150, "max").layers == coder.encode(pixels, 150, "max").layers


def test_finer_steps_give_more_bytes_and_less_error(coder):
    pixels = scene(96, 80, 3)
    results = [coder.encode(pixels, step, "default") for step in range(200, 0, -20)]
    assert np.diff([len(result.layers[0]) for result in results]).min() > 0
    assert np.diff([psnr(result.pixels, pixels) for result in results]).min() > 0


def test_shifted_references_make_an_image_cheap(coder):
    texture = np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)
    picture = np.asarray(read_picture(texture).resized((100, 100)).to_pixels(3))
    pixels, reference = picture[8:88, 8:88].copy(), picture[10:90, 5:85].copy()
    alone, guided = (
        coder.encode(pixels, 120, "default"),
        coder.encode_from([reference], pixels, 120, "default"),
    )
    assert len(guided.layers[0]) < 0.5 * len(alone.layers[0])
    assert psnr(guided.pixels, pixels) > psnr(alone.pixels, pixels) - 0.5


@pytest.mark.parametrize(("quality", "expected"), [(0, 25), (100, 50)])
def test_quality_spans_25_to_50_db_on_photos(coder, quality, expected):
    crops = [read_picture(path).to_pixels()[128:384, 128:384].copy() for path in require_files("photos")[::6]]
    results = [psnr(coder.encode(crop, step_for_quality(quality), "fast").pixels, crop) for crop in crops]
    assert np.mean(results) == pytest.approx(expected, abs=2)


def test_the_built_in_basis_is_at_most_2_mb():
    assert BUILTIN_PATH.stat().st_size <= 2_000_000


DECODE = """
import hashlib, sys, numpy as np
from eigcodec.format.basis import builtin_basis
arrays = np.load(sys.argv[1])
pixels = builtin_basis().coder.decode_from([arrays["reference"]], [arrays["stream"].tobytes()], 125)
print(hashlib.sha256(pixels).hexdigest())
"""


@pytest.mark.parametrize(
    "machine",
    [{"OPENBLAS_CORETYPE": "Nehalem"}, {"OPENBLAS_CORETYPE": "Sandybridge", "NUMBA_CPU_NAME": "generic"}],
    ids=["other BLAS", "generic processor"],
)
def test_other_processors_decode_the_same_pixels(coder, tmp_path, machine):
    pixels, reference = scene(131, 97, 3), scene(131, 97, 3, seed=1)
    reference[:, :60] = pixels[:, 2:62]
    encoded = coder.encode_from([reference], pixels, 125, "max")
    np.savez(tmp_path / "case.npz", reference=reference, stream=np.frombuffer(encoded.layers[0], np.uint8))
    command = [sys.executable, "-c", DECODE, tmp_path / "case.npz"]
    printed = subprocess.run(command, env=os.environ | machine, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == hashlib.sha256(encoded.pixels).hexdigest()
