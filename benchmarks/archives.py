"""Archives: total size against the rivals' files, shuffled reads, and a million members.

python -m benchmarks.archives          # orl, and 20,000 members
python -m benchmarks.archives --full   # all six, and 1,000,000 members: 35 minutes, 5 GB of temporary files
"""

import argparse
import bisect
import functools
import math
import operator
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import corpus
import eigcodec
from benchmarks.bases import scratch_store
from benchmarks.curves import measured_rivals, recorded_rivals, set_samples
from benchmarks.tables import duration, machine, megabytes, print_table
from benchmarks.timing import median_seconds, one_thread, race, run_command
from eigcodec.codec.encoder import code_picture
from eigcodec.codec.rate import Rate
from eigcodec.coding.quantiser import MAX_STEP
from eigcodec.collection.archive import Archive
from eigcodec.collection.contents import contents
from eigcodec.collection.workers import local_processes
from eigcodec.format.basis import builtin_basis
from eigcodec.format.eiga.cache import Cache
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.metrics import distortion

_DECIBELS_A_STEP = 0.17
_BATCH = 256
_RUN_SECONDS = 0.7
"""A system may be slow to give an idle core to a new thread, which would swamp a shorter run."""
_RIVAL_FILES = 200
_FEW_MEMBERS = 1_000
_READS = 20_000


class Packed(NamedTuple):
    name: str
    path: Path
    psnr: float
    seconds: float
    """Of the first pack, which chooses and trains the basis."""
    coding_seconds: float
    """CPU time of a pack that is given the basis."""


def pack_at_target(name: str, scratch: Path) -> Packed:
    """Pack a whole set with one step for all, and move that step until the mean PSNR is the target."""
    path, pictures = scratch / f"{name}.eiga", [sample.picture for sample in set_samples(name, "", 24)]

    def loss(step: int) -> float:
        coded = (code_picture(each, builtin_basis(), Rate(step=step), measure=True) for each in pictures)
        return -statistics.fmean(each.psnr for each in coded)

    step = bisect.bisect(range(MAX_STEP), -float(DEFAULT_PSNR), key=loss)
    start = time.perf_counter()
    basis = eigcodec.pack(corpus.folder(name), path, step=step).tally.basis
    seconds = time.perf_counter() - start
    psnr, tried = _mean_psnr(name, path), set()
    while (step := step + round((psnr - DEFAULT_PSNR) / _DECIBELS_A_STEP)) not in tried:
        tried.add(step)
        start = time.process_time()
        eigcodec.pack(corpus.folder(name), path, basis, step=step, overwrite=True)
        coding_seconds = time.process_time() - start
        psnr = _mean_psnr(name, path)
    return Packed(name, path, psnr, seconds, coding_seconds)


def _pixels(path: Path) -> NDArray[Any]:
    with Image.open(path) as image:
        return np.asarray(image)


def _psnr(source: NDArray[Any], decoded: NDArray[Any]) -> float:
    return distortion(np.atleast_3d(source), np.atleast_3d(decoded)).psnr or 0


def _mean_psnr(name: str, path: Path) -> float:
    archive, folder = Archive(path), corpus.folder(name)
    return statistics.fmean(_psnr(_pixels(folder / member), archive[member]) for member in archive.names)


def size_rows(packed: Sequence[Packed], rival_images: int | None) -> Iterator[list[object]]:
    ratios = []
    for name, path, psnr, seconds, _ in packed:
        facts = contents(path)
        count, size = facts["members"], facts["bytes"]
        sweeps = recorded_rivals(name) if rival_images is None else []
        sweeps = sweeps or measured_rivals(set_samples(name, "", rival_images))
        sizes = {sweep.name: mean for sweep in sweeps if (mean := sweep.file_curve().size_at(psnr))}
        rival = min(sizes, key=sizes.__getitem__)
        ratios.append(size / (count * sizes[rival]))
        # A record's checksum is among the members' bytes.
        overhead = (size - facts["member_bytes"] - facts["basis_bytes"]) / count + 2
        yield [
            *(name, f"{count:,}", f"{psnr:.2f}", f"{size:,}"),
            f"{facts['bases'][0]['transform']}, {facts['basis_bytes']:,}",
            *(f"{facts['guided'] / count:.0%}", f"{overhead:.1f}", duration(seconds)),
            *(f"{rival}, {count * sizes[rival]:,.0f}", f"{ratios[-1]:.3f}"),
        ]
    yield ["geometric mean", *[""] * 8, f"{statistics.geometric_mean(ratios):.3f}"]


