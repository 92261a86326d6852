"""Choosing the images to train on and to test, and the form in which every codec gets them."""

import hashlib
import os
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from eigcodec.errors import OptionError
from eigcodec.images.finding import Found, find_images
from eigcodec.images.metadata import NO_METADATA
from eigcodec.images.picture import Picture
from eigcodec.images.reading import ImageSource, read_picture

Images: TypeAlias = "str | os.PathLike[str] | Found | Iterable[ImageSource]"

MAX_IMAGES = 200
MAX_PIXELS = 10_000_000
_MIN_IMAGES = 3
_TEST_SHARE = 0.25


class Entry(NamedTuple):
    """An image that has not been read yet."""

    name: str
    """No other entry has it."""
    label: str
    source: ImageSource


class Sample:
    """An image as every codec gets it: upright, with no metadata."""

    def __init__(self, name: str, picture: Picture) -> None:
        self.name = name
        self.as_read = picture
        self.picture = picture.upright()._replace(metadata=NO_METADATA)

    @property
    def pixel_count(self) -> int:
        width, height = self.picture.size
        return width * height

    @cached_property
    def digest(self) -> str:
        picture = self.picture
        content = hashlib.sha256(picture.samples.data)
        content.update(repr((picture.size, picture.mode, picture.palette, picture.transparency)).encode())
        return content.hexdigest()


def list_entries(images: Images) -> tuple[list[Entry], list[str]]:
    """The images, and a line for each file or folder that could not be read."""
    if not isinstance(images, Found):
        sources: list[Any] = [images] if isinstance(images, str | os.PathLike) else list(images)
        if not all(isinstance(source, str | os.PathLike) for source in sources):
            return [Entry(f"image {index}", "", source) for index, source in enumerate(sources)], []
        images = find_images(sources)
    by_path = {source.path: source.name for source in images.sources}
    clash = len(set(by_path.values())) < len(by_path)
    entries = [Entry(str(path) if clash else name, str(path.parent), path) for path, name in by_path.items()]
    return entries, [f"{skipped.path}: {skipped.reason}" for skipped in images.skipped if skipped.unreadable]


def split(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry], str]:
    """The entries to train on, those to test, and a phrase that says how they were chosen.

    Whole labels are held out, or else the last images: either way, a subject or a run of frames is not on
    both sides, where it would flatter the basis.
    """
    if len(entries) < 2:
        raise OptionError("training needs at least two images: one to learn from, and one to test")
    labels = list(dict.fromkeys(entry.label for entry in entries))
    if len(labels) == 1:
        first_test = len(entries) - _test_count(len(entries))
        return list(entries[:first_test]), list(entries[first_test:]), "the last in order"
    held_out = set(random.Random(0).sample(labels, _test_count(len(labels))))
    return (
        [entry for entry in entries if entry.label not in held_out],
        [entry for entry in entries if entry.label in held_out],
        f"all of {len(held_out):,} of the {len(labels):,} subfolders",
    )


def _test_count(count: int) -> int:
    return max(round(count * _TEST_SHARE), 1)


def read_samples(entries: Sequence[Entry], limit: int | None = None) -> tuple[list[Sample], list[str]]:
    """Read a seeded random sample, in the entries' order. Also gives a line for each unreadable image.

    With no `limit`, it stops at MAX_IMAGES or MAX_PIXELS.
    """
    samples: dict[int, Sample] = {}
    unreadable = []
    pixels = 0
    for index in random.Random(0).sample(range(len(entries)), len(entries)):
        enough_pixels = limit is None and pixels >= MAX_PIXELS and len(samples) >= _MIN_IMAGES
        if enough_pixels or len(samples) == (limit or MAX_IMAGES):
            break
        try:
            samples[index] = Sample(entries[index].name, read_picture(entries[index].source))
        except OSError as error:
            unreadable.append(str(error))
        else:
            pixels += samples[index].pixel_count
    return [samples[index] for index in sorted(samples)], unreadable


def lossy_forms(samples: Sequence[Sample]) -> list[Sample]:
    """8-bit grey or RGB, which every rival holds. A set that is all 16-bit keeps its depth."""
    if all(sample.picture.mode == "I;16" for sample in samples):
        return [Sample(sample.name, Picture(sample.picture.samples, "I;16")) for sample in samples]
    return [Sample(sample.name, read_picture(sample.picture.to_pixels())) for sample in samples]
