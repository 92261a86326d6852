"""eigb.md: a basis is a transform's name and tables of integers."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .conventions import Array, Fields, crc32, expand_frame, require, require_version_1, utf_8

MAGIC = bytes.fromhex("E1 45 49 47 42 0D 0A 1A")


@dataclass(frozen=True, eq=False)
class Basis:
    digest: bytes
    transform: str
    parent: bytes
    tables: dict[str, Array]

    def table(self, name: str, shape: Sequence[int | None], low: int = -32768, high: int = 32767) -> Array:
        """A table that must have this shape, where None allows any size, and this range."""
        require(name in self.tables, f"the basis lacks {name}")
        table = self.tables[name]
        fits = table.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, table.shape, strict=True)
        )
        require(fits, f"{name} has the wrong shape")
        require(table.size == 0 or low <= table.min() <= table.max() <= high, f"{name} is out of range")
        return table.astype(np.int64)

    def value(self, name: str, low: int, high: int) -> int:
        return int(self.table(name, [1], low, high)[0])


@dataclass(frozen=True)
class Entry:
    description: bytes
    name: bytes
    signed: bool
    width: int
    shape: list[int]
    differenced: bool


def read_basis(data: bytes) -> Basis:
    """The basis in an .eigb file, without its parent's tables."""
    file = Fields(data[:-4])
    require(file.take(8) == MAGIC, "not an .eigb file")
    require(crc32(file.data) == int.from_bytes(data[-4:], "little"), "the basis fails its check")
    require_version_1(file.unsigned(1), "basis")
    digest = file.take(32)
    start = file.position
    transform = utf_8(file.take(file.unsigned(1)))
    parent = file.take(file.unsigned(1))
    require(len(parent) in (0, 32), "the parent is not a digest")
    hashed = hashlib.sha256(file.so_far()[start:])
    packed_size, frame_size = file.unsigned(8), file.unsigned(8)
    require(frame_size == file.left(), "the basis has the wrong length")

    packed = Fields(expand_frame(file.rest(), packed_size))
    directory = [read_entry(packed) for _ in range(packed.unsigned(2))]
    require(all(a.name < b.name for a, b in pairwise(directory)), "the tables' names do not rise")
    tables = {}
    for entry in directory:
        table = tables[utf_8(entry.name)] = unpack(packed, entry)
        hashed.update(entry.description + table.tobytes())
    require(packed.left() == 0, "bytes follow the last table")
    require(hashed.digest() == digest, "the basis has the wrong digest")
    return Basis(digest, transform, parent, tables)


def read_entry(packed: Fields) -> Entry:
    start = packed.position
    name = packed.take(packed.unsigned(1))
    signed, width = packed.unsigned(1), packed.unsigned(1)
    shape = [packed.unsigned(4) for _ in range(packed.unsigned(1))]
    require(signed in (0, 1) and width in (1, 2, 4, 8) and len(shape) <= 8, "a table's type is unknown")
    description = packed.so_far()[start:]
    return Entry(description, name, signed == 1, width, shape, differenced=packed.unsigned(1) != 0)


def unpack(packed: Fields, entry: Entry) -> Array:
    n = math.prod(entry.shape)
    planes = [np.frombuffer(packed.take(n), np.uint8) for _ in range(entry.width)]
    u = np.stack(planes, axis=1).view(f"<u{entry.width}").ravel()
    if entry.signed or entry.differenced:
        u = np.where(u % 2 == 0, u >> 1, ~(u >> 1))  # ~(u >> 1) is -(u + 1) / 2.
    if entry.differenced:
        u = np.cumsum(u, dtype=u.dtype)
    return u.astype(f"<{'i' if entry.signed else 'u'}{entry.width}").reshape(entry.shape)


def with_parent(basis: Basis, bases: Sequence[Basis]) -> Basis:
    if not basis.parent:
        return basis
    parents = [other for other in bases if other.digest == basis.parent and not other.parent]
    require(parents, "the basis's parent is missing")
    inherited = {name: table for name, table in parents[0].tables.items() if name != "collection/profile"}
    return replace(basis, tables=inherited | basis.tables)
