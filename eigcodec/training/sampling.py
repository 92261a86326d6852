"""A seeded, bounded sample of a collection, however large the collection is."""

from __future__ import annotations

import heapq
import os
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.format.fingerprints import fingerprint
from eigcodec.images.finding import Found, Skipped, Source, find_images
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture
from eigcodec.transform import Pixels

SAMPLE_BYTES = 512 << 20
SAMPLE_IMAGES = 50_000
LARGEST_WHOLE_PIXELS = 1 << 22

_CROPS = 3
_CROP_SIDE = 768
_MOST_PROFILES = 16
_SINGLE_IMAGES = (str, os.PathLike, bytes, Image.Image, Picture, Source)


class Sampled(NamedTuple):
    pieces: list[Pixels]
    """The image, or crops of one too large to keep."""
    label: str | None
    source_pixels: int
    fingerprint: int


class Sample(NamedTuple):
    images: list[Sampled]
    """In the collection's order."""
    found: int
    """How many images the collection offered."""
    skipped: list[Skipped]
    profile: bytes | None
    """The commonest ICC profile, if several images share one."""


def draw_sample(
    images: Any,
    seed: int = 0,
    resize: tuple[int, int] | None = None,
    crop: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Sample:
    """Sample a folder, an image, or a sequence or stream of folders and images.

    Each image draws a random rank, and the lowest ranks that fit are kept. A sequence is visited in order
    of rank, so that hardly more of it is read than is kept.
    """
    skipped: list[Skipped] = []
    entries, count = _entries(images, skipped)
    reservoir = _Reservoir()
    profiles: Counter[bytes] = Counter()
    found = 0
    for rank, position, entry in _ranked(entries, count, seed):
        found += 1
        if rank > reservoir.cutoff:
            if count is None:
                continue
            break
        image, label = (entry.path, entry.label) if isinstance(entry, Source) else (entry, None)
        try:
            picture = read_picture(image)
        except OSError as error:
            skipped.append(_skip(image, position, error))
            continue
        if (profile := picture.metadata.icc) and (profile in profiles or len(profiles) < _MOST_PROFILES):
            profiles[profile] += 1
        pixels = (picture.resized(resize) if resize else picture).to_pixels()
        pieces = _crops(pixels, rank) if crop else None
        area = pixels.shape[0] * pixels.shape[1]
        # Copied, since a stream may fill the same buffer again.
        reservoir.add(rank, position, Sampled(pieces or [pixels.copy()], label, area, fingerprint(pixels)))
        progress(max(reservoir.fullness, found / count if count else 0))
    if not (kept := reservoir.in_order()):
        cause = f": {skipped[0].path}: {skipped[0].reason}" if skipped else ""
        raise UnsupportedImageError(f"there are no readable images to train on{cause}")
    common = next((profile for profile, uses in profiles.most_common(1) if uses > 1), None)
    return Sample(kept, count or found, skipped, common)


class _Reservoir:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Sampled]] = []
        self._bytes = 0
        self.cutoff = 1.0
        """No image of a higher rank can get in any more."""

    @property
    def fullness(self) -> float:
        return min(max(self._bytes / SAMPLE_BYTES, len(self._heap) / SAMPLE_IMAGES), 1.0)

    def add(self, rank: float, position: int, image: Sampled) -> None:
        heapq.heappush(self._heap, (-rank, position, image))
        self._bytes += sum(piece.nbytes for piece in image.pieces)
        while len(self._heap) > SAMPLE_IMAGES or (self._bytes > SAMPLE_BYTES and len(self._heap) > 1):
            negative_rank, _, dropped = heapq.heappop(self._heap)
            self._bytes -= sum(piece.nbytes for piece in dropped.pieces)
            self.cutoff = -negative_rank

    def in_order(self) -> list[Sampled]:
        return [image for _, _, image in sorted(self._heap, key=lambda entry: entry[1])]


def _ranked(entries: Any, count: int | None, seed: int) -> Iterator[tuple[float, int, Any]]:
    generator = np.random.default_rng(seed)
    if count is None:
        return ((generator.random(), position, entry) for position, entry in enumerate(entries))
    ranks = generator.random(count)
    return ((float(ranks[index]), index, entries[index]) for index in map(int, np.argsort(ranks)))


def _entries(images: Any, skipped: list[Skipped]) -> tuple[Any, int | None]:
    """A sequence of images and `Source`s with its length, or a stream of them with None."""
    if isinstance(images, Found):
        skipped += images.skipped
        return images.sources, len(images.sources)
    if isinstance(images, _SINGLE_IMAGES) or hasattr(images, "read") or _is_one_array(images):
        images = [images]
    if isinstance(images, Mapping):
        images = list(images.values())
    if isinstance(images, set | frozenset):
        images = sorted(images, key=str)
    if isinstance(images, list | tuple):
        images = list(_with_folders_opened(images, skipped))
    if hasattr(images, "__len__") and hasattr(images, "__getitem__"):
        return images, len(images)
    if not isinstance(images, Iterable):
        raise OptionError(
            f"expected a folder, or paths, Pillow images or arrays, not {type(images).__name__}"
        )
    return _with_folders_opened(images, skipped), None


def _is_one_array(images: Any) -> bool:
    """As opposed to a stack: (count, height, width) is told from a colour image by its last side."""
    return isinstance(images, np.ndarray) and (images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4))


def _with_folders_opened(images: Iterable[Any], skipped: list[Skipped]) -> Iterator[Any]:
    for image in images:
        if not isinstance(image, str | os.PathLike):
            yield image
        elif (path := Path(image)).is_dir():
            found = find_images(path)
            skipped += found.skipped
            yield from found.sources
        else:
            yield Source(path, path.name, path.absolute().parent.name)


def _skip(image: Any, position: int, error: OSError) -> Skipped:
    path = image if isinstance(image, Path) else Path(getattr(image, "filename", "") or f"image {position}")
    return Skipped(path, (error.strerror or str(error)).removeprefix(f"{path}: "), unreadable=True)


def _crops(pixels: Pixels, rank: float) -> list[Pixels] | None:
    height, width, _ = pixels.shape
    if height * width <= LARGEST_WHOLE_PIXELS:
        return None
    generator = random.Random(rank)
    corners = [
        (generator.randint(0, max(height - _CROP_SIDE, 0)), generator.randint(0, max(width - _CROP_SIDE, 0)))
        for _ in range(_CROPS)
    ]
    return [pixels[top : top + _CROP_SIDE, left : left + _CROP_SIDE].copy() for top, left in corners]