def billion_row(packed: Packed) -> list[object]:
    """As a thousand shards of a million, each with its own copy of the basis."""
    facts = contents(packed.path)
    scale = 1e9 / facts["members"]
    size = (facts["bytes"] - facts["basis_bytes"]) * scale + 1000 * facts["basis_bytes"]
    reading = median_seconds(lambda: Archive(packed.path).batch(range(facts["members"]), 1), 1)
    hours = (seconds * scale / 3600 for seconds in (packed.coding_seconds, reading))
    return [packed.name, f"{size / 1e12:.2f} TB", *(f"{each:,.0f}" for each in hours)]


def _read_epoch(path: Path, members: list[int], threads: int, cached: bool = True) -> None:
    """From a newly opened archive, so that each anchor's decoding is counted."""
    archive = Archive(path)
    if not cached:
        archive.files[0]._anchors = Cache(0)
    for start in range(0, len(members), _BATCH):
        archive.batch(members[start : start + _BATCH], threads)


def _repeat(job: Callable[[], object], repeats: int) -> None:
    for _ in range(repeats):
        job()


def _sustained(job: Callable[[], object], images: int) -> tuple[Callable[[], object], int]:
    """The job, repeated for about `_RUN_SECONDS`, and how many images that reads."""
    repeats = math.ceil(_RUN_SECONDS / median_seconds(job, 1))
    return functools.partial(_repeat, job, repeats), repeats * images


