import io

import numpy as np
import pytest
from PIL import Image

from eigcodec import Archive, merge, remove
from eigcodec.cli._archives import verify_archive
from eigcodec.collection import verifying
from eigcodec.collection.verifying import check_structure
from eigcodec.errors import DamagedFileError
from eigcodec.format.eiga.pages import _record
from tests.archives import (
    busiest_anchor,
    flip,
    frames,
    guides_by_name,
    pack,
    pixels_by_name,
    record_range,
    save_all,
)


def readable(archive):
    found = {}
    for number, name in enumerate(archive.names):
        try:
            found[name] = archive[number].tobytes()
        except DamagedFileError as error:
            assert f": {name}: " in str(error)
    return found


def test_each_damaged_byte_is_noticed_and_costs_at_most_a_member_and_those_it_guides(tmp_path):
    path = tmp_path / "a.eiga"
    pack(frames(6, side=16), path)
    data, whole, guides = path.read_bytes(), readable(Archive(path)), guides_by_name(path)
    assert any(guides.values())
    owners = {position: name for name in whole for position in record_range(path, name)}
    for position in range(len(data)):
        damaged = bytearray(data)
        damaged[position] ^= 1 << position % 8
        archive = Archive(io.BytesIO(damaged))
        owner = owners.get(position)
        lost = {name for name in whole if owner in (name, *guides[name])}
        assert readable(archive) == {name: whole[name] for name in whole.keys() - lost}
        assert lost or list(check_structure(archive.files[0]))


def test_damage_to_a_basis_and_a_search_index_is_mended_reported_and_repaired(basis, tmp_path):
    path = tmp_path / "a.eiga"
    pack(frames(), path, basis=basis, index=True)
    before, found = pixels_by_name(path), Archive(path).search("a/1.png")
    catalogue = Archive(path).files[0].reader.catalogue
    extents = catalogue.bases[0].extent, catalogue.columns[0].settings, catalogue.columns[0].chunks[0].extent
    flip(path, *(offset + size // 2 for offset, size in extents))
    assert (pixels_by_name(path), Archive(path).search("a/1.png")) == (before, found)
    problems = verify_archive(path)[1]
    assert len(problems) == 3
    assert f"basis {basis.id} is damaged; nothing is lost" in problems[0]
    merge([path], path, overwrite=True)
    assert verify_archive(path)[1] == []


def test_a_damaged_anchor_is_named_with_those_that_it_guides(guided):
    anchor, followers = busiest_anchor(guided)
    flip(guided, record_range(guided, anchor)[3])
    facts, problems = verify_archive(guided)
    assert facts["damaged_members"] == len(problems) == 1 + len(followers)
    assert sum(f"its guide {anchor} is damaged" in problem for problem in problems) == len(followers)


def test_the_page_catches_what_a_short_checksum_misses(guided):
    where, data = record_range(guided, min(busiest_anchor(guided)[1])), guided.read_bytes()
    guided.write_bytes(data[: where.start] + _record(bytes(len(where) - 2)) + data[where.stop :])
    assert "its own checksum misses" in verify_archive(guided)[1][0]


@pytest.fixture
def folder(tmp_path):
    return save_all(frames(), tmp_path / "frames")


def test_a_folder_or_a_part_of_it_matches_its_archive(guided, folder):
    (folder / "README").write_text("notes")
    facts, problems = verify_archive(guided, folder)
    assert (facts["matching"], facts["identical"], problems) == (12, 0, [])
    assert 30 < facts["lowest_psnr"] <= facts["mean_psnr"]
    assert facts["other_files_not_in_the_archive"] == [str(folder / "README")]
    assert verify_archive(guided, folder / "b")[0]["matching"] == 6


def test_every_file_that_deleting_would_lose_is_a_problem(guided, folder):
    touched = frames()["a/1.png"]
    touched[0, 0] ^= 1
    save_all({"a/1.png": touched, "new.png": touched, ".hidden.png": touched, ".old/x.png": touched}, folder)
    Image.fromarray(frames()["a/2.png"]).save(folder / "a/2.png", dpi=(300, 100))
    (folder / "b/7.png").write_bytes(b"no longer an image")
    problems = dict(problem.split(": ", 1) for problem in verify_archive(guided, folder)[1])
    assert {path.removeprefix(f"{folder}/"): reason[:12] for path, reason in problems.items()} == {
        "a/1.png": "it is not th",
        "a/2.png": "its metadata",
        "b/7.png": "not an image",
        "new.png": "it is not in",
        ".hidden.png": "it is not in",
        ".old/x.png": "it is not in",
    }


@pytest.mark.parametrize("rate", [{"quality": 60}, {"max_error": 2}, {"lossless": True}])
def test_pixels_are_compared_even_where_fingerprints_agree(tmp_path, monkeypatch, rate):
    image = frames()["a/0.png"]
    pack({"a.png": image}, tmp_path / "a.eiga", **rate)
    fingerprint = Archive(tmp_path / "a.eiga").files[0].reader.fingerprint(0)
    monkeypatch.setattr(verifying, "picture_digests", lambda picture: (fingerprint, b""))
    (problem,) = verify_archive(tmp_path / "a.eiga", save_all({"a.png": np.flipud(image)}, tmp_path / "f"))[1]
    assert "more than the rate allows" in problem


def test_resized_and_recoded_members_still_match(guided, folder):
    anchor, _ = busiest_anchor(guided)
    remove(guided, [anchor])
    assert verify_archive(guided, folder)[1] == [f"{folder / anchor}: it is not in the archive"]
    pack(folder, guided, overwrite=True, resize=(16, 20), lossless=True)
    facts, problems = verify_archive(guided, folder)
    assert (facts["resized"], facts["identical"], problems) == (12, 0, [])
