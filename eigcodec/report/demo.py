"""A tour that needs no network and no data: the images are those inside scikit-image's wheel."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from eigcodec.codec import Rate, encode_picture
from eigcodec.errors import OutputExistsError
from eigcodec.files import write_atomically
from eigcodec.format.basis import Basis
from eigcodec.images.reading import read_picture
from eigcodec.images.writing import write_picture
from eigcodec.report.comparison.contest import Progress, no_progress
from eigcodec.report.comparison.run import compare
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.metrics import distortion
from eigcodec.training import train

_FACES = 100
"""The rest of scikit-image's crops are backgrounds."""
_TEST_FACES = 20


def run_demo(folder: Path, overwrite: bool = False, progress: Progress = no_progress) -> Iterator[str]:
    """Train, encode, open through Pillow and compare. Each step yields a line when it is done."""
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise OutputExistsError(
            f"{folder} is not empty (--force writes there anyway, -o chooses another folder)"
        )
    faces = np.rint(255 * skimage.data.lfw_subset()[:_FACES]).astype(np.uint8)
    seen = _write_images(faces[:-_TEST_FACES], folder / "faces" / "train", overwrite)
    unseen = _write_images(faces[-_TEST_FACES:], folder / "faces" / "test", overwrite)
    photos = _write_images([skimage.data.astronaut()], folder / "photo", overwrite)
    height, width = faces.shape[1:]
    yield f"Wrote {len(faces)} faces of {width}x{height} and a photo, from scikit-image, to {folder}"

    with progress("training") as update:
        basis = train(seen, "hybrid", effort="fast", progress=update)
    basis.save(folder / "faces.eigb", overwrite)
    yield f"Trained faces.eigb on {len(seen)} of the faces: basis {basis.id}, {len(basis.to_bytes()):,} bytes"

    outcome = _round_trip(unseen, basis, overwrite)
    yield f"Encoded the other {len(unseen)}, and opened them with Pillow: {outcome}"
    yield f"The photo needs no training, with the built-in basis: {_round_trip(photos, None, overwrite)}"

    results = compare(unseen, folder, basis, cache=False, overwrite=overwrite, progress=progress)
    yield results.verdict
    yield f"The report is {folder / 'index.html'}"
    yield "Next, on your own images: eigcodec compare FOLDER --train -o report"


def _write_images(arrays: Sequence[np.ndarray] | np.ndarray, folder: Path, overwrite: bool) -> list[Path]:
    paths = [folder / f"{number}.png" for number in range(1, len(arrays) + 1)]
    for array, path in zip(arrays, paths, strict=True):
        write_picture(read_picture(array), path, overwrite)
    return paths


def _round_trip(sources: Sequence[Path], basis: Basis | None, overwrite: bool) -> str:
    """The basis stays out of the user's store: the files find it in the folder above them."""
    sizes, psnrs = [], []
    for source in sources:
        picture, target = read_picture(source), source.with_suffix(".eig")
        write_atomically(
            target, encode_picture(picture, basis, Rate(psnr=DEFAULT_PSNR), keep=False), overwrite
        )
        with Image.open(target) as image:
            psnrs.append(distortion(picture.samples, read_picture(image).samples).psnr or 0)
        sizes.append(target.stat().st_size)
    size, psnr = statistics.fmean(sizes), statistics.fmean(psnrs)
    png_size = statistics.fmean(source.stat().st_size for source in sources)
    return f"{size:,.0f} bytes at {psnr:.1f} dB (PNG: {png_size:,.0f} bytes)"
