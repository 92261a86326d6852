import numpy as np
import pytest

from eigcodec.coding.planes import HUE_BITS, WHITE, best_hue, to_pixels, to_planes


@pytest.mark.parametrize("hue", range(1 << HUE_BITS))
def test_every_hue_keeps_all_colours(hue):
    levels = [0, 1, 77, 128, 254, 255]
    pixels = np.array(np.meshgrid(levels, levels, levels), np.uint8).T.reshape(12, 18, 3).copy()
    planes = to_planes(pixels, hue)
    assert 0 <= planes.min() <= planes.max() <= WHITE
    assert (to_pixels(planes, 12, 18, hue) == pixels).all()


def test_the_best_hue_empties_the_second_chroma_plane():
    tint = np.random.default_rng(0).uniform(-40, 40, (32, 32, 1)) * [1, -2, 1]
    pixels = (128 + tint).astype(np.uint8)
    _, major, minor = to_planes(pixels, best_hue(pixels))
    assert minor.std() < 0.05 * major.std()
