"""A basis's tables as bytes, arranged so that Zstandard gets near their entropy (spec/eigb.md).

Most tables hold small signed numbers in wide types. Folding the sign into the lowest bit and storing each
byte plane by itself leaves one plane of noise, which Huffman codes well, and others of nearly all zeros.
"""

import io
import math
from collections.abc import Iterator
from typing import Any

import construct as c
import numpy as np
import zstandard
from numpy.typing import NDArray

from eigcodec.errors import DamagedBasisError, TransformError
from eigcodec.transform import Tables

_MAX_DIMENSIONS = 8
_MAX_TABLES = 65_535

_DESCRIPTION = c.Struct(
    "name" / c.PascalString(c.Byte, "utf8"),
    "signed" / c.OneOf(c.Byte, (0, 1)),
    "width" / c.OneOf(c.Byte, (1, 2, 4, 8)),
    "shape" / c.PrefixedArray(c.OneOf(c.Byte, range(_MAX_DIMENSIONS + 1)), c.Int32ul),
)
_DIRECTORY = c.PrefixedArray(c.Int16ul, c.Struct("table" / _DESCRIPTION, "differenced" / c.Flag))

# Short chance matches in noise cost more than they save.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(5, min_match=7, window_log=22)
_OWN_BLOCK_BYTES = 512
"""A plane this long repays a Huffman table of its own."""


def owned_tables(tables: Tables) -> dict[str, NDArray[Any]]:
    """Copies of the tables, in the order of their names, or an error if a file could not hold them."""
    if len(tables) > _MAX_TABLES:
        raise TransformError(f"a basis holds at most {_MAX_TABLES:,} tables, not {len(tables):,}")
    owned = {}
    for name in sorted(tables):
        table = np.asarray(tables[name])
        if table.dtype.kind not in "iu" or table.ndim > _MAX_DIMENSIONS or len(name.encode()) > 255:
            raise TransformError(
                f"the table {name!r} is {table.dtype} in {table.ndim} dimensions, but a table holds integers "
                f"in at most {_MAX_DIMENSIONS}, under a name of at most 255 bytes"
            )
        owned[name] = table.astype(table.dtype.newbyteorder("="), order="C")
    return owned


def hashed_pieces(tables: Tables) -> Iterator[Any]:
    """The buffers that identify the tables, however they are packed."""
    for name, table in tables.items():
        yield _DESCRIPTION.build(_describe(name, table))
        yield table.astype(table.dtype.newbyteorder("<"), copy=False).reshape(-1)


def pack(tables: Tables) -> tuple[bytes, int]:
    """One Zstandard frame, and the size that it expands to."""
    directory, planes = [], []
    for name, table in tables.items():
        plain, differences = _byte_planes(table, False), _byte_planes(table, True)
        differenced = _entropy(differences) < _entropy(plain)
        directory.append({"table": _describe(name, table), "differenced": differenced})
        planes += list(differences if differenced else plain)
    pieces = [_DIRECTORY.build(directory), *(plane.tobytes() for plane in planes)]
    compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION).compressobj()
    frame = []
    for piece in pieces:
        if len(piece) >= _OWN_BLOCK_BYTES:
            frame.append(compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
        frame.append(compressor.compress(piece))
        if len(piece) >= _OWN_BLOCK_BYTES:
            frame.append(compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    return b"".join([*frame, compressor.flush()]), sum(map(len, pieces))


def unpack(packed: bytes) -> dict[str, NDArray[Any]]:
    """The tables in an expanded frame."""
    stream = io.BytesIO(packed)
    try:
        directory = _DIRECTORY.parse_stream(stream)
    except (c.ConstructError, UnicodeError):
        raise DamagedBasisError("its list of tables is invalid") from None
    names = [entry.table.name for entry in directory]
    sizes = [entry.table.width * math.prod(entry.table.shape) for entry in directory]
    offset = stream.tell()
    if names != sorted(set(names)) or offset + sum(sizes) != len(packed):
        raise DamagedBasisError("its list of tables does not fit its content")
    tables = {}
    for entry, size in zip(directory, sizes, strict=True):
        table = entry.table
        planes = np.frombuffer(packed, np.uint8, size, offset).reshape(table.width, -1)
        try:
            tables[table.name] = _from_planes(planes, table.signed, entry.differenced).reshape(table.shape)
        except ValueError:
            raise DamagedBasisError(f"the shape of its table {table.name!r} is impossible") from None
        offset += size
    return tables


def _describe(name: str, table: NDArray[Any]) -> dict[str, Any]:
    return {"name": name, "signed": table.dtype.kind == "i", "width": table.itemsize, "shape": table.shape}


def _byte_planes(table: NDArray[Any], differenced: bool) -> NDArray[np.uint8]:
    """(width, count), the lowest byte first. All arithmetic wraps around."""
    width = table.itemsize
    values = table.reshape(-1).view(f"i{width}")
    if differenced:
        values = np.diff(values, prepend=np.zeros(1, values.dtype))
    if differenced or table.dtype.kind == "i":
        values = (values << 1) ^ (values >> (8 * width - 1))
    return values.astype(f"<i{width}").view(np.uint8).reshape(-1, width).T


def _from_planes(planes: NDArray[np.uint8], signed: bool, differenced: bool) -> NDArray[Any]:
    width = len(planes)
    values = planes[-1].astype(f"u{width}")
    for plane in planes[-2::-1]:
        values <<= 8
        values |= plane
    if signed or differenced:
        signs = values & 1
        values >>= 1
        values ^= np.negative(signs, out=signs)
    if differenced:
        np.cumsum(values, dtype=values.dtype, out=values)
    return values.view(f"{'i' if signed else 'u'}{width}")


def _entropy(planes: NDArray[np.uint8]) -> float:
    """Bits that the planes take, each coded by its own histogram."""
    counts = np.concatenate([np.bincount(plane) for plane in planes])
    counts = counts[counts > 0]
    return float(counts @ np.log2(planes.shape[1] / counts))
