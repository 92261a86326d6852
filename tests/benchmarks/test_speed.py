import numpy as np

from benchmarks.speed import large_photo
from corpus.testing import require


def test_the_large_photo_has_24_megapixels_and_no_blank_part():
    require("kodak")
    photo = large_photo()
    assert photo.width * photo.height == 24_000_000
    assert np.asarray(photo.reduce(250)).max(axis=2).min() > 0
