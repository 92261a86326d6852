"""How many bits a sample the source file has. Pillow reads deep colour as 8 bits and doesn't say so."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from PIL import ExifTags, Image

_HEAD_BYTES = 1 << 16


def source_depth(image: Image.Image) -> int | None:
    """None where the format is always 8-bit, or the image no longer knows its file."""
    if image.format == "TIFF":
        return max(getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (1,)))
    if "bit_depth" in image.info:  # pillow-heif's
        return int(image.info["bit_depth"])
    reader = _DEPTH_READERS.get(image.format or "")
    head = _head(image) if reader else b""
    return reader(head) if reader and head else None


def _head(image: Image.Image) -> bytes:
    file = getattr(image, "fp", None) or getattr(image, "_fp", None)
    try:
        if file is None or getattr(file, "closed", False):
            with Path(getattr(image, "filename", "") or getattr(file, "name", "")).open("rb") as reopened:
                return reopened.read(_HEAD_BYTES)
        position = file.tell()
        file.seek(0)
        head = file.read(_HEAD_BYTES)
        file.seek(position)
        return head
    except (OSError, ValueError, TypeError):  # Closed, moved or deleted since it was loaded.
        return b""


def _png(head: bytes) -> int | None:
    return head[24] if head[12:16] == b"IHDR" else None


def _netpbm(head: bytes) -> int | None:
    fields = re.sub(rb"#[^\r\n]*", b"", head).split(maxsplit=4)
    has_maximum = len(fields) > 3 and fields[0] not in (b"P1", b"P4") and fields[3].isdigit()
    return max(int(fields[3]).bit_length(), 8) if has_maximum else None


def _sgi(head: bytes) -> int:
    return 8 * head[3]


def _jpeg2000(head: bytes) -> int | None:
    first_component = re.search(rb"\xff\x4f\xff\x51.{38}(.)", head, re.DOTALL)
    return (first_component[1][0] & 0x7F) + 1 if first_component else None


def _avif(head: bytes) -> int | None:
    configuration = re.search(rb"av1C..(.)", head, re.DOTALL)
    if not configuration:
        return None
    flags = configuration[1][0]
    return 12 if flags & 0x20 else 10 if flags & 0x40 else 8


_DEPTH_READERS: dict[str, Callable[[bytes], int | None]] = {
    "PNG": _png,
    "PPM": _netpbm,
    "SGI": _sgi,
    "JPEG2000": _jpeg2000,
    "AVIF": _avif,
}
