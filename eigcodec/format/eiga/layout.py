"""The header, and the catalogue that it points to."""

import functools
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import construct as c
import numpy as np

from eigcodec.errors import DamagedFileError, NewerVersionError
from eigcodec.format.eiga import HEADER_COPY_SIZE, MAGIC
from eigcodec.format.eiga.parity import Buffer
from eigcodec.format.records import unknown_feature

VERSION = 1
MAX_MEMBERS = 2**31 - 1
MAX_BASES = 2**16 - 1
PAGE_MEMBERS = 1024
SEGMENT_PAGES = 1024
COLUMN_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")

PAGE_ENTRY = np.dtype([("members", "<u2"), ("offset", "<u8"), ("index_size", "<u4"), ("names_size", "<u4")])
"""A row of a segment's directory. A page's records end at `offset`, where its two sections begin."""


class Extent(NamedTuple):
    """Where a section lies. A size of 0 means that there is none."""

    offset: int = 0
    size: int = 0


class StoredBasis(NamedTuple):
    digest: bytes
    extent: Extent
    """None is stored for a built-in basis."""


class Segment(NamedTuple):
    members: int
    directory: Extent


class Chunk(NamedTuple):
    rows: int
    extent: Extent


class StoredColumn(NamedTuple):
    name: str
    type: str
    width: int
    settings: Extent
    chunks: tuple[Chunk, ...]


class Catalogue(NamedTuple):
    bases: tuple[StoredBasis, ...] = ()
    segments: tuple[Segment, ...] = ()
    columns: tuple[StoredColumn, ...] = ()
    recipe: bytes = b""
    """The rate that appends use unless they are given one. Reading does not need it."""
    dead_bytes: int = 0
    """What appends have superseded."""


class Form(NamedTuple):
    """How to read a record. Many members share one."""

    storage: int
    basis: int = 0
    description: bytes = b""
    """The image's size, mode and step, as in an .eig header."""
    profile: Extent = Extent()
    metadata: bytes | None = b""
    """All but the ICC profile. None if it is too long for a form, and leads the record instead."""


DUPLICATE, CODED, SOURCE, RECODED = range(4)
"""Values of `Form.storage`. RECODED is read as CODED is, but holds an earlier decoding, not the source."""


def _tuple(kind: Callable[..., Any], *fields: c.Construct) -> c.Construct:
    return c.ExprAdapter(c.Sequence(*fields), lambda values, _: kind(*values), lambda values, _: values)


def _list(item: c.Construct) -> c.Construct:
    return c.ExprAdapter(
        c.PrefixedArray(c.Int32ul, item), lambda items, _: tuple(items), lambda items, _: items
    )


_TEXT = c.PascalString(c.Int8ul, "utf8")
_EXTENT = _tuple(Extent, c.Int64ul, c.Int32ul)
_HEADER = c.Struct("magic" / c.Const(MAGIC), "version" / c.Int8ul, "catalogue" / _EXTENT)
_CATALOGUE = _tuple(
    Catalogue,
    _list(_tuple(StoredBasis, c.Bytes(32), _EXTENT)),
    _list(_tuple(Segment, c.Int32ul, _EXTENT)),
    _list(
        _tuple(
            StoredColumn,
            _TEXT,
            c.OneOf(_TEXT, COLUMN_TYPES),
            c.Int32ul,
            _EXTENT,
            _list(_tuple(Chunk, c.Int32ul, _EXTENT)),
        )
    ),
    c.Prefixed(c.Int16ul, c.GreedyBytes),
    c.Int64ul,
)
_FORM = _tuple(
    Form,
    c.Int8ul,
    c.Int16ul,
    c.Prefixed(c.Int16ul, c.GreedyBytes),
    _EXTENT,
    c.Select(c.Prefixed(c.Int8ul, c.GreedyBytes), c.Terminated),
)


def build_header(catalogue: Extent) -> bytes:
    """Two equal copies. A write torn at any point leaves one whole, old or new."""
    return 2 * _with_checksum(_HEADER.build({"version": VERSION, "catalogue": catalogue}))


def parse_header(head: bytes) -> Extent:
    """Where the catalogue lies, according to the first sound copy."""
    copies = [copy for copy in (head[:HEADER_COPY_SIZE], head[HEADER_COPY_SIZE:]) if copy.startswith(MAGIC)]
    if not copies:
        raise DamagedFileError("not an .eiga archive")
    for copy in copies:
        if len(copy) == HEADER_COPY_SIZE and copy == _with_checksum(copy[:-4]):
            header = _HEADER.parse(copy)
            if header.version != VERSION:
                raise NewerVersionError(
                    f"an archive of format version {header.version}, and this eigcodec reads "
                    f"version {VERSION}: upgrade eigcodec"
                )
            return header.catalogue
    raise DamagedFileError("both copies of the header are damaged or cut short")


def build_catalogue(catalogue: Catalogue) -> bytes:
    return _CATALOGUE.build(catalogue)


def parse_catalogue(data: Buffer) -> Catalogue:
    return _parse(_CATALOGUE, data, "the catalogue")


def build_form(form: Form) -> bytes:
    return _FORM.build(form)


@functools.lru_cache(maxsize=4096)
def parse_form(data: bytes) -> Form:
    form = _parse(_FORM, data, "a member's form")
    if form.storage > RECODED:
        raise unknown_feature(f"storage {form.storage}")
    return form


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(4, "little")


def _parse(structure: c.Construct, data: Buffer, what: str) -> Any:
    try:
        return structure.parse(data)
    except (c.ConstructError, UnicodeDecodeError) as error:
        raise DamagedFileError(f"{what} is malformed") from error
