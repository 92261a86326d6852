"""The images that the page studies: a bounded number, all of one shape."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from skimage import data as bundled

from eigcodec.errors import OptionError
from eigcodec.format.basis import Basis
from eigcodec.images.finding import Source
from eigcodec.images.picture import Picture
from eigcodec.images.reading import ImageSource, read_picture
from eigcodec.transform import Pixels, Shape

T = TypeVar("T")

MOST_VALUES = 1 << 25

_MOST_IMAGES = 1000
_MOST_PIXELS = 1 << 17


class Example(NamedTuple):
    pixels: Pixels
    name: str
    label: str
    trained: bool
    """The basis has seen it."""


class Sample(NamedTuple):
    examples: list[Example]
    notes: list[str]
    """What was left out or changed, for the reader."""


def evenly(items: Sequence[T], most: int) -> list[T]:
    return [
        items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    ]


def read_sample(
    sources: Sequence[Source], basis: Basis, shape: Shape | None, resize: tuple[int, int] | None
) -> Sample:
    """Take those of `shape`, the basis's own, if there are any, and otherwise those of the commonest size."""
    own_size = shape and (shape[1], shape[0])
    chosen = evenly(sources, min(_MOST_IMAGES, max(16, 2 * MOST_VALUES // math.prod(shape or [1]))))
    notes, examples, sizes = [], [], []
    for source in chosen:
        try:
            picture = read_picture(source.path)
        except OSError as error:
            notes.append(f"Left out: {error}")
            continue
        # A basis knows an image as it was stored, so one of its own size is not turned.
        picture = picture.resized(resize) if resize else picture
        trained = basis.was_trained_on(picture.to_pixels())
        picture = picture if picture.size == own_size else picture.upright()
        sizes.append(picture.size)
        pixels = (picture if picture.size == own_size else _reduced(picture)).to_pixels()
        examples.append(Example(pixels, source.name, source.label, trained))
    if not examples:
        raise OptionError("none of the images can be read. " + notes[0])

    size = own_size if own_size in sizes else Counter(sizes).most_common(1)[0][0]
    alike = [example for example, other in zip(examples, sizes, strict=True) if other == size]
    height, width, _ = alike[0].pixels.shape
    channels = shape[2] if shape and size == own_size else max(example.pixels.shape[2] for example in alike)
    kept = evenly(alike, max(16, MOST_VALUES // (height * width * channels)))
    if len(alike) < len(examples):
        others = len(examples) - len(alike)
        notes.append(f"Left out: {others} not of the size {size[0]}x{size[1]}. --resize takes them all.")
    if len(chosen) < len(sources) or len(kept) < len(alike):
        notes.append(f"An even sample of {len(kept):,} stands for the {len(sources):,} images.")
    if (width, height) != size:
        notes.append(f"The images were reduced to {width}x{height} for this page.")
    shaped = [each._replace(pixels=in_shape(each.pixels, (height, width, channels))) for each in kept]
    return Sample(shaped, notes)


def in_shape(image: ImageSource, shape: Shape) -> Pixels:
    height, width, channels = shape
    return read_picture(image).resized((width, height)).to_pixels(channels)


def everyday_photos() -> list[ImageSource]:
    """They ship inside scikit-image, and their authors have put them in the public domain or under CC0."""
    return [bundled.coffee(), bundled.chelsea(), bundled.rocket(), bundled.brick(), bundled.coins()]


def _reduced(picture: Picture) -> Picture:
    width, height = picture.size
    scale = min(1.0, math.sqrt(_MOST_PIXELS / (width * height)))
    return picture.resized((max(1, int(width * scale)), max(1, int(height * scale))))
