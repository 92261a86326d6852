"""Reading a set of images as one stack of equal shape, as PCA needs them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import LimitError, OptionError, UnsupportedImageError
from eigcodec.images.finding import find_images
from eigcodec.images.modes import ALPHA_MODES, GREY_MODES
from eigcodec.images.picture import Picture, samples_of
from eigcodec.images.reading import ImageSource, read_picture

Images: TypeAlias = "str | os.PathLike[str] | Iterable[ImageSource]"
"""A folder, or folders, paths, Pillow images and arrays. An (N, height, width[, channels]) array will do."""

MAX_COMPONENT_VALUES = 1 << 30


class Stack(NamedTuple):
    arrays: list[NDArray[Any]]
    """(height, width), or (height, width, channels) where there are several."""
    first: Picture
    """Its mode and metadata stand for all."""


def list_images(images: Images) -> list[ImageSource]:
    """Replace each folder by the images in it, in natural order."""
    listed: list[ImageSource] = []
    for item in [images] if isinstance(images, str | os.PathLike) else images:
        if isinstance(item, str | os.PathLike):
            listed += [source.path for source in find_images(item).sources]
        else:
            listed.append(item)
    return listed


def read_stack(sources: list[ImageSource], components: int | None, resize: tuple[int, int] | None) -> Stack:
    """Upright, in the narrowest mode that holds them all. Alpha and 16-bit grey are kept.

    It stops at once if a PCA with that many `components` (None for all) would be too large.
    """
    if not sources:
        raise OptionError("no images were found")
    pictures: list[Picture] = []
    for index, source in enumerate(sources):
        picture = read_picture(source).upright().expanded()
        pictures.append(picture.resized(resize) if resize else picture)
        most = MAX_COMPONENT_VALUES // pictures[-1].samples.size
        if (len(sources) if components is None else min(components, len(sources))) > most:
            raise LimitError(
                f"at most {most} components of this size fit in {8 * MAX_COMPONENT_VALUES >> 30} GiB: "
                "pass --components, or --resize"
            )
        if pictures[-1].size != pictures[0].size:
            name = source if isinstance(source, os.PathLike) else f"image {index}"
            size, first = ("{}x{}".format(*pictures[at].size) for at in (-1, 0))
            raise UnsupportedImageError(f"{name} is {size}, but the first image is {first}: pass --resize")
    mode = _common_mode({picture.mode for picture in pictures})
    pictures = [in_mode(picture, mode) for picture in pictures]
    return Stack([picture.to_array() for picture in pictures], pictures[0])


def in_mode(picture: Picture, mode: str) -> Picture:
    """A converted picture loses its metadata, since a colour profile fits only one mode."""
    return picture if picture.mode == mode else Picture(samples_of(picture.to_image().convert(mode)), mode)


def to_samples(values: NDArray[np.floating], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.rint(values).clip(0, np.iinfo(dtype).max).astype(dtype)


def _common_mode(modes: set[str]) -> str:
    if len(modes) == 1:
        return modes.pop()
    if "I;16" in modes:
        raise UnsupportedImageError("some images have 16 bits a sample and some 8: they have no common scale")
    return ("L" if modes.issubset(GREY_MODES) else "RGB") + ("" if modes.isdisjoint(ALPHA_MODES) else "A")
