import numpy as np
import pytest
from PIL import Image, ImageCms

import eigcodec
from corpus.testing import require
from eigcodec import Archive
from eigcodec.cli._archives import verify_archive
from eigcodec.collection.contents import contents
from eigcodec.collection.packing import LeftOutWarning, choice, groups
from eigcodec.errors import OptionError, OutputExistsError, UnsupportedImageError
from eigcodec.format.basis import forget_bases
from eigcodec.images.reading import read_picture
from tests.archives import (
    frames,
    guides_by_name,
    pack,
    record_range,
    save_all,
)
from tests.pictures import MODES, image_in, psnr, scene


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new.eiga"


def test_guides_are_one_level_deep_and_make_the_archive_smaller(guided):
    guides = guides_by_name(guided)
    assert not any(guides[guide] for own in guides.values() for guide in own)
    assert guided.stat().st_size < 0.7 * sum(len(eigcodec.encode(image)) for image in frames().values())


def test_unrelated_images_get_no_guides_and_a_small_collection_no_basis(path):
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 16), np.uint8)
    pack({str(number): image for number, image in enumerate(noise)}, path)
    assert (contents(path)["guided"], contents(path)["basis_bytes"]) == (0, 0)


def test_a_given_basis_is_embedded_and_stays_out_of_the_store(path, basis, store):
    pack(frames(), path, basis=basis)
    forget_bases()
    assert psnr(Archive(path)[0], frames()["a/0.png"]) > 30
    assert contents(path)["bases"] == [{"id": basis.id, "transform": "block"}]
    assert not store.exists()


@pytest.mark.parametrize(("gain", "chosen"), [(0.99, True), (0.0001, False)])
def test_a_trained_basis_is_used_only_if_it_pays_for_itself(path, basis, monkeypatch, gain, chosen):
    size = 10 * len(basis.to_bytes())
    monkeypatch.setattr(choice, "_worth_training", lambda *arguments: [basis])
    monkeypatch.setattr(
        choice,
        "_estimate",
        lambda work, tried: choice.Choice(tried, 1, size * (1 - gain * (tried is basis)), 1),
    )
    assert (pack(frames(2), path).tally.basis is basis) == chosen


@pytest.mark.parametrize(
    ("size", "lossy", "trained"),
    [(1e5, True, []), (1e6, True, [("block", 10)]), (1e9, True, [("hybrid", 16)]), (1e4, False, [])],
)
def test_the_basis_that_is_tried_grows_with_the_collection(path, basis, monkeypatch, size, lossy, trained):
    requests = []
    monkeypatch.setattr(choice, "_estimate", lambda work, tried: choice.Choice(tried, 1, size, 1, lossy))
    monkeypatch.setattr(choice, "train_pixels", lambda *arguments: requests.append(arguments) or basis)
    pack(frames(), path)
    assert [(request[2], request[5]["classes"]) for request in requests] == trained
    assert all(np.array_equal(np.squeeze(request[0]), list(frames().values())) for request in requests)


def test_a_transform_that_is_asked_for_is_trained(path):
    assert pack(frames(), path, transform="global", components=3).tally.basis.transform == "global"
    assert Archive(path)[3].shape == (32, 32)


def test_every_rate_holds_for_every_member(path):
    def members(**rate):
        pack(frames(), path, overwrite=True, **rate)
        return Archive(path).batch(range(12)).astype(int)

    sources = np.array(list(frames().values()))
    assert np.array_equal(members(lossless=True), sources)
    assert 0 < np.abs(members(max_error=3) - sources).max() <= 3
    assert min(map(psnr, members(psnr=41), sources)) >= 41
    assert psnr(members(quality=20), sources) < psnr(members(quality=80), sources)
    members(max_bytes=150)
    assert max(len(record_range(path, name)) for name in frames()) <= 150 + 2


@pytest.mark.parametrize("rate", [{}, {"lossless": True}, {"quality": 50}])
def test_each_mode_comes_back_as_from_an_eig_file(path, rate):
    images = {mode: image_in(mode, 20, 12) for mode in MODES}
    pack(images, path, **rate)
    for mode, image in images.items():
        expected = eigcodec.decode(eigcodec.encode(image, effort="fast", **rate))
        assert np.array_equal(Archive(path)[mode], expected)
        assert Archive(path)[mode].dtype == expected.dtype


