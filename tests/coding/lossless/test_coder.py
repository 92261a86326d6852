import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from corpus.testing import require_files
from eigcodec.coding import lossless
from eigcodec.coding.lossless.coder import Method
from eigcodec.errors import DamagedBasisError, DamagedFileError, OptionError
from eigcodec.format.basis import builtin_basis

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
shapes = st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 4))


@pytest.fixture(scope="module")
def coder():
    return builtin_basis().lossless_coder


def lossless_tables():
    return {name: table for name, table in builtin_basis().tables.items() if name.startswith("lossless/")}


def smooth(shape, bits=8, seed=0):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), (3, 3, 1), mode="wrap")
    return np.rint(np.clip(0.5 + 4 * field, 0, 1) * ((1 << bits) - 1)).astype(np.uint16)


def noise(shape, bits=8, seed=0):
    return np.random.default_rng(seed).integers(1 << bits, size=shape, dtype=np.uint16)


def spiked(shape, bits, seed):
    """Outliers in a smooth image take the escape."""
    return np.where(noise(shape, 6, seed) == 0, noise(shape, bits, seed + 1), smooth(shape, bits, seed) // 8)


def tiled(shape, bits, seed):
    return np.tile(noise((5, 4, shape[2]), bits, seed), (8, 10, 1))[: shape[0], : shape[1]]


def sparse(shape, bits, seed):
    return smooth(shape, bits // 2 + 1, seed) << (bits - bits // 2 - 1)


def text(mode):
    image = Image.new(mode, (400, 300), "white")
    for line in range(20):
        ImageDraw.Draw(image).text(
            (4, 14 * line),
            f"{line**5}: the quick brown fox jumps {line} times",
            "black" if mode == "1" else "navy",
        )
    return image


def samples_of(image):
    array = np.atleast_3d(np.asarray(image))
    return array.astype(np.uint8) if array.dtype == bool else array


def saved_size(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.tell()


def round_trip(coder, samples, bits=8, max_error=0, effort="default"):
    before = samples.copy()
    payload, promised = coder.encode(samples, bits, max_error, effort)
    decoded = coder.decode(payload, samples.shape, bits, max_error)
    assert np.array_equal(samples, before)
    assert decoded.dtype == promised.dtype == (np.uint8 if bits <= 8 else np.uint16)
    assert np.array_equal(decoded, promised)
    assert np.abs(decoded.astype(int) - samples).max() <= max_error
    return payload


@seeded
@given(
    make=st.sampled_from([smooth, noise, spiked, tiled, sparse]),
    shape=shapes,
    bits=st.integers(1, 16),
    max_error=st.sampled_from([0, 0, 0, 1, 2, 7, 300, 10**6]),
    effort=st.sampled_from(["fast", "default", "max"]),
    seed=st.integers(0, 99),
)
def test_no_sample_is_off_by_more_than_asked(coder, make, shape, bits, max_error, effort, seed):
    round_trip(coder, make(shape, bits, seed), bits, max_error, effort)


@pytest.mark.parametrize("shape", [(210, 200, 4), (16, 2500, 1), (2500, 16, 2)])
def test_images_with_their_own_weights_round_trip(coder, shape):
    assert round_trip(coder, smooth(shape, 12), 12)[0] == Method.PREDICTED


@pytest.mark.parametrize("shape", [(1, 41_000, 1), (41_000, 1, 1), (8_000, 6, 2)])
def test_thin_images_shrink(coder, shape):
    samples = smooth(shape) // 2
    assert len(round_trip(coder, samples)) < 0.8 * samples.size


@pytest.mark.parametrize("channels", [1, 4])
def test_effort_tunes_the_networks_to_a_large_image(coder, channels):
    shape = (280, 256, channels)
    # No photograph is noisy only where it is of middling brightness.
    base = smooth(shape, 15)
    samples = base + np.where(abs(base.astype(int) - 2**14) < 2000, noise(shape, 13), noise(shape, 7))
    assert len(round_trip(coder, samples, 16)) < 0.99 * len(round_trip(coder, samples, 16, effort="fast"))


def test_strides_do_not_change_the_bytes(coder):
    view = smooth((30, 60, 3)).astype(np.uint8)[::-1, ::2].transpose(1, 0, 2)
    assert round_trip(coder, view) == round_trip(coder, view.copy())


@pytest.mark.parametrize("bits", [1, 5, 8, 12, 16])
def test_noise_grows_by_one_byte_at_most(coder, bits):
    assert len(round_trip(coder, noise((48, 40, 3), bits), bits)) <= 1 + 48 * 40 * 3 * bits // 8


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_text_is_far_smaller_than_png(coder, mode):
    image = text(mode)
    assert len(round_trip(coder, samples_of(image), 1 if mode == "1" else 8)) < 0.7 * saved_size(image, "PNG")


def test_a_flat_plane_is_next_to_free(coder):
    assert len(round_trip(coder, np.full((500, 500, 1), 255, np.uint8))) < 40


def test_stretching_to_16_bits_costs_little(coder):
    narrow = smooth((100, 100, 1))
    assert len(round_trip(coder, narrow * 257, 16)) < len(round_trip(coder, narrow)) + 100


def test_the_order_of_a_palette_matters_little(coder):
    indices = samples_of(Image.fromarray(smooth((150, 150, 3)).astype(np.uint8)).quantize(64))
    shuffled = np.random.default_rng(0).permutation(256).astype(np.uint8)[indices]
    assert len(round_trip(coder, shuffled)) < 1.1 * len(round_trip(coder, indices))


def test_more_error_gives_fewer_bytes(coder):
    samples = smooth((80, 80, 3)) // 2 + noise((80, 80, 3), 4)
    sizes = [len(round_trip(coder, samples, 8, max_error)) for max_error in (0, 1, 2, 4, 8)]
    assert sizes == sorted(set(sizes), reverse=True)


@pytest.mark.parametrize("name", ["orl", "yale", "coil", "lfw", "camera", "fashion"])
def test_the_built_in_basis_beats_webp_and_png(coder, name):
    ours = webp = png = 0
    for path in require_files(name, "test")[:4]:
        with Image.open(path) as image:
            ours += len(round_trip(coder, samples_of(image)))
            webp += saved_size(image, "WEBP", lossless=True)
            png += saved_size(image, "PNG", optimize=True)
    assert ours < 0.95 * min(webp, png)


def test_ct_is_a_quarter_below_png(coder):
    with Image.open(require_files("ct16")[0]) as image:
        assert len(round_trip(coder, samples_of(image), 12)) < 0.75 * saved_size(image, "PNG")


@pytest.mark.parametrize(
    ("shape", "bits", "max_error", "message"),
    [
        ((4, 4, 5), 8, 0, "1 to 4 channels"),
        ((0, 4, 1), 8, 0, "shape"),
        ((4, 4, 1), 17, 0, "not 1 to 16"),
        ((4, 4, 1), 8, -1, "not 0 or more"),
        ((4, 4, 1), 7, 0, "200 does not fit in 7 bits"),
    ],
)
def test_impossible_requests_are_refused(coder, shape, bits, max_error, message):
    with pytest.raises(OptionError, match=message):
        coder.encode(np.full(shape, 200, np.uint8), bits, max_error)


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        (b"", "empty"),
        (b"\x09", "method 9"),
        (b"\x04", "method 4"),
        (b"\x00abc", "take 3 bytes"),
        (b"\x01abc", "weights"),
        (b"\x01" * 400, "weights"),
        (b"\x02\x01\x00\x09\x00\x00", "list of levels"),
        (b"\x02\xff\xff\x00\x00\x00", "more than 8 bits"),
    ],
)
def test_each_kind_of_damage_is_named(coder, payload, message):
    with pytest.raises(DamagedFileError, match=message):
        coder.decode(payload, (200, 200, 3), 8)


@seeded
@given(
    method=st.sampled_from(Method),
    body=st.binary(max_size=300),
    shape=shapes,
    bits=st.integers(1, 16),
    max_error=st.sampled_from([0, 3, 65535]),
    scrambled=st.none() | st.integers(0, 99),
)
def test_any_bytes_and_weights_give_samples_in_range(coder, method, body, shape, bits, max_error, scrambled):
    if scrambled is not None:
        rng = np.random.default_rng(scrambled)
        tables = {
            name: rng.integers(-(2**15), 2**15, table.shape) for name, table in lossless_tables().items()
        }
        shares = tables["lossless/shapes"]
        coder = lossless.load(tables | {"lossless/shapes": (shares > 32_000) * (shares & 511)})
    try:
        decoded = coder.decode(bytes([method]) + body, shape, bits, max_error)
    except DamagedFileError:
        assert method != Method.PREDICTED
    else:
        assert decoded.shape == shape
        assert int(decoded.max()) < 1 << bits


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("lossless/shapes", lambda table: table + 1),
        ("lossless/shapes", lambda table: -table),
        ("lossless/0/linear", lambda table: table[1:]),
        ("lossless/1/layer0", lambda table: table[:, 1:]),
        ("lossless/2/layer1", lambda table: table[1:]),
        ("lossless/2/layer2", lambda table: table.astype(np.int32) + 2**16),
    ],
)
def test_unusable_tables_are_refused_by_name(name, spoil):
    tables = lossless_tables()
    with pytest.raises(DamagedBasisError, match=name):
        lossless.load(tables | {name: spoil(tables[name])})
