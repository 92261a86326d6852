"""`Archive`: random access to a packed collection."""

from __future__ import annotations

import bisect
import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.batches import read_batch
from eigcodec.collection.names import Labels, Names
from eigcodec.collection.shard import Shard
from eigcodec.errors import EigError, OptionError
from eigcodec.files import StrPath
from eigcodec.forking import cached_property
from eigcodec.format.eiga.reader import Page, Reader
from eigcodec.format.eiga.storage import open_storage
from eigcodec.format.naming import named
from eigcodec.images.picture import Picture

if TYPE_CHECKING:
    from eigcodec.collection.search.queries import Identity, Match, Query

ArchiveFile: TypeAlias = "StrPath | IO[bytes]"
Key: TypeAlias = SupportsIndex | str


class Column(NamedTuple):
    """Numbers about the members of one file, such as its search index."""

    settings: bytes
    chunks: list[NDArray[Any]]
    """Read-only (rows, width) arrays, mapped from the file, that together have a row for each member."""

    def array(self) -> NDArray[Any]:
        return self.chunks[0] if len(self.chunks) == 1 else np.concatenate(self.chunks)


class Archive:
    """The images of an .eiga file, by number or by name.

    `source` is a path, a seekable binary file, or a list of these to be read as one archive.
    It is safe under threads, fork and spawn, and pickles as its path. Later appends are not seen.
    """

    def __init__(self, source: ArchiveFile | Sequence[ArchiveFile]) -> None:
        several = not (isinstance(source, str | os.PathLike) or hasattr(source, "read"))
        sources = list(cast(Sequence[ArchiveFile], source)) if several else [cast(ArchiveFile, source)]
        if not sources:
            raise OptionError("the list of shards is empty")
        self._setup([_open(each) for each in sources], [_absolute(each) for each in sources])

    @classmethod
    def of_shard(cls, shard: Shard, source: Path | IO[bytes]) -> Self:
        """An archive over a file that is open already."""
        archive = cls.__new__(cls)
        archive._setup([shard], [source])
        return archive

    def _setup(self, files: list[Shard], sources: list[Path | IO[bytes]]) -> None:
        self.files = files
        self._sources = sources
        self._starts = [0, *itertools.accumulate(shard.reader.count for shard in files)]
        self.names = Names(self)
        """Each member's path below the folder that was packed."""
        self.labels = Labels(self)
        """Each member's label, or None."""
        self.cache: dict[Any, Any] = {}
        """Where searching keeps its index."""

    @property
    def path(self) -> Path:
        """Of the first shard."""
        return Path(self.files[0].name)

    @cached_property
    def shards(self) -> list[Archive]:
        """An archive for each file."""
        return [self] if len(self.files) == 1 else list(map(Archive.of_shard, self.files, self._sources))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, key: Key) -> NDArray[Any]:
        """A member's pixels, as `eigcodec.decode` gives them."""
        shard, number = self.locate(key)
        array = shard.array(number)
        return array if array.flags.writeable else array.copy()

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def picture(self, key: Key) -> Picture:
        """A member with its mode, palette and metadata. `.to_image()` makes it a Pillow image."""
        shard, number = self.locate(key)
        return shard.picture(number)

    def batch(self, indices: Iterable[Key], threads: int | None = None) -> NDArray[Any]:
        """Members of one size and mode, as one (N, height, width[, channels]) array.

        By default it decodes on several threads, if the batch is large enough to gain from that.
        """
        if numbers := self._numbers(indices):
            return read_batch(self.locate, numbers, threads)
        first = Shard.blank(*self.locate(0)) if len(self) else np.empty((0, 0), np.uint8)
        return np.empty((0, *first.shape), first.dtype)

    def label_numbers(self) -> NDArray[np.int64]:
        """The labels as class numbers, counted from 0 in order of first appearance. -1 stands for None."""
        return self.labels.numbers()

    def search(self, query: Query, k: int = 10, **options: Any) -> list[Match]:
        """The members that look most like an image, an .eig file or a member, the nearest first."""
        from eigcodec.collection.search.queries import search

        return search(self, query, k, **options)

    def identify(self, query: Query, k: int = 1, threshold: float | None = None) -> Identity:
        """The label of the nearest member, or by a vote of `k`."""
        from eigcodec.collection.search.queries import identify

        return identify(self, query, k, threshold)

    def column(self, name: str) -> Column | None:
        if len(self.files) > 1:
            raise OptionError("columns belong to one file: ask each of `shards`")
        shard = self.files[0]
        for column in shard.reader.catalogue.columns:
            if column.name == name:
                settings = shard.ask(Reader.section, column.settings, f"the column {name!r}")
                return Column(bytes(settings), shard.ask(Reader.column_chunks, column))
        return None

    def locate(self, key: Key) -> tuple[Shard, int]:
        """The file that holds a member, and its number there."""
        number = self._number(key)
        position = bisect.bisect(self._starts, number) - 1
        return self.files[position], number - self._starts[position]

    def _numbers(self, keys: Iterable[Key]) -> list[int]:
        if isinstance(keys, str):
            raise OptionError(f"a batch takes a list of members, such as [{keys!r}]")
        # Other threads wait for this, so arrays and plain numbers are taken in bulk.
        listed: list[Any] = keys.tolist() if hasattr(keys, "tolist") else list(keys)
        if set(map(type, listed)) == {int} and min(listed) >= 0 and max(listed) < len(self):
            return listed
        return list(map(self._number, listed))

    def _number(self, key: Key) -> int:
        if isinstance(key, str):
            number = self.names.find(key)
            if number is None:
                raise KeyError(f"{self.path} has no member named {key!r}")
            return number
        if isinstance(key, bool):
            raise TypeError("members are chosen by number or by name: turn a mask into numbers with nonzero")
        number, count = operator.index(key), self._starts[-1]
        if not -count <= number < count:
            raise IndexError(f"there is no member {number}: {self.path} has {count}")
        return number % count

    def pages(self) -> Iterator[tuple[Shard, Page]]:
        for shard in self.files:
            for segment in range(len(shard.reader.catalogue.segments)):
                yield from ((shard, page) for page in shard.ask(Reader.segment_pages, segment))

    def close(self) -> None:
        """Let go of the files now, rather than when the archive is collected."""
        for shard in self.files:
            shard.reader.storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self._sources,)

    def __repr__(self) -> str:
        others = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        return f"<Archive {self.path}{others}: {len(self):,} members>"


def _absolute(source: ArchiveFile) -> Path | IO[bytes]:
    return Path(source).absolute() if isinstance(source, str | os.PathLike) else source


def _open(source: ArchiveFile) -> Shard:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    name = os.fspath(name) if isinstance(name, str | os.PathLike) else "the archive"
    try:
        return Shard(Reader(open_storage(_absolute(source))), name)
    except EigError as error:
        raise named(error, name) from None
