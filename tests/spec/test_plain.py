"""The decoder in spec/plain, which was written from the specification alone, agrees with eigcodec."""

import functools
import re
import sys
import zlib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.errors import DamagedFileError
from spec import plain
from spec.plain import blocks, eig, eiga, global_, lossless, lossless_predicted, transforms
from tests.pictures import MODES, image_in, lookalikes, scene

BUILTIN_BYTES = (files("eigcodec") / "data" / "builtin.eigb").read_bytes()
BUILTIN = plain.read_basis(BUILTIN_BYTES)
SIZE = (35, 33)


def noise(shape, end=256, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, end, shape).astype(dtype)


@functools.cache
def trained(transform, channels):
    options = {"global": {"components": 6}, "hybrid": {"components": 4, "exemplars": True}}.get(transform, {})
    return eigcodec.train(lookalikes(12, *SIZE, channels), transform, effort="fast", **options)


@functools.cache
def bases(basis=None):
    return [BUILTIN] if basis is None else [BUILTIN, plain.read_basis(basis.to_bytes())]


def agree(data, basis=None):
    """Checks that both decoders give the same samples, and returns the parsed file."""
    np.testing.assert_array_equal(plain.decode(data, bases(basis)), eigcodec.decode(data, basis), strict=True)
    return eig.read_file(data, bases(basis))


def agree_on(image, basis=None, **options):
    return agree(eigcodec.encode(image, basis, **options), basis)


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def check(data):
    return zlib.crc32(data).to_bytes(4, "little")


def file_of(streams, size=(2, 2), *, rgb=False, layers=0, level=0, records=None, basis=None):
    """A file in the large form whose checks hold, whatever is in it."""
    digest = bases(basis)[-1].digest
    header = b"\xe1\x67" + digest[:3] + bytes([0xF0 | rgb << 3 | layers])
    header += b"".join((side - 1).to_bytes(4, "little") for side in size)
    header += bytes([level]) if layers else number(level)
    for tag, content in (records or {}).items():
        header += bytes([tag]) + number(len(content)) + content
    header += b"\0" + check(digest) + number(len(streams))
    header += b"".join(number(len(stream)) + check(stream) for stream in streams)
    return header + check(header) + b"".join(streams)


@pytest.fixture
def watch(monkeypatch):
    """`watch(owner, name, note)` gives a list that gains `note(*arguments)` at each call of that function."""

    def start(owner, name, note=lambda *arguments: arguments):
        notes, function = [], getattr(owner, name)

        def watched(*arguments):
            notes.append(note(*arguments))
            return function(*arguments)

        monkeypatch.setattr(owner, name, watched)
        return notes

    return start


@pytest.fixture
def models(watch):
    """The name of the model of each plane decoded."""
    return watch(transforms, "load_model", lambda basis, name, guided: name)


