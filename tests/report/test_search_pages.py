import pytest

from eigcodec import Archive, evaluate, find_duplicates
from eigcodec.collection.packing import pack
from eigcodec.format.basis import builtin_basis
from eigcodec.report import contact_sheet
from eigcodec.report.recognition import recognition_page

MARKUP = "<b>$x & 'y'"


@pytest.fixture
def labelled(collection):
    (collection / "a").rename(collection / MARKUP)
    return collection


@pytest.fixture
def archive(labelled, tmp_path):
    pack(labelled, tmp_path / "set.eiga", builtin_basis(), lossless=True, index=True)
    return Archive(tmp_path / "set.eiga")


@pytest.fixture
def show(open_page, tmp_path):
    def show(html):
        (tmp_path / "page.html").write_bytes(html)
        return open_page(tmp_path / "page.html")

    return show


def test_the_contact_sheet_shows_each_query_and_its_matches(archive, labelled, show):
    results = [(query, archive.search(query, 3)) for query in (f"{MARKUP}/0.png", str(labelled / "b/0.png"))]
    page = show(contact_sheet.search_sheet(archive, results, None))
    assert (page.locator(".gallery").count(), page.locator("img").count(), page.locator("b").count()) == (
        2,
        8,
        0,
    )
    assert f"{MARKUP}/0.png" in page.inner_text("figcaption")


def test_a_sheet_says_when_it_is_cut_short(archive, show, monkeypatch):
    monkeypatch.setattr(contact_sheet, "MOST_TILES", 12)
    page = show(contact_sheet.duplicates_sheet(archive, 3 * find_duplicates(archive, 255), 255))
    assert "first 1 of 3 rows" in page.inner_text(".warning")


def test_the_recognition_page_has_its_plots_and_confusions(labelled, show):
    page = show(recognition_page(evaluate(labelled, threshold=0)))
    assert page.inner_text(".verdict").startswith("0.00% of 12 images")
    assert (page.locator(".plot").count(), page.locator(".pair").count(), page.locator("b").count()) == (
        4,
        12,
        0,
    )
    assert f"{MARKUP}\tunknown\t4" in page.inner_text("details table")