def test_metadata_is_kept_and_a_shared_profile_is_stored_once(path, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (folder := tmp_path / "in").mkdir()
    for number in range(4):
        exif = Image.Exif()
        exif[0x0112], exif[0x010E] = 6, np.random.default_rng(number).bytes(200 * number).hex()
        image_in("RGB", seed=number).save(
            folder / f"{number}.png", icc_profile=profile, exif=exif, dpi=(300, 300)
        )
    pack(folder, path)
    for name in Archive(path).names:
        assert Archive(path).picture(name).metadata == read_picture(folder / name).metadata
    assert path.read_bytes().count(profile) == 1
    pack(folder, path, overwrite=True, strip=True)
    metadata = Archive(path).picture(3).metadata
    assert (metadata.exif, metadata.orientation, metadata.icc) == (None, 6, profile)


def test_a_smaller_source_file_is_kept_unless_it_must_change(path, tmp_path):
    (folder := tmp_path / "in").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    Image.fromarray(noise).save(folder / "a.jpg", quality=20, comment="private")
    assert pack(folder, path, quality=90).tally.kept_files == 1
    assert (folder / "a.jpg").read_bytes() in path.read_bytes()
    assert np.array_equal(Archive(path)[0], Image.open(folder / "a.jpg"))
    assert pack(folder, path, overwrite=True, quality=90, strip=True).tally.kept_files == 0
    pack(folder, path, overwrite=True, quality=90, resize=(200, 100))
    assert Archive(path)[0].shape == (100, 200, 3)


def test_a_smaller_file_in_a_format_that_readers_need_not_know_is_coded(path, tmp_path):
    (tmp_path / "a.eig").write_bytes(eigcodec.encode(scene(), quality=10))
    assert pack(tmp_path / "a.eig", path, lossless=True).tally.kept_files == 0
    assert np.array_equal(Archive(path)[0], eigcodec.decode(tmp_path / "a.eig"))


def test_duplicates_are_stored_once_across_groups_and_file_formats(path, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "_GROUP_SAMPLES", 4 * 32 * 32)
    twins = {f"c/{number}.pgm": image for number, image in enumerate(frames().values())}
    pack(frames(), tmp_path / "once.eiga")
    assert pack(save_all(frames() | twins, tmp_path / "in"), path).tally.duplicates == 12
    assert contents(path)["member_bytes"] == contents(tmp_path / "once.eiga")["member_bytes"]
    assert np.array_equal(Archive(path).batch(range(12)), Archive(path).batch(range(12, 24)))


def test_every_file_left_out_is_named(path, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    folder = save_all(frames() | {"a/3 big.png": noise, "b/twin.png": noise}, tmp_path / "in")
    (folder / "a/2 cut.png").write_bytes((folder / "a/2.png").read_bytes()[:100])
    (folder / "README").write_text("notes")
    with pytest.warns(LeftOutWarning, match="left out 3"):
        left_out = pack(folder, path, max_bytes=400).left_out
    assert {(entry.path.name, entry.unreadable) for entry in left_out} == {
        ("README", False),
        ("2 cut.png", True),
        ("3 big.png", True),
        ("twin.png", True),
    }
    assert Archive(path).names == list(frames())
    assert min(map(psnr, Archive(path), frames().values())) > 25


def test_a_file_that_changes_meanwhile_is_left_out(path, tmp_path):
    folder = save_all(frames(2), tmp_path / "in")
    with pytest.warns(LeftOutWarning, match="changed while it was being packed"):
        pack(folder, path, progress=lambda done: done == 0.1 and save_all({"a/0.png": scene()}, folder))
    assert Archive(path).names == ["b/1.png"]


def test_mistakes_are_refused_and_write_nothing(guided, guided_bytes, tmp_path):
    one, two = (save_all(frames(2, seed=seed), tmp_path / str(seed)) / "a/0.png" for seed in (0, 1))
    target = tmp_path / "target.eiga"
    with pytest.raises(OutputExistsError):
        pack(frames(2), guided)
    with pytest.raises(OptionError, match="would both be named"):
        pack([one, two], target)
    for name in ("../a.png", "/a.png", "a//b", "", "a\0b"):
        with pytest.raises(OptionError, match="name"):
            pack({name: scene()}, target)
    with pytest.raises(OptionError, match="need names"):
        pack([scene()], target)
    with pytest.raises(UnsupportedImageError, match="no images that can be packed: a: an array of float64"):
        pack({"a": np.zeros((4, 4))}, target)
    assert guided.read_bytes() == guided_bytes
    assert not target.exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rate", [{}, {"lossless": True}])
def test_real_files_of_many_formats_match_their_originals(path, rate):
    folder = require("formats") / "pngsuite"
    packing = pack(folder, path, **rate)
    facts, problems = verify_archive(path, folder)
    assert facts["matching"] == packing.members > 100
    assert len(problems) == sum(entry.unreadable for entry in packing.left_out)
