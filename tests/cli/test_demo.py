import json

from click.testing import CliRunner
from PIL import Image

from eigcodec.cli import main
from eigcodec.format.basis import forget_bases
from eigcodec.report import demo
from tests.pictures import psnr


def test_the_demo_leaves_files_that_open_and_a_report(tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "_TEST_FACES", 2)
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 0, result.output
    folder = tmp_path / "eigcodec-demo"
    results = json.loads((folder / "results.json").read_bytes())
    assert results["verdict"] in result.stdout and results["warnings"] == []
    forget_bases()
    face = folder / "faces" / "test" / "1.eig"
    assert psnr(Image.open(face), Image.open(face.with_suffix(".png"))) >= 35
    assert not store.exists()


def test_the_demo_keeps_out_of_a_folder_in_use(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    result = CliRunner().invoke(main, ["demo", "-o", str(tmp_path)])
    assert result.exit_code == 1 and "not empty" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
