import pytest
from click.testing import CliRunner
from PIL import Image

import corpus
from corpus.__main__ import main, problems
from corpus.testing import require
from tests.pictures import scene


@pytest.mark.parametrize("name", corpus.SETS)
def test_a_set_matches_its_manifest(name):
    folder = require(name)
    assert problems(name) == []
    assert sum(path.is_file() for path in folder.rglob("*")) == len(corpus.manifest(name))


@pytest.mark.parametrize("name", corpus.COLLECTIONS)
def test_no_test_image_is_also_a_training_image(name):
    train, test = (
        {digest for path, digest in corpus.manifest(name).items() if path.startswith(f"{split}/")}
        for split in ("train", "test")
    )
    assert train and test and not train & test


def test_an_absent_set_skips_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGCODEC_CORPUS", str(tmp_path))
    with pytest.raises(pytest.skip.Exception, match="orl is missing"):
        require("orl")
    monkeypatch.delenv("EIGCODEC_CORPUS")
    with pytest.raises(pytest.skip.Exception, match="EIGCODEC_CORPUS is not set"):
        require("orl")


def test_a_download_is_arranged_by_its_pixels(tmp_path, monkeypatch):
    download = tmp_path / "download"
    download.mkdir()
    (download / "README").write_text("not an image")
    manifest = {}
    for seed, relative in enumerate(["train/a/1.png", "test/b/1.pgm"]):
        Image.fromarray(scene(seed=seed)).save(path := download / f"{seed}.pgm")
        manifest[relative] = corpus.checksum("orl", path)
    monkeypatch.setattr(corpus, "manifest", lambda name: manifest)
    monkeypatch.setenv("EIGCODEC_CORPUS", str(tmp_path / "corpus"))

    assert CliRunner().invoke(main, ["arrange", "orl", str(download)]).exit_code == 0
    (arranged,) = corpus.files("orl", "train")
    assert Image.open(arranged).format == "PNG"

    Image.fromarray(scene(seed=9)).save(arranged)
    result = CliRunner().invoke(main, ["check", "orl"])
    assert result.exit_code == 1 and "1 of 2 files match" in result.output
