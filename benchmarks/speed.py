"""Time and peak memory through each interface, from a 28x28 image to a 24-megapixel photo.

Every figure is from a process of its own, with default settings, and so with all cores for a large image.
"""

import argparse
import io
import itertools
import os
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import corpus
import eigcodec
from benchmarks.bases import add_bases_flag, scratch_store, trained_basis
from benchmarks.tables import duration, machine, megabytes, print_table
from benchmarks.timing import Cost, in_fresh_process, median_seconds, run_command

_PROGRAM = Path(sys.executable).with_name("eigcodec")
_LARGE_SIZE = (6000, 4000)


class Input(NamedTuple):
    title: str
    image: Path
    basis: Path | None
    coded: Path
    options: dict[str, Any]


def _encode(job: Input) -> Callable[[], object]:
    array, basis = np.asarray(Image.open(job.image)), job.basis and eigcodec.load_basis(job.basis)
    return lambda: eigcodec.encode(array, basis, **job.options)


def _decode(job: Input) -> Callable[[], object]:
    data, basis = job.coded.read_bytes(), job.basis and eigcodec.load_basis(job.basis)
    return lambda: eigcodec.decode(data, basis)


def _save(job: Input) -> Callable[[], object]:
    image, basis = Image.open(job.image), job.basis and eigcodec.load_basis(job.basis)
    return lambda: image.save(io.BytesIO(), "EIG", basis=basis, **job.options)


def _open(job: Input) -> Callable[[], object]:
    data = job.coded.read_bytes()
    if job.basis:
        eigcodec.load_basis(job.basis)
    return lambda: Image.open(io.BytesIO(data)).load()


_CALLS = {"`encode`": _encode, "`decode`": _decode, "`Image.save`": _save, "`Image.open`, `load`": _open}


def _time_call(call: str, job: Input) -> float:
    return median_seconds(_CALLS[call](job), rounds=200, budget=0.3)


def _call_cost(call: str, job: Input) -> Cost:
    seconds, _, peak = in_fresh_process(_time_call, call, job)
    return Cost(seconds, peak)


def _command(name: str, job: Input) -> list[object]:
    basis = ["--basis", job.basis] if job.basis else []
    if name == "info":
        return [_PROGRAM, name, job.coded]
    source, suffix = (job.image, ".out.eig") if name == "encode" else (job.coded, f".out{job.image.suffix}")
    return [_PROGRAM, name, source, *basis, "--force", "-o", job.coded.with_suffix(suffix)]


