import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec.errors import OutputExistsError, UnsupportedImageError
from eigcodec.format.store import stored_files
from eigcodec.transform import transform_names
from tests.pictures import MODES, image_in, lookalikes, psnr, scene

QUICK = {"rivals": ["jpeg", "webp", "png"], "cache": False}
MARKUP = '<img src=x onerror="alert(1)">&amp; ü.png'
FORMULA = "=1+1.png"


def csv_rows(folder):
    with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def report(tmp_path_factory, basis):
    """Two images with awkward names, one of which the basis was trained on, and one damaged file."""
    images, output = tmp_path_factory.mktemp("images"), tmp_path_factory.mktemp("report")
    Image.fromarray(lookalikes()[0]).save(images / MARKUP)
    Image.fromarray(scene(seed=5)).save(images / FORMULA)
    (images / "broken.png").write_bytes(b"\x89PNG")
    results = eigcodec.compare(images, output, basis, **QUICK)
    assert stored_files() == []
    return results, images, output


def test_rows_are_those_of_real_files(report, basis):
    _, images, output = report
    source = Image.open(images / MARKUP)
    rows = {(row["codec"], row["setting"]): row for row in csv_rows(output) if row["image"] == MARKUP}
    jpeg = io.BytesIO()
    source.save(jpeg, "JPEG", quality=75, optimize=True)
    ours = eigcodec.encode(source, basis, quality=50)
    name = next(standing.name for standing in report[0].lossy if standing.basis.id == basis.id)
    for row, data in ((rows["JPEG", "75"], jpeg.getvalue()), (rows[name, "50"], ours)):
        assert int(row["bytes"]) == len(data)
        assert float(row["bits_per_pixel"]) == pytest.approx(8 * len(data) / 32**2, abs=1e-6)
        assert float(row["psnr"]) == pytest.approx(psnr(source, Image.open(io.BytesIO(data))))
    assert float(rows[name, "50"]["bytes_with_basis"]) == pytest.approx(len(ours) + len(basis.to_bytes()) / 3)
    assert float(rows["PNG", ""]["decode_ms"]) > 0


def test_the_json_is_strict_and_holds_the_findings(report):
    results, _, output = report
    content = json.loads((output / "results.json").read_bytes(), parse_constant=pytest.fail)
    assert content["verdict"] == results.verdict
    assert [it["size_ratio"] for it in content["lossy"]] == [it.size_ratio for it in results.lossy]
    assert set(content["lossy"][0]["bd_rates"]) == {"JPEG", "WebP"}
    assert content["settings"]["WebP"]["options"] == "method=6"


def test_a_training_image_and_an_unreadable_file_are_named(report):
    unreadable, overlap = report[0].warnings
    assert "broken.png" in unreadable
    assert "1 of the 2 test images" in overlap and MARKUP in overlap and FORMULA not in overlap


def test_names_stay_text_in_the_csv(report):
    assert {row["image"] for row in csv_rows(report[2])} == {MARKUP, f"'{FORMULA}"}


def test_the_page_in_a_browser(report, open_page):
    results, _, output = report
    page = open_page(output / "index.html")
    assert page.locator("header + .verdict").inner_text() == results.verdict
    assert page.locator("table.lossy tbody tr").count() == 4
    assert page.locator(".plot img").count() == 6
    assert sum(MARKUP in title for title in page.locator("h3").all_inner_texts()) == 1
    assert page.locator(".example").first.locator("img").count() == 1 + 2 * 4
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_report_is_not_replaced_unasked(report):
    _, images, output = report
    with pytest.raises(OutputExistsError, match="--force"):
        eigcodec.compare(images, output, **QUICK)


def test_training_tests_on_held_out_labels_and_keeps_each_basis(collection, tmp_path):
    results = eigcodec.compare(collection, tmp_path / "out", train=True, effort="fast", sample=2, **QUICK)
    (too_few,) = results.warnings
    assert "global is left out" in too_few and stored_files() == []
    assert len({name.split("/")[0] for name in results.tested}) == 1
    assert "Training had 8 images" in results.notes[0] and "sample of 2 of 4" in results.notes[1]
    standings = {standing.name: standing for standing in results.lossy}
    for transform in set(transform_names()) - {"global"}:
        saved = tmp_path / "out" / f"{transform}.eigb"
        facts = standings[f"eigcodec {transform}"].basis
        assert (facts.id, facts.bytes) == (eigcodec.load_basis(saved).id, saved.stat().st_size)


def test_a_file_that_training_cannot_read_is_named_in_the_report(collection, tmp_path):
    (collection / "a" / "0.png").write_bytes(b"damaged")
    results = eigcodec.compare(collection / "a", tmp_path / "out", train=["block"], effort="fast", **QUICK)
    assert any("0.png" in warning for warning in results.warnings)


def test_every_mode_and_a_single_pixel_take_part(tmp_path):
    images = [*map(image_in, MODES), np.zeros((1, 1), np.uint8)]
    of_another_size = eigcodec.train(lookalikes(), "global", effort="fast", components=2)
    results = eigcodec.compare(images, tmp_path, of_another_size, **QUICK)
    assert {row.image for row in results.rows if row.codec == "JPEG"} == set(results.tested)
    assert {standing.name: standing.images for standing in results.lossless}["PNG"] == 8
    assert results.lossless[0].images == 9
    assert all(f"1 of mode {mode}" in results.notes[0] for mode in ("1", "LA", "P", "RGBA", "CMYK", "I;16"))
    (refusal,) = results.warnings
    assert "did not code" in refusal and "left out" in refusal


def test_16_bit_images_keep_their_depth_and_are_judged_lossless(tmp_path):
    results = eigcodec.compare([image_in("I;16")], tmp_path, rivals=["jpeg", "jpeg2000", "png"], cache=False)
    assert "lossless rival's (PNG)" in results.verdict
    assert [standing.name for standing in results.lossy] == ["eigcodec built-in", "JPEG 2000"]
    row = results.rows[0]
    assert row.psnr == pytest.approx(20 * np.log10(4095 / row.rmse))


def test_an_image_that_a_rival_refuses_is_dropped_and_the_rival_is_kept(tmp_path):
    results = eigcodec.compare([scene(16_400, 1), scene()], tmp_path, **QUICK)
    assert {row.image for row in results.rows if row.setting is not None} == {"image 1"}
    assert "WebP did not code 1 image" in results.warnings[0]
    assert len(results.lossy) == 3


def test_blank_images_and_no_lossy_rival_still_give_a_report(tmp_path):
    results = eigcodec.compare([np.zeros((16, 16), np.uint8)], tmp_path, rivals=["png"], cache=False)
    assert "PNG" in results.verdict and (tmp_path / "index.html").exists()


def test_nothing_to_compare_is_an_error_and_writes_nothing(tmp_path):
    with pytest.raises(UnsupportedImageError, match="no images"):
        eigcodec.compare(tmp_path, tmp_path / "out")
    (tmp_path / "a.png").write_bytes(b"not a picture")
    with pytest.raises(UnsupportedImageError, match=r"a\.png"):
        eigcodec.compare(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
