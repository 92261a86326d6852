"""What an image is and how it is cut into streams: all that decoding needs but the basis (spec/eig.md)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import construct as c

from eigcodec.errors import DamagedFileError
from eigcodec.format import records as rec
from eigcodec.format.records import NUMBER, RECORDS, Records, Tag
from eigcodec.images.modes import ALPHA_MODES, CHANNELS, Transparency

MAX_LAYERS = 6
TILE_UNIT = 64
MAX_TILE_PIXELS = 1 << 22
"""Only a transform that cannot be tiled may code more than this in one piece."""

DESCRIPTION = c.Struct(
    "flags"
    / c.BitStruct(
        "large" / c.Flag,
        "has_records" / c.Flag,
        "size_form" / c.BitsInteger(2),
        "rgb" / c.Flag,
        "layers" / c.OneOf(c.BitsInteger(3), range(MAX_LAYERS + 1)),
    ),
    "sides"
    / c.Switch(c.this.flags.size_form, {0: c.Byte[1], 1: c.Byte[2], 2: c.Int16ul[2], 3: c.Int32ul[2]}),
    "level" / c.IfThenElse(c.this.flags.layers, c.Byte, NUMBER),
    "records" / c.If(c.this.flags.has_records, RECORDS),
)

_MODES = ("L", "RGB", "LA", "RGBA", "CMYK", "P", "1", "I;16")
_MODE = c.Struct("mode" / c.Byte, "bits" / c.Optional(c.Byte))
_TILES = c.ExprValidator(NUMBER[2], lambda units, _: min(units) > 0)


class Plane(NamedTuple):
    """Channels that are coded together."""

    start: int
    stop: int
    is_alpha: bool = False


_PLANES = {
    mode: (Plane(0, count - 1), Plane(count - 1, count, True)) if mode in ALPHA_MODES else (Plane(0, count),)
    for mode, count in CHANNELS.items()
}
_TRANSFORM_PLANES = _PLANES | {"CMYK": (Plane(0, 3), Plane(3, 4))}


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Layout(NamedTuple):
    width: int
    height: int
    mode: str
    layers: int
    """How many layers the transform gave, or 0 where the lossless coder was used instead."""
    level: int
    """The transform's step, or the lossless coder's maximum error."""
    bits: int = 8
    """Bits in use in each sample."""
    tile_size: tuple[int, int] | None = None
    palette: bytes | None = None
    transparency: Transparency = None

    @property
    def step(self) -> int | None:
        return self.level if self.layers else None

    @property
    def max_error(self) -> int | None:
        return None if self.layers else self.level

    @property
    def lossless(self) -> bool:
        return self.max_error == 0

    @property
    def planes(self) -> Sequence[Plane]:
        return (_TRANSFORM_PLANES if self.layers else _PLANES)[self.mode]

    @property
    def tile_count(self) -> int:
        if self.tile_size is None:
            return 1
        return -(-self.width // self.tile_size[0]) * -(-self.height // self.tile_size[1])

    @property
    def stream_count(self) -> int:
        return self.streams_in(max(self.layers, 1))

    def streams_in(self, layers: int) -> int:
        """How many streams the first so many layers take. Alpha is all in the first."""
        planes = len(self.planes)
        return self.tile_count * (planes + (layers - 1) * (planes - (self.mode in ALPHA_MODES)))

    def stream_number(self, tile: int, plane: int, layer: int) -> int:
        """Streams are ordered by layer, then tile, then plane, so that a file's start gives a preview."""
        if layer == 0:
            return tile * len(self.planes) + plane
        return self.streams_in(layer) + tile * (len(self.planes) - (self.mode in ALPHA_MODES)) + plane

    def tiles(self, region: Box | None = None) -> list[tuple[int, Box]]:
        """The number and the place of each tile that touches a region."""
        if self.tile_size is None:
            return [(0, Box(0, 0, self.width, self.height))]
        left, top, right, bottom = region or (0, 0, self.width, self.height)
        width, height = self.tile_size
        across = -(-self.width // width)
        return [
            (
                y // height * across + x // width,
                Box(x, y, min(x + width, self.width), min(y + height, self.height)),
            )
            for y in range(top - top % height, bottom, height)
            for x in range(left - left % width, right, width)
        ]

    def to_bytes(self) -> bytes:
        """By itself, as archives store it."""
        return DESCRIPTION.build(describe(self, {}, large=False))

    @classmethod
    def from_bytes(cls, data: bytes) -> Layout:
        try:
            return parse_layout(DESCRIPTION.parse(data))
        except c.ConstructError:
            raise DamagedFileError("an image's description is truncated or damaged") from None


def describe(layout: Layout, other_records: Records, large: bool) -> dict[str, Any]:
    """The fields of DESCRIPTION."""
    records = dict(other_records)
    if layout.mode not in ("L", "RGB"):
        bits = layout.bits if layout.mode == "I;16" else None
        records[Tag.MODE] = _MODE.build({"mode": _MODES.index(layout.mode), "bits": bits})
    if layout.tile_size is not None:
        records[Tag.TILES] = _TILES.build([side // TILE_UNIT for side in layout.tile_size])
    if layout.palette is not None:
        records[Tag.PALETTE] = rec.blob_record(layout.palette)
    if isinstance(layout.transparency, bytes):
        records[Tag.TRANSPARENCY] = rec.blob_record(layout.transparency)
    elif layout.transparency is not None:
        records[Tag.TRANSPARENCY] = c.Int16ul[CHANNELS[layout.mode]].build(layout.transparency)
    sides = [layout.width - 1, layout.height - 1]
    size_form = 3 if max(sides) >> 16 else 2 if max(sides) >> 8 else int(layout.width != layout.height)
    flags = {
        "large": large,
        "has_records": bool(records),
        "size_form": size_form,
        "rgb": layout.mode == "RGB",
        "layers": layout.layers,
    }
    return {
        "flags": flags,
        "sides": sides if size_form else sides[:1],
        "level": layout.level,
        "records": records,
    }


def parse_layout(description: c.Container) -> Layout:
    """Make sense of a parsed DESCRIPTION, and check it."""
    flags, sides, records = description.flags, description.sides, description.records or {}
    rec.refuse_unknown(records)
    mode, bits = _parse_mode(records) if Tag.MODE in records else ("RGB" if flags.rgb else "L", 8)
    layout = Layout(sides[0] + 1, sides[-1] + 1, mode, flags.layers, description.level, bits)
    if Tag.TILES in records:
        across, down = rec.parse_record(_TILES, Tag.TILES, records)
        layout = layout._replace(tile_size=(across * TILE_UNIT, down * TILE_UNIT))
    if Tag.PALETTE in records:
        layout = layout._replace(palette=rec.parse_blob(Tag.PALETTE, records))
    if Tag.TRANSPARENCY in records and mode == "P":
        layout = layout._replace(transparency=rec.parse_blob(Tag.TRANSPARENCY, records))
    elif Tag.TRANSPARENCY in records:
        key = rec.parse_record(c.Int16ul[CHANNELS[mode]], Tag.TRANSPARENCY, records)
        layout = layout._replace(transparency=tuple(key))
    if not _is_consistent(layout):
        raise DamagedFileError("the file is damaged: its header contradicts itself")
    return layout


def _parse_mode(records: Records) -> tuple[str, int]:
    fields = rec.parse_record(_MODE, Tag.MODE, records)
    if fields.mode >= len(_MODES):
        raise rec.unknown_feature(f"mode {fields.mode}")
    mode = _MODES[fields.mode]
    return mode, (fields.bits or 0) if mode == "I;16" else 1 if mode == "1" else 8


def _is_consistent(layout: Layout) -> bool:
    mode, palette, transparency = layout.mode, layout.palette, layout.transparency
    if mode == "I;16" and not 8 <= layout.bits <= 16:
        return False
    if not layout.layers and layout.level >> layout.bits:
        return False
    if (mode in ("1", "P") or transparency is not None) and not layout.lossless:
        return False
    if palette is not None and (mode != "P" or len(palette) % 3 or len(palette) > 3 * 256):
        return False
    if transparency is None or mode == "P":
        return len(transparency or b"") <= 256
    return mode in ("1", "L", "RGB", "I;16")
