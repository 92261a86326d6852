"""The modes that a picture can have. They carry Pillow's names."""

from __future__ import annotations

from typing import Any, TypeAlias

CHANNELS = {"1": 1, "L": 1, "LA": 2, "P": 1, "RGB": 3, "RGBA": 4, "CMYK": 4, "I;16": 1}
GREY_MODES = frozenset({"1", "L", "LA", "I;16"})
ALPHA_MODES = frozenset({"LA", "RGBA"})
RAW_MODES = {"1": "1;8", "I;16": "I;16N"}
"""How Pillow names the layout of our samples, where that isn't the mode itself."""

Transparency: TypeAlias = bytes | tuple[int, ...] | None
"""For a palette, the alpha of its first entries. Otherwise the transparent colour, one sample a channel."""


def transparency_info(mode: str, transparency: Transparency) -> dict[str, Any]:
    """The entry of a Pillow image's `info` that says the same, in the form that Pillow's PNG reader uses."""
    if transparency is None:
        return {}
    if isinstance(transparency, bytes):
        one_clear_entry = transparency.strip(b"\xff") == b"\0"
        return {"transparency": transparency.index(0) if one_clear_entry else transparency}
    if mode == "RGB":
        return {"transparency": transparency}
    return {"transparency": transparency[0] * 255 if mode == "1" else transparency[0]}
