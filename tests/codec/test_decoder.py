import io

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.codec.tiles import choose_tile_size
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.eig import read_header
from eigcodec.format.layout import MAX_TILE_PIXELS, Layout
from tests.pictures import MODES, image_in, psnr, scene
from tests.toys import Toy


class CountingFile(io.BytesIO):
    count = 0

    def read(self, size=-1):
        data = super().read(size)
        self.count += len(data)
        return data


@pytest.fixture
def layered(install):
    install(layered=Toy(layers=3))
    return Basis("layered", {}, builtin_basis().digest)


@pytest.mark.parametrize(
    "size", [(6000, 4000), (1025, 1024), (1920, 1080), (10**7, 1), (3, 10**6), (1023, 9999)]
)
def test_tiles_are_bounded_and_cover_the_image(size):
    layout = Layout(*size, "L", 1, 0, tile_size=choose_tile_size(*size))
    areas = [(box.right - box.left) * (box.bottom - box.top) for _, box in layout.tiles()]
    assert sum(areas) == size[0] * size[1]
    assert min(areas) * 4 > max(areas) <= MAX_TILE_PIXELS
    assert [number for number, _ in layout.tiles()] == list(range(layout.tile_count))


@pytest.mark.parametrize("mode", MODES)
def test_tiled_files_do_not_depend_on_threads_and_give_any_region(mode, small_tiles):
    image = image_in(mode, 150, 131)
    data = eigcodec.encode(image, threads=1)
    assert read_header(data).layout.tile_count == 9
    assert eigcodec.encode(image, threads=3) == data
    whole = eigcodec.decode(data, threads=3)
    assert psnr(image, whole) > 33
    for left, top, right, bottom in [(0, 0, 1, 1), (63, 10, 129, 64), (140, 127, 150, 131)]:
        region = (left, top, right, bottom)
        np.testing.assert_array_equal(eigcodec.decode(data, region=region), whole[top:bottom, left:right])
        half = eigcodec.decode(data, reduce=2)[top // 2 : -(-bottom // 2), left // 2 : -(-right // 2)]
        np.testing.assert_array_equal(eigcodec.decode(data, region=region, reduce=2), half)


def test_a_region_reads_only_its_tiles_and_survives_damage_elsewhere(small_tiles):
    pixels = scene(256, 256)
    data = bytearray(eigcodec.encode(pixels, lossless=True))
    data[-5] ^= 1
    file = CountingFile(data)
    np.testing.assert_array_equal(eigcodec.decode(file, region=(70, 70, 100, 100)), pixels[70:100, 70:100])
    assert file.count < len(data) / 10
    with pytest.raises(DamagedFileError, match="checksum"):
        eigcodec.decode(data)


def test_the_first_tiles_of_a_truncated_file_can_be_rescued(small_tiles):
    pixels = scene(128, 256)
    data = eigcodec.encode(pixels, lossless=True)
    start = data[: len(data) * 2 // 3]
    np.testing.assert_array_equal(eigcodec.decode(start, region=(0, 0, 128, 128), partial=True), pixels[:128])
    with pytest.raises(DamagedFileError, match="truncated"):
        eigcodec.decode(start, region=(0, 0, 128, 192), partial=True)


def test_a_truncated_file_with_one_layer_says_that_it_has_no_preview():
    data = eigcodec.encode(np.random.default_rng(0).integers(0, 256, (192, 192), np.uint8), quality=90)
    with pytest.raises(DamagedFileError, match=r"truncated, and has no preview.*multiscale"):
        eigcodec.decode(data[:-1], partial=True)


@pytest.mark.parametrize("reduce", [2, 4, 8])
def test_a_file_with_one_layer_is_reduced_by_averaging(reduce):
    image = image_in("RGB", 48, 40)
    reduced = eigcodec.decode(eigcodec.encode(image, lossless=True), reduce=reduce)
    np.testing.assert_allclose(reduced, image.reduce(reduce), atol=1)


def test_reducing_a_palette_image_invents_no_labels():
    image = Image.fromarray(np.tile(np.uint8([0, 10]), (9, 9))).convert("P")
    assert set(eigcodec.decode(eigcodec.encode(image), reduce=2).flat) <= {0, 10}


def test_reducing_reads_only_the_first_layers(layered):
    data = eigcodec.encode(scene(300, 299), layered, quality=100)
    file = CountingFile(data)
    np.testing.assert_array_equal(eigcodec.decode(file, reduce=4), eigcodec.decode(data)[::4, ::4])
    assert file.count < len(data) / 10
    assert eigcodec.decode(data, reduce=16).shape == (19, 19)


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK"])
@pytest.mark.parametrize("size", [(41, 35), (70, 67)], ids=["small", "tiles with unequal layers"])
def test_a_files_first_bytes_give_ever_larger_previews(layered, small_tiles, mode, size):
    data = eigcodec.encode(image_in(mode, *size), layered, quality=10)
    previews = {-(-size[0] // n): eigcodec.decode(data, reduce=n) for n in (4, 2, 1)}
    widths = []
    for length in [*range(1, len(data), len(data) // 60), len(data)]:
        try:
            preview = eigcodec.decode(data[:length], partial=True)
        except DamagedFileError:
            widths.append(0)
        else:
            widths.append(preview.shape[1])
            np.testing.assert_array_equal(preview, previews[widths[-1]])
    assert widths == sorted(widths)
    assert set(widths) == {0, *previews}
    with pytest.raises(DamagedFileError, match="truncated"):
        eigcodec.decode(data[:-1], reduce=4)


def test_a_preview_is_checked_too(layered):
    data = eigcodec.encode(scene(32, 32), layered, quality=0)[:-10]
    expected = eigcodec.decode(data, partial=True, reduce=4)
    refused = 0
    for bit in range(8 * len(data)):
        try:
            preview = eigcodec.decode(
                (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)), partial=True, reduce=4
            )
        except eigcodec.EigError:
            refused += 1
        else:
            np.testing.assert_array_equal(preview, expected)
    assert refused > 8 * 20


@pytest.mark.parametrize(
    "options",
    [
        {"reduce": 3},
        {"reduce": 2.0},
        {"region": (0, 0, 49, 1)},
        {"region": (5, 5, 5, 9)},
        {"region": (0, 0, 1)},
    ],
)
def test_impossible_requests_are_refused(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        eigcodec.decode(eigcodec.encode(scene(48, 40)), **options)
