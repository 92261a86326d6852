"""Writing an .eiga file. All goes after what is there, and counts only once the header points to it."""

import os
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import OptionError
from eigcodec.format.eiga import HEADER_SIZE, layout
from eigcodec.format.eiga.layout import Catalogue, Chunk, Extent, Segment, StoredBasis, StoredColumn
from eigcodec.format.eiga.pages import Member, build_page
from eigcodec.format.eiga.parity import Buffer, seal
from eigcodec.format.eiga.reader import Reader
from eigcodec.format.eiga.storage import MappedFile

_PAGE_BYTES = 16 << 20
"""A page is closed early once it holds this much, since it is built in memory."""
_CHUNK_BYTES = 64 << 20
_CHUNK_ALIGNMENT = 64


class Writer:
    def __init__(self, file: IO[bytes], earlier: Reader | None = None) -> None:
        """Start an archive in an empty file, or continue the one that `earlier` has read from `file`."""
        catalogue = earlier.catalogue if earlier else Catalogue()
        self.count = earlier.count if earlier else 0
        self.recipe = catalogue.recipe
        self._file = file
        self._end = earlier.end if earlier else HEADER_SIZE
        self._dead_bytes = catalogue.dead_bytes
        self._catalogue_size = earlier.catalogue_extent.size if earlier else 0
        self._bases = list(catalogue.bases)
        self._segments = list(catalogue.segments)
        self._columns = {column.name: column for column in catalogue.columns}
        self._profiles: dict[bytes, Extent] = {}
        self._directory: list[tuple[int, int, int, int]] = []
        self._page: list[Member] = []
        self._page_bytes = 0

    def add_basis(self, digest: bytes, content: Buffer | None) -> int:
        """Store a basis unless it is there already, and give its number. A built-in one has no content."""
        for number, stored in enumerate(self._bases):
            if stored.digest == digest:
                return number
        if len(self._bases) == layout.MAX_BASES:
            raise OptionError(f"an archive holds at most {layout.MAX_BASES} bases")
        self._bases.append(StoredBasis(digest, Extent() if content is None else self._write(seal(content))))
        return len(self._bases) - 1

    def add_profile(self, profile: bytes | None) -> Extent:
        """Store an ICC profile once, however many members have it."""
        if not profile:
            return Extent()
        if profile not in self._profiles:
            self._profiles[profile] = self._write(seal(profile))
        return self._profiles[profile]

    def add(self, member: Member) -> None:
        if self.count == layout.MAX_MEMBERS:
            raise OptionError(f"an archive holds at most {layout.MAX_MEMBERS} members: use several shards")
        self._page.append(member)
        self._page_bytes += len(member.body)
        self.count += 1
        if len(self._page) == layout.PAGE_MEMBERS or self._page_bytes >= _PAGE_BYTES:
            self._close_page()

    def set_column(self, name: str, settings: bytes, rows: NDArray[Any]) -> None:
        """Store (members, width) numbers under `name`, in place of any column of that name."""
        kind = rows.dtype.str[1:]
        if kind not in layout.COLUMN_TYPES or rows.ndim != 2:
            raise OptionError(f"a column is a 2-D array of numbers, not {rows.ndim}-D of {rows.dtype}")
        self.drop_column(name)
        self._columns[name] = StoredColumn(name, kind, rows.shape[1], self._write(seal(settings)), ())
        self.extend_column(name, rows)

    def extend_column(self, name: str, rows: NDArray[Any]) -> None:
        """Add the rows of the members that the column lacks."""
        column = self._columns[name]
        missing = self.count - sum(chunk.rows for chunk in column.chunks)
        if rows.shape != (missing, column.width):
            raise OptionError(f"the column {name!r} needs {(missing, column.width)} values, not {rows.shape}")
        values = np.ascontiguousarray(rows, "<" + column.type)
        chunk_rows = max(1, _CHUNK_BYTES // max(1, column.width * values.itemsize))
        chunks = list(column.chunks)
        for start in range(0, missing, chunk_rows):
            part = values[start : start + chunk_rows]
            self._write(bytes(-self._end % _CHUNK_ALIGNMENT))
            chunks.append(Chunk(len(part), self._write(seal(part.tobytes()))))
        self._columns[name] = column._replace(chunks=tuple(chunks))

    def drop_column(self, name: str) -> None:
        if column := self._columns.pop(name, None):
            self._dead_bytes += column.settings.size + sum(chunk.extent.size for chunk in column.chunks)

    def draft(self) -> Reader:
        """Read the archive as it would be if it were committed now."""
        catalogue = self._write_catalogue()
        self._file.flush()
        return Reader(MappedFile(self._file), catalogue)

    def finish(self) -> bytes:
        """Put everything on the disk, and give the header that commits it."""
        catalogue = self._write_catalogue()
        self._file.truncate(self._end)
        self._file.flush()
        os.fsync(self._file.fileno())
        return layout.build_header(catalogue)

    def _write_catalogue(self) -> Extent:
        self._close_page()
        self._close_segment()
        self._dead_bytes += self._catalogue_size
        catalogue = Catalogue(
            tuple(self._bases),
            tuple(self._segments),
            tuple(self._columns.values()),
            self.recipe,
            self._dead_bytes,
        )
        extent = self._write(seal(layout.build_catalogue(catalogue)))
        self._catalogue_size = extent.size
        return extent

    def _close_page(self) -> None:
        if not self._page:
            return
        records, index, names = build_page(self._page, self.count - len(self._page))
        self._write(records)
        index_extent, names_extent = self._write(seal(index)), self._write(seal(names))
        self._directory.append((len(self._page), *index_extent, names_extent.size))
        self._page, self._page_bytes = [], 0
        if len(self._directory) == layout.SEGMENT_PAGES:
            self._close_segment()

    def _close_segment(self) -> None:
        if self._directory:
            entries = np.array(self._directory, layout.PAGE_ENTRY)
            self._segments.append(
                Segment(int(entries["members"].sum()), self._write(seal(entries.tobytes())))
            )
            self._directory = []

    def _write(self, data: bytes) -> Extent:
        extent = Extent(self._end, len(data))
        self._file.seek(self._end)
        self._file.write(data)
        self._end += len(data)
        return extent