def test_the_plain_decoder_needs_only_numpy_and_zstandard():
    source = "".join(path.read_text() for path in Path(plain.__file__).parent.glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", source, re.MULTILINE))
    assert imported - sys.stdlib_module_names == {"numpy", "zstandard"}


# The container


@pytest.mark.parametrize("mode", MODES)
def test_lossless_modes(mode):
    image = agree_on(image_in(mode, 23, 17), lossless=True).description
    assert (image.mode, image.layers, image.level) == (mode, 0, 0)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize(("rate", "layers"), [({"quality": 70}, 1), ({"max_error": 3}, 0)], ids=str)
def test_lossy_modes(mode, rate, layers):
    image = agree_on(image_in(mode, 23, 17), **rate).description
    assert (image.mode, image.layers) == (mode, layers)
    assert image.level > 0


@pytest.mark.parametrize(("size", "form"), [((1, 1), 0), ((1, 13), 1), ((13, 2), 1), ((259, 3), 2)], ids=str)
@pytest.mark.parametrize("rate", [{"quality": 80}, {"lossless": True}], ids=str)
def test_size_forms(size, form, rate):
    data = eigcodec.encode(scene(*size), **rate)
    agree(data)
    assert data[5] >> 4 == form


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_transparency_and_metadata(mode):
    image = image_in(mode, 13, 11)
    image.info.update(transparency=3 if mode == "P" else (1, 2, 3), dpi=(300, 300))
    assert {eig.TRANSPARENCY, 10} <= agree_on(image, lossless=True).description.records.keys()


@pytest.mark.parametrize(("mode", "rate"), [("CMYK", {"quality": 50}), ("LA", {"max_error": 2})], ids=str)
def test_tiles(small_tiles, mode, rate):
    file = agree_on(image_in(mode, 69, 67), effort="fast", **rate)
    assert file.description.large
    assert len(file.streams) == 4 * 2


def test_tiles_with_fewer_layers_than_the_image(small_tiles):
    file = agree_on(image_in("LA", 101, 67), trained("multiscale", 1), effort="fast")
    assert file.description.layers == 3
    assert [bool(stream) for stream in file.streams[8:]] == [1, 1, 0, 0, 1, 0, 0, 0]


def test_an_embedded_basis_is_used_with_its_parent():
    basis = trained("block", 1)
    data = eigcodec.encode(scene(*SIZE, 3), basis, embed=True)
    np.testing.assert_array_equal(plain.decode(data, [BUILTIN]), eigcodec.decode(data), strict=True)
    with pytest.raises(plain.InvalidError, match="parent"):
        plain.decode(data, [])


def test_a_file_is_not_decoded_without_its_basis():
    with pytest.raises(plain.InvalidError, match="no basis fits"):
        plain.decode(eigcodec.encode(scene(), trained("block", 1)), [BUILTIN])


@pytest.mark.parametrize("form", ["small", "large"])
def test_every_damaged_or_missing_byte_is_noticed(form):
    data = eigcodec.encode(image_in("LA", 5, 4))
    file = agree(data)
    if form == "large":
        data = file_of(file.streams, (5, 4), layers=1, level=9, records={eig.MODE: b"\2"})
        file = agree(data)
    assert file.description.large == (form == "large")
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            with pytest.raises(plain.InvalidError):
                plain.decode(damaged, [BUILTIN])


STORED = b"\0\1\2\3\4"
ALLOWED = {
    "an unknown even record": {"records": {200: b"later"}},
    "bytes after a record's fields": {"records": {1: b"\0x", 3: b"\1\1x", 7: b"\0\0x"}},
    "indices without a palette": {"records": {1: b"\5"}},
    "indices past the palette": {"records": {1: b"\5", 5: b"\3rgb"}},
    "stored samples with a maximum error": {"level": 5},
    "a layer to spare": {"streams": [b"abc", b"ignored"], "layers": 2, "level": 100},
    "an empty layer": {"streams": [b""], "layers": 1, "level": 100},
}
FORBIDDEN = {
    "an unknown odd record": {"records": {201: b""}},
    "falling tags": {"records": {200: b"", 100: b""}},
    "an unknown mode": {"records": {1: b"\x08"}},
    "empty tiles": {"records": {3: b"\0\1"}},
    "a palette for grey": {"records": {5: b"\3rgb"}},
    "part of a palette entry": {"records": {1: b"\5", 5: b"\4rgbr"}},
    "a transparent colour with alpha": {"streams": [STORED] * 2, "records": {1: b"\2", 7: b"\0\0"}},
    "half a transparent colour": {"records": {7: b"\0"}},
    "inexact indices": {"records": {1: b"\5"}, "level": 1},
    "an error beyond the peak": {"level": 256},
    "a stream too many": {"streams": [STORED] * 2},
    "a tile too large": {"streams": [b""], "size": (2049, 2049), "layers": 1},
    "an empty lossless stream": {"streams": [b""]},
    "an unknown method": {"streams": [b"\5"]},
    "too many stored samples": {"streams": [STORED + b"\5"]},
    "labels in colour": {"streams": [b"\4"], "rgb": True},
}


@pytest.mark.parametrize("case", ALLOWED)
def test_both_accept(case):
    agree(file_of(**{"streams": [STORED]} | ALLOWED[case]))


@pytest.mark.parametrize("case", FORBIDDEN)
def test_both_refuse(case):
    data = file_of(**{"streams": [STORED]} | FORBIDDEN[case])
    with pytest.raises(eigcodec.EigError):
        eigcodec.decode(data)
    with pytest.raises(plain.InvalidError):
        plain.decode(data, [BUILTIN])


def test_both_refuse_an_embedded_basis_that_does_not_fit():
    data = file_of([STORED], records={eig.BASIS: trained("global", 1).to_bytes()})
    with pytest.raises(DamagedFileError):
        eigcodec.decode(data)
    with pytest.raises(plain.InvalidError, match="no basis fits"):
        plain.decode(data, [BUILTIN])


# Bases


@pytest.mark.parametrize("transform", ["block", "hybrid", "multiscale", "global"])
def test_a_basis_has_the_same_tables(transform):
    basis = trained(transform, 3)
    read = plain.read_basis(basis.to_bytes())
    assert (read.digest, read.transform) == (basis.digest, transform)
    assert read.tables
    for name, table in read.tables.items():
        np.testing.assert_array_equal(table, basis.tables[name], strict=True)


def test_a_basis_with_the_wrong_digest_is_refused():
    data = bytearray(trained("global", 1).to_bytes()[:-4])
    data[20] ^= 1
    with pytest.raises(plain.InvalidError, match="wrong digest"):
        plain.read_basis(bytes(data) + check(data))


# Transforms


@pytest.mark.parametrize(
    ("effort", "passes"), [("fast", []), ("default", [0]), ("max", [0, 1, 2, 0, 1, 0, 1])]
)
def test_efforts(watch, effort, passes):
    seen = watch(blocks, "filter_pass", lambda plane, p, *_: p)
    agree_on(scene(45, 37, 3), effort=effort, quality=40)
    assert seen == passes


def test_every_size_of_block(watch):
    levels = watch(blocks.Blocks, "paint", lambda self, L, *_: L)
    for quality in (0, 30, 100):
        agree_on(scene(69, 61, 3), quality=quality)
    assert set(levels) == {0, 1, 2}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("rate", [{"quality": 70}, {"lossless": True}], ids=str)
def test_a_trained_block_basis(channels, rate):
    basis = trained("block", channels)
    assert agree_on(lookalikes(13, *SIZE, channels)[12], basis, **rate).basis.digest == basis.digest


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("quality", [30, 100])
def test_global(channels, quality):
    file = agree_on(lookalikes(13, *SIZE, channels)[12], trained("global", channels), quality=quality)
    assert (file.basis.transform, file.description.layers) == ("global", 1)


@pytest.mark.parametrize(
    ("size", "channels", "expected"),
    [
        ((31, 40), 1, ["luma"]),
        ((35, 33), 1, ["luma", "scale0"]),
        ((67, 65), 3, ["luma", "scale1", "scale0"]),
        ((257, 259), 1, ["luma", "scale2", "scale1", "scale0"]),
    ],
    ids=str,
)
def test_multiscale_and_its_previews(models, size, channels, expected):
    basis = trained("multiscale", channels)
    data = eigcodec.encode(scene(*size, channels), basis, effort="fast")
    file = agree(data, basis)
    assert models[::channels] == expected
    shape, step = (*size[::-1], channels), file.description.level
    for k in range(1, len(expected)):
        preview = transforms.decode(file.streams[:-k], file.basis, shape, step, [])
        np.testing.assert_array_equal(preview.squeeze(), eigcodec.decode(data, basis, reduce=1 << k))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("guide", ["components", "exemplars", "declined", "another size"])
def test_hybrid(watch, models, channels, guide):
    basis, members = trained("hybrid", channels), lookalikes(13, *SIZE, channels)
    basis = basis.without("exemplars/") if guide == "components" else basis
    image = {
        "components": members[12],
        "exemplars": np.roll(members[2], 2, axis=1),
        "declined": noise(members[0].shape),
        "another size": scene(33, 35, channels),
    }[guide]
    kinds = watch(transforms, "read_hybrid_guides")
    syntheses = watch(global_.Components, "read_picture")
    mixes = watch(transforms, "read_reference_guides")
    agree_on(image, basis, quality=70)
    assert bool(kinds) == (guide != "another size")
    assert bool(syntheses) == (guide == "components")
    assert bool(mixes) == (guide == "exemplars")
    assert ("guided" in models) == (guide in ("components", "exemplars"))


def test_hybrid_without_learned_classes(models):
    basis = eigcodec.train(lookalikes(12, *SIZE), "hybrid", effort="fast", components=4, classes=0)
    file = agree_on(lookalikes(13, *SIZE)[12], basis)
    assert models == ["guided"]
    assert len(file.basis.tables["guided/0/atoms"]) <= 3


def test_an_image_that_hybrid_can_guide_is_kept_whole(small_tiles):
    images = lookalikes(12, 67, 65)
    basis = eigcodec.train(images, "hybrid", effort="fast", components=2, classes=0)
    for image, is_whole in ((images[0], True), (scene(65, 67), False)):
        file = agree_on(image, basis)
        assert (eig.TILES not in file.description.records) == is_whole
        assert transforms.keeps_whole(file.basis, (*image.shape, 1)) == is_whole


@pytest.mark.parametrize("count", [1, 2, 3])
def test_any_mix_of_exemplars(watch, count):
    # The kind and the count take two bits each. Exemplars 3, 5 and 7 follow, as far as they are read.
    basis, counts = (
        trained("hybrid", 3),
        watch(transforms, "read_reference_guides", lambda _, refs: len(refs)),
    )
    stream = bytes([0x80 | count << 4 | 3, 0x57]) + noise(600, seed=count).tobytes()
    agree(file_of([stream], SIZE, rgb=True, layers=1, level=90, basis=basis), basis)
    assert counts == [count]


@pytest.mark.parametrize("step", [0, 100, 255])
@pytest.mark.parametrize("transform", ["block", "global"])
@pytest.mark.parametrize("stream", [noise(2000).tobytes(), b"\xff" * 2000], ids=["noise", "ones"])
def test_any_bytes_are_a_layer(transform, step, stream):
    basis = trained("global", 3) if transform == "global" else None
    agree(file_of([stream], SIZE, rgb=True, layers=1, level=step, basis=basis), basis)


# The lossless coder

LABELS = np.array([3, 200, 90, 17], np.uint8)[noise((9, 30), 4)]
METHODS = {
    "stored colour": (noise((9, 11, 3)), 0, lossless.STORED),
    "stored, 1 bit": (noise((9, 11), 2, bool), 0, lossless.STORED),
    "stored, 11 bits": (noise((19, 21), 2048, np.uint16), 0, lossless.STORED),
    "predicted": (scene(33, 27), 0, lossless.PREDICTED),
    "predicted, four channels": (image_in("CMYK", 27, 21), 0, lossless.PREDICTED),
    "predicted, bounded": (scene(27, 21, 3), 2, lossless.PREDICTED),
    "predicted, 12 bits": (image_in("I;16", 45, 37), 0, lossless.PREDICTED),
    "ranks, 16 bits": (scene(45, 37) * np.uint16(257), 0, lossless.PREDICTED_RANKS),
    "ranks in colour": (scene(33, 27, 3) // 5 * 5, 0, lossless.PREDICTED_RANKS),
    "repeats": (np.tile(scene(9, 7, 3), (5, 5, 1)), 0, lossless.REPEATS),
    "repeats, bounded": (np.tile(scene(9, 7, 3), (5, 5, 1)), 2, lossless.REPEATS),
    "repeats, 16 bits": (np.tile(noise((7, 9), 65536, np.uint16), (5, 5)), 0, lossless.REPEATS),
    "repeats, 1 bit": (image_in("1", 69, 67), 0, lossless.REPEATS),
    "labels": (np.tile(LABELS, (3, 1)), 0, lossless.REPEATED_LABELS),
}


@pytest.mark.parametrize("case", METHODS)
def test_lossless_methods(case):
    image, error, method = METHODS[case]
    effort = "max" if method == lossless.REPEATED_LABELS else "default"
    assert agree_on(image, max_error=error, effort=effort).streams[0][0] == method


def test_a_large_image_has_weights_of_its_own():
    stream = agree_on(scene(200, 200), lossless=True, effort="fast").streams[0]
    assert stream[0] == lossless.PREDICTED
    assert stream[41] == 0  # Not tuned.


def test_adjustments_are_read_for_each_role(watch):
    # They pay only in images that are too slow to decode here, so these are made up.
    adjustments = watch(lossless_predicted, "adjusted")
    weights = b"".join(BUILTIN.tables[f"lossless/{r}/linear"].astype("<i2").tobytes() for r in range(3))
    agree(file_of([b"\1" + weights + b"\1" + noise(9000).tobytes()], (400, 100), rgb=True))
    assert len(adjustments) == 3


@pytest.mark.parametrize("method", [lossless.PREDICTED, lossless.REPEATS, lossless.REPEATED_LABELS])
@pytest.mark.parametrize("error", [0, 3])
@pytest.mark.parametrize("body", [noise(400).tobytes(), b"\xff" * 400], ids=["noise", "ones"])
def test_any_bytes_are_a_lossless_body(method, error, body):
    agree(file_of([bytes([method]) + body], (21, 11), level=error))


@pytest.mark.parametrize("mode", [b"\6", b"\7\x10"], ids=["1 bit", "16 bits"])
def test_any_bytes_are_predicted_samples_of_any_depth(mode):
    agree(file_of([b"\1" + noise(600).tobytes()], (21, 11), records={eig.MODE: mode}))


# Archives


def agree_on_archive(path, data=None):
    archive = plain.Archive(data or path.read_bytes(), [BUILTIN])
    with eigcodec.Archive(path) as expected:
        assert len(archive.members) == len(expected)
        for member in range(len(expected)):
            np.testing.assert_array_equal(archive.decode(member), expected[member], strict=True)
    return archive


@pytest.mark.parametrize("transform", [None, "hybrid"])
def test_an_archive_with_guides_and_duplicates(tmp_path, transform):
    frames = {f"{n}.png": np.roll(scene(*SIZE, 3, seed=5), n % 4, axis=1) for n in range(5)}
    basis = trained(transform, 3) if transform else eigcodec.Basis.from_bytes(BUILTIN_BYTES)
    eigcodec.pack(frames, tmp_path / "a.eiga", basis, quality=80, workers=1)
    members = agree_on_archive(tmp_path / "a.eiga").members
    assert any(member.links and member.form.storage == eiga.CODED for member in members)
    assert members[4].form.storage == eiga.DUPLICATE


def test_an_appended_archive_of_many_modes_is_read_and_mended(tmp_path):
    path, basis = tmp_path / "a.eiga", trained("block", 1)
    for mode in MODES:
        (tmp_path / "images" / mode[0]).mkdir(parents=True, exist_ok=True)
        image_in(mode, 13, 11).save(tmp_path / "images" / mode[0] / f"{len(mode)}.tif", dpi=(300, 300))
    eigcodec.pack(tmp_path / "images", path, basis, lossless=True, workers=1)
    eigcodec.pack({"late.png": scene(13, 11, seed=7)}, path, basis, quality=50, append=True, workers=1)
    data = bytearray(path.read_bytes())
    data[eiga.read_header(bytes(data))[0] + 9] ^= 0xFF
    data[7] ^= 0xFF
    members = agree_on_archive(path, bytes(data)).members
    assert {member.form.description.mode for member in members} == set(MODES)
    assert (members[0].name, members[0].label) == (b"1/1.tif", b"1")


def test_a_kept_file_comes_back_as_its_bytes(tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(scene(69, 67, 3)).save(tmp_path / "images" / "a.jpg", quality=30)
    eigcodec.pack(tmp_path / "images", tmp_path / "a.eiga", trained("block", 3), lossless=True, workers=1)
    archive = plain.Archive((tmp_path / "a.eiga").read_bytes(), [BUILTIN])
    assert archive.decode(0) == (tmp_path / "images" / "a.jpg").read_bytes()
