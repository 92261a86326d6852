"""How much a file may ask for. Every limit is checked before the memory is taken."""

import os
from dataclasses import dataclass

from PIL import Image

from eigcodec.errors import LimitError, OptionError


def _setting(name: str, default: int) -> int:
    variable = f"EIGCODEC_{name.upper()}"
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise OptionError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


@dataclass(slots=True)
class Limits:
    """Assign to the fields of `eigcodec.limits`, or set EIGCODEC_MAX_PIXELS and so on in the environment."""

    max_pixels: int = _setting("max_pixels", 1 << 30)
    max_metadata_bytes: int = _setting("max_metadata_bytes", 32 << 20)
    max_basis_bytes: int = _setting("max_basis_bytes", 256 << 20)


limits = Limits()


def check_pixels(width: int, height: int) -> None:
    """Refuse what is over our limit, or what Pillow would refuse as a decompression bomb."""
    pixels = width * height
    if pixels > limits.max_pixels:
        raise _over(f"an image of {width}x{height} pixels", "max_pixels")
    if Image.MAX_IMAGE_PIXELS is not None and pixels > 2 * Image.MAX_IMAGE_PIXELS:
        raise LimitError(
            f"an image of {width}x{height} pixels is over Pillow's decompression-bomb limit of "
            f"{2 * Image.MAX_IMAGE_PIXELS:,}: if you trust it, raise PIL.Image.MAX_IMAGE_PIXELS, "
            "or EIGCODEC_MAX_PIXELS for the command line"
        )


def check_metadata_size(size: int) -> None:
    if size > limits.max_metadata_bytes:
        raise _over(f"metadata of {size:,} bytes", "max_metadata_bytes")


def check_basis_size(size: int) -> None:
    if size > limits.max_basis_bytes:
        raise _over(f"a basis of {size:,} bytes", "max_basis_bytes")


def _over(what: str, name: str) -> LimitError:
    return LimitError(
        f"{what} is over the limit of {getattr(limits, name):,}: if you trust it, "
        f"raise EIGCODEC_{name.upper()} or eigcodec.limits.{name}"
    )
