import numpy as np
import pytest

from eigcodec import Archive, index_archive
from eigcodec.collection.editing import extend_archive
from eigcodec.collection.rewriting import merge, remove
from eigcodec.collection.search.index import COLUMN, stored_projection
from eigcodec.collection.shard import Shard
from eigcodec.errors import DamagedFileError, OptionError

pytestmark = pytest.mark.filterwarnings("error")


def test_without_an_index_one_is_built_once_and_the_file_is_untouched(packed, portrait):
    path = packed(range(3), range(3))
    before, archive = path.read_bytes(), Archive(path)
    with pytest.warns(UserWarning, match="To keep it: eigcodec index"):
        matches = archive.search(portrait(1, 7))
    assert archive.search(portrait(1, 7)) == matches
    assert path.read_bytes() == before
    index_archive(path)
    assert Archive(path).search(portrait(1, 7)) == matches


def test_appended_members_get_rows_under_the_stored_projection(packed, portrait):
    path = packed(range(4), range(4))
    fitted = index_archive(path, components=8, crop=0.8).to_bytes()
    archive = Archive(packed([4], range(2), append=True))
    assert stored_projection(archive).to_bytes() == fitted
    assert archive.search(portrait(4, 1), 1) == [("p4/1.png", "p4", 0)]
    assert archive.identify(portrait(4, 5)).label == "p4"


@pytest.mark.parametrize(("first", "added"), [(1, 1), (4, 4)])
def test_an_index_fitted_on_few_members_is_refitted_as_they_grow(packed, first, added):
    index_archive(packed(range(first), range(3)), components=8, lighting="equalise")
    projection = stored_projection(Archive(packed(range(first, first + added), range(3), append=True)))
    assert (projection.fitted_on, projection.settings.lighting) == (3 * (first + added), "equalise")


def test_removal_leaves_no_trace_in_the_projection(packed):
    path = packed(range(3), range(2))
    index_archive(path, crop=0.9)
    remove(path, ["p2/0.png", "p2/1.png"])
    never_there = index_archive(packed(range(2), range(2), name="other"), crop=0.9)
    assert stored_projection(Archive(path)).to_bytes() == never_there.to_bytes()


def test_shards_search_as_their_merged_archive_does(packed, portrait, tmp_path):
    shards = [packed([0, 1], range(3), name="a"), packed([2, 3], range(3), name="b")]
    index_archive(shards[0], measure="cosine")
    merge(shards, tmp_path / "all.eiga")
    with pytest.warns(UserWarning, match="eigcodec merge"):
        matches = Archive(shards).search(portrait(3, 7), 3)
    assert matches == Archive(tmp_path / "all.eiga").search(portrait(3, 7), 3)
    assert {match.label for match in matches} == {"p3"}


def test_a_damaged_member_costs_only_itself(packed, portrait, monkeypatch):
    path, picture = packed(range(3), range(2)), Shard.picture

    def damaged(shard, number):
        if number == 2:
            raise DamagedFileError("damaged")
        return picture(shard, number)

    monkeypatch.setattr(Shard, "picture", damaged)
    with pytest.warns(UserWarning, match="left out of the index: 1"):
        index_archive(path)
    archive = Archive(path)
    assert {match.name for match in archive.search(portrait(1, 0))} == set(archive.names) - {"p1/0.png"}
    with pytest.raises(DamagedFileError, match=r"p1/0\.png"):
        archive.search("p1/0.png")


@pytest.mark.parametrize("broken", ["settings", "rows"])
def test_a_broken_index_says_how_to_replace_it(packed, broken):
    path = packed(range(2), range(2))
    settings = index_archive(path).to_bytes()
    with extend_archive(path) as (_, writer):
        writer.set_column(
            COLUMN, settings[:-1] if broken == "settings" else settings, np.zeros((4, 9), np.int8)
        )
    with pytest.raises(DamagedFileError, match="`eigcodec index` makes a new one"):
        Archive(path).search(0)
    index_archive(path)
    assert Archive(path).search(0)[0].name == "p0/0.png"


def test_dropping_every_component_is_refused_and_changes_nothing(packed):
    path = packed([0], range(3))
    before = path.read_bytes()
    with pytest.raises(OptionError, match="give only 2"):
        index_archive(path, drop=2)
    assert path.read_bytes() == before
