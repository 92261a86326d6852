"""A basis: a transform's name and its tables, identified by their hash."""

from __future__ import annotations

import functools
import operator
import os
import weakref
from collections import ChainMap, deque
from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from eigcodec.errors import DamagedFileError, EigError, MissingBasisError, TransformError
from eigcodec.files import StrPath, write_atomically
from eigcodec.forking import cached_property, loading
from eigcodec.format import eigb, store
from eigcodec.format.compression import decompress
from eigcodec.format.limits import check_basis_size
from eigcodec.format.naming import named
from eigcodec.transform import Coder, Pixels, Tables, load_transform

if TYPE_CHECKING:
    from eigcodec.coding.lossless import LosslessCoder

BUILTIN_PATH = Path(__file__).parent.parent / "data" / "builtin.eigb"

EXEMPLAR_TABLES = "exemplars"
LOSSLESS_TABLES = "lossless/"
FINGERPRINT_TABLE = "collection/fingerprints"
PROFILE_TABLE = "collection/profile"

_alive: weakref.WeakValueDictionary[bytes, Basis] = weakref.WeakValueDictionary()
# Keeps what was read lately alive, so that each file of a batch does not read its basis again.
_recent: deque[Basis] = deque(maxlen=16)


class Basis:
    """What a collection's images have in common. Get one from `train` or `load_basis`.

    It never changes, may be shared between threads, and pickles as its bytes.
    """

    def __init__(self, transform: str, tables: Tables, parent: bytes | None = None) -> None:
        """`parent` is the digest of the built-in basis, if its tables are to show through these."""
        from eigcodec.format.packing import hashed_pieces, owned_tables

        self.transform = transform
        self.tables: Tables = MappingProxyType(owned_tables(tables))
        self.parent = parent
        digest = eigb.start_digest(transform, parent)
        for piece in hashed_pieces(self.tables):
            digest.update(piece)
        self.digest = digest.digest()
        self.id = eigb.short_id(self.digest)
        self.path: Path | None = None
        """The file that it was last read from or saved to."""
        self._data: bytes | None = None
        _alive.setdefault(self.digest, self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Basis:
        """Check and read the content of an .eigb file."""
        with loading:
            from eigcodec.format.packing import unpack

        header, frame = eigb.parse(data)
        basis = _alive.get(header.digest)
        if basis is None or basis._data != data:
            try:
                tables = unpack(decompress(frame, header.packed_size))
            except DamagedFileError as error:
                raise eigb.damaged(str(error), header.digest) from None
            basis = cls(header.transform, tables, header.parent)
            if basis.digest != header.digest:
                raise eigb.damaged("its tables do not give its hash", header.digest)
            basis._data = bytes(data)
            _alive[basis.digest] = basis
            _recent.append(basis)
        return basis

    def to_bytes(self) -> bytes:
        """The content of its .eigb file."""
        from eigcodec.format.packing import pack

        if self._data is None:
            frame, size = pack(self.tables)
            check_basis_size(size)
            self._data = eigb.build(eigb.Header(self.digest, self.transform, self.parent, size), frame)
        return self._data

    def save(self, path: StrPath, overwrite: bool = True) -> None:
        """Write an .eigb file. Files may need a basis that it replaces, so that one goes to the store."""
        path, data = Path(path), self.to_bytes()
        present = eigb.read_file(path) if path.is_file() else None
        if present != data:
            if present is not None and overwrite:
                store.rescue(path, present)
            write_atomically(path, data, overwrite)
        self.path = path.absolute()

    def without(self, *prefixes: str) -> Basis:
        """A basis, with an ID of its own, that lacks the tables whose names start so."""
        kept = {name: table for name, table in self.tables.items() if not name.startswith(prefixes)}
        return self if len(kept) == len(self.tables) else Basis(self.transform, kept, self.parent)

    @cached_property
    def coder(self) -> Coder:
        """Its transform, bound to its tables."""
        try:
            transform = load_transform(self.transform)
        except TransformError as error:
            raise TransformError(f"basis {self.id} cannot be used: {error}") from error
        return transform.load(self._visible_tables())

    @cached_property
    def lossless_coder(self) -> LosslessCoder:
        from eigcodec.coding import lossless

        return lossless.load(self._visible_tables())

    @cached_property
    def profile(self) -> bytes | None:
        """The ICC profile that is common in the collection, and that its files need not repeat."""
        table = self.tables.get(PROFILE_TABLE)
        return None if table is None else table.astype("u1").tobytes()

    @property
    def file_name(self) -> str:
        """The name to give a copy."""
        return eigb.file_name(self.digest)

    @property
    def is_builtin(self) -> bool:
        return self.parent is None and self.digest == builtin_basis().digest

    @property
    def holds_exemplars(self) -> bool:
        """Whether training images can be read back from it."""
        return any(name.startswith(EXEMPLAR_TABLES) for name in self.tables)

    def was_trained_on(self, pixels: Pixels) -> bool:
        """Whether the basis records exactly these pixels among its training images."""
        from eigcodec.format.fingerprints import contains

        return FINGERPRINT_TABLE in self.tables and contains(self.tables[FINGERPRINT_TABLE], pixels)

    def _visible_tables(self) -> Tables:
        if self.parent is None:
            return self.tables
        builtin = builtin_basis()
        if self.parent != builtin.digest:
            raise MissingBasisError(
                f"basis {self.id} builds on the built-in basis {eigb.short_id(self.parent)}, but this "
                f"eigcodec has {builtin.id}: use the release that trained it"
            )
        return ChainMap(dict(self.tables), dict(builtin.tables))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Basis) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Basis.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Basis {self.id}: {self.transform}>"


@functools.cache
def builtin_basis() -> Basis:
    """The basis for ordinary photos that comes with eigcodec."""
    return load_basis(BUILTIN_PATH)


def load_basis(path: StrPath) -> Basis:
    """Read an .eigb file. From then on, this process can decode the files made with it."""
    try:
        basis = _load(os.fspath(path), eigb.file_signature(path))
    except EigError as error:
        raise named(error, path) from None
    basis.path = Path(path).absolute()
    return basis


def as_basis(basis: Basis | StrPath | None) -> Basis:
    """What a `basis=` argument means to an encoder: a basis, a path, or the built-in one."""
    if basis is None:
        return builtin_basis()
    return basis if isinstance(basis, Basis) else load_basis(basis)


def loaded_bases() -> Iterator[Basis]:
    return filter(None, map(operator.call, _alive.valuerefs()))


def forget_bases() -> None:
    """Make lookups behave as in a new process."""
    _alive.clear()
    _recent.clear()
    _load.cache_clear()


@functools.lru_cache(maxsize=16)
def _load(path: str, signature: tuple[int, ...]) -> Basis:
    return Basis.from_bytes(eigb.read_file(path))
