"""index, search, identify, duplicates and evaluate."""

import json
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

from eigcodec.cli import main
from eigcodec.collection.packing import pack
from eigcodec.format.basis import builtin_basis


@pytest.fixture
def run(collection, tmp_path, monkeypatch):
    """Runs commands beside `collection` and its archive `set.eiga`, in which a/copy.png repeats a/0.png."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(collection / "a/0.png", collection / "a/copy.png")
    pack(collection, "set.eiga", builtin_basis(), lossless=True)

    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_search_says_how_to_keep_its_index_and_keeps_json_clean(run):
    first = run("search set.eiga collection/b/1.png -k 3 --json")
    assert "eigcodec index set.eiga" in first.stderr
    matches = json.loads(first.stdout)
    assert len(matches) == 3
    assert matches[0] == {"query": "collection/b/1.png", "name": "b/1.png", "label": "b", "distance": 0}
    assert json.loads(run("index set.eiga --json").stdout)["components"] == 11
    second = run("search set.eiga collection/b/1.png -k 3 --json")
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert run("search set.eiga c/2.png -k 1").stdout.split() == [
        "name",
        "label",
        "distance",
        "c/2.png",
        "c",
        "0.0000",
    ]


def test_a_bad_query_is_named_and_the_others_are_answered(run, collection):
    (collection / "b/broken.png").write_bytes(b"not an image")
    result = run("identify set.eiga collection/b missing.png --json", status=1)
    assert [answer["label"] for answer in json.loads(result.stdout)] == ["b"] * 4
    assert "broken.png" in result.stderr
    assert "missing.png is neither a file nor a member" in result.stderr


def test_identify_follows_the_options_of_the_index(run, collection):
    (collection / "a/1.png").rename("member.png")
    run("index set.eiga --lighting equalise --crop 0.8 --drop 1 --measure whitened --threshold 0.001")
    Image.new("L", (9, 9)).save("stranger.png")
    answers = [
        line.split()[:2] for line in run("identify set.eiga member.png stranger.png").stdout.splitlines()
    ]
    assert answers[1:] == [["member.png", "a"], ["stranger.png", "unknown"]]
    assert "unknown" not in run("identify set.eiga stranger.png --threshold 99 -k 3").stdout


def test_duplicates(run):
    [group] = json.loads(run("duplicates set.eiga --threshold 0 --json").stdout)
    assert [match["name"] for match in group] == ["a/0.png", "a/copy.png"]
    assert "1 near-duplicate in 1 group" in run("duplicates set.eiga --threshold 0").stderr


def test_evaluate_on_a_split(run, collection):
    shutil.copytree(collection / "b", "test/b")
    facts = json.loads(run("evaluate collection --test test --size 8x8 --json").stdout)
    assert (facts["accuracy"], facts["queries"], facts["settings"]["size"]) == (1, 4, "8x8")
    assert "of 13, leave-one-out" in run("evaluate collection").stdout


@pytest.mark.parametrize("line", ["search set.eiga a/0.png", "duplicates set.eiga", "evaluate collection"])
def test_a_page_replaces_no_file_unasked(run, tmp_path, line):
    (tmp_path / "page.html").write_text("mine")
    assert run(f"{line} -o page.html", status=1).stdout == ""
    assert (tmp_path / "page.html").read_text() == "mine"
    run(f"{line} -o page.html --force")
    assert (tmp_path / "page.html").read_text().startswith("<!doctype html>")
