"""The .eig container (spec/eig.md): its header, and writing a file."""

import binascii
import functools
import io
import itertools
import zlib
from collections.abc import Sequence
from typing import IO, NamedTuple

import construct as c

from eigcodec.errors import DamagedFileError, NewerVersionError
from eigcodec.format import EIG_MAGIC, eigb
from eigcodec.format.basis import Basis
from eigcodec.format.layout import DESCRIPTION, Layout, describe, parse_layout
from eigcodec.format.records import NUMBER, Tag, metadata_records, parse_metadata
from eigcodec.images.metadata import NO_METADATA, Metadata

SUFFIX = ".eig"
VERSION = 1
SMALL_FILE_BYTES = 16_384
"""The most that a file in the small form, with its one short checksum, may take."""
SMALL_CHECK_BYTES = 3
PEEK_BYTES = 64

# The ID has a fixed place, so that damage to the description is not mistaken for a missing basis.
_PREAMBLE = c.Struct(c.Const(EIG_MAGIC), "basis_id" / c.Bytes(eigb.ID_BYTES), "description" / DESCRIPTION)
_DESCRIPTION_START = len(EIG_MAGIC) + eigb.ID_BYTES
_LATER_VERSION = 0xFF
"""No description starts with this. In a later version it does, and the version's number follows."""
SMALL_ENTRY = c.Sequence(NUMBER, c.Int16ul)
_LARGE_INDEX = c.Struct(
    "basis_check" / c.Int32ul, "entries" / c.PrefixedArray(NUMBER, c.Sequence(NUMBER, c.Int32ul))
)
_HEADER_CHECK = c.Int32ul


class Index(NamedTuple):
    """Where the streams of a large file lie."""

    basis_check: int
    offsets: Sequence[int]
    """The start of each stream, then the file's size."""
    checks: Sequence[int]


class Header(NamedTuple):
    layout: Layout
    basis_id: str
    metadata: Metadata
    profile_in_basis: bool
    """The ICC profile is the basis's, and so is missing from `metadata`."""
    embedded_basis: bytes | None
    size: int
    """Bytes of the preamble: the magic number, the basis ID and the description."""
    large_index: Index | None
    """None in a small file."""
    stream_count: int
    """The layout's, worked out once for all the files that share the header."""


class _KnownHeaders:
    """Short headers that were parsed before: a collection has few, and construct is slower than decoding.

    No header is the start of another, so finding a file's first bytes here is as good as parsing them.
    """

    _CAPACITY = 4096

    def __init__(self) -> None:
        self._headers: dict[bytes, Header] = {}
        self._sizes: frozenset[int] = frozenset()

    def find(self, data: bytes) -> Header | None:
        for size in self._sizes:
            if header := self._headers.get(data[:size]):
                return header
        return None

    def add(self, data: bytes, header: Header) -> None:
        if header.large_index is None and header.size <= PEEK_BYTES:
            if len(self._headers) >= self._CAPACITY:
                self._headers.clear()
            self._headers[data[: header.size]] = header
            self._sizes |= {header.size}


_known = _KnownHeaders()


def read_header(source: bytes | IO[bytes]) -> Header:
    """Read no more than the header, from bytes or from a seekable file's position, which is kept."""
    if isinstance(source, bytes):
        return _known.find(source) or _parse_header(io.BytesIO(source), 0, source[:PEEK_BYTES])
    start = source.tell()
    try:
        first_bytes = source.read(PEEK_BYTES)
        return _known.find(first_bytes) or _parse_header(source, start, first_bytes)
    finally:
        source.seek(start)


def _parse_header(file: IO[bytes], start: int, first_bytes: bytes) -> Header:
    _check_kind(first_bytes)
    file.seek(start)
    try:
        preamble = _PREAMBLE.parse_stream(file)
        size = file.tell() - start
        index = _parse_index(file, start) if preamble.description.flags.large else None
    except c.StreamError:
        raise DamagedFileError("the file is truncated or damaged: it ends inside its header") from None
    except c.ConstructError:
        raise DamagedFileError("the file is damaged: its header is invalid") from None
    layout, records = parse_layout(preamble.description), preamble.description.records or {}
    if layout.stream_count != len(index.checks) if index else layout.tile_size is not None:
        raise DamagedFileError("the file is damaged: its index does not fit its tiles")
    header = Header(
        layout,
        preamble.basis_id.hex(),
        parse_metadata(records),
        Tag.BASIS_PROFILE in records,
        records.get(Tag.BASIS),
        size,
        index,
        layout.stream_count,
    )
    _known.add(first_bytes, header)
    return header


