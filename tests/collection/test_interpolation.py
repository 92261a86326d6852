import numpy as np
import pytest
from PIL import Image

import eigcodec
from corpus.testing import require
from eigcodec.errors import LimitError, OptionError, UnsupportedImageError

ACROSS = np.linspace(0, 2 * np.pi, 24)[None].repeat(5, axis=0)


def wave(phase):
    return np.rint(128 + 100 * np.cos(ACROSS - phase)).astype(np.uint8)


def flat(*levels):
    return [np.full((2, 3), level, np.uint8) for level in levels]


def levels(frames):
    return frames[:, 0, 0].tolist()


@pytest.mark.parametrize("centred", [True, False])
def test_the_default_is_linear_and_four_times_denser(centred):
    frames = eigcodec.interpolate(flat(0, 40, 20), centred=centred)
    assert frames.dtype == np.uint8
    assert levels(frames) == [0, 10, 20, 30, 40, 35, 30, 25, 20]


def test_positions_may_be_uneven_and_in_any_order():
    assert levels(eigcodec.interpolate(flat(100, 0, 10), at=[0.5, 5.5], positions=[10, 0, 1])) == [5, 55]


@pytest.mark.parametrize("options", [{"method": "cubic"}, {"degree": 2}])
def test_smooth_curves_follow_a_parabola(options):
    assert levels(eigcodec.interpolate(flat(0, 8, 32, 72, 128), at=[0.5, 2.5], **options)) == [2, 50]


def test_a_periodic_spline_closes_the_loop():
    phases = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    frames = eigcodec.interpolate([wave(phase) for phase in phases[::4]], method="periodic")
    assert np.abs(frames.astype(int) - [wave(phase) for phase in phases]).max() <= 1


def test_a_period_closes_a_linear_loop():
    assert levels(eigcodec.interpolate(flat(0, 40), at=[-90, 270, 360], positions=[0, 180], period=360)) == [
        20,
        20,
        0,
    ]


def test_identical_images_give_themselves():
    assert levels(eigcodec.interpolate(flat(9, 9), 2, method="cubic")) == [9, 9, 9]


def test_depth_and_alpha_are_kept():
    deep = eigcodec.interpolate([np.full((2, 2), level, np.uint16) for level in (100, 60100)], 2)
    assert (deep.dtype, levels(deep)) == (np.uint16, [100, 30100, 60100])
    mixed = eigcodec.interpolate([Image.new("L", (2, 2), 10), Image.new("RGBA", (2, 2), (30, 10, 10, 55))], 2)
    assert levels(mixed)[1] == [20, 10, 10, 155]


def test_files_come_in_natural_order_unless_positions_say_otherwise(tmp_path):
    one, two, ten = paths = [tmp_path / f"view{number}.png" for number in (1, 2, 10)]
    for path, frame in zip(paths, flat(1, 2, 10), strict=True):
        Image.fromarray(frame).save(path)
    assert levels(eigcodec.interpolate(tmp_path, 1)) == [1, 2, 10]
    assert levels(eigcodec.interpolate([ten, one, two], 1)) == [1, 2, 10]
    assert levels(eigcodec.interpolate(sorted(paths), 1, positions=[0, 1, 5])) == [1, 2, 10]
    assert levels(eigcodec.interpolate(sorted(paths), 1, positions=[1, 10, 2])) == [1, 2, 10]
    assert levels(eigcodec.interpolate([two, ten, one], 1, positions=[0, 1, 5])) == [2, 10, 1]


def test_validation_does_not_see_the_frames_that_it_scores():
    scores = eigcodec.Sweep(flat(0, 50, 20)).validate()
    errors = {(score.left_out, score.method): score.rmse for score in scores}
    assert errors[("frames", "nearest")] == 50
    assert errors[("frames", "linear")] == 40
    assert errors[("components", None)] == 0


def test_coil_with_every_second_view_left_out():
    folders = require("coil", "train"), require("coil", "test")
    sweeps = (eigcodec.Sweep([folder / f"obj{n}" for folder in folders], period=72) for n in range(1, 21))
    scores = [score for sweep in sweeps for score in sweep.validate() if score.components == 35]
    for method, expected in (("nearest", 22.2), ("linear", 25.1)):
        psnr = [score.psnr for score in scores if score.method == method]
        assert (len(psnr), np.mean(psnr)) == (20, pytest.approx(expected, abs=0.05))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positions": [0, 1]}, "2 positions for 3 images"),
        ({"positions": [0, 1, 1]}, "two images lie at the position 1"),
        ({"positions": [0, 1, np.nan]}, "finite"),
        ({"at": [2.5]}, "2.5 is outside"),
        ({"factor": 0}, "factor is 0"),
        ({"factor": 10**9}, "factor is 1000000000"),
        ({"degree": 3}, "from 0 to 2"),
        ({"method": "polynomial"}, "needs a degree"),
        ({"method": "cubic", "degree": 1}, "a degree is for"),
        ({"method": "spline"}, "must be one of"),
        ({"period": 2}, "more than the positions' span"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(OptionError, match=message):
        eigcodec.interpolate(flat(1, 2, 3), **options)


def test_nothing_is_resized_unasked():
    images = [*flat(0), np.full((4, 6), 20, np.uint8)]
    with pytest.raises(UnsupportedImageError, match="6x4, but the first image is 3x2"):
        eigcodec.interpolate(images)
    assert levels(eigcodec.interpolate(images, 2, resize=(3, 2))) == [0, 10, 20]


def test_too_large_a_job_is_refused_at_its_first_image():
    images = [np.zeros((2000, 2000), np.uint8), *[b"never read"] * 300]
    with pytest.raises(LimitError, match="at most 268 components"):
        eigcodec.interpolate(images)
