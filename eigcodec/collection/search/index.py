"""An archive's index: building the column, keeping it current, and loading it."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.measures import Integers, label_scatter, make_metric
from eigcodec.collection.search.nearest import Neighbours
from eigcodec.collection.search.preparation import choose_preparation
from eigcodec.collection.search.projection import ABSENT, FIT_SAMPLE, Projection, Rows, sample_of
from eigcodec.collection.search.settings import Measure, Settings
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.forking import cached_property
from eigcodec.images.modes import GREY_MODES
from eigcodec.images.picture import Picture
from eigcodec.linalg.pca import Floats

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive
    from eigcodec.files import StrPath

Progress: TypeAlias = Callable[[float], None]

COLUMN = "search"

_BLOCK_MEMBERS = 256
_DISCRIMINANT_SAMPLE = 1 << 16


class Index:
    """A projection, and the row of each member of one archive."""

    def __init__(self, archive: Archive, projection: Projection, rows: Rows) -> None:
        self.archive, self.projection, self.rows = archive, projection, rows
        self._neighbours: dict[tuple[Measure, bool, bool], Neighbours] = {}

    @classmethod
    def build(cls, archive: Archive, settings: Settings, progress: Progress | None = None) -> Index:
        sample = sample_of(len(archive), FIT_SAMPLE).tolist()
        preparation = choose_preparation(settings, (picture for _, picture in _readable(archive, sample)))
        known = {}
        for member, picture in _readable(archive, sample):
            known[member] = preparation.vector(picture)
            if progress:
                progress(len(known) / len(archive))
        projection = Projection.fit(preparation, list(known.values()))
        return cls(archive, projection, _rows(archive, projection, 0, known, progress))

    @cached_property
    def present(self) -> NDArray[np.bool]:
        return self.rows[:, -1] != ABSENT

    def nearest(
        self, query: int | Picture, k: int, measure: Measure, by_label: bool = False
    ) -> tuple[Integers, Floats]:
        """Members and their distances. `by_label` is for identification, among the labelled members."""
        colour_index = self.projection.preparation.shape[2] == 3
        in_grey = colour_index and isinstance(query, Picture) and query.mode in GREY_MODES
        key = (measure, by_label, in_grey)
        if key not in self._neighbours:
            self._neighbours[key] = self._make_neighbours(*key)
        return self._neighbours[key].nearest(self._coefficients(query, in_grey), k)

    def _coefficients(self, query: int | Picture, in_grey: bool) -> Floats:
        projection = self.projection
        if isinstance(query, Picture):
            vectors = projection.preparation.vector(query)[None]
            if in_grey:
                return projection.in_grey.coefficients(vectors)
            # Rounded as members are, so that a member's own pixels find it exactly.
            return projection.coefficients(projection.rows(vectors))
        if not self.present[query]:
            raise DamagedFileError(f"{self.archive.names[query]} was damaged when the index was made")
        return projection.coefficients(self.rows[query][None])

    def _make_neighbours(self, measure: Measure, by_label: bool, in_grey: bool) -> Neighbours:
        projection, eligible, scatter = self.projection, self.present, None
        if by_label:
            labels = self.archive.label_numbers()
            eligible = eligible & (labels >= 0)
            if not eligible.any():
                raise OptionError(f"{self.archive.path}: no member has a label to identify by")
            if projection.settings.uses_labels:
                # Learned from the rows, and not stored, so it is current after any edit.
                members = np.flatnonzero(eligible)
                members = members[sample_of(len(members), _DISCRIMINANT_SAMPLE)]
                scatter = label_scatter(projection.coefficients(self.rows[members]), labels[members])
        drop = self.checked_drop()
        if in_grey:
            grey = projection.in_grey
            metric = make_metric(measure, grey.spreads, drop, scatter and scatter.after(grey.mix)).after(
                grey.mix
            )
        else:
            metric = make_metric(measure, projection.spreads, drop, scatter)
        return Neighbours(projection, self.rows, metric, eligible)

    def checked_drop(self) -> int:
        drop, count = self.projection.settings.drop, len(self.projection.spreads)
        if drop and drop >= count:
            raise OptionError(f"the index drops {drop} components, and these few members give only {count}")
        return drop


def index_archive(path: StrPath, *, progress: Progress | None = None, **options: Any) -> Projection:
    """Add an index to an archive, or replace its index. The options are the fields of `Settings`."""
    from eigcodec.collection.editing import extend_archive

    settings = Settings(**options)
    with extend_archive(path) as (archive, writer):
        index = Index.build(archive, settings, progress)
        index.checked_drop()
        writer.set_column(COLUMN, index.projection.to_bytes(), index.rows)
    return index.projection


def index_of(archive: Archive, settings: Settings | None = None, progress: Progress | None = None) -> Index:
    """The stored index if it has these settings (None: any), or else one built now and kept in memory."""
    stored = stored_projection(archive)
    settings = settings or (stored.settings if stored else Settings())
    key = (COLUMN, settings)
    if key not in archive.cache:
        rows = _stored_rows(archive, stored) if stored and stored.settings == settings else None
        if stored and rows is not None:
            archive.cache[key] = Index(archive, stored, rows)
        else:
            warnings.warn(_how_to_keep(archive, stored), stacklevel=2)
            archive.cache[key] = Index.build(archive, settings, progress)
    return archive.cache[key]


def stored_projection(archive: Archive) -> Projection | None:
    """That of the first shard that has one."""
    if COLUMN not in archive.cache:
        with _naming_damage(archive):
            column = next(filter(None, (shard.column(COLUMN) for shard in archive.shards)), None)
            archive.cache[COLUMN] = column and Projection.from_bytes(column.settings)
    return archive.cache[COLUMN]


def build_columns(archive: Archive, like: Archive | None = None) -> dict[str, tuple[bytes, Rows]]:
    """Fit a new index to all members, with the settings of `like`'s."""
    stored = None if like is None else stored_projection(like)
    index = Index.build(archive, stored.settings if stored else Settings())
    return {COLUMN: (index.projection.to_bytes(), index.rows)}


