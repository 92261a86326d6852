import io
import sys

import numpy as np
import pytest
from PIL import Image

command = pytest.importorskip("eigcodec_lowrank.command", reason="install it: pip install ./plugins/lowrank")

COLOUR = np.random.default_rng(0).integers(0, 256, (12, 7, 3), np.uint8)
GREY = COLOUR[..., 0]


def netpbm(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PPM")
    return buffer.getvalue()


@pytest.fixture
def eig_pca(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        command.main(arguments)
        lines = capsys.readouterr().out.splitlines()
        return {name: value.strip() for name, value in (line.split(":") for line in lines)}

    return run


@pytest.mark.parametrize(
    ("pixels", "arguments", "eigenvectors", "encoded"),
    [
        (GREY, ["3"], "3 x 7", "12 x 3"),
        (GREY, ["0"], "0 x 7", "12 x 0"),
        (GREY, ["-3", "--uncentred"], "3 x 12", "7 x 3"),
        (COLOUR, ["3"], "3 x 21", "12 x 3"),
        (COLOUR, ["2", "--per-channel"], "2 x 7, 2 x 7, 2 x 7", "12 x 2, 12 x 2, 12 x 2"),
    ],
)
def test_the_error_is_what_the_discarded_eigenvalues_predict(
    eig_pca, pixels, arguments, eigenvectors, encoded
):
    facts = eig_pca(netpbm(pixels), *arguments)
    assert (facts["eigenvectors"], facts["encoded"]) == (eigenvectors, encoded)
    error = float(facts["mean squared error per element"])
    assert error == pytest.approx(float(facts["from the discarded eigenvalues"]))
    written = np.asarray(Image.open("z.pgm" if pixels is GREY else "z.ppm"), float)
    assert np.mean((written - pixels) ** 2) == pytest.approx(float(facts["after rounding to pixels"]))


def test_the_matrix_is_that_of_an_svd(eig_pca):
    eig_pca(netpbm(GREY), "3", "--matrix", "m.csv")
    left, singular, _ = np.linalg.svd(GREY - GREY.mean(axis=0))
    np.testing.assert_allclose(abs(np.loadtxt("m.csv", delimiter=",")), abs(left[:, :3] * singular[:3]), 1e-6)


@pytest.mark.parametrize("pixels", [GREY, COLOUR, GREY.astype(np.uint16) * 200])
def test_enough_components_give_the_picture_back(eig_pca, pixels):
    eig_pca(netpbm(pixels), "100", "-o", "out.pnm")
    np.testing.assert_array_equal(Image.open("out.pnm"), pixels)


def test_plain_text_with_comments_is_read(eig_pca):
    assert eig_pca(b"P2\r\n# made by hand\r\n2 3\r\n255\r\n1 2\r\n3 4\r\n5 9\r\n", "1")["picture"] == "3 x 2"


def test_nothing_is_overwritten_unasked(eig_pca, tmp_path):
    (tmp_path / "z.pgm").write_text("mine")
    with pytest.raises(SystemExit, match="--force"):
        eig_pca(netpbm(GREY), "1")
    assert (tmp_path / "z.pgm").read_text() == "mine"
    eig_pca(netpbm(GREY), "1", "--force")
    assert Image.open("z.pgm").size == (7, 12)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a PGM"),
        (b"P5\n", "cannot be read"),
        (netpbm(GREY)[:-5], "cannot be read"),
        (b"P5 99999 99999 255\n", "cannot be read"),
        (b"P6 1 1 65535\n123456", "depth"),
    ],
)
def test_bad_input_gets_one_line(eig_pca, data, message):
    with pytest.raises(SystemExit, match=message):
        eig_pca(data, "1")
