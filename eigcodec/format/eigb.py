"""The .eigb container (spec/eigb.md). What the tables mean is the business of their transform."""

from __future__ import annotations

import functools
import hashlib
import os
import zlib
from pathlib import Path
from typing import NamedTuple

import construct as c

from eigcodec.errors import DamagedBasisError, NewerVersionError
from eigcodec.files import StrPath
from eigcodec.format.limits import check_basis_size

MAGIC = b"\xe1EIGB\r\n\x1a"
SUFFIX = ".eigb"
VERSION = 1
DIGEST_BYTES = 32
ID_BYTES = 3

_CHECK = c.Int32ul
_IDENTITY = c.Struct(
    "transform" / c.PascalString(c.Byte, "utf8"),
    "parent" / c.Prefixed(c.Byte, c.GreedyBytes),
)
_HEADER = c.Struct(
    c.Const(MAGIC),
    c.Const(VERSION, c.Byte),
    "digest" / c.Bytes(DIGEST_BYTES),
    "identity" / _IDENTITY,
    "packed_size" / c.Int64ul,
    "frame_size" / c.Int64ul,
    "frame_offset" / c.Tell,
)


class Header(NamedTuple):
    digest: bytes
    transform: str
    parent: bytes | None
    packed_size: int
    """Bytes of the tables once expanded."""

    @property
    def id(self) -> str:
        return short_id(self.digest)


def short_id(digest: bytes) -> str:
    return digest[:ID_BYTES].hex()


def file_name(digest: bytes) -> str:
    """Starts with the ID, and is long enough to tell any two bases apart."""
    return f"{short_id(digest)}-{digest[ID_BYTES:12].hex()}{SUFFIX}"


def start_digest(transform: str, parent: bytes | None) -> hashlib._Hash:
    """A basis's hash, ready for its tables."""
    return hashlib.sha256(_IDENTITY.build({"transform": transform, "parent": parent or b""}))


def build(header: Header, frame: bytes) -> bytes:
    identity = {"transform": header.transform, "parent": header.parent or b""}
    sizes = {"packed_size": header.packed_size, "frame_size": len(frame)}
    data = _HEADER.build({"digest": header.digest, "identity": identity, **sizes}) + frame
    return data + _CHECK.build(zlib.crc32(data))


def parse(data: bytes) -> tuple[Header, memoryview]:
    """Check a file and split it into its header and its compressed tables."""
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise DamagedBasisError("not a basis (.eigb) file, or its first bytes are damaged")
    content, check = memoryview(data)[: -_CHECK.length], data[-_CHECK.length :]
    intact = len(content) > len(MAGIC) and _CHECK.build(zlib.crc32(content)) == check
    if intact and (version := data[len(MAGIC)]) > VERSION:
        raise NewerVersionError(
            f"the basis is in format version {version}, and this eigcodec reads version {VERSION}: upgrade it"
        )
    try:
        fields = _HEADER.parse(data)
    except c.StreamError:
        raise damaged("its header is cut short") from None
    except (c.ConstructError, UnicodeError):
        raise damaged("its header is invalid") from None
    expected = fields.frame_offset + fields.frame_size + _CHECK.length
    if len(data) != expected:
        cause = "is truncated" if len(data) < expected else "is too long"
        raise damaged(f"it {cause}, with {len(data):,} bytes for {expected:,}", fields.digest)
    if not intact:
        raise damaged("its checksum fails", fields.digest)
    if len(fields.identity.parent) not in (0, DIGEST_BYTES):
        raise damaged("its header is invalid", fields.digest)
    check_basis_size(fields.packed_size)
    parent = fields.identity.parent or None
    header = Header(fields.digest, fields.identity.transform, parent, fields.packed_size)
    return header, content[fields.frame_offset :]


def damaged(cause: str, digest: bytes | None = None) -> DamagedBasisError:
    which = f"basis {short_id(digest)}" if digest else "the basis"
    return DamagedBasisError(f"{which} is damaged: {cause}; restore it from another copy")


def read_file(path: StrPath) -> bytes:
    """A basis file's content, or just the start of a file that is none."""
    with Path(path).open("rb") as file:
        data = file.read(len(MAGIC))
        if data == MAGIC:
            check_basis_size(os.fstat(file.fileno()).st_size)
            data += file.read()
    return data


def read_header(path: StrPath) -> Header:
    """Check a file and say which basis it holds, without expanding the tables."""
    return _read_header(os.fspath(path), file_signature(path))


def file_signature(path: StrPath) -> tuple[int, ...]:
    """Changes when a file or a folder does."""
    status = os.stat(path)  # noqa: PTH116  Making a Path would take longer than the call.
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=4096)
def _read_header(path: str, signature: tuple[int, ...]) -> Header:
    return parse(read_file(path))[0]
