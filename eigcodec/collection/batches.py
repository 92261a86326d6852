"""Reading many members into one array, on several threads."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.threads import map_on_threads, thread_count
from eigcodec.collection.shard import Shard
from eigcodec.errors import OptionError

Locate: TypeAlias = Callable[[int], tuple[Shard, int]]
"""Gives the file that holds a member, and its number there."""

_LEAST_SAMPLES_A_PART = 1 << 15
"""Fewer do not repay the time that a thread takes to wake."""
_MOST_SAMPLES_A_PART = 1 << 19
"""So that a part's guides stay in the processor's cache."""
_PARTS_A_THREAD = 3
"""Smooth images decode so fast that samples alone would cut their batch too finely."""


def read_batch(locate: Locate, numbers: list[int], threads: int | None) -> NDArray[Any]:
    """(members, height, width[, channels]), given at least one member."""
    first = Shard.blank(*locate(numbers[0]))
    result = np.empty((len(numbers), *first.shape), first.dtype)

    def fill(part: list[int]) -> None:
        for shard, members in _by_file(locate, numbers, part):
            for row in shard.fill(result, members):
                array = shard.array(members[row])
                if array.shape != first.shape or array.dtype != first.dtype:
                    same_size = array.shape[:2] == first.shape[:2]
                    raise OptionError(
                        "a batch needs members of one size and mode, but "
                        f"{Shard.member_name(*locate(numbers[0]))} is {first.dtype} {first.shape} and "
                        f"{shard.member_name(members[row])} is {array.dtype} {array.shape}: "
                        f"read them one by one{'' if same_size else ', or pack with --resize'}"
                    )
                result[row] = array

    if threads is None:
        threads = max(min(thread_count(None), result.size // _LEAST_SAMPLES_A_PART), 1)
    sizes = list(_part_sizes(len(numbers), first.size, thread_count(threads)))
    map_on_threads(fill, _parts(numbers, sizes, threads), threads)
    return result


def _part_sizes(count: int, member_samples: int, threads: int) -> Iterator[int]:
    """Few parts, since looking one up holds the GIL.

    The first is small, so that the other threads soon start, and the last are, so that all end together.
    """
    least, most = (max(each // member_samples, 1) for each in (_LEAST_SAMPLES_A_PART, _MOST_SAMPLES_A_PART))
    least = max(least, min(count // (_PARTS_A_THREAD * threads), most // 2))
    size = least if threads > 1 else most
    while count > 0:
        yield min(size, count)
        count -= size
        size = min(max(count // threads, least), most)


def _parts(numbers: list[int], sizes: list[int], threads: int) -> list[list[int]]:
    """The rows of each part: neighbours in the files, which share pages and anchors.

    Parts that run at the same time lie far apart, or their threads would each decode the same anchors.
    """
    rows = iter(sorted(range(len(numbers)), key=numbers.__getitem__))
    parts: list[list[int]] = [[] for _ in sizes]
    for turn in sorted(range(len(sizes)), key=lambda turn: turn % threads):
        parts[turn] += itertools.islice(rows, sizes[turn])
    return parts


def _by_file(locate: Locate, numbers: list[int], rows: list[int]) -> Iterator[tuple[Shard, dict[int, int]]]:
    """Each file's members, by row. `rows` are in the order of their numbers."""
    while rows:
        shard, number = locate(numbers[rows[0]])
        offset = numbers[rows[0]] - number
        stop = bisect.bisect_left(rows, offset + shard.reader.count, key=numbers.__getitem__)
        yield shard, {row: numbers[row] - offset for row in rows[:stop]}
        rows = rows[stop:]
