"""Files put together field by field, with checks that hold whatever is in them. No encoder writes these."""

import binascii
import hashlib
import struct
import zlib
from typing import NamedTuple

import zstandard

from eigcodec.format.basis import builtin_basis
from eigcodec.format.eiga.layout import CODED
from eigcodec.format.eiga.parity import seal

STORED = b"\0\1\2\3\4"
"""The lossless stream of a 2x2 grey image."""


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def check(data):
    return struct.pack("<I", zlib.crc32(data))


def counted(data, width=1):
    return len(data).to_bytes(width, "little") + data


def flipped(data, *places):
    damaged = bytearray(data)
    for place in places:
        damaged[place] ^= 0x10
    return bytes(damaged)


# .eig


def description(size=(2, 2), *, rgb=False, layers=0, level=0, records=None, large=False):
    """With the widest size form, and a list of records even if it is empty."""
    fields = struct.pack("<BII", large << 7 | 0x70 | rgb << 3 | layers, size[0] - 1, size[1] - 1)
    listed = (bytes([tag]) + number(len(content)) + content for tag, content in (records or {}).items())
    return fields + (bytes([level]) if layers else number(level)) + b"".join(listed) + b"\0"


def large_file(streams=(STORED,), size=(2, 2), *, digest=None, **fields):
    digest = digest or builtin_basis().digest
    header = b"\xe1\x67" + digest[:3] + description(size, large=True, **fields) + check(digest)
    header += number(len(streams)) + b"".join(number(len(stream)) + check(stream) for stream in streams)
    return header + check(header) + b"".join(streams)


def small_file(described, streams=(STORED,), *, digest=None, index=None):
    digest = digest or builtin_basis().digest
    preamble = b"\xe1\x67" + digest[:3] + described
    entries = (
        number(len(stream)) + struct.pack("<H", binascii.crc_hqx(digest + preamble + stream, 0))
        for stream in streams[:-1]
    )
    data = preamble + b"".join([index or b"".join(entries), *streams])
    return data + check(digest + data[5:])[:3]


# .eigb


class Table(NamedTuple):
    name: bytes = b"table"
    signed: int = 0
    width: int = 1
    shape: tuple = (2,)
    content: bytes = b"\0\0"
    """Both packed and hashed as it is, which is right for unsigned bytes and for zeros."""

    def description(self):
        return counted(self.name) + struct.pack(
            f"<3B{len(self.shape)}I", self.signed, self.width, len(self.shape), *self.shape
        )


def basis_file(*tables, version=1, parent=b"", hashed=None, surplus=b"", overstated=0, frame=None):
    """`hashed` are the tables that the digest is made from, if they are others."""
    identity = counted(b"block") + counted(parent)
    digest = hashlib.sha256(identity + b"".join(t.description() + t.content for t in hashed or tables))
    packed = struct.pack("<H", len(tables)) + b"".join(table.description() + b"\0" for table in tables)
    packed += b"".join(table.content for table in tables) + surplus
    frame = frame or zstandard.compress(packed)
    data = b"\xe1EIGB\r\n\x1a" + bytes([version]) + digest.digest() + identity
    data += struct.pack("<QQ", len(packed) + overstated, len(frame)) + frame
    return data + check(data)


# .eiga


class Member(NamedTuple):
    body: bytes | None = STORED
    """None for no record."""
    described: bytes = description()
    links: tuple = ()
    storage: int = CODED
    basis: int = 0
    metadata: bytes = b"\0"
    """The rest of the form."""

    def form(self):
        head = struct.pack("<BH", self.storage, self.basis)
        return head + counted(self.described, 2) + bytes(12) + self.metadata

    def record(self):
        if self.body is None:
            return b""
        return self.body + struct.pack(">H", binascii.crc_hqx(self.body, 0xFFFF))


def _frame(vectors, tail, width=4, states_size=True):
    heads = b"".join(struct.pack("<HB", len(vector), width) for vector in vectors)
    planes = bytes(value >> 8 * p & 255 for vector in vectors for p in range(width) for value in vector)
    return seal(zstandard.ZstdCompressor(write_content_size=states_size).compress(heads + planes + tail))


def _page(members, first, vectors=None, labels=b"", names=None, fingerprints=None, **framing):
    """The records, the index and the names. `vectors` replaces some of the index's."""
    records, forms = [member.record() for member in members], [member.form() for member in members]
    distances = [link - place for place, member in enumerate(members, first) for link in member.links]
    index = {
        "form": range(len(members)),
        "label": [0] * len(members),
        "size": [len(record) for record in records],
        "link count": [len(member.links) for member in members],
        "link": [2 * d if d >= 0 else -2 * d - 1 for d in distances],
        "form size": [len(form) for form in forms],
    } | (vectors or {})
    names = names or b"".join(b"%d.png\0" % (first + place) for place in range(len(members)))
    return (
        b"".join(records),
        _frame(index.values(), check(b"".join(records)) + b"".join(forms) + labels, **framing),
        _frame([fingerprints or [0] * len(members)], names),
    )


def archive_file(
    *pages, bases=None, version=1, overstated=0, repeats=1, column=None, surplus=b"", **page_options
):
    """One segment, listed `repeats` times.

    A page is a list of members, a basis is a digest with its file or None, and `column` is a name.
    """
    data = bytearray(42)

    def placed(section):
        data.extend(section)
        return struct.pack("<QI", len(data) - len(section), len(section))

    bases = bases or [(builtin_basis().digest, None)]
    catalogue = struct.pack("<I", len(bases))
    catalogue += b"".join(digest + (placed(seal(file)) if file else bytes(12)) for digest, file in bases)
    directory, count = b"", 0
    for members in pages:
        records, index, names = _page(members, count, **page_options)
        data.extend(records)
        directory += struct.pack("<H", len(members)) + placed(index) + placed(names)[8:]
        count += len(members)
    segment = struct.pack("<I", count + overstated) + placed(seal(directory))
    catalogue += struct.pack("<I", repeats) + repeats * segment + struct.pack("<I", bool(column))
    if column:
        catalogue += counted(column) + counted(b"f4") + struct.pack("<I", 1) + bytes(12)
        catalogue += struct.pack("<II", 1, count) + placed(seal(bytes(4 * count)))
    catalogue += struct.pack("<HQ", 0, 0) + surplus
    header = b"\x89EGA" + bytes([version]) + placed(seal(catalogue))
    return 2 * (header + check(header)) + bytes(data[42:])
