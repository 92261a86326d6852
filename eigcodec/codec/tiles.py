"""Cutting large images into tiles, and working on them in parallel."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def map_tiles(work: Callable[[Item], Result], tiles: Sequence[Item], threads: int | None) -> list[Result]:
    """Results in order. The threads last for one call, so a forked process inherits none."""
    if threads is not None and threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}")
    if len(tiles) == 1 or threads == 1:
        return [work(tile) for tile in tiles]
    with ThreadPoolExecutor(threads or min(usable_cores(), _MOST_DEFAULT_THREADS)) as pool:
        return list(pool.map(work, tiles))
