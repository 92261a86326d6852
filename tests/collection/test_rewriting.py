import numpy as np
import pytest

import eigcodec
from eigcodec import Archive, merge, remove
from eigcodec.collection.contents import contents
from eigcodec.errors import DamagedFileError, OptionError, OutputExistsError
from eigcodec.format.basis import Basis
from tests.archives import busiest_anchor, flip, frames, pack, pixels_by_name, record_range
from tests.pictures import scene


def record_bytes(path, name):
    where = record_range(path, name)
    return path.read_bytes()[where.start : where.stop]


def test_merging_copies_records_and_keeps_each_basis(guided, basis, tmp_path):
    other, merged = tmp_path / "other.eiga", tmp_path / "merged.eiga"
    pack({f"c/{name}": image for name, image in frames(seed=1).items()}, other, basis=basis)
    assert merge([other, guided], merged) == 24
    assert pixels_by_name(merged) == pixels_by_name(other) | pixels_by_name(guided)
    assert all(record_bytes(merged, name) == record_bytes(guided, name) for name in frames())
    assert [each["transform"] for each in contents(merged)["bases"]] == ["block", "built-in"]
    with pytest.raises(OutputExistsError):
        merge([guided], merged)


def test_names_that_clash_need_a_prefix_and_equal_members_are_stored_once(guided, tmp_path):
    twin, merged = tmp_path / "twin.eiga", tmp_path / "merged.eiga"
    twin.write_bytes(guided.read_bytes())
    with pytest.raises(OptionError, match=r"both have a member named 'a/0.png': --prefix"):
        merge([guided, twin], merged)
    merge([guided, twin], merged, prefix=True)
    assert np.array_equal(Archive(merged)["twin/b/7.png"], Archive(guided)["b/7.png"])
    assert contents(merged)["member_bytes"] == contents(guided)["member_bytes"]


def test_removing_an_anchor_erases_it_and_keeps_the_pixels_that_it_guided(guided):
    before = pixels_by_name(guided)
    anchor, followers = busiest_anchor(guided)
    erased = record_bytes(guided, anchor)
    assert remove(guided, [anchor]) == (1, len(followers), 11)
    assert erased[:16] not in guided.read_bytes()
    del before[anchor]
    assert pixels_by_name(guided) == before


def test_a_duplicate_outlives_its_original_and_takes_over_as_guide(guided, tmp_path):
    anchor, _ = busiest_anchor(guided)
    pack(frames() | {"twin.png": frames()[anchor]}, guided, overwrite=True)
    before = pixels_by_name(guided)
    assert remove(guided, anchor).recoded == 0
    del before[anchor]
    assert pixels_by_name(guided) == before


def test_removing_a_folder_takes_its_basis_and_all_may_go(guided, basis):
    pack({"c/x.png": scene(32, 32), "cc.png": scene(32, 32)}, guided, append=True, basis=basis)
    assert remove(guided, ["c/"]).removed == 1
    remove(guided, ["cc.png"])
    assert len(contents(guided)["bases"]) == 1
    remove(guided, ["a", "b"])
    assert len(Archive(guided)) == 0
    pack(frames(), guided, append=True)
    assert len(Archive(guided)) == 12


def test_an_unknown_name_removes_nothing(guided, guided_bytes):
    with pytest.raises(OptionError, match=r"no member or folder named 'a/0\.pn'"):
        remove(guided, ["a/1.png", "a/0.pn"])
    assert guided.read_bytes() == guided_bytes


def test_a_damaged_member_is_never_dropped_unasked(guided):
    name = min(busiest_anchor(guided)[1])
    flip(guided, record_range(guided, name)[0])
    with pytest.raises(DamagedFileError, match=name):
        merge([guided], guided, overwrite=True)
    assert remove(guided, [name]).left == len(pixels_by_name(guided)) == 11


def test_removing_warns_of_a_basis_that_holds_images(basis, tmp_path):
    holding = Basis(basis.transform, {**basis.tables, "exemplars/x": np.zeros(1, np.uint8)}, basis.parent)
    pack(frames(2), tmp_path / "a.eiga", basis=holding)
    with pytest.warns(UserWarning, match="holds its training images"):
        remove(tmp_path / "a.eiga", ["a"])


@pytest.mark.filterwarnings("error")
def test_the_index_stays_current(tmp_path):
    path, merged = tmp_path / "a.eiga", tmp_path / "merged.eiga"
    images = {f"{number}.png": scene(16, 16, seed=number) for number in range(30)}
    parts = [dict(list(images.items())[start:stop]) for start, stop in ((0, 2), (2, 20), (20, 24), (24, 30))]

    def assert_current(path):
        archive = Archive(path)
        assert len(archive.column("search").array()) == len(archive)
        assert [archive.search(images[name], 1)[0].name for name in archive.names] == archive.names

    pack(parts[0], path, index=True)
    pack(parts[1], path, append=True)
    assert_current(path)
    eigcodec.index_archive(path, components=12)
    pack(parts[2], path, append=True)
    assert len(Archive(path).column("search").chunks) == 2
    assert_current(path)
    pack(parts[3], tmp_path / "b.eiga")
    merge([tmp_path / "b.eiga", path], merged)
    assert_current(merged)
    remove(merged, ["3.png", "25.png"])
    assert_current(merged)
    assert Archive(merged).column("search").array().shape == (28, 13)
