import numpy as np
import pytest

from eigcodec import Archive, find_duplicates, index_archive
from eigcodec.collection.packing import pack
from eigcodec.collection.search.duplicates import rmse
from eigcodec.errors import DamagedFileError
from eigcodec.format.basis import builtin_basis


@pytest.fixture
def groups_in(tmp_path):
    def groups_in(images, threshold, **options):
        path = tmp_path / "set.eiga"
        pack(images, path, builtin_basis(), lossless=True, overwrite=True)
        index_archive(path, **options)
        return [
            {match.name: match.distance for match in group}
            for group in find_duplicates(Archive(path), threshold)
        ]

    return groups_in


def test_the_threshold_is_in_pixel_rmse_even_where_thumbnails_agree(groups_in, portrait):
    face = portrait(0, 0)
    chequer = (np.indices(face.shape).sum(axis=0) % 2 * 20 - 10 + face).astype(np.uint8)
    images = {"a": face, "b": face, "c": face + 3, "d": chequer, "e": portrait(1, 0)}
    assert groups_in(images, 0, size=(10, 12)) == [{"a": 0, "b": 0}]
    assert groups_in(images, 3, size=(10, 12)) == [{"a": 0, "b": 0, "c": 3}]
    assert groups_in(images, 10, size=(10, 12)) == [{"a": 0, "b": 0, "c": 3, "d": 10}]


def test_a_slow_drift_does_not_chain(groups_in, portrait):
    images = {str(step): portrait(0, 0) + 2 * step for step in range(5)}
    assert groups_in(images, 3) == [{"0": 0, "1": 2}, {"2": 0, "3": 2}]


def test_copies_of_another_size_or_mode_are_found(groups_in, portrait):
    smooth = np.add.outer(np.arange(40), 2 * np.arange(60)).astype(np.uint8)
    images = {"a": smooth, "b": np.dstack([smooth] * 3), "c": smooth[::2, ::2], "d": portrait(0, 0)}
    assert [list(group) for group in groups_in(images, 3)] == [["a", "b", "c"]]


def test_differences_in_colour_alpha_or_low_bits_count(groups_in, portrait):
    face, deep = portrait(0, 0), portrait(1, 0).astype(np.uint16) * 256
    images = {
        "red": np.dstack([face, 0 * face, 0 * face]),
        "blue": np.dstack([0 * face, 0 * face, face]),
        "shape": np.dstack([0 * face, face]),
        "inverse": np.dstack([0 * face, ~face]),
        "deep": deep,
        "deeper": deep + 100,
    }
    assert groups_in(images, 6, grey=True) == []


def test_an_index_that_cannot_bound_the_rmse_is_not_used(groups_in, portrait):
    images = {"a": portrait(0, 0) // 64, "b": portrait(1, 0) // 64, "c": portrait(2, 0)}
    with pytest.warns(UserWarning, match="built in memory"):
        assert [list(group) for group in groups_in(images, 3, lighting="equalise")] == [["a", "b"]]


@pytest.mark.parametrize(
    "options", [{}, {"components": 2}, {"grey": True, "size": (3, 5)}, {"measure": "lsi"}]
)
def test_finds_what_comparing_every_pair_finds(groups_in, tmp_path, options):
    colours = np.random.default_rng(0).integers(0, 40, (60, 1, 1, 3), np.uint8)
    found = groups_in(
        {f"{n:02}": np.tile(colour, (8, 8, 1)) for n, colour in enumerate(colours)}, 5, **options
    )
    archive, expected = Archive(tmp_path / "set.eiga"), []
    free = {name: archive.picture(name) for name in archive.names}
    while free:
        first = next(iter(free.values()))
        group = {name: error for name, picture in free.items() if (error := rmse(first, picture)) <= 5}
        free = {name: picture for name, picture in free.items() if name not in group}
        expected += [group] * (len(group) > 1)
    assert found == expected != []


def test_a_member_damaged_since_indexing_is_named_and_left_out(groups_in, portrait, tmp_path):
    groups_in({name: portrait(0, 0) + shift for shift, name in enumerate("abc")}, 3)
    archive = Archive(tmp_path / "set.eiga")
    intact = archive.picture

    def picture(member):
        if member == 0:
            raise DamagedFileError("a is damaged")
        return intact(member)

    archive.picture = picture
    with pytest.warns(UserWarning, match="not compared: a is damaged"):
        assert [[match.name for match in group] for group in find_duplicates(archive, 3)] == [["b", "c"]]
