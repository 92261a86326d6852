"""Cutting large images into tiles, and working on them in parallel."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from eigcodec.cores import usable_cores
from eigcodec.errors import OptionError
from eigcodec.format.layout import TILE_UNIT

Item = TypeVar("Item")
Result = TypeVar("Result")

_TILE_SIDE = 1024
_TILE_PIXELS = _TILE_SIDE**2
_MOST_DEFAULT_THREADS = 8
"""Each thread holds a tile's scratch space, which on many cores would outweigh the image."""


def choose_tile_size(width: int, height: int) -> tuple[int, int] | None:
    """Tiles of about one size, so that none is a sliver. Those of a thin image are long."""
    if width * height <= _TILE_PIXELS:
        return None
    return _even_side(width, _TILE_PIXELS // height), _even_side(height, _TILE_PIXELS // width)


def _even_side(length: int, longest: int) -> int:
    count = -(-length // max(longest, _TILE_SIDE))
    return -(-length // (count * TILE_UNIT)) * TILE_UNIT


def thread_count(threads: int | None) -> int:
    """What a `threads=` argument means."""
    if threads is not None and threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}")
    return threads or min(usable_cores(), _MOST_DEFAULT_THREADS)


def map_tiles(work: Callable[[Item], Result], tiles: Sequence[Item], threads: int | None) -> list[Result]:
    """Results in order, or the earliest error.

    The caller is one of the threads. The others last for one call, so a forked process inherits none.
    """
    count = 1 if threads is None and len(tiles) == 1 else min(thread_count(threads), len(tiles))
    if count <= 1:
        return list(map(work, tiles))
    turns = iter(range(len(tiles)))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        while not errors and (turn := next(turns, None)) is not None:
            try:
                results[turn] = work(tiles[turn])
            except BaseException as error:
                errors[turn] = error

    # An executor takes as long to start and stop as a small batch does to decode.
    others = [threading.Thread(target=take_turns) for _ in range(count - 1)]
    for thread in others:
        thread.start()
    take_turns()
    for thread in others:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[turn] for turn in range(len(tiles))]
