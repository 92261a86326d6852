"""The speed ratio: warm, on one thread, at about 35 dB, through Pillow on memory buffers.

Times are CPU time, which on one thread differs from wall time only by what other programs take.
"""

import bisect
import functools
import io
import statistics
from collections.abc import Sequence
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import corpus
from benchmarks.curves import set_samples
from benchmarks.timing import one_thread, race
from eigcodec.format.basis import Basis
from eigcodec.images.picture import samples_of
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.metrics import distortion
from eigcodec.transform import Effort

_PIXELS = 300_000
_IMAGE_COUNTS = (3, 40)


class Speed(NamedTuple):
    psnr: float
    encode: float
    """Seconds for one image."""
    decode: float


def speeds(name: str, basis: Basis, effort: Effort) -> tuple[Speed, Speed]:
    """Ours, and that of AVIF with Pillow's defaults, on a few of a set's test images."""
    images = _images(name)
    with one_thread():
        ours: dict[str, Any] = {"format": "EIG", "basis": basis, "effort": effort, "threads": 1}
        codecs = [_at_target(images, ours), _avif_at_target(name)]
        files = [_save_all(images, options) for options in codecs]
        encode = race(
            {n: functools.partial(_save_all, images, codecs[n]) for n in (0, 1)}, 3, 2, process_time
        )
        decode = race({n: functools.partial(_load_all, files[n]) for n in (0, 1)}, 50, 1, process_time)
    own, avif = (
        Speed(_psnr(images, files[n]), encode[n] / len(images), decode[n] / len(images)) for n in (0, 1)
    )
    return own, avif


@functools.cache
def _images(name: str) -> list[Image.Image]:
    with Image.open(corpus.files(name, "test")[0]) as first:
        count = int(np.clip(_PIXELS // (first.width * first.height), *_IMAGE_COUNTS))
    return [sample.picture.to_image() for sample in set_samples(name, limit=count)]


@functools.cache
def _avif_at_target(name: str) -> dict[str, Any]:
    return _at_target(_images(name), {"format": "AVIF"})


def _at_target(images: Sequence[Image.Image], options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the lowest quality that gives the target PSNR, or else the highest."""

    def psnr(quality: int) -> float:
        return _psnr(images, _save_all(images, options | {"quality": quality}))

    return options | {"quality": bisect.bisect_left(range(100), float(DEFAULT_PSNR), key=psnr)}


def _save_all(images: Sequence[Image.Image], options: dict[str, Any]) -> list[bytes]:
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        image.save(file, **options)
    return [file.getvalue() for file in files]


def _load_all(files: Sequence[bytes]) -> None:
    for data in files:
        Image.open(io.BytesIO(data)).load()


def _psnr(images: Sequence[Image.Image], files: Sequence[bytes]) -> float:
    decoded = (Image.open(io.BytesIO(data)).convert(images[0].mode) for data in files)
    return statistics.fmean(
        distortion(samples_of(source), samples_of(result)).psnr or 0
        for source, result in zip(images, decoded, strict=True)
    )