def outgrown(archive: Archive) -> bool:
    """Whether appends have doubled an archive whose index had only a few members to learn from."""
    stored = stored_projection(archive)
    if stored is None or stored.fitted_on >= FIT_SAMPLE:
        return False
    # So few members leave the index fewer components than it asks for, and none that tell newcomers apart.
    return stored.fitted_on <= stored.settings.components or len(archive) >= 2 * stored.fitted_on


def new_rows(archive: Archive, start: int) -> dict[str, Rows]:
    """The rows of the members from `start` on, under the stored projection."""
    stored = stored_projection(archive)
    return {COLUMN: _rows(archive, stored, start, {})} if stored else {}


def _rows(
    archive: Archive,
    projection: Projection,
    start: int,
    known: dict[int, Any],
    progress: Progress | None = None,
) -> Rows:
    rows = np.zeros((len(archive) - start, len(projection.spreads) + 1), np.int8)
    rows[:, -1] = ABSENT
    for first in range(start, len(archive), _BLOCK_MEMBERS):
        block = range(first, min(first + _BLOCK_MEMBERS, len(archive)))
        vectors = {member: known.pop(member) for member in block if member in known}
        for member, picture in _readable(archive, [member for member in block if member not in vectors]):
            vectors[member] = projection.preparation.vector(picture)
        if vectors:
            rows[np.array(list(vectors)) - start] = projection.rows(np.array(list(vectors.values())))
        if progress:
            progress((block.stop + len(known)) / len(archive))
    if absent := np.count_nonzero(rows[:, -1] == ABSENT):
        warnings.warn(
            f"damaged members left out of the index: {absent}. `eigcodec verify` names them", stacklevel=2
        )
    return rows


def _readable(archive: Archive, members: Iterable[int]) -> Iterator[tuple[int, Picture]]:
    for member in members:
        with contextlib.suppress(DamagedFileError):
            yield member, archive.picture(member)


def _stored_rows(archive: Archive, projection: Projection) -> Rows | None:
    """None for shards, whose rows come from different projections and cannot be compared."""
    if len(archive.shards) > 1:
        return None
    with _naming_damage(archive):
        column = archive.column(COLUMN)
        rows = column.array() if column else None
        if rows is None or rows.dtype != np.int8 or rows.shape != (len(archive), len(projection.spreads) + 1):
            raise DamagedFileError("its rows do not fit its projection")
    return rows


@contextlib.contextmanager
def _naming_damage(archive: Archive) -> Iterator[None]:
    try:
        yield
    except DamagedFileError as error:
        advice = "`eigcodec index` makes a new one"
        raise DamagedFileError(
            f"the search index of {archive.path} is damaged ({error}): {advice}"
        ) from error


def _how_to_keep(archive: Archive, stored: Projection | None) -> str:
    if len(archive.shards) > 1:
        return "indexing these shards in memory. To keep an index, join them with `eigcodec merge`"
    if stored:
        return (
            f"the index of {archive.path} has settings that do not serve here, so another is built in memory"
        )
    return (
        f"{archive.path} has no index, so one is built in memory. To keep it: eigcodec index {archive.path}"
    )
