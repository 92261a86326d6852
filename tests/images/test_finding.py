import os

import pytest
from PIL import Image

from eigcodec.images.finding import find_images, natural_key


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2)).save(root / name, "PNG")


def names(found):
    return [source.name for source in found.sources]


def test_natural_order():
    ordered = ["a/2.png", "a/10.png", "a b/1.png", "B1.png", "b002.png", "b10.png"]
    assert sorted(set(ordered), key=natural_key) == ordered


def test_a_folder_as_people_keep_it(tmp_path):
    put(tmp_path, "s10/1.png", "s2/10.PNG", "s2/9.jpg", "s2/deep/été 1.png", "scan.dat", "unnamed")
    put(tmp_path, ".thumbnails/1.png", "__MACOSX/s2/._9.jpg")
    for clutter in ("README", ".DS_Store", "Thumbs.db", "._scan.png", "BMW notes.txt"):
        (tmp_path / clutter).write_bytes(b"BMW and other words")
    os.mkfifo(tmp_path / "pipe.png")
    found = find_images(tmp_path)
    assert names(found) == ["s2/9.jpg", "s2/10.PNG", "s2/deep/été 1.png", "s10/1.png", "scan.dat", "unnamed"]
    assert [source.label for source in found.sources[:4]] == ["s2", "s2", "deep", "s10"]
    assert len(found.skipped) == 8
    assert not any(entry.unreadable for entry in found.skipped)


def test_links_are_followed_but_not_in_circles(tmp_path):
    put(tmp_path, "root/z/1.png", "elsewhere/2.png", "outside.png")
    root = tmp_path / "root"
    links = {
        "z/up": "..",
        "above": "..",
        "alias": "z",
        "away": "../elsewhere",
        "self": "self",
        "lost.png": "no",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    found = find_images(root)
    assert names(found) == ["away/2.png", "z/1.png"]
    assert {entry.path.name: entry.unreadable for entry in found.skipped} == {
        "up": False,
        "above": False,
        "alias": False,
        "self": False,
        "lost.png": True,
    }


def test_several_inputs_keep_their_order_and_their_folders_names(tmp_path):
    put(tmp_path, "train/1.png", "test/1.png", "x/loose.png")
    found = find_images([tmp_path / "train", tmp_path / "x/loose.png", tmp_path / "test", tmp_path / "gone"])
    assert names(found) == ["train/1.png", "loose.png", "test/1.png"]
    assert [(entry.path.name, entry.unreadable) for entry in found.skipped] == [("gone", True)]


def test_a_list_is_named_below_its_common_folder(tmp_path):
    put(tmp_path, "set/b/1.png", "set/a/1.png")
    found = find_images([], [tmp_path / "set/b/1.png", tmp_path / "set/a/../a/1.png", tmp_path / "set/a"])
    assert [(source.name, source.label) for source in found.sources] == [("b/1.png", "b"), ("a/1.png", "a")]


def test_a_missing_input_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        find_images(tmp_path / "nowhere")
