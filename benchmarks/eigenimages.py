"""What `global` reaches and reveals on orl, and interpolation on coil. --scale trains on 100,000 images."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import corpus
import eigcodec
from benchmarks.tables import duration, megabytes, print_table
from benchmarks.timing import in_fresh_process
from eigcodec.codec.decoder import decode_body
from eigcodec.codec.encoder import code_picture
from eigcodec.images.reading import read_picture
from eigcodec.report.metrics import distortion

SCALE_IMAGES = 100_000


def global_on_orl() -> None:
    splits = [[read_picture(path) for path in corpus.files("orl", split)] for split in ("train", "test")]
    rows = []
    for options in ({"components": 0}, {}, {"components": 50}, {"energy": 0.95}, {"energy": 1.0}):
        basis = eigcodec.train(corpus.folder("orl", "train"), "global", **options)
        means = []
        for pictures in splits:
            scores: list[Any] = []
            for picture in pictures:
                coded = code_picture(picture, basis)
                decoded = decode_body(coded.layout, coded.body, basis)
                scores.append((distortion(picture.samples, decoded).psnr, len(coded.body)))
            means.append(np.mean(scores, axis=0))
        (trained, _), (unseen, size) = means
        flags = " ".join(f"`--{name} {value}`" for name, value in options.items()) or "default"
        rows.append(
            [flags, len(eigcodec.eigenimages(basis)), f"{trained:.1f}", f"{unseen:.1f}", f"{size:.0f}"]
        )
    headings = ["options", "components", "training faces (dB)", "unseen people (dB)", "bytes of coefficients"]
    print_table("global on orl, at the default quality", headings, rows)


def interpolation_on_coil() -> None:
    scores = defaultdict(list)
    for number in range(1, 21):
        views = [corpus.folder("coil", split) / f"obj{number}" for split in ("train", "test")]
        for score in eigcodec.Sweep(views, period=72).validate():
            if score.left_out == "frames":
                scores[score.method, score.components].append(score.psnr)
    rows = [[method, count, f"{np.mean(psnr):.1f}"] for (method, count), psnr in scores.items()]
    print_table("coil, every second view left out", ["method", "components", "PSNR (dB)"], rows)


def _crops() -> Iterator[NDArray[Any]]:
    photos = [np.asarray(Image.open(path).convert("RGB").reduce(2)) for path in corpus.files("photos")]
    generator = np.random.default_rng(0)
    for number in range(SCALE_IMAGES):
        photo = photos[number % len(photos)]
        top, left = generator.integers(np.subtract(photo.shape[:2], 63))
        yield photo[top : top + 64, left : left + 64]


def _train_on_crops() -> int:
    return len(eigcodec.eigenimages(eigcodec.train(_crops(), "global")))


def _fit_all_crops() -> int:
    return len(eigcodec.fit_pca(np.fromiter(_crops(), (np.uint8, (64, 64, 3)), SCALE_IMAGES), 256))


def scale() -> None:
    rows = []
    for name, job in (
        ("`train`, which samples", _train_on_crops),
        ("`fit_pca` on all, held in memory", _fit_all_crops),
    ):
        components, seconds, peak = in_fresh_process(job)
        rows.append([name, components, duration(seconds), megabytes(peak)])
    print_table(f"{SCALE_IMAGES:,} images of 64x64 RGB", ["job", "components", "time", "peak memory"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", action="store_true", help="only the large training run: a few minutes")
    if parser.parse_args().scale:
        scale()
    else:
        global_on_orl()
        interpolation_on_coil()
