import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from eigcodec.errors import UnsupportedImageError
from eigcodec.images.depth import source_depth
from eigcodec.images.reading import read_picture

NOISE = np.random.default_rng(0).integers(0, 256, (6, 10, 4), np.uint8)
DEEP = NOISE[:, :, 0].astype(np.uint16) * 251


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def one_row_png(width, depth, colour_type, row, key=None):
    """Pillow writes neither 16-bit colour nor a key for shallow grey."""
    chunks = [(b"IHDR", struct.pack(">IIBB3x", width, 1, depth, colour_type))]
    chunks += [(b"tRNS", key)] if key else []
    chunks += [(b"IDAT", zlib.compress(b"\0" + row)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks
    )


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_modes_keep_their_samples(mode):
    image = Image.fromarray(NOISE).convert(mode)
    picture = read_picture(image)
    assert picture.mode == mode
    assert np.array_equal(picture.to_array(), np.asarray(image))
    assert picture.to_image().convert("RGBA").tobytes() == image.convert("RGBA").tobytes()


@pytest.mark.parametrize(
    ("format", "order"), [("PNG", "<u2"), ("PPM", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")]
)
def test_16_bit_grey(format, order):
    picture = read_picture(saved(Image.fromarray(DEEP.astype(order)), format))
    assert (picture.mode, picture.depth_reduced) == ("I;16", False)
    assert np.array_equal(np.asarray(picture.to_image()), DEEP)


@pytest.mark.parametrize("mode", ["F", "HSV", "LAB", "YCbCr", "La", "RGBa", "PA"])
def test_other_modes_are_refused_by_name(mode):
    with pytest.raises(UnsupportedImageError, match=f"mode {mode} "):
        read_picture(Image.new(mode, (2, 2)))


@pytest.mark.parametrize("value", [-1, 65536])
def test_integers_past_16_bits_are_refused(value):
    with pytest.raises(UnsupportedImageError, match=f"mode I .*{value}"):
        read_picture(Image.new("I", (2, 2), value))


@pytest.mark.parametrize(
    "array",
    [NOISE[::-1, ::2], NOISE[:, :, 2::-1], NOISE[:, :, 0].T, DEEP.astype(">u2").T, (NOISE[:, :, 0] > 99).T],
)
def test_arrays_of_any_stride(array):
    picture = read_picture(array)
    assert picture.samples.flags.c_contiguous
    assert np.array_equal(picture.to_array(), array)


@pytest.mark.parametrize(
    "array", [np.zeros((2, 2)), np.zeros((2, 2, 3), np.uint16), NOISE[0, 0], NOISE[:0], NOISE.T, NOISE[None]]
)
def test_arrays_that_are_no_image(array):
    with pytest.raises(UnsupportedImageError, match="shape"):
        read_picture(array)


def test_a_large_image_is_read_in_strips():
    array = np.random.default_rng(0).integers(0, 256, (1100, 1000), np.uint8)
    assert np.array_equal(read_picture(Image.fromarray(array)).to_array(), array)


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "WEBP", "MPO"])
def test_a_frame_must_be_chosen(format):
    first, second = (Image.new("RGB", (8, 8), (level,) * 3) for level in (0, 255))
    data = saved(first, format, save_all=True, append_images=[second])
    with pytest.raises(UnsupportedImageError, match="2 frames"):
        read_picture(data)
    assert [read_picture(data, frame).to_pixels(1)[0, 0, 0] for frame in (0, 1)] == [0, 255]
    with pytest.raises(UnsupportedImageError, match="no frame 2"):
        read_picture(data, 2)


@pytest.mark.parametrize("data", [one_row_png(1, 16, 2, bytes(6)), b"P6\n# note\n1 1\n1023\n" + bytes(6)])
def test_deep_colour_is_noticed_even_after_loading(data, tmp_path):
    assert read_picture(data).depth_reduced
    (tmp_path / "deep").write_bytes(data)
    with Image.open(tmp_path / "deep") as image:
        image.load()
        assert read_picture(image).depth_reduced


@pytest.mark.parametrize("format", ["PNG", "PPM", "TIFF", "SGI", "JPEG2000", "AVIF"])
def test_8_bit_colour_is_not_called_deep(format):
    assert not read_picture(saved(Image.fromarray(NOISE[:, :, :3]), format)).depth_reduced


def test_the_key_of_shallow_grey_is_scaled_with_its_samples():
    picture = read_picture(one_row_png(2, 4, 0, b"\x3f", key=b"\0\x03"))
    assert picture.expanded().samples.tolist() == [[[51, 0], [255, 255]]]


def test_a_short_palette_is_padded():
    image = Image.new("P", (2, 2), 5)
    image.putpalette([1, 2, 3])
    assert read_picture(image).palette == bytes([1, 2, 3]) + bytes(15)


@pytest.mark.parametrize(("length", "cause"), [(0, "not an image"), (120, "damaged")])
def test_errors_name_the_file(tmp_path, length, cause):
    (tmp_path / "bad.png").write_bytes(saved(Image.fromarray(NOISE), "PNG")[:length])
    with pytest.raises(UnsupportedImageError, match=rf"bad\.png: .*{cause}"):
        read_picture(tmp_path / "bad.png")


@pytest.mark.parametrize(
    ("image", "tags", "cause"),
    [(Image.new("RGBX", (2, 2)), {}, "4 channels"), (Image.new("L", (2, 2)), {339: 2}, "signed")],
)
def test_a_tiff_that_pillow_misreads_is_refused(image, tags, cause):
    with pytest.raises(UnsupportedImageError, match=cause):
        read_picture(saved(image, "TIFF", tiffinfo=tags))


def test_heic_is_read_where_its_plugin_is_installed(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_bytes("RGB;16", (16, 16), bytes(16 * 16 * 6)).save(tmp_path / "a.HEIC")
    picture = read_picture(tmp_path / "a.HEIC")
    assert (picture.size, picture.depth_reduced) == ((16, 16), True)


def test_16_bit_sgi_is_called_deep():
    assert read_picture(saved(Image.fromarray(NOISE[:, :, :3]), "SGI", bpc=2)).depth_reduced


@pytest.mark.parametrize(
    ("format", "marker", "offset", "bit", "depth"),
    [("JPEG2000", b"\xff\x4f\xff\x51", 42, 0x08, 16), ("AVIF", b"av1C", 6, 0x40, 10)],
)
def test_depth_is_read_from_the_header(format, marker, offset, bit, depth):
    file = io.BytesIO(saved(Image.fromarray(NOISE[:, :, :3]), format))
    image = Image.open(file)
    file.seek(file.getvalue().index(marker) + offset)
    file.write(bytes([file.getvalue()[file.tell()] | bit]))  # Pillow cannot write deep colour in either.
    assert source_depth(image) == depth


def test_a_cameras_preview_is_not_a_frame():
    image = Image.fromarray(NOISE[:, :, :3])
    camera = Image.open(io.BytesIO(saved(image, "MPO", save_all=True, append_images=[image.reduce(2)])))
    camera.mpinfo[0xB002][1]["Attribute"]["MPType"] = "Large Thumbnail (VGA Equivalent)"
    assert read_picture(camera).size == image.size
