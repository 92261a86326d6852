import json

import pytest
from click.testing import CliRunner

from eigcodec.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["compare", "--no-cache", *map(str, arguments)])


def test_options_reach_the_report(collection, basis, tmp_path):
    basis.save(tmp_path / "mine.eigb")
    options = ["--basis", tmp_path / "mine.eigb", "--rival", "jpeg", "--sample", 2, "--psnr", 38, "--json"]
    result = run(collection, "-o", tmp_path / "out", *options)
    printed = json.loads(result.stdout)
    assert printed == json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert {it["name"] for it in printed["lossy"]} == {"eigcodec built-in", "eigcodec mine", "JPEG"}
    assert "from 33 to 43 dB" in printed["verdict"]
    assert "sample of 2 of 12" in result.stderr and "training set" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--rival", "bpg"], "'bpg'"), (["--transform", "nope"], "'nope'"), (["--psnr", "nan"], "finite")],
)
def test_a_mistake_gets_one_line(collection, tmp_path, options, cause):
    result = run(collection, "-o", tmp_path / "out", *options)
    assert result.exit_code and cause in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()
