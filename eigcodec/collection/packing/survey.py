"""Reading what is to be packed, and a first pass over it that finds bad files, duplicates and sizes."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.records import SOURCE_FORMATS, picture_digests
from eigcodec.collection.workers import Workers, abandoned
from eigcodec.errors import UnsupportedImageError
from eigcodec.images.picture import Picture
from eigcodec.images.reading import open_image, read_picture

SURVEYED = np.dtype(
    [("fingerprint", np.uint16), ("digest", "V16"), ("samples", np.int64), ("bytes", np.int64)]
)

_CHANGED = "it changed while it was being packed"
_TASKS = 256
_MOST_IMAGES_A_TASK = 1024


class Item(NamedTuple):
    image: Any
    """A path, or anything else that `read_picture` takes."""
    name: str
    label: str | None


class Loaded(NamedTuple):
    picture: Picture
    """As it is to be stored."""
    fingerprint: int
    digest: bytes
    source_bytes: int
    may_keep_file: bool


class Reading(NamedTuple):
    """How every image is read."""

    folder: Path
    """The packer's working folder, which a cluster's workers do not share."""
    resize: tuple[int, int] | None = None
    strip: bool = False
    frame: int | None = None

    def load(self, image: Any) -> Loaded:
        is_file = isinstance(image, Path)
        if is_file and not image.is_absolute():  # Joining paths takes a tenth as long as reading a tiny file.
            image = self.folder / image
        source = read_picture(image, self.frame)
        size = image.stat().st_size if is_file else source.samples.nbytes
        picture = source.resized(self.resize) if self.resize else source
        # A file may hold other frames, and private notes that we don't read, so these options never keep one.
        may_keep = is_file and picture is source and self.frame is None and not self.strip
        return Loaded(picture.stripped() if self.strip else picture, *picture_digests(source), size, may_keep)

    def load_again(self, image: Any, digest: bytes) -> Loaded:
        loaded = self.load(image)
        if loaded.digest != digest:
            raise UnsupportedImageError(_CHANGED)
        return loaded

    def file_to_keep(self, path: Path, digest: bytes) -> bytes | None:
        """None if it is in a format that an archive cannot hold."""
        data = (self.folder / path).read_bytes()
        try:
            with open_image(io.BytesIO(data), str(path), SOURCE_FORMATS) as image:
                picture = read_picture(image)
        except UnsupportedImageError:
            return None
        if picture_digests(picture)[1] != digest:
            raise UnsupportedImageError(_CHANGED)
        return data

    def reason(self, error: OSError, image: Any) -> str:
        """Without the file's name."""
        text = error.strerror or str(error)
        return text.removeprefix(f"{self.folder / image}: ") if isinstance(image, Path) else text


def survey(
    items: Sequence[Item], reading: Reading, workers: Workers, progress: Callable[[float], None]
) -> tuple[NDArray[np.void], dict[int, str]]:
    """A SURVEYED row for each item, and why some could not be read."""
    rows = np.zeros(len(items), SURVEYED)
    failures: dict[int, str] = {}
    size = min(math.ceil(len(items) / _TASKS), _MOST_IMAGES_A_TASK) or 1
    starts = range(0, len(items), size)
    jobs: Iterator[Any] = (
        (reading, [item.image for item in items[start : start + size]]) for start in starts
    )
    for start, (part, reasons) in zip(starts, workers.map(_survey_some, jobs), strict=True):
        rows[start : start + size] = part
        failures |= {start + position: reason for position, reason in reasons.items()}
        progress((start + len(part)) / len(items))
    return rows, failures


def _survey_some(job: tuple[Reading, list[Any]]) -> tuple[NDArray[np.void], dict[int, str]]:
    reading, images = job
    rows = np.zeros(len(images), SURVEYED)
    reasons = {}
    stop = abandoned()
    for position, image in enumerate(images):
        if stop.is_set():
            break
        try:
            picture, fingerprint, digest, size, _ = reading.load(image)
        except OSError as error:
            reasons[position] = reading.reason(error, image)
        else:
            rows[position] = fingerprint, digest, picture.samples.size, size
    return rows, reasons
