"""spec/eig.md: sizes, modes, records, tiles and the two forms."""

import numpy as np
import zstandard
from PIL import ExifTags, Image

import eigcodec
from eigcodec.format.basis import PROFILE_TABLE, builtin_basis
from eigcodec.format.records import Tag
from eigcodec.images.metadata import EXIF_PREFIX, Metadata
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture
from tests.pictures import MODES, image_in, noise, scene
from tests.spec.forgery import STORED, description, flipped, large_file, number, small_file
from tests.spec.make_golden.parts import PROFILE, child, tiled

_MODE_NAMES = {"1": "bilevel", "L": "grey", "LA": "grey-alpha", "P": "palette", "I;16": "12-bit"}
_PALETTE, _ALPHA = {Tag.MODE: b"\5"}, {Tag.MODE: b"\2"}


def make(folder):
    for name, data in [*_sizes(), *_modes(), *_metadata(folder), *_unusual()]:
        folder.valid(f"{name}.eig", data)
    for name, data, *why in [*_unknown(), *_bad_forms(), *_bad_descriptions()]:
        folder.invalid(f"{name}.eig", data, *why)


def _sizes():
    for width, height in [(1, 1), (1, 13), (13, 1), (2, 3), (256, 2), (3, 257)]:
        yield f"size-{width}x{height}-lossy", eigcodec.encode(scene(width, height, 3), quality=80)
        yield f"size-{width}x{height}-lossless", eigcodec.encode(scene(width, height), lossless=True)
    yield "size-65537x1", eigcodec.encode(np.arange(65537)[None] % 5 == 0)
    yield "small-form-of-16384-bytes", _small_file_of(16384)
    yield "large-form-for-its-length", eigcodec.encode(noise((75, 75, 3)), lossless=True)
    yield "tiles-cmyk-lossy", tiled(image_in("CMYK", 69, 67), (64, 64), effort="fast")
    yield "tiles-alpha-max-error", tiled(image_in("LA", 131, 66), (128, 64), max_error=9)
    yield "tile-larger-than-image", tiled(scene(13, 11), (64, 192))


def _small_file_of(length):
    def padded(padding):
        return small_file(description(records={200: bytes(padding)}))

    return padded(1000 + length - len(padded(1000)))


def _modes():
    for mode in MODES:
        name, image = _MODE_NAMES.get(mode, mode.lower()), image_in(mode, 23, 17)
        yield f"mode-{name}-lossless", eigcodec.encode(image, lossless=True)
        if mode not in ("1", "P"):
            yield f"mode-{name}-lossy", eigcodec.encode(image, quality=70)
            yield f"mode-{name}-max-error", eigcodec.encode(image, max_error=3)
        if mode in ("1", "L", "P", "RGB", "I;16"):
            picture = read_picture(image)
            key = b"\xff\0\x80" if mode == "P" else tuple(picture.samples[0, 0].tolist())
            yield f"transparency-{name}", eigcodec.encode(picture._replace(transparency=key), lossless=True)
    deep = scene(23, 17).astype(np.uint16)
    yield "mode-16-bit-lossy", eigcodec.encode(deep * 300, quality=70)
    yield "mode-16-bit-max-error-300", eigcodec.encode(deep * 300, max_error=300)
    yield "mode-16-bit-using-8", eigcodec.encode(deep)
    yield "max-error-255", eigcodec.encode(scene(23, 17), max_error=255)
    palette = bytes(range(48)) * 16
    yield "palette-compressed", eigcodec.encode(Picture(scene(9, 7)[..., None], "P", palette, b"\x80" * 256))


def _metadata(folder):
    def described(basis=None, **fields):
        return eigcodec.encode(Picture(scene(5, 3, 3), "RGB", metadata=Metadata(**fields)), basis)

    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    records = {
        "orientation": 6,
        "icc": PROFILE,
        "exif": exif.tobytes().removeprefix(EXIF_PREFIX),
        "xmp": b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>',
        "dpi": (300.0, 72.009),
        "gamma": 0.45455,
        "chromaticity": (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06),
        "srgb": 0,
    }
    yield "metadata-every-record", described(**records)
    yield "metadata-orientation-alone", described(orientation=8)
    yield "metadata-one-dpi-for-both", described(dpi=(300.0, 300.0))
    basis = folder.basis("profile", child({PROFILE_TABLE: np.frombuffer(PROFILE, np.uint8)}))
    yield "metadata-profile-in-basis", described(basis, icc=PROFILE)
    yield "metadata-profile-not-in-basis", large_file(records={Tag.BASIS_PROFILE: b""})
    both = {Tag.ICC: b"\3own", Tag.BASIS_PROFILE: b""}
    yield "metadata-profile-in-basis-overrides-own", large_file(records=both, digest=basis.digest)


def _unusual():
    yield "large-form-2x2", large_file()
    yield "unknown-even-records", large_file(records={128: b"private", 254: b""})
    yield "padded-number", small_file(b"\0\1\x80\x80\x80\x80\0")
    yield "mode-record-overrides-rgb", large_file(rgb=True, records={Tag.MODE: b"\0"})
    surplus = {Tag.MODE: b"\0more", Tag.TILES: b"\1\1more", Tag.TRANSPARENCY: b"\3\0more"}
    yield "bytes-after-fields-of-records", large_file(records=surplus)
    yield "transparent-colour-above-peak", large_file(records={Tag.TRANSPARENCY: b"\3\1"})
    yield "indices-without-palette", large_file(records=_PALETTE)
    yield "indices-past-palette", large_file(records=_PALETTE | {Tag.PALETTE: b"\3rgb"})
    yield "layers-to-spare", large_file([b"abc", *[b"ignored"] * 5], layers=6, level=100)
    yield "empty-layer", small_file(description(layers=1, level=100), [b""])


