import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence

from eigcodec.cli import main


@pytest.fixture
def interpolate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "views").mkdir()
    for number, level in ((1, 0), (2, 40), (10, 120)):
        Image.new("L", (6, 4), level).save(f"views/{number}.png")
    return lambda *arguments: CliRunner().invoke(main, ["interpolate", "views", *arguments])


def test_a_gif_and_its_plot(interpolate, tmp_path):
    assert interpolate("-o", "out.gif").exit_code == 0
    with Image.open("out.gif") as gif:
        shown = [frame.convert("L").getpixel((0, 0)) for frame in ImageSequence.Iterator(gif)]
    assert shown == [0, 10, 20, 30, 40, 60, 80, 100, 120]
    assert "component 1" in (tmp_path / "out.curves.svg").read_text()


def test_a_folder_is_replaced_only_when_asked_and_then_whole(interpolate, tmp_path):
    interpolate("-o", "frames")
    assert "--force" in interpolate("-o", "frames").output
    interpolate("-o", "frames", "--positions", "-10,0,10", "--at", "-5,5", "--force")
    frames = sorted((tmp_path / "frames").glob("*.png"))
    assert [np.asarray(Image.open(path))[0, 0] for path in frames] == [20, 80]


def test_validation_needs_no_output(interpolate):
    scores = json.loads(interpolate("--validate", "--json").stdout)["validation"]
    assert {score["method"]: score["rmse"] for score in scores}["linear"] == 20
    assert "22.11 dB" in interpolate("--validate").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give -o"),
        (["-o", "out.mp4"], "neither a .gif file nor a folder"),
        (["-o", "views"], "mix with the inputs"),
        (["-o", "out.gif", "--at", "1;2"], "not a list of numbers"),
        (["-o", "out.gif", "--at", "7"], "outside"),
        (["-o", "out.gif", "--at", "1", "--factor", "2"], "only one"),
        (["-o", "out.gif", "gone.png"], "would shift"),
    ],
)
def test_mistakes_are_named_and_write_nothing(interpolate, arguments, message, tmp_path):
    result = interpolate(*arguments)
    assert result.exit_code != 0
    assert message in result.output
    assert len(list(tmp_path.rglob("*"))) == 4
