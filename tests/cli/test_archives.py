import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec import Archive
from eigcodec.collection.packing import items
from eigcodec.format.basis import forget_bases
from tests.archives import busiest_anchor, flip, frames, pack, record_range, save_all
from tests.pictures import image_in, scene


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def packed(cli):
    save_all(frames(), Path("in"))
    cli("pack", "in", "-o", "set.eiga", "--effort", "fast")


def test_from_pack_to_unpack(cli):
    facts = json.loads(cli("info", "set.eiga", "--json").stdout)
    assert (facts["members"], facts["labels"], facts["images"]) == (12, 2, {"32x32 L": 12})
    assert json.loads(cli("verify", "set.eiga", "--against", "in", "--json").stdout)["matching"] == 12
    cli("unpack", "set.eiga", "-o", "out")
    assert files_in("out") == set(frames())
    assert all(np.array_equal(Image.open(f"out/{name}"), Archive("set.eiga")[name]) for name in frames())
    assert "already exists" in cli("unpack", "set.eiga", "-o", "out", status=1).stderr
    cli("unpack", "set.eiga", "a/1.png", "b", "-o", "some", "--format", "TIFF")
    assert files_in("some") == {"a/1.tiff", *(f"b/{number}.tiff" for number in range(6, 12))}


def test_append_merge_and_remove(cli):
    save_all({"c/x.png": scene(), "c/y.png": scene(seed=1)}, Path("more"))
    Path("labels.csv").write_text("name,label\nc/x.png,cat\nc/y.png,\n")
    cli(
        "pack", "more", "-o", "set.eiga", "--append", "--labels", "labels.csv", "--resize", "32x32", "--index"
    )
    assert Archive("set.eiga").batch(range(14)).shape == (14, 32, 32)
    assert Archive("set.eiga").column("search") is not None
    cli("merge", "set.eiga", "-o", "all.eiga", "--prefix")
    cli("remove", "all.eiga", "set/a", "set/b")
    assert json.loads(cli("unpack", "all.eiga", "--list", "--json").stdout) == [
        {"name": "set/c/x.png", "label": "cat"},
        {"name": "set/c/y.png", "label": None},
    ]


def test_a_bad_file_is_named_and_the_rest_are_packed(cli):
    Path("in/bad.png").write_text("not a picture")
    Path("in/notes.txt").write_text("notes")
    result = cli("pack", "in", "-o", "set.eiga", "--force", "--json", status=1)
    assert "skipped in/notes.txt" in result.stderr
    assert "left out in/bad.png: not an image" in result.stderr
    assert json.loads(result.stdout)["members"] == 12


def test_members_unpack_as_eig_files_with_the_same_pixels(cli, basis, store):
    pack("in", "own.eiga", basis=basis)
    cli("unpack", "own.eiga", "-o", "out", "--format", "eig")
    assert files_in("out") == {basis.file_name, *(name.replace(".png", ".eig") for name in frames())}
    shutil.rmtree(store)
    forget_bases()
    decoded = [eigcodec.decode("out/" + name.replace(".png", ".eig")) for name in frames()]
    assert np.array_equal(decoded, Archive("own.eiga").batch(range(12)))


def test_unpacking_never_loses_more_and_gives_kept_files_back(cli):
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    Image.fromarray(noise).save("kept.jpg", quality=5)
    images = {"kept.jpg": "kept.jpg", "a.jpg": scene(), "a.png": scene(seed=1), "b.jpg": scene(seed=2)}
    pack(images | {"c.pgm": scene(seed=3), "alpha.bmp": image_in("RGBA"), "ink": image_in("CMYK")}, "b.eiga")
    cli("unpack", "b.eiga", "-o", "out")
    assert files_in("out") == {"kept.jpg", "a.jpg.png", "a.png", "b.png", "c.pgm", "alpha.png", "ink.tif"}
    assert Path("out/kept.jpg").read_bytes() == Path("kept.jpg").read_bytes()
    cli("unpack", "b.eiga", "kept.jpg", "-o", "out", "--format", "eig")
    assert np.array_equal(eigcodec.decode("out/kept.eig"), Image.open("kept.jpg"))


def test_unpacking_rescues_all_but_the_damaged(cli):
    path = Path("set.eiga")
    anchor, followers = busiest_anchor(path)
    flip(path, record_range(path, anchor)[0])
    for result in (cli("unpack", path, "-o", "out", status=1), cli("verify", path, status=1)):
        assert f"set.eiga: {anchor}: its bytes fail their checksum" in result.stderr
    assert files_in("out") == frames().keys() - followers - {anchor}


def test_members_whose_names_are_lost_are_rescued_by_number(cli):
    page = next(Archive("set.eiga").pages())[1]
    flip(Path("set.eiga"), *range(page.names_extent.offset, sum(page.names_extent) - 5))
    cli("unpack", "set.eiga", "-o", "out")
    assert files_in("out") == {f"member-{number}.png" for number in range(12)}


def test_no_name_writes_outside_the_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(items, "check_name", lambda name: None)
    Path("box/out").mkdir(parents=True)
    Path("box/out/link").symlink_to(tmp_path / "box")
    Path("box/out/file.png").symlink_to(tmp_path / "box/x.png")
    names = [
        "../up.png",
        f"{tmp_path}/box/absolute.png",
        "a/../../b.png",
        "link/c.png",
        "file.png",
        "",
        "fine.png",
    ]
    pack(dict.fromkeys(names, scene()), "odd.eiga")
    assert "6 files failed" in cli("unpack", "odd.eiga", "-o", "box/out", "--force", status=1).stderr
    assert [path.name for path in Path("box").iterdir()] == ["out"]
    assert Path("box/out/fine.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pack in -o set.eiga", "already exists"),
        ("pack in -o set.eiga --append --force", "give only one"),
        ("pack in -o in/a/0.png --append", "not an .eiga archive"),
        ("pack in -o new.eiga --transform nope", "not installed"),
        ("pack in -o new.eiga --scheduler 127.0.0.1:1", "needs Dask"),
        ("unpack set.eiga nope -o out", "no member or folder named 'nope'"),
        ("unpack set.eiga -o out --format doc", "cannot write .doc"),
        ("merge set.eiga gone.eiga -o new.eiga", "No such file"),
        ("remove gone.eiga a", "No such file"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    (line,) = cli(*arguments.split(), status=1).stderr.splitlines()
    assert message in line
    assert not Path("new.eiga").exists()
