import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import eigcodec
from eigcodec.codec import Rate, decode_picture, encode_picture
from eigcodec.codec.decoder import decode_body
from eigcodec.codec.encoder import code_picture
from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.format.basis import builtin_basis
from eigcodec.format.eig import build_file, read_header
from eigcodec.format.layout import Layout
from eigcodec.images.reading import read_picture
from tests.pictures import MODES, image_in, lookalikes, psnr, scene

RATES = st.one_of(
    st.builds(Rate, quality=st.integers(0, 100)),
    st.builds(Rate, max_error=st.integers(0, 300)),
    st.builds(Rate, psnr=st.integers(10, 90)),
    st.just(Rate()),
)
SIDES = st.integers(1, 70)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(MODES), SIDES, SIDES, RATES, st.sampled_from(["builtin", "hybrid", "multiscale"]))
def test_decoding_gives_what_the_encoder_expects(small_basis, mode, width, height, rate, name):
    basis = builtin_basis() if name == "builtin" else small_basis(name)
    picture = read_picture(image_in(mode, width, height))
    coded = code_picture(picture, basis, rate)
    decoded = decode_picture(build_file(coded.layout, coded.streams, basis), basis)
    assert decoded.size == (width, height)
    assert decoded.samples.dtype == coded.samples.dtype == picture.samples.dtype
    np.testing.assert_array_equal(decoded.samples, coded.samples)
    headless = decode_body(Layout.from_bytes(coded.layout.to_bytes()), coded.body, basis)
    np.testing.assert_array_equal(headless, coded.samples)
    source = picture if decoded.mode == mode else picture.expanded()
    if rate.max_error is not None:
        assert np.abs(source.samples.astype(int) - decoded.samples).max() <= rate.max_error
    if rate.psnr is not None:
        assert psnr(source.samples, decoded.samples, 4095 if mode == "I;16" else 255) >= rate.psnr


@pytest.mark.parametrize("mode", MODES)
def test_lossless_keeps_mode_samples_and_palette(mode, basis):
    image = image_in(mode)
    data = eigcodec.encode(image, basis, lossless=True)
    decoded = decode_picture(data).to_image()
    assert (decoded.mode, decoded.getpalette()) == (mode, image.getpalette())
    np.testing.assert_array_equal(eigcodec.decode(data), np.asarray(image), strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_masks_labels_and_measurements_are_lossless_unless_a_rate_is_given(mode):
    assert read_header(eigcodec.encode(image_in(mode))).layout.lossless == (mode in ("1", "P", "I;16"))
    assert not read_header(eigcodec.encode(image_in(mode), quality=50)).layout.lossless


@pytest.mark.parametrize("rate", [{"quality": 10}, {"max_error": 9}])
@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_alpha_is_exact_in_a_lossy_file(mode, rate):
    source = np.asarray(image_in(mode))
    decoded = eigcodec.decode(eigcodec.encode(source, **rate))
    np.testing.assert_array_equal(decoded[..., -1], source[..., -1])
    assert (decoded != source).any()


@pytest.mark.parametrize("rate", [{}, {"quality": 40}, {"max_error": 3}, {"lossless": True}])
@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "I;16"])
def test_palette_and_colour_key_transparency_survive(mode, rate):
    image = image_in(mode)
    image.info["transparency"] = image.getpixel((5, 5))
    decoded = decode_picture(eigcodec.encode(image, **rate)).to_image()
    if mode == "I;16":
        assert (decoded.tobytes(), decoded.info) == (image.tobytes(), image.info)
    else:
        alpha = image.convert("RGBA").getchannel("A")
        assert alpha.getextrema() == (0, 255)
        assert decoded.convert("RGBA").getchannel("A").tobytes() == alpha.tobytes()


@pytest.mark.parametrize("bits", [9, 12, 16])
def test_quality_refers_to_the_depth_in_use(bits):
    grey = scene()
    deep = (grey * ((2**bits - 1) / 255)).round().astype(">u2")
    expected = psnr(grey, eigcodec.decode(eigcodec.encode(grey, quality=50)))
    found = psnr(deep, eigcodec.decode(eigcodec.encode(deep, quality=50)), 2**bits - 1)
    assert found == pytest.approx(expected, abs=0.3)


def test_arrays_of_any_stride_give_the_same_file():
    view = scene(64, 50, 3)[::-2, 3::2, ::-1].transpose(1, 0, 2)
    assert eigcodec.encode(view) == eigcodec.encode(view.copy())


@pytest.mark.parametrize("rate", [Rate(lossless=True), Rate(max_error=2)])
def test_exactness_is_not_promised_for_a_source_that_lost_bits(rate):
    picture = read_picture(scene(channels=3))._replace(depth_reduced=True)
    with pytest.raises(UnsupportedImageError, match="more than 8 bits"):
        encode_picture(picture, rate=rate)


def test_every_kind_of_source_decodes_alike(tmp_path):
    data, path = eigcodec.encode(scene()), tmp_path / "a.eig"
    path.write_bytes(data)
    inside = io.BytesIO(b"before" + data)
    inside.seek(6)
    for source in (bytearray(data), memoryview(data), np.frombuffer(data, "u1"), path, str(path), inside):
        decoded = eigcodec.decode(source)
        np.testing.assert_array_equal(decoded, eigcodec.decode(data))
        assert decoded.flags.writeable
    with pytest.raises(OptionError, match="not Image"):
        eigcodec.decode(Image.new("L", (1, 1)))


def round_trip(pixels, basis):
    data = eigcodec.encode(pixels, basis)
    return data, eigcodec.decode(data).tobytes()


def test_many_threads_share_one_basis(basis):
    images = lookalikes(40)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(round_trip, images, [basis] * 40))
    assert results == [round_trip(image, basis) for image in images]


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_workers_find_the_basis_after_fork_and_spawn(method, basis, small_tiles):
    data = eigcodec.encode(scene(130, 70), basis)
    expected = eigcodec.decode(data, threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        np.testing.assert_array_equal(pool.submit(eigcodec.decode, data, threads=2).result(), expected)
        assert pool.submit(eigcodec.encode, scene(), basis).result() == eigcodec.encode(scene(), basis)
