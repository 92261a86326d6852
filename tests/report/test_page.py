import base64
import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from eigcodec.report.page import figure_uri, picture_uri
from eigcodec.report.plots import literal, new_plot


def content(uri):
    return base64.b64decode(uri.partition(",")[2])


def test_a_picture_is_embedded_rounded_and_clipped():
    pixels = np.array([[[-5.0], [99.6], [300.0]]])
    assert np.asarray(Image.open(io.BytesIO(content(picture_uri(pixels))))).tolist() == [[0, 100, 255]]


def test_a_users_label_is_drawn_as_typed():
    figure, axes = new_plot("x", "y")
    axes.plot([0, 1], label=literal(r"_a$\oops$<b>"))
    axes.legend()
    assert rb"_a$\oops$&lt;b&gt;" in content(figure_uri(figure))


@pytest.mark.parametrize("arguments", [["compare", ".", "-o", "report"], ["demo"]])
def test_without_the_extra_a_command_says_what_to_install(arguments, tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; from eigcodec.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "matplotlib" in result.stderr and 'pip install ".[report]"' in result.stderr
    assert not any(tmp_path.iterdir())
