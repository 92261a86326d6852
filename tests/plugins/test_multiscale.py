import numpy as np
import pytest
from PIL import Image

from eigcodec.coding.planes import to_pixels, to_planes
from eigcodec_multiscale.resampling import doubled, halved
from tests.pictures import psnr, scene


@pytest.mark.parametrize(
    ("side", "layers"), [(1, 1), (31, 1), (32, 2), (64, 3), (255, 3), (256, 4), (4000, 4)]
)
def test_larger_images_have_more_layers(small_basis, side, layers):
    assert small_basis("multiscale").coder.layer_count((side, 5000, 1)) == layers


@pytest.mark.parametrize("layers", [1, 2, 3, 4])
def test_the_first_layers_are_the_picture_at_a_smaller_size(small_basis, layers):
    coder, pixels = small_basis("multiscale").coder, scene(303, 261, 3)
    preview = coder.decode(coder.encode(pixels, 110, "default").layers[:layers], pixels.shape, 110)
    assert psnr(preview, Image.fromarray(pixels).reduce(16 >> layers)) > 27


def test_doubling_undoes_halving_on_smooth_pictures():
    y, x = np.ogrid[:41, :59]
    pixels = (128 + 100 * np.sin(x / 5) * np.cos(y / 4)).astype(np.uint8)[..., None]
    restored = to_pixels(doubled(to_planes(halved(pixels), 0), 41, 59), 41, 59, 0)
    assert psnr(restored, pixels) > 42
