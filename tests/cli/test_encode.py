import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.format.basis import Basis, forget_bases
from tests.pictures import psnr, scene


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_a_folder_is_mirrored_and_kept(cli, collection):
    (collection / "README.txt").write_text("faces")
    before = tree(collection)
    result = cli("encode", "collection", "-o", "out", "--psnr", 40)
    assert "README.txt: not an image" in result.stderr
    assert result.stdout.startswith("encoded 12 files: ")
    assert tree(collection) == before
    assert set(tree("out")) == {f"{label}/{number}.eig" for label in "abc" for number in range(4)}
    assert psnr(Image.open("out/b/2.eig"), Image.open("collection/b/2.png")) >= 40


def test_any_number_of_threads_gives_the_same_files_and_true_totals(cli, collection):
    cli("encode", "collection", "-o", "one", "-j", 1)
    totals = json.loads(cli("encode", "collection", "-o", "three", "-j", 3, "--json").stdout)
    assert tree("one") == tree("three")
    assert totals["source_bytes"] == sum(map(len, tree("collection").values()))
    assert totals["output_bytes"] == sum(map(len, tree("three").values()))


def test_a_larger_output_is_pointed_out(cli):
    Image.fromarray(scene(128, 128, 3)).save("a.jpg", quality=20)
    assert "the output is larger than the source" in cli("encode", "a.jpg", "--lossless").stdout


def test_pipes(cli, collection):
    encoded = cli("encode", "-", "--lossless", input=(collection / "a/0.png").read_bytes()).stdout_bytes
    Path("a.pgm").write_bytes(cli("decode", "-", "--format", "pgm", input=encoded).stdout_bytes)
    assert np.array_equal(Image.open("a.pgm"), Image.open(collection / "a/0.png"))


@pytest.mark.parametrize(
    "text", ["{0}\n{1}\n", "\ufeff{0}\r\n\r\n{1}", "{0}\0{1}\0", '"{0}"\r\n"{1}"\r\n', " {0} \n{1}\t\n"]
)
def test_file_lists(cli, collection, text):
    shutil.copy("collection/b/0.png", "collection/b/é 1.png")
    listing = text.format("collection/a/0.png", "collection/b/é 1.png").encode()
    cli("encode", "--files-from", "-", "-o", "out", input=listing)
    assert set(tree("out")) == {"a/0.eig", "b/é 1.eig"}


def test_bad_files_are_named_and_the_rest_are_done(cli, collection):
    (collection / "a/1.png").write_bytes(b"nonsense")
    shutil.copy(collection / "b/0.png", collection / "b/0.JPG")
    errors = cli("encode", "collection", "-o", "out", status=1).stderr
    assert "a/1.png: not an image" in errors
    assert "b/0.JPG and collection/b/0.png would land on one output" in errors
    assert "3 files failed" in errors
    assert len(tree("out")) == 10


def test_nothing_is_replaced_unasked_and_an_input_never(cli, collection):
    Path("a.eig").write_bytes(b"precious")
    assert "--force" in cli("encode", "collection/a/0.png", "-o", "a.eig", status=1).stderr
    assert Path("a.eig").read_bytes() == b"precious"
    cli("encode", "collection/a/0.png", "-o", "a.eig", "--force", "--lossless")
    lossless = Path("a.eig").read_bytes()
    assert "is an input" in cli("encode", "a.eig", "--force", status=1).stderr
    assert Path("a.eig").read_bytes() == lossless


def test_a_second_run_in_place_leaves_its_own_output_alone(cli, collection):
    cli("encode", "collection")
    assert "skipped 12 .eig files" in cli("encode", "collection", "--force").stderr
    assert len(tree("collection")) == 24


def test_an_output_folder_can_be_moved_to_another_machine(cli, collection, basis, store):
    Path("keep").mkdir()
    basis.save("keep/b.eigb")
    cli("encode", "collection", "-o", "out", "--basis", "keep/b.eigb")
    cli("encode", "collection/a/0.png", "-o", "alone.eig", "--basis", basis.id, "--embed")
    cli("encode", "collection/a/0.png", "-o", "bare.eig", "--basis", basis.id)
    shutil.rmtree(store)
    Path("out").rename("moved")
    for name, status in (("moved/c/3.eig", 0), ("alone.eig", 0), ("bare.eig", 1)):
        forget_bases()
        cli("verify", name, status=status)


def test_a_basis_with_exemplars_is_not_copied(cli, collection, basis):
    Basis(basis.transform, {**basis.tables, "exemplars": np.zeros(1, np.uint8)}, basis.parent).save("b.eigb")
    assert "not copied" in cli("encode", "collection", "-o", "out", "--basis", "b.eigb").stderr
    assert not list(Path("out").rglob("*.eigb"))


def test_resize_max_bytes_and_frame(cli):
    first, second = (Image.fromarray(scene(seed=seed)) for seed in (0, 1))
    first.save("a.tif", save_all=True, append_images=[second])
    assert "2 frames" in cli("encode", "a.tif", status=1).stderr
    cli("encode", "a.tif", "--frame", 1, "--resize", "30x20", "--max-bytes", 150)
    assert Path("a.eig").stat().st_size <= 150
    assert psnr(eigcodec.decode("a.eig"), second.resize((30, 20))) > 28


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left"),
        (KeyboardInterrupt(), 130, "interr"),
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_only_whole_files(cli, collection, monkeypatch, error, status, cause):
    cli("encode", "collection", "-o", "out", "--quality", 10)
    before = tree("out")
    calls = []

    def fail_the_third(descriptor):
        calls.append(descriptor)
        if len(calls) == 3:
            raise error

    monkeypatch.setattr(os, "fsync", fail_the_third)
    [message] = cli("encode", "collection", "-o", "out", "--force", status=status).output.splitlines()
    assert cause in message
    after = tree("out")
    assert set(after) == set(before)
    assert {name for name in after if after[name] != before[name]} == {"a/0.eig", "a/1.eig"}
    cli("verify", "out")


def test_processes_give_what_threads_give(cli, collection, basis, monkeypatch):
    basis.save("b.eigb")
    (collection / "a/1.png").write_bytes(b"nonsense")
    on_threads = cli("encode", "collection", "-o", "threads", "-b", "b.eigb", "-j", 2, status=1)
    monkeypatch.setattr("eigcodec.cli._batch.FEWEST_FOR_PROCESSES", 2)
    on_processes = cli("encode", "collection", "-o", "processes", "-b", "b.eigb", "-j", 2, status=1)
    assert tree("processes") == tree("threads")
    assert on_processes.stderr in on_threads.stderr
    assert "a/1.png" in on_processes.stderr
    assert cli("decode", "processes", "-o", "back", "-j", 2).stdout.startswith("decoded 11 files")
