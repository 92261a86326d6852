import io
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.codec import decode_picture, encode_picture
from eigcodec.errors import DamagedFileError, LimitError, NewerVersionError, OptionError
from eigcodec.format import eig
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.layout import Layout
from eigcodec.format.reader import verify
from eigcodec.format.records import Tag, metadata_from_bytes, metadata_to_bytes
from eigcodec.images.metadata import Metadata
from eigcodec.images.reading import read_picture
from tests.pictures import image_in, scene

METADATA = Metadata(
    icc=b"profile " * 40,
    exif=b"MM\0*",
    xmp=b"<x/>",
    dpi=(11811 * 0.0254, 72.0),
    gamma=0.45455,
    chromaticity=(0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06),
    srgb=0,
    orientation=6,
)


@pytest.mark.parametrize(
    ("size", "overhead"),
    [((1, 1), 11), ((256, 256), 11), ((92, 112), 12), ((384, 288), 14), ((70_000, 1), 18)],
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_overhead(size, overhead, mode):
    layout = Layout(*size, mode, 1, 100)
    data = eig.build_file(layout, [b"body"], builtin_basis())
    assert len(data) == len(b"body") + overhead
    assert eig.read_header(data).layout == Layout.from_bytes(layout.to_bytes()) == layout


def test_the_short_checksum_notices_any_one_bit_in_a_small_file():
    # A CRC is linear, so what a flipped bit does depends only on how many bytes follow it.
    for bit in range(8):
        flipped, plain = zlib.crc32(bytes([1 << bit])), zlib.crc32(b"\0")
        for _ in range(eig.SMALL_FILE_BYTES):
            assert (flipped ^ plain) % (1 << 8 * eig.SMALL_CHECK_BYTES)
            flipped, plain = zlib.crc32(b"\0", flipped), zlib.crc32(b"\0", plain)


def test_files_on_both_sides_of_the_small_limit_read_back():
    forms = set()
    for size in range(eig.SMALL_FILE_BYTES - 16, eig.SMALL_FILE_BYTES + 2):
        data = eig.build_file(Layout(99, 99, "L", 1, 0), [bytes(size)], builtin_basis())
        assert verify(io.BytesIO(data)) == builtin_basis()
        forms.add(eig.read_header(data).large_index is None)
    assert forms == {True, False}


def test_metadata_round_trips_exactly():
    picture = read_picture(scene())._replace(metadata=METADATA)
    assert decode_picture(encode_picture(picture)).metadata == METADATA
    assert metadata_from_bytes(metadata_to_bytes(METADATA)) == METADATA


def test_metadata_that_cannot_be_stored_is_named():
    with pytest.raises(OptionError, match="gamma=-1"):
        metadata_to_bytes(Metadata(gamma=-1))


def test_the_header_is_read_without_numpy_or_the_body(tmp_path):
    data = eigcodec.encode(image_in("RGBA"))
    (tmp_path / "a.eig").write_bytes(data[: eig.read_header(data).size])
    code = (
        "import sys; from eigcodec.format import eig, lookup\n"
        "header = eig.read_header(open(sys.argv[1], 'rb'))\n"
        "print(header.layout[:3], lookup.locate_basis(header.basis_id).name, 'numpy' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.eig"], text=True)
    assert output.strip() == "(48, 40, 'RGBA') builtin.eigb False"


def sample_file(kind):
    tiny_basis = Basis("block", {}, builtin_basis().digest)
    match kind:
        case "plain":
            return eigcodec.encode(scene(16, 12), quality=30)
        case "alpha":
            return eigcodec.encode(image_in("LA", 6, 5), quality=30)
        case "palette":
            return eigcodec.encode(image_in("P", 6, 5))
        case "metadata":
            return encode_picture(read_picture(scene(4, 4))._replace(metadata=METADATA))
        case "embedded":
            return eigcodec.encode(scene(4, 4), tiny_basis, lossless=True, embed=True)
    return eigcodec.encode(np.full((70, 70), 99, np.uint8), quality=0)


