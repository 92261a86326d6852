"""An archive's names and labels, as sequences that read a page at a time and hold no strings."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.shard import Shard
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.forking import cached_property
from eigcodec.format.eiga.reader import Page, Reader
from eigcodec.images.finding import natural_key

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive

Item = TypeVar("Item")

_MOST_BISECTIONS = 64
"""After so many, a table of all the names is worth building."""


class _PerMember(Sequence[Item]):
    """Behaves as a list that cannot be changed."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    @staticmethod
    def _of_member(reader: Reader, number: int) -> Any:
        raise NotImplementedError

    @staticmethod
    def _of_page(reader: Reader, page: Page) -> list[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._archive)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        shard, number = self._archive.locate(index)
        return shard.ask(self._of_member, number)

    def __iter__(self) -> Iterator[Item]:
        for shard, page in self._archive.pages():
            yield from shard.ask(self._of_page, page)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple | _PerMember) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._archive,)

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:5]))}{', ...' if len(self) > 5 else ''}]"


class Labels(_PerMember[str | None]):
    @staticmethod
    def _of_member(reader: Reader, number: int) -> Any:
        return reader.label(number)

    @staticmethod
    def _of_page(reader: Reader, page: Page) -> list[Any]:
        index = reader.index(page)
        return [index.labels[number] for number in index.label_numbers]

    def numbers(self) -> NDArray[np.int64]:
        known: dict[str | None, int] = {None: -1}
        parts = [np.empty(0, np.int64)]
        for shard, page in self._archive.pages():
            index = shard.ask(Reader.index, page)
            numbers = np.array([known.setdefault(label, len(known) - 1) for label in index.labels])
            parts.append(numbers[np.asarray(index.label_numbers)])
        return np.concatenate(parts)


class Names(_PerMember[str]):
    _bisections = 0

    @staticmethod
    def _of_member(reader: Reader, number: int) -> Any:
        return reader.name(number)

    @staticmethod
    def _of_page(reader: Reader, page: Page) -> list[Any]:
        return reader.names(page).names

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        number = self.find(value) if isinstance(value, str) else None
        if number is None or number not in range(len(self))[start:stop]:
            raise ValueError(f"no member is named {value!r}")
        return number

    def __contains__(self, value: object) -> bool:
        return isinstance(value, str) and self.find(value) is not None

    def find(self, name: str) -> int | None:
        """The number of the member with this name. Among shards, the first that has it."""
        name = as_stored(name)
        if "_table" not in vars(self) and (number := self._bisect(name)) is not None:
            return number
        hashes, numbers = self._table
        wanted = np.uint32(_hash(name))
        candidates = numbers[hashes.searchsorted(wanted) : hashes.searchsorted(wanted, "right")]
        return next((number for number in candidates.tolist() if self[number] == name), None)

    def select(self, wanted: Iterable[str]) -> list[int]:
        """The numbers of the members that have these names, or are in folders that do."""
        numbers, others = set(), {}
        for name in wanted:
            if (number := self.find(name)) is not None:
                numbers.add(number)
            else:
                others[name.removesuffix("/")] = False
        for number in range(len(self)) if others else ():
            parts = Shard.member_name(*self._archive.locate(number)).split("/")
            for match in others.keys() & itertools.accumulate(parts, "{}/{}".format):
                others[match] = True
                numbers.add(number)
        if missing := [name for name, found in others.items() if not found]:
            raise OptionError(f"{self._archive.path} has no member or folder named {missing[0]!r}")
        return sorted(numbers)

    def _bisect(self, name: str) -> int | None:
        """A folder is packed in natural order, so the first lookups seldom have to read every name."""
        sizes = [
            segment.members for shard in self._archive.files for segment in shard.reader.catalogue.segments
        ]
        self._bisections += len(sizes)
        if self._bisections > _MOST_BISECTIONS:
            return None
        for start, stop in itertools.pairwise(itertools.accumulate(sizes, initial=0)):
            with contextlib.suppress(DamagedFileError):
                number = bisect.bisect_left(self, natural_key(name), start, stop, key=natural_key)
                if number < stop and self[number] == name:
                    return number
        return None

    @cached_property
    def _table(self) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """The names' hashes in rising order, and whose they are. Names that are lost are left out."""
        hashes, numbers = [np.empty(0, np.uint32)], [np.empty(0, np.int64)]
        start = 0
        for shard in self._archive.files:
            for page, names in _readable_names(shard):
                hashes.append(np.fromiter(map(_hash, names), np.uint32))
                numbers.append(start + page.first + np.arange(page.members))
            start += shard.reader.count
        joined = np.concatenate(hashes)
        order = joined.argsort(kind="stable")
        return joined[order], np.concatenate(numbers)[order]


def check_name(name: str) -> None:
    """Refuse a name that would not stay below a folder that it is unpacked to."""
    if not {"", ".", ".."}.isdisjoint(name.split("/")):
        raise OptionError(f"the name {name!r} is not a plain path below a folder")


def as_stored(name: str) -> str:
    """Outside a UTF-8 locale, Python gives a file name's UTF-8 as escaped bytes."""
    if name.isascii():
        return name
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def _hash(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "surrogateescape"))


def _readable_names(shard: Shard) -> Iterator[tuple[Page, list[str]]]:
    for segment in range(len(shard.reader.catalogue.segments)):
        with contextlib.suppress(DamagedFileError):
            for page in shard.reader.segment_pages(segment):
                with contextlib.suppress(DamagedFileError):
                    yield page, shard.reader.names(page).names
