"""Cutting large images into tiles."""

from eigcodec.format.layout import TILE_UNIT

_TILE_SIDE = 1024
_TILE_PIXELS = _TILE_SIDE**2


def choose_tile_size(width: int, height: int) -> tuple[int, int] | None:
    """Tiles of about one size, so that none is a sliver. Those of a thin image are long."""
    if width * height <= _TILE_PIXELS:
        return None
    return _even_side(width, _TILE_PIXELS // height), _even_side(height, _TILE_PIXELS // width)


def _even_side(length: int, longest: int) -> int:
    count = -(-length // max(longest, _TILE_SIDE))
    return -(-length // (count * TILE_UNIT)) * TILE_UNIT
