"""Reading the streams of an .eig file, checked, and choosing the basis that goes with them."""

from __future__ import annotations

import bisect
import io
import os
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import IO

import construct as c

from eigcodec.errors import DamagedFileError, EigError, MissingBasisError, WrongBasisError
from eigcodec.files import StrPath
from eigcodec.format import eig
from eigcodec.format.basis import Basis
from eigcodec.format.lookup import find_basis
from eigcodec.format.naming import named


class SmallReader:
    """A file with one checksum, which only its basis's digest can confirm."""

    __slots__ = ("_data", "_partial", "_streams", "header")

    def __init__(self, header: eig.Header, data: bytes, partial: bool) -> None:
        if len(data) > eig.SMALL_FILE_BYTES:
            raise DamagedFileError("the file is damaged: it is longer than its header allows")
        self.header = header
        self._data = data
        self._partial = partial
        self._streams: Sequence[bytes] = ()

    def fits(self, digest: bytes) -> bool:
        """Whether the file was made with this basis. Streams can be read once one has fitted."""
        data, header = self._data, self.header
        size, count = header.size, header.stream_count
        preamble, rest = data[:size], data[size : -eig.SMALL_CHECK_BYTES]
        if data[size + len(rest) :] == eig.file_check(digest, preamble, rest):
            self._streams = [rest] if count == 1 else _split(digest, preamble, rest, count)
            if len(self._streams) != count:
                raise DamagedFileError("the file is damaged: its index does not fit its streams")
            return True
        if self._partial and digest.hex().startswith(header.basis_id):
            self._streams = _split(digest, preamble, data[size:], count)[: count - 1]
            return bool(self._streams)
        return False

    @property
    def streams_present(self) -> int:
        return len(self._streams)

    def stream(self, number: int) -> bytes:
        return self._streams[number]


def _split(digest: bytes, preamble: bytes, rest: bytes, count: int) -> list[bytes]:
    """The streams of a small file, up to the first whose own check fails."""
    file = io.BytesIO(rest)
    try:
        entries = eig.SMALL_ENTRY[count - 1].parse_stream(file)
    except c.ConstructError:
        return []
    streams: list[bytes] = []
    for length, check in entries:
        stream = file.read(length)
        if len(stream) < length or eig.stream_check(digest, preamble, stream) != check:
            return streams
        streams.append(stream)
    return [*streams, file.read()]


class LargeReader:
    """A file with an index, whose streams are read and checked one at a time, from any thread."""

    def __init__(self, header: eig.Header, index: eig.Index, file: IO[bytes], partial: bool) -> None:
        self.header = header
        self._index = index
        self._file = file
        self._start = file.tell()
        self._lock = threading.Lock()
        file.seek(0, os.SEEK_END)
        size, expected = file.tell() - self._start, index.offsets[-1]
        if size > expected:
            raise DamagedFileError(f"the file is damaged: it has {size:,} bytes where {expected:,} belong")
        if size < expected and not partial:
            raise DamagedFileError(f"the file is truncated: it has {size:,} of its {expected:,} bytes")
        self.streams_present = bisect.bisect_right(index.offsets, size) - 1

    def fits(self, digest: bytes) -> bool:
        return zlib.crc32(digest) == self._index.basis_check

    def stream(self, number: int) -> bytes:
        start, end = self._index.offsets[number : number + 2]
        with self._lock:
            self._file.seek(self._start + start)
            stream = self._file.read(end - start)
        if zlib.crc32(stream) != self._index.checks[number]:
            raise DamagedFileError(f"the file is damaged: the checksum of bytes {start:,} to {end:,} fails")
        return stream


Reader = SmallReader | LargeReader


def open_reader(source: bytes | IO[bytes], partial: bool = False, header: eig.Header | None = None) -> Reader:
    """`partial` admits a file whose end is missing. `header` is the file's own, if that has been read."""
    if not isinstance(source, bytes):
        header = header or eig.read_header(source)
        if header.large_index is not None:
            return LargeReader(header, header.large_index, source, partial)
        # One byte more than a small file may have shows that it is too long.
        source = source.read(eig.SMALL_FILE_BYTES + 1)
    # A small file's checksum covers the header that it has now, and it may have been rewritten.
    header = eig.read_header(source)
    if header.large_index is not None:
        return LargeReader(header, header.large_index, io.BytesIO(source), partial)
    return SmallReader(header, source, partial)


def choose_basis(reader: Reader, passed: Basis | None, near: StrPath | None) -> Basis:
    """The very basis that the file was made with.

    Passing another is an error, unless the file needs none: its basis is embedded or built in.
    """
    header = reader.header
    if passed is not None and passed.id == header.basis_id and reader.fits(passed.digest):
        return passed
    if header.embedded_basis is not None:
        return _embedded(header.embedded_basis, header.basis_id, reader.fits)
    try:
        found = find_basis(header.basis_id, near, reader.fits)
    except MissingBasisError:
        if passed is None:
            raise
        raise _wrong_basis(header.basis_id, passed) from None
    if passed is not None and not found.is_builtin:
        raise _wrong_basis(header.basis_id, passed)
    return found


def _embedded(data: bytes, basis_id: str, fits: Callable[[bytes], bool]) -> Basis:
    basis = Basis.from_bytes(data)
    if basis.id != basis_id or not fits(basis.digest):
        raise DamagedFileError("the file is truncated or damaged: its checksum fails")
    return basis


def _wrong_basis(needed: str, passed: Basis) -> WrongBasisError:
    given = "another with the same ID" if passed.id == needed else f"basis {passed.id}"
    where = f" ({passed.path})" if passed.path else ""
    return WrongBasisError(
        f"wrong basis: the file was made with basis {needed}, but was given {given}{where}: "
        "pass the right one, or none to have it looked up"
    )


def verify(source: bytes | IO[bytes], passed: Basis | None = None, near: StrPath | None = None) -> Basis:
    """Check every checksum without decoding, and return the file's basis."""
    try:
        reader = open_reader(source)
        if isinstance(reader, LargeReader):
            for number in range(reader.streams_present):
                reader.stream(number)
        return choose_basis(reader, passed, near)
    except EigError as error:
        raise named(error, near) from error.__cause__
