import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec import Archive
from eigcodec.collection.contents import contents
from eigcodec.collection.packing import LeftOutWarning, survey
from eigcodec.collection.records import picture_digests
from eigcodec.errors import OptionError, UnsupportedImageError
from tests.archives import (
    busiest_anchor,
    flip,
    frames,
    pack,
    record_range,
)
from tests.pictures import image_in, psnr, scene


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new.eiga"


def test_an_append_keeps_the_rate_and_skips_what_is_there(path, guided, tmp_path):
    pack(frames(2), path, lossless=True)
    with pytest.warns(LeftOutWarning, match="another image named 'b/1.png'"):
        tally = pack(
            {"a/0.png": frames()["a/0.png"], "b/1.png": scene(), "c": scene()}, path, append=True
        ).tally
    assert (tally.added, tally.already_there) == (1, 1)
    assert np.array_equal(Archive(path)["c"], scene())
    eigcodec.merge([path, guided], tmp_path / "mixed.eiga", prefix=True)
    with pytest.raises(OptionError, match="different rates"):
        pack({"d": scene()}, tmp_path / "mixed.eiga", append=True)


@pytest.mark.parametrize("rate", [{}, {"psnr": 38}, {"lossless": True}])
@pytest.mark.parametrize("copied", [range(12), [1, 4, 9]])
def test_an_appended_copy_is_stored_once_whatever_guided_it(path, rate, copied):
    pack(frames(), path, **rate)
    before, images = contents(path), list(frames().values())
    assert before["guided"] or "lossless" in rate
    tally = pack({f"copy/{number}": images[number] for number in copied}, path, append=True).tally
    assert tally.added == tally.duplicates == len(copied)
    assert contents(path)["member_bytes"] == before["member_bytes"]
    assert np.array_equal(Archive(path).batch(range(12, 12 + len(copied))), Archive(path).batch(copied))


def test_appended_copies_keep_their_places_among_new_images(guided):
    old, new = list(frames().values()), list(frames(seed=1).values())
    images = [old[3], new[0], old[8], old[3], new[1], new[0], old[0]]
    assert pack(dict(zip("tuvwxyz", images, strict=True)), guided, append=True).tally.duplicates == 5
    assert Archive(guided).names[12:] == list("tuvwxyz")
    assert min(map(psnr, Archive(guided).batch(range(12, 19)), images)) > 30


def test_an_appended_copy_at_another_rate_is_coded_anew(guided):
    image = frames()["a/1.png"]
    assert pack({"exact": image}, guided, append=True, lossless=True).tally.duplicates == 0
    assert np.array_equal(Archive(guided)["exact"], image)


def test_a_close_image_with_the_same_fingerprint_is_no_copy(path, monkeypatch):
    monkeypatch.setattr(survey, "picture_digests", lambda picture: (7, picture_digests(picture)[1]))
    image = frames()["a/1.png"]
    marked = image.copy()
    marked[20, 20] ^= 64
    pack({"a": image, "b": scene(8, 8)}, path)
    assert pack({"marked": marked, "same": image}, path, append=True).tally.duplicates == 1
    archive = Archive(path)
    assert np.array_equal(archive["same"], archive["a"])
    assert not np.array_equal(archive["marked"], archive["a"])


def test_an_appended_copy_of_a_damaged_member_is_coded_anew(guided):
    anchor, followers = busiest_anchor(guided)
    flip(guided, record_range(guided, anchor)[0])
    images = {f"copy/{name}": frames()[name] for name in (anchor, min(followers))}
    assert pack(images, guided, append=True).tally.duplicates == 0
    assert min(map(psnr, Archive(guided).batch(images), images.values())) > 30


def test_a_rate_given_for_one_append_does_not_become_the_archives(path):
    pack({"a": scene(seed=0)}, path, lossless=True)
    pack({"b": scene(seed=1)}, path, append=True, quality=10)
    pack({"c": scene(seed=2)}, path, append=True)
    assert np.array_equal(Archive(path)["c"], scene(seed=2))


@pytest.mark.parametrize(
    ("first", "met", "unmet"),
    [
        ({"quality": 50}, {"quality": 40}, {"quality": 60}),
        ({"psnr": 35}, {"max_bytes": 10}, {"psnr": 38}),
        ({"max_error": 2}, {"psnr": 35}, {"max_error": 1}),
        ({}, {"max_error": 100}, {"lossless": True}),
    ],
)
def test_an_image_is_not_already_there_if_its_member_has_more_loss(path, first, met, unmet):
    pack(frames(2), path, **first)
    for rate in ({}, met):
        assert pack(frames(2), path, append=True, **rate).tally.already_there == 2
    with pytest.raises(UnsupportedImageError, match="more loss than this rate allows"):
        pack(frames(2), path, append=True, **unmet)


def test_an_image_with_the_same_samples_is_not_always_already_there(path, monkeypatch):
    monkeypatch.setattr(survey, "picture_digests", lambda picture: (7, picture_digests(picture)[1]))
    indexed, turned = image_in("P"), Image.fromarray(scene())
    pack({"palette": indexed, "turned": turned, "collision": scene(), "same": scene()}, path)
    indexed.putpalette([255 - level for level in indexed.getpalette()])
    exif = Image.Exif()
    exif[0x0112] = 6
    turned.info["exif"] = exif.tobytes()
    images = {"palette": indexed, "turned": turned, "collision": 255 - scene(), "same": scene()}
    with pytest.warns(LeftOutWarning, match="left out 3"):
        assert pack(images, path, append=True).tally.already_there == 1


@pytest.mark.parametrize("appended", [False, True])
def test_only_equal_files_share_a_kept_one(path, tmp_path, appended):
    folder = tmp_path / "in"
    folder.mkdir()
    for name, comment in (("a.jpg", b"SECRET"), ("b.jpg", b"SECRET"), ("c.jpg", b"public")):
        Image.fromarray(scene(200, 200)).save(folder / name, quality=5, optimize=True, comment=comment)
    Image.open(folder / "a.jpg").save(folder / "d.pgm")
    if appended:
        pack([folder / "a.jpg"], path, quality=90)
    assert pack(folder, path, append=True, quality=90).tally.duplicates == 1
    shard = Archive(path).files[0]
    files = [(folder / name).read_bytes() for name in ("a.jpg", "b.jpg", "c.jpg")]
    assert [shard.content(number).body for number in range(3)] == files
    assert psnr(Archive(path)["d.pgm"], Archive(path)["a.jpg"]) > 35
    eigcodec.remove(path, ["a.jpg", "b.jpg"])
    assert b"SECRET" not in path.read_bytes()
