import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import eigcodec
from eigcodec.cli import main
from tests.pictures import lookalikes, scene


@pytest.fixture
def show(tmp_path):
    def run(basis, *arguments):
        basis.save(tmp_path / "basis.eigb")
        words = ["show", tmp_path / "basis.eigb", *arguments, "-o", tmp_path / "out"]
        return CliRunner().invoke(main, list(map(str, words)))

    return run


@pytest.fixture(scope="module")
def eigenbasis():
    return eigcodec.train(lookalikes()[:8], "global", effort="fast", components=3)


def headings(page):
    return page.eval_on_selector_all("h2", "all => all.map(heading => heading.id)")


def test_the_whole_page(show, eigenbasis, collection, tmp_path, open_page):
    (collection / "c").rename(collection / "<img src=x> $x_$")
    (collection / "a" / "<b>broken.png").write_bytes(b"no")
    Image.fromarray(scene()).save(collection / "a" / "larger.png")
    result = show(eigenbasis, collection, "--query", collection / "a" / "0.png", "--json")
    expected = eigcodec.fit_pca(lookalikes()).count_for(0.9)
    assert json.loads(result.stdout)["components"]["images"]["90%"] == expected
    page = open_page(tmp_path / "out" / "index.html")
    assert headings(page) == ["eigenimages", "energy", "modes", "scatter", "truncation", "rates"]
    text = page.inner_text("main")
    for phrase in ("trained on 8 of these", "the other 4", "<b>broken.png", "1 not of the size", "Unrelated"):
        assert phrase in text
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_block_basis_alone_shows_its_classes(show, basis, tmp_path, open_page):
    assert show(basis).exit_code == 0
    assert headings(open_page(tmp_path / "out" / "index.html")) == ["classes", "energy", "modes"]
    assert "--force" in show(basis).output


def test_images_that_a_basis_does_not_span_get_a_pca_of_their_own(show, eigenbasis, tmp_path):
    (tmp_path / "other").mkdir()
    for number, pixels in enumerate(lookalikes(5, 20, 12, channels=3)):
        Image.fromarray(pixels).save(tmp_path / "other" / f"{number}.png")
    assert "green" in show(eigenbasis, tmp_path / "other").stdout
    assert "fitted to the first 4 images" in (tmp_path / "out" / "index.html").read_text()


def test_identical_images_leave_nothing_to_plot(show, eigenbasis, tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path in paths:
        Image.fromarray(np.zeros((3, 3), np.uint8)).save(path)
    assert show(eigenbasis, *paths).exit_code == 0
    assert 'id="scatter"' not in (tmp_path / "out" / "index.html").read_text()


def test_a_folder_without_images_is_an_error(show, eigenbasis, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no images were found" in show(eigenbasis, tmp_path / "empty").output
    assert not (tmp_path / "out").exists()