def _unknown():
    later, missing = "later version", "missing basis"
    yield "later-version", small_file(b"\xff\xff"), "The version is 255.", later
    yield "unknown-odd-record", large_file(records={255: b""}), "The tag 255 is odd.", later
    yield "unknown-mode", large_file(records={Tag.MODE: b"\xff"}), "The mode is 255.", later
    yield "missing-basis", small_file(description(), digest=bytes(32)), "No basis has its ID.", missing
    namesake, cause = flipped(builtin_basis().digest, -1), "It needs another basis with the built-in ID."
    yield "small-wrong-basis", small_file(description(), digest=namesake), cause
    yield "large-wrong-basis", large_file(digest=namesake), cause
    embedded = child({}).to_bytes()
    yield "embedded-basis-does-not-fit", large_file(records={Tag.BASIS: embedded}), "Its digest is another."
    damaged = large_file(records={Tag.BASIS: flipped(embedded, -1)}, digest=child({}).digest)
    yield "embedded-basis-damaged", damaged, "The embedded basis fails its check."


def _bad_forms():
    small, large = small_file(description()), large_file()
    yield "empty", b"", "The file has no bytes."
    yield "wrong-magic", flipped(small, 1), "The magic is wrong."
    yield "cut-in-preamble", small[:8], "The file ends within its sides."
    yield "cut-in-record", small_file(description(records={200: bytes(99)}))[:50], "It ends within a record."
    for form, data in (("small", small), ("large", large)):
        yield f"{form}-cut-in-stream", data[:-4], "The last 4 bytes are missing."
        yield f"{form}-byte-after-end", data + b"\0", "A byte follows the end."
        yield f"{form}-damaged-stream", flipped(data, -4), "A bit of the stream is changed."
        yield f"{form}-damaged-header", flipped(data, 14), "A bit of the level is changed."
    yield "small-form-of-16385-bytes", _small_file_of(16385), "It is too long for the small form."
    yield "small-form-with-tiles", small_file(description(records={Tag.TILES: b"\1\1"})), "It has tiles."
    for name, index, cause in [
        ("wrong-stream-check", b"\5\0\0", "The first stream's check fails, though the file's holds."),
        ("stream-past-end", b"\x40\0\0", "The first stream is longer than the file."),
    ]:
        yield f"small-{name}", small_file(description(records=_ALPHA), [STORED] * 2, index=index), cause
    yield "large-stream-too-many", large_file([STORED] * 2), "The count is 2 for one plane."
    yield "large-stream-too-few", large_file(records=_ALPHA), "The count is 1 for two planes."
    cause = "One tile has more than 2^22 pixels."
    yield "tile-too-large-lossy", large_file([b""], (2049, 2048), layers=1), cause
    yield "tile-too-large-lossless", large_file([b"\3"], (2049, 2048)), cause


def _bad_descriptions():
    yield "seven-layers", large_file([b""] * 7, layers=7), "`layers` is 7."
    yield "six-byte-number", small_file(b"\0\1\x80\x80\x80\x80\x80\0"), "The level has six bytes."
    repeated = small_file(b"\x40\1\0\xc8\0\xc8\0\0")
    yield "repeated-tag", repeated, "The tag 200 comes twice."
    yield "max-error-256", large_file(level=256), "The maximum error is 2^bits."
    yield "palette-max-error", large_file(records=_PALETTE, level=1), "Indices must be exact."
    yield "bilevel-with-layers", large_file(records={Tag.MODE: b"\6"}, layers=1), "Mode 1 must be exact."
    key = {Tag.TRANSPARENCY: b"\0\0"}
    yield "transparent-colour-lossy", large_file(records=key, layers=1), "Keyed samples must be exact."
    yield "transparent-colour-with-alpha", large_file([STORED] * 2, records=_ALPHA | key), "The mode is LA."
    short_frame = b"\6" + zstandard.compress(b"rgb")
    for name, records, cause in [
        ("falling-tags", {202: b"", 200: b""}, "The tags do not rise."),
        ("empty-mode", {Tag.MODE: b""}, "MODE has no content."),
        ("16-bit-without-bits", {Tag.MODE: b"\7"}, "MODE lacks the bits in use."),
        ("16-bit-using-7", {Tag.MODE: b"\7\7"}, "The bits in use are 7."),
        ("16-bit-using-17", {Tag.MODE: b"\7\x11"}, "The bits in use are 17."),
        ("tiles-of-no-width", {Tag.TILES: b"\0\1"}, "The tiles' width is 0."),
        ("tiles-without-height", {Tag.TILES: b"\1"}, "TILES has one number."),
        ("palette-for-grey", {Tag.PALETTE: b"\3rgb"}, "The mode is L."),
        ("palette-entry-cut", _PALETTE | {Tag.PALETTE: b"\4rgbr"}, "The palette has 4 bytes."),
        ("palette-of-257", _PALETTE | {Tag.PALETTE: number(771) + bytes(771)}, "It has 257 entries."),
        ("alpha-of-257", _PALETTE | {Tag.TRANSPARENCY: number(257) + bytes(257)}, "It has 257 entries."),
        ("blob-not-a-frame", _PALETTE | {Tag.PALETTE: b"\3rgbrgb"}, "It is neither content nor a frame."),
        ("blob-of-wrong-size", _PALETTE | {Tag.PALETTE: short_frame}, "The frame gives 3 bytes for 6."),
        ("transparent-colour-cut", {Tag.TRANSPARENCY: b"\0"}, "The colour has one byte."),
    ]:
        yield name, large_file(records=records), cause
