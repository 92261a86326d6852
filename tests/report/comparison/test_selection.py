import pytest
from PIL import Image

from eigcodec.errors import OptionError
from eigcodec.report.comparison import selection
from eigcodec.report.comparison.selection import Entry, list_entries, read_samples, split
from tests.pictures import image_in, scene


def test_whole_subfolders_are_held_out(collection):
    training, test, how = split(list_entries(collection)[0])
    assert (len(training), len(test), how) == (8, 4, "all of 1 of the 3 subfolders")
    assert not {entry.label for entry in training} & {entry.label for entry in test}


def test_files_given_one_by_one_keep_distinct_names_and_their_labels(collection):
    entries, _ = list_entries([*collection.glob("*/*.png"), collection / "a" / "0.png"])
    assert len({entry.name for entry in entries}) == len(entries) == 12
    assert len({entry.label for entry in entries}) == 3


def test_without_subfolders_the_last_images_are_held_out(collection):
    _, test, _ = split(list_entries(collection / "a")[0])
    assert [entry.name for entry in test] == ["3.png"]


def test_one_image_cannot_be_split():
    with pytest.raises(OptionError, match="at least two"):
        split([Entry("only", "", scene())])


def test_a_huge_collection_is_sampled_without_reading_the_rest(monkeypatch):
    read = []
    monkeypatch.setattr(
        selection, "read_picture", lambda it, real=selection.read_picture: read.append(1) or real(it)
    )
    entries = list_entries([scene(8, 8)] * 5000)[0]
    names = [sample.name for sample in read_samples(entries)[0]]
    assert len(names) == len(read) == selection.MAX_IMAGES
    assert int(names[-1].split()[1]) > 4500
    assert names == [sample.name for sample in read_samples(entries)[0]]


def test_large_images_make_a_smaller_sample_unless_a_count_is_given(monkeypatch):
    monkeypatch.setattr(selection, "MAX_PIXELS", 5 * 64)
    entries = list_entries([scene(8, 8)] * 20)[0]
    assert [len(read_samples(entries, limit)[0]) for limit in (None, 12)] == [5, 12]


def test_a_sample_is_upright_and_bare(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    image_in("RGB", 48, 40).save(tmp_path / "turned.jpg", exif=exif, dpi=(300, 300))
    (sample,), _ = read_samples(list_entries(tmp_path)[0])
    assert sample.picture.size == (40, 48)
    assert sample.picture.to_image().info == {}
