"""All four transforms against the rivals on every collection, as tables and as one page."""

import argparse
import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import corpus
import eigcodec
from benchmarks.bases import SETS, add_bases_flag, scratch_store, trained_basis
from benchmarks.curves import set_standings
from benchmarks.tables import duration, figure, print_table
from benchmarks.timing import one_thread, race
from eigcodec.files import write_atomically
from eigcodec.report.comparison import drawing
from eigcodec.report.comparison.results import Standing, Sweep
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.metrics import distortion
from eigcodec.report.page import render_page

VARIANTS = ("block", "hybrid", "multiscale", "global", "hybrid+exemplars")
_FOR_PHOTOS = ("block", "multiscale")
_EXEMPLAR_SETS = ("coil",)
_PREVIEW_PHOTOS = 4


def measure(folder: Path, name: str, full: bool) -> dict[str, Standing]:
    variants = (
        _FOR_PHOTOS if name == "kodak" else VARIANTS if full or name in _EXEMPLAR_SETS else VARIANTS[:-1]
    )
    bases = {variant: trained_basis(folder, name, variant) for variant in variants}
    return {standing.name: standing for standing in set_standings(name, bases, "default")}


def _ratio_row(name: str, standings: Mapping[str, Standing]) -> list[str]:
    def cell(standing: Standing) -> str:
        highest = standing.file_curve().highest
        return figure(standing.size_ratio) if standing.size_ratio else f"stops at {highest:.1f} dB"

    return [name, *(cell(standings[codec]) if codec in standings else "" for codec in (*VARIANTS, "JPEG"))]


def _against_block_row(name: str, standings: Mapping[str, Standing], variants: Sequence[str]) -> list[str]:
    block = standings["block"].size_ratio
    ratios = (standings[variant].size_ratio if variant in standings else None for variant in variants)
    return [name, *(f"{ratio / block - 1:+.1%}" if ratio and block else "" for ratio in ratios)]


def _preview_rows(folder: Path) -> Iterator[list[str]]:
    basis = trained_basis(folder, "kodak", "multiscale")
    photos = corpus.files("kodak")
    sources = [Image.open(path) for path in photos[:: len(photos) // _PREVIEW_PHOTOS]]
    files = [eigcodec.encode(source, basis, psnr=DEFAULT_PSNR) for source in sources]

    def decode_all(reduce: int) -> None:
        for data in files:
            eigcodec.decode(data, basis, reduce=reduce, threads=1)

    with one_thread():
        times = race({reduce: partial(decode_all, reduce) for reduce in (1, 2, 4, 8)}, rounds=20)
    for reduce, seconds in times.items():
        psnr = statistics.fmean(
            distortion(np.asarray(source.reduce(reduce)), eigcodec.decode(data, basis, reduce=reduce)).psnr
            or 0
            for source, data in zip(sources, files, strict=True)
        )
        yield [str(reduce), duration(seconds / len(files)), f"{times[1] / seconds:.1f}x", f"{psnr:.1f} dB"]


def page(results: Mapping[str, Mapping[str, Standing]]) -> bytes:
    """It holds no pictures, since most of the sets may not be published."""
    sections = []
    for name, by_codec in results.items():
        standings = list(by_codec.values())
        # In a fixed order, so that a transform has one colour throughout.
        drawn = [by_codec[codec] for codec in dict.fromkeys([*VARIANTS, *by_codec]) if codec in by_codec]
        plots = [
            (drawing.psnr_plot(drawn, Sweep.file_curve, "bytes per file", DEFAULT_PSNR), "Whole files."),
            (drawing.ratio_plot(drawn, DEFAULT_PSNR), "Against the smallest rival. Lower is better."),
        ]
        sections.append((name, corpus.SETS[name], len(corpus.files(name)), standings, plots))
    rows = [_ratio_row(name, standings) for name, standings in results.items()]
    headings = ["Set", *VARIANTS, "JPEG"]
    return render_page("sets.html", headings=headings, rows=rows, sections=sections, psnr=DEFAULT_PSNR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where to write index.html")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--full", action="store_true", help="exemplars on every collection, not only on coil")
    add_bases_flag(parser)
    arguments = parser.parse_args()
    results: dict[str, dict[str, Standing]] = {}

    def rows() -> Iterator[list[str]]:
        for name in arguments.sets:
            results[name] = measure(arguments.bases, name, arguments.full)
            yield _ratio_row(name, results[name])

    print_table("Size ratio of each transform", ["Set", *VARIANTS, "JPEG"], rows())
    compared = ["hybrid", "multiscale", "hybrid+exemplars"]
    against_block = (_against_block_row(name, standings, compared) for name, standings in results.items())
    print_table("Size against block", ["Set", *compared], against_block)
    if arguments.output:
        write_atomically(arguments.output / "index.html", page(results), overwrite=True)
    if "kodak" in arguments.sets:
        with scratch_store():
            headings = ["reduce", "Decode", "Speed against the whole", "PSNR against the reduced source"]
            print_table("multiscale previews of a Kodak photo", headings, _preview_rows(arguments.bases))


if __name__ == "__main__":
    main()