def _check_kind(first_bytes: bytes) -> None:
    if not first_bytes:
        raise DamagedFileError("the file is empty")
    if first_bytes.startswith(eigb.MAGIC):
        raise DamagedFileError("this is a basis (.eigb), not an image (.eig)")
    if not EIG_MAGIC.startswith(first_bytes[: len(EIG_MAGIC)]):
        raise DamagedFileError("not an .eig file, or its first bytes are damaged")
    marker, version = first_bytes[_DESCRIPTION_START:].ljust(2, b"\0")[:2]
    if marker == _LATER_VERSION and version > VERSION:
        raise NewerVersionError(
            f"the file is in format version {version}, and this eigcodec reads version {VERSION}: upgrade it"
        )


def _parse_index(file: IO[bytes], start: int) -> Index:
    index = _LARGE_INDEX.parse_stream(file)
    size = file.tell() - start
    file.seek(start)
    if zlib.crc32(file.read(size)) != _HEADER_CHECK.parse_stream(file):
        raise DamagedFileError("the file is damaged: its header's checksum fails")
    offsets = itertools.accumulate((length for length, _ in index.entries), initial=file.tell() - start)
    return Index(index.basis_check, list(offsets), [check for _, check in index.entries])


def file_check(digest: bytes, preamble: bytes, rest: bytes) -> bytes:
    """The end of a small file. The whole digest stands in for the ID, so a damaged ID shows as such."""
    crc = zlib.crc32(rest, zlib.crc32(digest + preamble[_DESCRIPTION_START:]))
    return crc.to_bytes(4, "little")[:SMALL_CHECK_BYTES]


def stream_check(digest: bytes, preamble: bytes, stream: bytes) -> int:
    """Vouches for an early stream of a small file whose end has not arrived."""
    return binascii.crc_hqx(digest + preamble + stream, 0)


def build_file(
    layout: Layout,
    streams: Sequence[bytes],
    basis: Basis,
    metadata: Metadata = NO_METADATA,
    embed: bool = False,
) -> bytes:
    """Wrap coded streams as an .eig file. Keeping the basis is up to the caller: see `store.keep`."""
    if layout.tile_size is None and sum(map(len, streams)) < SMALL_FILE_BYTES:
        is_short = not (embed or metadata.icc or metadata.exif or metadata.xmp)
        build = _cached_preamble if is_short else _preamble
        preamble = build(layout, metadata, basis.digest, *_from_basis(basis, embed), False)
        entries = [SMALL_ENTRY.build((len(s), stream_check(basis.digest, preamble, s))) for s in streams[:-1]]
        rest = b"".join([*entries, *streams])
        if len(preamble) + len(rest) + SMALL_CHECK_BYTES <= SMALL_FILE_BYTES:
            return preamble + rest + file_check(basis.digest, preamble, rest)
    header = _preamble(layout, metadata, basis.digest, *_from_basis(basis, embed), True)
    checked = [(len(stream), zlib.crc32(stream)) for stream in streams]
    header += _LARGE_INDEX.build({"basis_check": zlib.crc32(basis.digest), "entries": checked})
    return b"".join([header, _HEADER_CHECK.build(zlib.crc32(header)), *streams])


def _from_basis(basis: Basis, embed: bool) -> tuple[bytes | None, bytes | None]:
    return basis.profile, basis.to_bytes() if embed else None


def _preamble(
    layout: Layout,
    metadata: Metadata,
    digest: bytes,
    common_profile: bytes | None,
    embedded: bytes | None,
    large: bool,
) -> bytes:
    records = metadata_records(metadata, common_profile)
    if embedded is not None:
        records[Tag.BASIS] = embedded
    return _PREAMBLE.build(
        {"description": describe(layout, records, large), "basis_id": digest[: eigb.ID_BYTES]}
    )


_cached_preamble = functools.lru_cache(maxsize=1024)(_preamble)


def join_streams(streams: Sequence[bytes]) -> bytes:
    """A body without header or checksums, as archives store it. A single stream is left as it is."""
    return b"".join([*(NUMBER.build(len(stream)) for stream in streams[:-1]), *streams])


def split_streams(body: bytes, count: int) -> list[bytes]:
    if count == 1:
        return [body]
    file = io.BytesIO(body)
    try:
        lengths = NUMBER[count - 1].parse_stream(file)
    except c.ConstructError:
        raise DamagedFileError("an image's list of streams is truncated or damaged") from None
    if file.tell() + sum(lengths) > len(body):
        raise DamagedFileError("an image's streams run past its end")
    return [*map(file.read, lengths), file.read()]
