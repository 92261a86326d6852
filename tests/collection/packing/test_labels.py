from pathlib import Path

import pytest

from eigcodec.collection.packing.labels import read_labels
from eigcodec.collection.packing.survey import Item
from eigcodec.errors import OptionError

ITEMS = [Item(Path("in/a/1.png"), "a/1.png", "a"), Item(Path("in/caf\xe9.png"), "caf\xe9.png", "in")]


def labels(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_labels(tmp_path / "labels.csv", ITEMS).values())


@pytest.mark.parametrize(
    "text",
    [
        'a/1.png,007\ncaf\xe9.png,"dog, old"\n',
        '\ufeffname,label\r\na\\1.png,007\r\n\r\ncafe\u0301.png,"dog, old"\r\n,\r\n',
        "My labels\n\nfile;class;\n./a/1.png;007;\ncaf\xe9.png;dog, old;\nother.png;cat;\n",
        "007\tin/a/1.png\ndog, old\tin/caf\xe9.png",
        'id, Label, name, notes\n1, 007, a/1.png, x\n2, "dog, old", caf\xe9.png,\n',
    ],
)
def test_files_as_people_save_them_give_the_same_labels(tmp_path, text):
    assert labels(tmp_path, text) == ["007", "dog, old"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a/1.png,cat\n", "no row names caf\xe9.png"),
        ("1.png,cat\n", "no row has an image's name and a label"),
        ("a/1.png,cat\ncaf\xe9.png,dog\na/1.png,cow\n", "line 3 labels a/1.png 'cow'"),
        ("a/1.png,cat,3\ncaf\xe9.png,dog,4\n", "more than two columns"),
        ("a/1.png,cat\ncaf\xe9.png,dog\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(OptionError, match=message):
        labels(tmp_path, content)
