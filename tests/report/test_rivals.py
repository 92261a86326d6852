import numpy as np
import pytest
from PIL.JpegImagePlugin import JpegImageFile

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.images.reading import read_picture
from eigcodec.report import rivals
from eigcodec.report.metrics import distortion
from eigcodec.report.rivals import find_rivals, peak
from tests.pictures import MODES, image_in

LOSSY = {rival.key: rival for rival in find_rivals() if not rival.lossless}
LOSSLESS = {rival.key: rival for rival in find_rivals() if rival.lossless}


@pytest.mark.parametrize("key", LOSSY)
@pytest.mark.parametrize("mode", ["L", "RGB", "I;16"])
def test_a_finer_setting_gives_a_larger_and_better_file(key, mode):
    rival, picture = LOSSY[key], read_picture(image_in(mode))
    if not rival.holds(picture):
        with pytest.raises(UnsupportedImageError, match=f"cannot hold the mode {mode}"):
            rival.encode(picture, rival.sweep[0])
        return
    coarse, fine = (rival.encode(picture, setting) for setting in (rival.sweep[1], rival.sweep[-1]))
    low, high = (
        distortion(picture.samples, rival.decode(it, picture), peak(picture)) for it in (coarse, fine)
    )
    assert 0 < rival.payload(coarse) < rival.payload(fine) <= len(fine)
    assert len(fine) - rival.payload(fine) < 450
    assert high.psnr > max(low.psnr, 36)


@pytest.mark.parametrize("key", LOSSLESS)
def test_lossless_rivals_give_back_every_mode_that_they_claim(key):
    rival, keyed = LOSSLESS[key], image_in("RGB")
    keyed.info["transparency"] = keyed.getpixel((0, 0))
    pictures = [read_picture(image) for image in (keyed, *map(image_in, MODES))]
    held = [picture for picture in pictures if rival.holds(picture)]
    assert len(held) >= 7
    for picture in held:
        assert np.array_equal(rival.decode(rival.encode(picture), picture), picture.expanded().samples)


def test_psnr_of_16_bit_samples_refers_to_the_depth_in_use():
    assert peak(read_picture(image_in("I;16"))) == 4095


def test_a_broken_plugin_is_left_out_with_a_warning(monkeypatch):
    assert rivals._working([LOSSY["jpeg"]]) == [LOSSY["jpeg"]]
    monkeypatch.setattr(JpegImageFile, "load", lambda image: image.missing)
    with pytest.warns(UserWarning, match="JPEG is left out: .* fails with Pillow"):
        assert rivals._working([LOSSY["jpeg"]]) == []


def test_an_unknown_rival_is_named_with_those_installed():
    with pytest.raises(OptionError, match=r"'bpg'.*installed: jpeg, "):
        find_rivals(["bpg"])
