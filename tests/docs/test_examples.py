import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigcodec.transform import transform_names
from tests.pictures import scene

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an example on some pictures, and gives its variables."""

    def run(name, *pictures):
        paths = [tmp_path / f"{number}.png" for number in range(len(pictures))]
        for path, picture in zip(paths, pictures, strict=True):
            Image.fromarray(picture).save(path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, paths), str(tmp_path / "out.png")])
        variables = runpy.run_path(str(EXAMPLES / name))
        assert Image.open(tmp_path / "out.png").width > 600
        return variables

    return run


def test_principal_axes(run, capsys):
    run("principal_axes.py")
    assert "half-axes 6 and 2: deviations 3.00 and 1.00, at 30.0 degrees" in capsys.readouterr().out


def test_travelling_wave(run):
    variables = run("travelling_wave.py")
    np.testing.assert_allclose(variables["fast"][5], np.roll(variables["fast"][0], 5), atol=1e-9)
    assert len(variables["pca"]) == 4


def test_small_shifts(run):
    ratios = run("small_shifts.py", scene(192, 192))["ratios"]
    assert ratios[4] < 0.1 < 0.4 < ratios[-1]


def test_colour_key(run):
    photo = np.random.default_rng(0).normal((30, 160, 60), 4, (40, 60, 3)).astype(np.uint8)
    photo[10:30, 30:50] = (200, 40, 40)
    np.testing.assert_array_equal(run("colour_key.py", photo)["opacity"][..., 0], photo[..., 0] == 200)


@pytest.mark.skipif("lowrank" not in transform_names(), reason="install it: pip install ./plugins/lowrank")
def test_row_basis(run, capsys):
    run("row_basis.py", *(scene(64, 64, seed=seed) for seed in range(3)))
    psnr = dict(line.removesuffix(" dB").split(": ") for line in capsys.readouterr().out.splitlines())
    assert float(psnr["unrelated, K = 2"]) < float(psnr["itself, K = 2"]) < float(psnr["itself, K = 30"])
