import json
import logging
import subprocess
import sys

import pytest

from eigcodec.cli._console import printable


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("encdoe a.png", 2, "encode"),
        ("--nonsense", 2, "--nonsense"),
        ("encode", 2, "files or folders"),
        ("encode missing.png", 1, "missing.png: No such file"),
        ("encode collection --quality 101", 1, "from 0 to 100"),
        ("encode collection --quality 5 --lossless", 2, "--quality and --lossless"),
        ("encode collection --resize 5", 2, "92x112"),
        ("encode collection --basis no.eigb", 1, "no.eigb"),
        ("encode collection --basis abcdef", 1, "basis abcdef is missing"),
        ("encode collection --basis collection/a/0.png", 1, "not a basis"),
        ("encode collection -o all.eig", 2, "need a folder"),
        ("encode collection -o -", 2, "need a folder"),
        ("encode collection/a/0.png -o x.png", 2, "another format"),
        ("encode - collection", 2, "tandard input"),
        ("decode collection", 1, "no .eig files"),
        ("decode collection/a/0.png -o x.png", 1, "not an .eig file"),
        ("decode x.eig -o x.xyz", 1, ".png"),
        ("decode x.eig -o x.png --format jpg", 2, "contradicts"),
        ("decode x.eig --region 1,2", 2, "four edges"),
        ("train collection", 2, "--output"),
        ("train collection -o b.eigb --transform nope", 1, "'nope' is not installed"),
        ("train collection -o collection/a/0.png/b.eigb", 1, "not a writable folder"),
        ("info collection/a/0.png", 1, "not an .eig file"),
        ("basis remove abcdef", 1, "no basis abcdef"),
    ],
)
def test_a_mistake_gets_one_line(cli, collection, line, status, cause):
    [message] = cli(*line.split(), status=status).output.splitlines()
    assert message.startswith("error: ")
    assert cause in message


def test_help_and_info_load_nothing_heavy(cli, collection):
    cli("encode", "collection/a/0.png", "-o", "a.eig")
    program = """
import sys
from eigcodec.cli import main
for line in ("--help", "train --help", "info a.eig", "basis list", "transforms"):
    main(line.split(), standalone_mode=False)
    assert not {"numpy", "numba", "scipy"} & set(sys.modules), line
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


def test_transforms_and_their_flags_are_listed(cli):
    listed = {entry["name"]: entry for entry in json.loads(cli("transforms", "--json").stdout)}
    assert {"block", "global", "hybrid", "multiscale"} <= set(listed)
    assert not listed["global"]["reaches_any_quality"]
    assert "--exemplars" in cli("transforms").stdout
    assert "--energy" in cli("train", "--help").stdout


def test_names_cannot_drive_the_terminal():
    assert printable("é\n\x1b[2J\udcff") == "é\\n\\x1b[2J\\udcff"


def test_what_the_library_logs_is_shown_once(cli, monkeypatch):
    def compile_first():
        for _ in range(2):
            logging.getLogger("eigcodec.jit").info("compiling")
        return []

    monkeypatch.setattr("eigcodec.transform.transform_names", compile_first)
    assert cli("transforms").stderr == "compiling\n"
