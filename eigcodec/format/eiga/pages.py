"""Pages: up to 1,024 members' records, then an index to them, then their names.

Records are tiny, so everything else is laid out in columns and compressed a page at a time.
"""

import binascii
import itertools
import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.format.compression import decompress
from eigcodec.format.eiga.layout import DUPLICATE, PAGE_MEMBERS, Form, build_form
from eigcodec.format.eiga.parity import Buffer

MAX_GUIDES = 8
MAX_TEXT_BYTES = 4096
"""Of a name or a label."""
MAX_FORM_BYTES = 4096
MAX_RECORD_BYTES = 2**32 - 1

_RECORD_CHECKSUM_BYTES = 2
_CRC_START = 0xFFFF
_MAX_SECTION_BYTES = PAGE_MEMBERS * (MAX_TEXT_BYTES + MAX_FORM_BYTES + 128)
_OBJECT_BYTES = 64
_COLUMN_HEAD = struct.Struct("<HB")


class Member(NamedTuple):
    name: str
    label: str | None
    fingerprint: int
    """A short hash of the picture that was packed, to tell whether its file has changed since."""
    form: Form
    body: Buffer = b""
    links: tuple[int, ...] = ()
    """The numbers of its guides, or of the member that it duplicates."""


class Index(NamedTuple):
    """A page's index. Columns are memoryviews, whose items come out as ints with no help from NumPy."""

    forms: list[bytes]
    labels: list[str | None]
    form_numbers: memoryview
    label_numbers: memoryview
    record_starts: memoryview
    """Offsets in the file, with one more for the end."""
    link_starts: memoryview
    links: memoryview
    records_checksum: int
    memory: int
    """Roughly what it takes, in bytes."""


class Names(NamedTuple):
    names: list[str]
    fingerprints: NDArray[np.uint32]


def encode_text(text: str) -> bytes:
    """A name or a label as it is stored. File names that are not valid Unicode keep their bytes."""
    data = text.encode("utf-8", "surrogateescape")
    if len(data) > MAX_TEXT_BYTES or b"\0" in data:
        raise OptionError(f"a name or label may have {MAX_TEXT_BYTES} bytes and no NUL, unlike {text[:60]!r}")
    return data


def build_page(members: Sequence[Member], first: int) -> tuple[bytes, bytes, bytes]:
    """The records, the index and the names of members numbered from `first`."""
    records = [b"" if member.form.storage == DUPLICATE else _record(member.body) for member in members]
    joined = b"".join(records)
    forms = {form: number for number, form in enumerate(dict.fromkeys(member.form for member in members))}
    labels = {
        label: number for number, label in enumerate(dict.fromkeys([None, *(m.label for m in members)]))
    }
    stored_forms = [build_form(form) for form in forms]
    distances = [link - number for number, member in enumerate(members, first) for link in member.links]
    index = _pack(
        [
            [forms[member.form] for member in members],
            [labels[member.label] for member in members],
            [len(record) for record in records],
            [len(member.links) for member in members],
            [2 * distance if distance >= 0 else -2 * distance - 1 for distance in distances],
            [len(form) for form in stored_forms],
        ],
        zlib.crc32(joined).to_bytes(4, "little")
        + b"".join(stored_forms)
        + _join([label for label in labels if label is not None]),
    )
    names = _pack([[member.fingerprint for member in members]], _join([member.name for member in members]))
    return joined, index, names


