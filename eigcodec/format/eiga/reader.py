"""Random access to one .eiga file. Opening reads the header and the catalogue, and nothing else."""

import bisect
import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import DamagedFileError
from eigcodec.format.eiga import HEADER_SIZE, layout, pages
from eigcodec.format.eiga.cache import Cache
from eigcodec.format.eiga.layout import CODED, DUPLICATE, Catalogue, Extent, Form
from eigcodec.format.eiga.parity import Buffer, unseal
from eigcodec.format.eiga.storage import Storage
from eigcodec.format.eigb import short_id
from eigcodec.format.limits import check_basis_size

_INDEX_CACHE_BYTES = 96 << 20
_CACHED_NAME_PAGES = 32
_CACHED_DIRECTORIES = 256


class Page(NamedTuple):
    first: int
    members: int
    offset: int
    index_size: int
    names_size: int

    @property
    def index_extent(self) -> Extent:
        return Extent(self.offset, self.index_size)

    @property
    def names_extent(self) -> Extent:
        return Extent(self.offset + self.index_size, self.names_size)

    def __str__(self) -> str:
        return f"members {self.first} to {self.first + self.members - 1}"


class Record(NamedTuple):
    number: int
    """Of the member that holds the bytes, which a duplicate does not."""
    form: Form
    body: Buffer
    guides: tuple[int, ...]


