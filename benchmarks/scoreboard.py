"""Size and speed against the rivals, on the six collections and on kodak.

The first run trains a basis for each collection, which takes some minutes. Later runs reuse them.
"""

import argparse
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import corpus
from benchmarks import speed
from benchmarks.against_avif import speeds
from benchmarks.bases import SETS, add_bases_flag, scratch_store, trained_basis, training_cost
from benchmarks.curves import set_standings
from benchmarks.tables import duration, figure, machine, megabytes, print_table
from eigcodec.format.basis import Basis
from eigcodec.report.comparison.standings import smallest_sweep
from eigcodec.report.curves import DEFAULT_PSNR, psnr_range, size_ratio
from eigcodec.transform import Effort

PARTS = ("size", "speed", "training", "ssim", "interfaces")


@dataclass(frozen=True)
class Scoreboard:
    folder: Path
    sets: Sequence[str]
    variant: str
    effort: Effort
    limit: int | None

    def print(self, parts: Sequence[str]) -> None:
        title = f"{self.variant}, effort {self.effort}"
        sampled = f", at most {self.limit} images a set" if self.limit else ""
        if "size" in parts:
            headings = ["Set", "Size ratio", "Without headers", "At 30 dB", "At 40 dB", "Bytes at 35 dB"]
            print_table(f"Size ({title}{sampled})", [*headings, "Smallest rival"], self._size_rows())
        if "ssim" in parts:
            headings = ["Set", "Size ratio at equal PSNR", "At equal SSIM"]
            print_table(f"Size at equal SSIM ({title}{sampled})", headings, self._ssim_rows())
        if "speed" in parts:
            headings = [
                "Set",
                "Decode speed",
                "Encode speed",
                "Decode: ours, AVIF",
                "Encode: ours, AVIF",
                "dB",
            ]
            print_table(f"Speed against AVIF ({title})", headings, self._speed_rows())
        if "training" in parts:
            headings = ["Set", "Transform", "Basis", "Time", "Peak memory"]
            print_table(f"Training ({title})", headings, self._training_rows())

    def _basis(self, name: str) -> Basis:
        return trained_basis(self.folder, name, self.variant, self.effort)

    def _size_rows(self) -> Iterator[list[str]]:
        ratios = {}
        for name in self.sets:
            ours, *rivals = set_standings(name, {"eigcodec": self._basis(name)}, self.effort, self.limit)
            curves, (low, *_, high) = [rival.file_curve() for rival in rivals], psnr_range()
            ends = [size_ratio(ours.file_curve(), curves, [psnr]) for psnr in (low, high)]
            best = smallest_sweep(rivals, DEFAULT_PSNR)
            rival = f"{best.name}, {best.file_curve().size_at(DEFAULT_PSNR):,.0f}" if best else "n/a"
            ratios[name] = (ours.size_ratio, ours.payload_ratio, *ends)
            yield [name, *map(figure, ratios[name]), figure(ours.bytes, ",.0f"), rival]
        yield from ([*row, "", ""] for row in _summary(ratios))

    def _ssim_rows(self) -> Iterator[list[str]]:
        ratios = {}
        for name in self.sets:
            ours = set_standings(name, {"eigcodec": self._basis(name)}, self.effort, self.limit, True)[0]
            ratios[name] = (ours.size_ratio, ours.size_ratio_at_equal_ssim)
            yield [name, *map(figure, ratios[name])]
        yield from _summary(ratios)

    def _speed_rows(self) -> Iterator[list[str]]:
        for name in self.sets:
            ours, avif = speeds(name, self._basis(name), self.effort)
            yield [
                name,
                f"{avif.decode / ours.decode:.2f}x",
                f"{avif.encode / ours.encode:.2f}x",
                f"{duration(ours.decode)}, {duration(avif.decode)}",
                f"{duration(ours.encode)}, {duration(avif.encode)}",
                f"{ours.psnr:.1f}, {avif.psnr:.1f}",
            ]

    def _training_rows(self) -> Iterator[list[str]]:
        for name in self.sets:
            basis, cost = self._basis(name), training_cost(self.folder, name, self.variant, self.effort)
            spent = [duration(cost.seconds), megabytes(cost.peak_bytes)] if cost else ["n/a", "n/a"]
            kind = "built in" if basis.is_builtin else basis.transform
            yield [name, kind, megabytes(len(basis.to_bytes())), *spent]


def _summary(ratios: Mapping[str, Sequence[float | None]]) -> Iterator[list[str]]:
    collections = [row for name, row in ratios.items() if name in corpus.COLLECTIONS]
    if len(collections) > 1:
        columns = [[ratio for ratio in column if ratio] for column in zip(*collections, strict=True)]
        for label, summarise in (("geometric mean", statistics.geometric_mean), ("worst", max)):
            figures = [summarise(column) if len(column) == len(collections) else None for column in columns]
            yield [f"{label} of {len(collections)} collections", *map(figure, figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument(
        "--transforms",
        nargs="+",
        default=["auto"],
        help="such as auto, block, builtin (no training) or hybrid+exemplars (default: auto)",
    )
    parser.add_argument("--efforts", nargs="+", choices=get_args(Effort), default=["default"])
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        default=PARTS[:3],
        help="ssim has to measure the rivals, which is slow the first time (default: size speed training)",
    )
    parser.add_argument("--full", action="store_true", help="every part")
    parser.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help="sizes from N test images a set, on which the rivals are measured",
    )
    add_bases_flag(parser)
    arguments = parser.parse_args()
    parts = PARTS if arguments.full else arguments.parts
    print(machine())
    with scratch_store():
        for variant in arguments.transforms:
            for effort in arguments.efforts:
                Scoreboard(arguments.bases, arguments.sets, variant, effort, arguments.limit).print(parts)
    if "interfaces" in parts:
        speed.print_all(arguments.bases, arguments.transforms[0], every_cold_start=arguments.full)


if __name__ == "__main__":
    main()
