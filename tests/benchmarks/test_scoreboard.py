import pytest
from PIL import Image

import corpus
from benchmarks import bases, curves, peers, transforms
from benchmarks.scoreboard import Scoreboard
from benchmarks.timing import Measured
from corpus.testing import require
from eigcodec.report.comparison.cache import Cache
from tests.pictures import lookalikes


@pytest.fixture(autouse=True)
def _no_user_cache(monkeypatch):
    monkeypatch.setattr(curves, "user_cache", lambda: Cache(None))


@pytest.fixture
def trainings(tmp_path, monkeypatch, basis):
    """A generated stand-in for orl, with no peers.json. Gives the arguments of each training."""
    manifest = {f"{split}/{number}.png": "" for split in ("train", "test") for number in range(2)}
    for relative, pixels in zip(manifest, lookalikes(4), strict=True):
        (path := tmp_path / "orl" / relative).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    monkeypatch.setenv("EIGCODEC_CORPUS", str(tmp_path))
    monkeypatch.setattr(corpus, "manifest", lambda name: manifest)
    monkeypatch.setattr(curves, "RECORDED_RIVALS", ("jpeg", "webp"))
    calls = []

    def train(function, *arguments):
        calls.append(arguments)
        return Measured(basis.to_bytes(), 12.5, 300_000_000)

    monkeypatch.setattr(bases, "in_fresh_process", train)
    return calls


def test_a_basis_is_trained_once_and_again_if_it_fails_to_load(trainings, tmp_path, basis):
    for _ in range(2):
        assert bases.trained_basis(tmp_path, "orl", "block") == basis
    assert trainings == [(tmp_path / "orl" / "train", "block", "default")]
    (tmp_path / "orl.block.eigb").write_bytes(b"stale")
    assert bases.training_cost(tmp_path, "orl", "block") == (12.5, 300_000_000)
    assert len(trainings) == 2


def test_the_scoreboard_measures_the_rivals_where_none_are_recorded(trainings, tmp_path, capsys):
    Scoreboard(tmp_path, ["orl"], "block", "default", None).print(["size", "ssim", "speed", "training"])
    size, ssim, speed, training = (
        line.strip("| ").split(" | ")
        for line in capsys.readouterr().out.splitlines()
        if line.startswith("| orl")
    )
    assert size[1] == ssim[1] and 0 < float(size[1]) < 2
    assert all(float(psnr) >= 35 for psnr in speed[-1].split(", "))
    assert training[-2:] == ["12.5 s", "300 MB"]


def test_the_page_of_transforms_holds_every_one(trainings, tmp_path):
    page = transforms.page({"orl": transforms.measure(tmp_path, "orl", full=True)}).decode()
    assert [arguments[1] for arguments in trainings] == list(transforms.VARIANTS)
    assert all(f"<td>{name}" in page for name in (*transforms.VARIANTS, "JPEG", "WebP"))
    assert "image/png" not in page


@pytest.mark.parametrize(
    ("name", "keys", "every_setting"),
    [("orl", ["jpeg"], True), ("lfw", ["webp"], False), ("fashion", ["avif"], False)],
)
def test_the_harness_reproduces_the_recorded_curves(name, keys, every_setting):
    require(name)
    if not corpus.peers(name):
        pytest.skip("the corpus has no peers.json")
    errors = [error for *_, worst in peers.deviations(name, keys, every_setting) for error in worst]
    assert len(errors) == 3 * len(keys) and max(errors) < peers.TOLERANCE