class Reader:
    """Errors name the cause. Callers add the file and the member."""

    def __init__(self, storage: Storage, catalogue_extent: Extent | None = None) -> None:
        """`catalogue_extent` reads a state that has been written but not yet committed."""
        self.storage = storage
        self.catalogue_extent = catalogue_extent or layout.parse_header(storage.head)
        self.catalogue: Catalogue = layout.parse_catalogue(
            self.section(self.catalogue_extent, "the catalogue")
        )
        self._segment_starts = [0, *itertools.accumulate(each.members for each in self.catalogue.segments)]
        self.count = self._segment_starts[-1]
        self._check_segments()
        self._directory = functools.lru_cache(_CACHED_DIRECTORIES)(self._read_directory)
        self._indexes: Cache[int, pages.Index] = Cache(_INDEX_CACHE_BYTES)
        self._latest: tuple[int, int, pages.Index] | None = None
        self._names = functools.lru_cache(_CACHED_NAME_PAGES)(self._read_names)

    @property
    def end(self) -> int:
        """Anything further on is left over from an append that never finished."""
        return sum(self.catalogue_extent)

    def raw(self, extent: Extent, what: str) -> Buffer:
        if extent.offset < HEADER_SIZE or sum(extent) > self.storage.size:
            raise DamagedFileError(
                f"the file is cut short: {what} lies outside its {self.storage.size} bytes"
            )
        return self.storage.read(extent.offset, sum(extent))

    def section(self, extent: Extent, what: str) -> Buffer:
        return unseal(self.raw(extent, what), what)

    def all_pages(self) -> Iterator[Page]:
        for segment in range(len(self.catalogue.segments)):
            yield from self.segment_pages(segment)

    def segment_pages(self, segment: int) -> list[Page]:
        return self._directory(segment)[1]

    def page_of(self, number: int) -> Page:
        if not 0 <= number < self.count:
            raise DamagedFileError(f"it refers to member {number}, and there are {self.count}")
        firsts, segment_pages = self._directory(bisect.bisect(self._segment_starts, number) - 1)
        return segment_pages[bisect.bisect(firsts, number) - 1]

    def index(self, page: Page) -> pages.Index:
        index = self._indexes.get(page.first)
        if index is None:
            content = self.section(page.index_extent, f"the index of {page}")
            index = pages.parse_index(content, page.first, page.members, page.offset)
            self._indexes.put(page.first, index, index.memory)
        return index

    def names(self, page: Page) -> pages.Names:
        return self._names(page)

    def name(self, number: int) -> str:
        page = self.page_of(number)
        return self.names(page).names[number - page.first]

    def fingerprint(self, number: int) -> int:
        page = self.page_of(number)
        return int(self.names(page).fingerprints[number - page.first])

    def label(self, number: int) -> str | None:
        page = self.page_of(number)
        index = self.index(page)
        return index.labels[index.label_numbers[number - page.first]]

    def entry(self, number: int) -> tuple[Form, tuple[int, ...], int, int]:
        """A member's form, its links, and where its record starts and stops."""
        latest = self._latest  # A batch reads in order, so its members often share a page.
        if latest is None or not latest[0] <= number < latest[1]:
            page = self.page_of(number)
            latest = self._latest = page.first, page.first + page.members, self.index(page)
        first, _, (forms, _, form_numbers, _, record_starts, link_starts, links, _, _) = latest
        row = number - first
        own_links = tuple(links[link_starts[row] : link_starts[row + 1]]) if links else ()
        return (
            layout.parse_form(forms[form_numbers[row]]),
            own_links,
            record_starts[row],
            record_starts[row + 1],
        )

    def record(self, number: int) -> Record:
        """The checked bytes that a member decodes from."""
        form, links, start, stop = self.entry(number)
        if form.storage == DUPLICATE and len(links) == 1 and start == stop:
            number = links[0]
            form, links, start, stop = self.entry(number)
        if form.storage == DUPLICATE or (links and form.storage != CODED):
            raise DamagedFileError("its links break the format")
        return Record(number, form, pages.record_body(self.storage.read(start, stop)), links)

    def guide(self, number: int) -> Record:
        record = self.record(number)
        if record.guides or record.form.storage != CODED:
            raise DamagedFileError("it is not a member that may guide others")
        return record

    def stored_basis(self, number: int) -> layout.StoredBasis:
        if number >= len(self.catalogue.bases):
            raise DamagedFileError(f"a member needs basis number {number}, which the archive lacks")
        return self.catalogue.bases[number]

    def basis_file(self, number: int) -> Buffer | None:
        """The content of its .eigb file, unless it is a built-in one."""
        digest, extent = self.stored_basis(number)
        check_basis_size(extent.size)
        return self.section(extent, f"basis {short_id(digest)}") if extent.size else None

    def column_chunks(self, column: layout.StoredColumn) -> list[NDArray[Any]]:
        chunks = []
        row_size = column.width * np.dtype(column.type).itemsize
        for rows, extent in column.chunks:
            content = self.section(extent, f"the column {column.name!r}")
            if len(content) != rows * row_size:
                raise DamagedFileError(f"the column {column.name!r} is not of the size that it claims")
            chunks.append(np.frombuffer(content, "<" + column.type).reshape(rows, column.width))
        return chunks

    def _check_segments(self) -> None:
        """Directories may not overlap, so that a tiny file cannot claim a huge number of members."""
        position = HEADER_SIZE
        for members, (offset, size) in self.catalogue.segments:
            most_pages = min(size // layout.PAGE_ENTRY.itemsize, layout.SEGMENT_PAGES)
            if offset < position or not 0 < members <= most_pages * layout.PAGE_MEMBERS:
                raise DamagedFileError("the catalogue lists members that the file cannot hold")
            position = offset + size
        if position > self.catalogue_extent.offset or self.count > layout.MAX_MEMBERS:
            raise DamagedFileError("the catalogue lists members that the file cannot hold")

    def _read_directory(self, segment: int) -> tuple[list[int], list[Page]]:
        first, stop = self._segment_starts[segment : segment + 2]
        what = f"the directory of members {first} to {stop - 1}"
        content = self.section(self.catalogue.segments[segment].directory, what)
        if len(content) % layout.PAGE_ENTRY.itemsize:
            raise DamagedFileError(f"{what} is malformed")
        entries = np.frombuffer(content, layout.PAGE_ENTRY)
        counts = entries["members"]
        if not (
            counts.sum() == stop - first
            and 0 < counts.min() <= counts.max() <= layout.PAGE_MEMBERS
            and (entries["offset"][:-1] < entries["offset"][1:]).all()
        ):
            raise DamagedFileError(f"{what} is malformed")
        firsts = list(itertools.accumulate(counts[:-1].tolist(), initial=first))
        return firsts, [Page(start, *entry) for start, entry in zip(firsts, entries.tolist(), strict=True)]

    def _read_names(self, page: Page) -> pages.Names:
        return pages.parse_names(self.section(page.names_extent, f"the name list of {page}"), page.members)
