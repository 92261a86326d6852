"""Contact sheets of search results and of near-duplicates. Only the members that are shown get decoded."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from eigcodec.collection.search.preparation import as_displayed
from eigcodec.collection.search.queries import Match, index_for, resolve
from eigcodec.collection.search.settings import Measure
from eigcodec.errors import DamagedFileError
from eigcodec.images.picture import Picture
from eigcodec.report.page import render_page

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive

MOST_TILES = 2000
_TILE_SIDE = 128


class Tile(NamedTuple):
    image: Image.Image
    caption: str
    detail: str


def search_sheet(
    archive: Archive, results: Sequence[tuple[str, list[Match]]], measure: Measure | None
) -> bytes:
    """A row for each query: the query, then its matches."""
    measure = measure or index_for(archive, measure).projection.settings.search_measure
    rows = [
        [_tile(archive, resolve(archive, query), query, "query"), *_match_tiles(archive, matches)]
        for query, matches in results[: _rows_that_fit([len(matches) + 1 for _, matches in results])]
    ]
    summary = (
        f"The nearest members of {archive.path} by the {measure} measure, with their labels and distances."
    )
    return _sheet("Search results", summary, rows, len(results))


def duplicates_sheet(archive: Archive, groups: Sequence[list[Match]], threshold: float) -> bytes:
    """A row for each group."""
    shown = groups[: _rows_that_fit([len(group) for group in groups])]
    summary = f"Members of {archive.path} within an RMSE of {threshold:g} of the first in their row."
    return _sheet("Near-duplicates", summary, [_match_tiles(archive, g) for g in shown], len(groups))


def thumbnail(picture: Picture) -> Image.Image:
    image = as_displayed(picture).to_image()
    image.thumbnail((_TILE_SIDE, _TILE_SIDE))
    return image


def _sheet(title: str, summary: str, rows: list[list[Tile]], total: int) -> bytes:
    return render_page("contact_sheet.html", title=title, summary=summary, rows=rows, total=total)


def _rows_that_fit(lengths: list[int]) -> int:
    return max(1, bisect.bisect(list(itertools.accumulate(lengths)), MOST_TILES))


def _match_tiles(archive: Archive, matches: list[Match]) -> list[Tile]:
    return [
        _tile(archive, archive.names.index(name), name, f"{label or 'no label'} · {distance:.3g}")
        for name, label, distance in matches[:MOST_TILES]
    ]


def _tile(archive: Archive, shown: int | Picture, caption: str, detail: str) -> Tile:
    try:
        return Tile(
            thumbnail(shown if isinstance(shown, Picture) else archive.picture(shown)), caption, detail
        )
    except DamagedFileError:
        return Tile(Image.new("L", (1, 1), "silver"), caption, f"{detail} · damaged")