@pytest.mark.parametrize("kind", ["plain", "alpha", "palette", "metadata", "embedded", "tiled"])
def test_every_truncation_and_bit_flip_is_named_as_damage(kind, small_tiles):
    data = sample_file(kind)
    flips = [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for bad in [*(data[:size] for size in range(1, len(data))), data + b"\0", *flips]:
        with pytest.raises((DamagedFileError, NewerVersionError), match=r"^/a\.eig: .*(damaged|truncated)"):
            decode_picture(bad, near="/a.eig")
    for bad in flips[::13]:
        with pytest.raises((DamagedFileError, NewerVersionError)):
            verify(bad)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "empty"), (b"\x89PNG\r\n", "not an .eig"), (b"\xe1EIGB\r\n\x1a", "is a basis")],
)
def test_other_files_are_named_for_what_they_are(data, message):
    with pytest.raises(DamagedFileError, match=message):
        eigcodec.decode(data)


def test_a_newer_version_says_so():
    with pytest.raises(NewerVersionError, match=r"version 2.*upgrade"):
        eigcodec.decode(b"\xe1gabc\xff\x02 and so on")


def test_unknown_even_records_are_skipped_and_odd_ones_refused(monkeypatch):
    def file_with(tag, content):
        monkeypatch.setattr(eig, "metadata_records", lambda *_: {tag: content})
        return encode_picture(read_picture(scene())._replace(metadata=METADATA))

    plain = eigcodec.decode(eigcodec.encode(scene()))
    np.testing.assert_array_equal(eigcodec.decode(file_with(200, b"news")), plain)
    with pytest.raises(NewerVersionError, match="record 201"):
        eigcodec.decode(file_with(201, b"news"))
    with pytest.raises(NewerVersionError, match="mode 8"):
        eigcodec.decode(file_with(Tag.MODE, b"\x08"))


def test_limits_are_adjustable_and_hold_for_writing_too(monkeypatch):
    picture = read_picture(scene())._replace(metadata=METADATA)
    data = encode_picture(picture)
    for owner, name, value, hint in [
        (eigcodec.limits, "max_pixels", 48 * 40 - 1, "EIGCODEC_MAX_PIXELS"),
        (eigcodec.limits, "max_metadata_bytes", 300, "EIGCODEC_MAX_METADATA_BYTES"),
        (Image, "MAX_IMAGE_PIXELS", 900, "PIL.Image.MAX_IMAGE_PIXELS"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value)
            with pytest.raises(LimitError, match=hint):
                eigcodec.decode(data)
            with pytest.raises(LimitError, match=hint):
                encode_picture(picture)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_tiny_files_that_claim_to_be_huge_are_refused_under_a_memory_cap(tmp_path):
    huge = b"\xff\xff\xff\xff\x7f"
    files = [
        eig.build_file(Layout(1 << 32, 1 << 32, "RGB", 1, 100), [b""], builtin_basis()),
        eig.build_file(Layout(13_000, 13_000, "RGB", 0, 0), [b""], builtin_basis()),
        eig.build_file(Layout(13_000, 13_000, "RGB", 1, 100), [b""], builtin_basis()),
        eig.build_file(Layout(1 << 32, 1 << 32, "RGB", 1, 100, tile_size=(64, 64)), [b""], builtin_basis()),
        b"\xe1gabc\x41\x00\x00\x04" + huge,  # A record.
        b"\xe1gabc\x41\x00\x00\x04\x06" + huge + b"x\x00",  # What a record expands to.
        b"\xe1gabc\x81\x00\x00\x00\x00\x00\x00" + huge,  # An index.
    ]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.eig").write_bytes(data)
    code = """if True:
        import pathlib, resource, sys, eigcodec, numpy
        eigcodec.decode(eigcodec.encode(numpy.zeros((4, 4, 4), "u1")))
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (64 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            try:
                eigcodec.decode(path)
            except eigcodec.EigError as error:
                print(type(error).__name__[0], end="")
    """
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "LDDDDLD"
