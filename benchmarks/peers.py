"""Check that the harness gives the rivals' curves that the corpus's peers.json records."""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence

import corpus
from benchmarks.curves import RECORDED_RIVALS, measured_sweep, recorded_rivals, set_samples
from benchmarks.tables import print_table
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.rivals import find_rivals

TOLERANCE = 0.01


def deviations(name: str, keys: Sequence[str], every_setting: bool) -> Iterator[tuple[str, int, list[float]]]:
    """For each rival: the number of settings tried, and the worst errors in bytes, payload and PSNR."""
    samples = set_samples(name)
    recorded = {sweep.name: sweep.points for sweep in recorded_rivals(name)}
    for rival in find_rivals(keys):
        expected = recorded[rival.name]
        if not every_setting:
            expected = [min(expected, key=lambda point: abs(point.psnr - DEFAULT_PSNR))]
        settings = tuple(point.setting for point in expected)
        measured = measured_sweep(dataclasses.replace(rival, sweep=settings), samples).points
        pairs = list(zip(measured, expected, strict=True))
        worst = [
            max(abs(getattr(ours, measure) / getattr(theirs, measure) - 1) for ours, theirs in pairs)
            for measure in ("bytes", "payload_bytes", "psnr")
        ]
        yield rival.name, len(settings), worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*corpus.COLLECTIONS, "kodak"], default=["orl", "lfw"])
    parser.add_argument("--rivals", nargs="+", choices=RECORDED_RIVALS, default=RECORDED_RIVALS)
    parser.add_argument("--full", action="store_true", help="every setting, not only the one nearest 35 dB")
    arguments = parser.parse_args()
    if not all(map(corpus.peers, arguments.sets)):
        parser.error(f"{corpus.root()} has no peers.json with these sets")
    errors = []

    def rows() -> Iterator[list[object]]:
        for name in arguments.sets:
            for rival, count, worst in deviations(name, arguments.rivals, arguments.full):
                errors.extend(worst)
                yield [name, rival, count, *(f"{error:.2%}" for error in worst)]

    headings = ["Set", "Rival", "Settings", "Bytes", "Without headers", "PSNR"]
    print_table("Largest difference from peers.json", headings, rows())
    raise SystemExit(max(errors) > TOLERANCE)


if __name__ == "__main__":
    main()