def read_row(packed: Packed, scratch: Path) -> list[object]:
    order = list(range(len(Archive(packed.path))))
    random.Random(0).shuffle(order)
    sources = [_pixels(corpus.folder(packed.name) / name) for name in Archive(packed.path).names]
    np.save(scratch / "raw.npy", sources)
    raw = np.load(scratch / "raw.npy", mmap_mode="r")
    few, batches = order[:_RIVAL_FILES], [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
    epoch = functools.partial(_read_epoch, packed.path)

    def read_files(suffix: str) -> Callable[[], object]:
        paths = _save_at_target([sources[number] for number in few], scratch, suffix)
        return lambda: np.stack([_pixels(path) for path in paths])

    with one_thread(), local_processes(2) as processes:
        runs = {
            "one": _sustained(functools.partial(epoch, order, 1), len(order)),
            "two": _sustained(functools.partial(epoch, order, 2), len(order)),
            "uncached": _sustained(functools.partial(epoch, few, 1, cached=False), len(few)),
            "avif": _sustained(read_files(".avif"), len(few)),
            "jpeg": _sustained(read_files(".jpg"), len(few)),
            "npy": _sustained(lambda: [raw[batch] for batch in batches], len(order)),
        }
        # Processes share nothing, so they show what the machine's second core is worth.
        one, images = runs["one"]
        runs["processes"] = lambda: list(processes.map(operator.call, [one, one])), 2 * images
        seconds = race({key: job for key, (job, _) in runs.items()}, 9, budget=90)
    rates = {key: count / seconds[key] for key, (_, count) in runs.items()}
    ratios = rates["one"] / rates["avif"], rates["two"] / rates["one"], rates.pop("processes") / rates["one"]
    return [packed.name, *(f"{rate:,.0f}" for rate in rates.values()), *(f"{ratio:.2f}" for ratio in ratios)]


def _save_at_target(images: Sequence[NDArray[Any]], scratch: Path, suffix: str) -> list[Path]:
    def save(some: Sequence[NDArray[Any]], quality: int) -> list[Path]:
        paths = [scratch / f"{number}{suffix}" for number in range(len(some))]
        for image, path in zip(some, paths, strict=True):
            Image.fromarray(image).save(path, quality=quality)
        return paths

    def psnr(quality: int) -> float:
        return statistics.fmean(map(_psnr, images, map(_pixels, save(images[:12], quality))))

    return save(images, bisect.bisect_left(range(100), float(DEFAULT_PSNR), key=psnr))


def scale_row(count: int, scratch: Path) -> list[object]:
    """Fashion's images, shifted, mirrored and dimmed until there are `count` different ones, as PGM files."""
    originals = np.stack([_pixels(path) for path in corpus.files("fashion")])
    folder, path = scratch / str(count), scratch / f"{count}.eiga"
    for variant, start in enumerate(range(0, count, len(originals))):
        (folder / str(variant)).mkdir(parents=True)
        shifted = np.roll(originals, (variant % 3, variant // 3 % 3), (1, 2))[
            :, :, :: 1 - variant // 9 % 2 * 2
        ]
        images = (shifted[: count - start] * (1 - variant // 18 / 400)).astype(np.uint8)
        for number, image in enumerate(images, start):
            (folder / str(variant) / f"{number}.pgm").write_bytes(b"P5 28 28 255\n" + image.tobytes())
    # One worker keeps it all in one process, whose peak is then the whole cost.
    options = ["--effort", "fast", "--threads", "1"]
    # The first archive's basis serves the next, so that reads differ only by the archive's size.
    shared = scratch / "shared.eigb"
    options += ["--basis", str(shared)] if shared.exists() else []
    cost = run_command([sys.executable, "-m", "eigcodec", "pack", folder, "-o", path, *options])
    Archive(path).files[0].basis(0).save(shared)
    members = random.Random(0).choices(range(count), k=_READS)

    def read(archive: Archive) -> None:
        for member in members:
            archive[member]

    name = Archive(path).names[count // 3]
    return [
        *(f"{count:,}", f"{path.stat().st_size / count:.1f}", f"{contents(path)['guided'] / count:.0%}"),
        *(duration(cost.seconds), megabytes(cost.peak_bytes)),
        duration(median_seconds(lambda: Archive(path), 50)),
        duration(median_seconds(lambda: read(Archive(path))) / _READS),
        duration(median_seconds(functools.partial(read, Archive(path))) / _READS),
        duration(median_seconds(lambda: Archive(path)[name], 20)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--sets", nargs="+", choices=corpus.COLLECTIONS)
    parts = ["size", "reads", "scale"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--rival-images",
        type=int,
        metavar="N",
        help="measure the rivals on N images from the whole set, 0 for all (slow, but cached).\n"
        "Without this, their recorded curves on the test split stand for the whole set",
    )
    arguments = parser.parse_args()
    print(machine())
    with scratch_store() as scratch:
        sets = arguments.sets or (corpus.COLLECTIONS if arguments.full else ("orl",))
        packed = [pack_at_target(name, scratch) for name in sets if {"size", "reads"} & set(arguments.parts)]
        if "size" in arguments.parts:
            headings = [
                "set",
                "members",
                "dB",
                "archive bytes",
                "basis, bytes",
                "guided",
                "overhead a member",
            ]
            headings += ["packing", "smallest rival, bytes", "ratio"]
            basis = "recorded test curves" if arguments.rival_images is None else "measured on the whole set"
            print_table(
                f"Archive size (rivals: {basis})", headings, size_rows(packed, arguments.rival_images)
            )
            headings = ["like", "storage", "core-hours to pack", "core-hours to read once"]
            print_table("A billion images, scaled from the above", headings, map(billion_row, packed))
        if "reads" in arguments.parts:
            headings = ["set", "one thread", "two threads", "no guide cached", "AVIF files", "JPEG files"]
            headings += [".npy memmap", "one / AVIF", "two / one", "two processes / one"]
            print_table(
                "Shuffled reads, images a second", headings, (read_row(each, scratch) for each in packed)
            )
        if "scale" in arguments.parts:
            headings = ["members", "bytes each", "guided", "packing", "peak memory", "opening", "random read"]
            headings += ["with the index cached", "open and read by name"]
            counts = (1_000_000 if arguments.full else 20_000, _FEW_MEMBERS)
            rows = (scale_row(count, scratch) for count in counts)
            print_table("28x28 members, effort fast, one core", headings, rows)


if __name__ == "__main__":
    main()