def _warm_cost(command: Sequence[object]) -> Cost:
    costs = [run_command(command)]
    while sum(cost.seconds for cost in costs) < 2 and len(costs) < 5:
        costs.append(run_command(command))
    return Cost(statistics.median_low(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def _cold_cost(name: str, job: Input) -> Cost:
    empty_cache = job.coded.with_suffix(f".{name}-cache")
    return run_command(_command(name, job), os.environ | {"NUMBA_CACHE_DIR": str(empty_cache)})


def _cell(cost: Cost) -> str:
    return f"{duration(cost.seconds)}, {megabytes(cost.peak_bytes)}"


def _interface_rows(inputs: Sequence[Input], every_cold_start: bool) -> Iterator[list[str]]:
    yield ["none: the measuring process alone", *[megabytes(in_fresh_process(int).peak_bytes)] * len(inputs)]
    for call in _CALLS:
        yield [call, *(_cell(_call_cost(call, job)) for job in inputs)]
    for name in ("encode", "decode", "info"):
        yield [f"`eigcodec {name}`", *(_cell(_warm_cost(_command(name, job))) for job in inputs)]
    for name in ("encode", "decode"):
        cells = (
            _cell(_cold_cost(name, job)) if every_cold_start or job is inputs[1] else "" for job in inputs
        )
        yield [f"`eigcodec {name}`, first ever", *cells]


def _start_up_rows() -> Iterator[list[str]]:
    for modules in ("PIL.Image", "PIL.Image, eigcodec"):
        yield [f"`import {modules}`", _cell(_warm_cost([sys.executable, "-c", f"import {modules}"]))]
    yield ["`eigcodec --help`", _cell(_warm_cost([_PROGRAM, "--help"]))]


def _prepared(
    scratch: Path, title: str, image: Image.Image, basis: Path | None = None, **options: Any
) -> Input:
    """Sources are uncompressed, so that a command's time is not mostly that of PNG."""
    stem = scratch / f"input-{len(list(scratch.glob('input-*')))}"
    job = Input(title, stem.with_suffix(".tif"), basis, stem.with_suffix(".eig"), options)
    image.save(job.image)
    job.coded.write_bytes(eigcodec.encode(job.image, basis, **options))
    return job


def large_photo() -> Image.Image:
    """A mosaic of the Kodak photos, which has more detail in each pixel than a camera's 24 megapixels."""
    photos = [photo for photo in map(Image.open, corpus.files("kodak")) if photo.width > photo.height]
    mosaic = Image.new("RGB", _LARGE_SIZE)
    width, height = photos[0].size
    corners = itertools.product(range(0, mosaic.width, width), range(0, mosaic.height, height))
    for (left, top), photo in zip(corners, itertools.cycle(photos)):
        mosaic.paste(photo, (left, top))
    return mosaic


def _first(name: str) -> Image.Image:
    return Image.open(corpus.files(name, "test")[0])


def _feature_rows(scratch: Path, face_basis: Path | None) -> Iterator[list[str]]:
    photo, with_alpha = _first("kodak"), _first("kodak")
    with_alpha.putalpha(Image.radial_gradient("L").resize(photo.size))
    cases: list[tuple[str, Image.Image, Path | None, dict[str, Any]]] = [
        ("face, `psnr=35`", _first("orl"), face_basis, {"psnr": 35}),
        ("face, `lossless=True`", _first("orl"), face_basis, {"lossless": True}),
        ("Kodak, `psnr=35`", photo, None, {"psnr": 35}),
        ("Kodak, `max_bytes=50000`", photo, None, {"max_bytes": 50_000}),
        ("Kodak, `max_error=2`", photo, None, {"max_error": 2}),
        ("Kodak, `lossless=True`", photo, None, {"lossless": True}),
        ("Kodak with alpha", with_alpha, None, {}),
        ("CT slice, 16-bit, lossless", _first("ct16"), None, {}),
    ]
    for title, image, basis, options in cases:
        job = _prepared(scratch, title, image, basis, **options)
        yield [title, *(duration(_time_call(call, job)) for call in _CALLS)]


def print_all(bases: Path, variant: str, every_cold_start: bool) -> None:
    product, face = (trained_basis(bases, name, variant).path for name in ("fashion", "orl"))
    with scratch_store() as scratch:
        inputs = [
            _prepared(scratch, "28x28", _first("fashion"), product),
            _prepared(scratch, "Face, 92x112", _first("orl"), face),
            _prepared(scratch, "Kodak, 768x512", _first("kodak")),
            _prepared(scratch, "24 megapixels", large_photo()),
        ]
        headings = ["Interface", *(job.title for job in inputs)]
        print_table(
            "Time and peak memory of the process", headings, _interface_rows(inputs, every_cold_start)
        )
        print_table("Start-up", ["Command", "Time, peak memory"], _start_up_rows())
        print_table("Rates and modes", ["Input", *_CALLS], _feature_rows(scratch, face))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transform", default="auto", help="for the 28x28 image and the face")
    parser.add_argument(
        "--full", action="store_true", help="the first-ever run on every input, not only the face"
    )
    add_bases_flag(parser)
    arguments = parser.parse_args()
    print(machine())
    print_all(arguments.bases, arguments.transform, arguments.full)


if __name__ == "__main__":
    main()