def parse_index(section: Buffer, first: int, count: int, records_end: int) -> Index:
    columns, rest = _unpack(section, 6)
    form_numbers, label_numbers, sizes, link_counts, distances, form_sizes = columns
    form_starts = (4 + _starts(form_sizes)).tolist()
    labels: list[str | None] = [None, *_split(rest[form_starts[-1] :])]
    record_starts, link_starts = _starts(sizes), _starts(link_counts)
    if not (
        all(len(column) == count for column in columns[:4])
        and form_numbers.max() < len(form_sizes) <= count
        and form_sizes.max() <= MAX_FORM_BYTES
        and form_starts[-1] <= len(rest)
        and label_numbers.max() < len(labels)
        and link_counts.max() <= MAX_GUIDES
        and link_starts[-1] == len(distances)
        and record_starts[-1] <= records_end
    ):
        raise DamagedFileError("a page's index contradicts itself")
    signed = distances.astype(np.int64)
    links = np.repeat(np.arange(first, first + count), link_counts) + ((signed >> 1) ^ -(signed & 1))
    return Index(
        [rest[start:stop] for start, stop in itertools.pairwise(form_starts)],
        labels,
        form_numbers.astype(np.uint16).data,
        label_numbers.astype(np.uint16).data,
        (record_starts + (records_end - record_starts[-1])).data,
        link_starts.astype(np.uint16).data,
        links.data,
        int.from_bytes(rest[:4], "little"),
        14 * count + 8 * len(links) + len(rest) + _OBJECT_BYTES * (len(form_sizes) + len(labels) + 32),
    )


def parse_names(section: Buffer, count: int) -> Names:
    (fingerprints,), rest = _unpack(section, 1)
    names = _split(rest)
    if not len(names) == len(fingerprints) == count:
        raise DamagedFileError("a page has more or fewer names than members")
    return Names(names, fingerprints)


def record_body(record: Buffer) -> Buffer:
    if len(record) < _RECORD_CHECKSUM_BYTES or binascii.crc_hqx(record, _CRC_START):
        raise DamagedFileError("its bytes fail their checksum")
    return record[:-_RECORD_CHECKSUM_BYTES]


def _record(body: Buffer) -> bytes:
    if len(body) + _RECORD_CHECKSUM_BYTES > MAX_RECORD_BYTES:
        raise OptionError(f"a member of {len(body)} bytes is past the limit of 4 GB")
    return b"".join([body, binascii.crc_hqx(body, _CRC_START).to_bytes(_RECORD_CHECKSUM_BYTES, "big")])


def _join(texts: Sequence[str]) -> bytes:
    return b"".join(encode_text(text) + b"\0" for text in texts)


def _split(data: bytes) -> list[str]:
    *texts, unfinished = data.decode("utf-8", "surrogateescape").split("\0", PAGE_MEMBERS)
    if unfinished:
        raise DamagedFileError("a page's text runs on past its end")
    return texts


def _starts(sizes: NDArray[np.uint32]) -> NDArray[np.int64]:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def _pack(columns: Sequence[Sequence[int]], rest: bytes) -> bytes:
    """Each byte plane of each column gets a zstd block, and so an entropy code, of its own."""
    heads, planes = [], []
    for column in columns:
        width = (max(column, default=0).bit_length() + 7) // 8
        heads.append(_COLUMN_HEAD.pack(len(column), width))
        planes += [
            plane.tobytes() for plane in np.array(column, "<u4").view(np.uint8).reshape(-1, 4).T[:width]
        ]
    parts = [b"".join(heads), *planes, rest]
    compressor = zstandard.ZstdCompressor(level=19).compressobj(size=sum(map(len, parts)))
    blocks = [
        compressor.compress(part) + compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for part in parts
    ]
    return b"".join(blocks) + compressor.flush()


def _expanded_size(section: Buffer) -> int:
    try:
        size = zstandard.frame_content_size(section)
    except zstandard.ZstdError:
        raise DamagedFileError("a page is not a Zstandard frame") from None
    if not 0 <= size <= _MAX_SECTION_BYTES:
        raise DamagedFileError(f"a page claims {size:,} bytes, and may have {_MAX_SECTION_BYTES:,}")
    return size


def _unpack(section: Buffer, column_count: int) -> tuple[list[NDArray[np.uint32]], bytes]:
    data = decompress(section, _expanded_size(section))
    position = column_count * _COLUMN_HEAD.size
    if len(data) < position:
        raise DamagedFileError("a page is cut short")
    columns = []
    for length, width in _COLUMN_HEAD.iter_unpack(data[:position]):
        if width > 4 or position + length * width > len(data):
            raise DamagedFileError("a page is cut short")
        values = np.zeros((length, 4), np.uint8)
        values[:, :width] = np.frombuffer(data, np.uint8, length * width, position).reshape(width, length).T
        columns.append(values.view("<u4").ravel())
        position += length * width
    return columns, data[position:]
