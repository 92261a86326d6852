"""What `encode` and `decode` share: where each output goes, writing it safely, and the totals."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click

from eigcodec.cli._batch import Batch
from eigcodec.cli._console import counted, human_bytes, note, print_json, printable
from eigcodec.cli._options import STANDARD_STREAM
from eigcodec.cli._sources import is_one_file
from eigcodec.errors import OptionError, OutputExistsError
from eigcodec.files import refuse_existing, write_atomically
from eigcodec.images.finding import IMAGE_SUFFIXES, Source


class Converted(NamedTuple):
    target: Path
    data: bytes
    source_bytes: int
    notes: Sequence[str]


@dataclass(frozen=True)
class Destination:
    """One file, a folder that mirrors the inputs or, with neither, a place beside each input."""

    file: Path | None
    folder: Path | None
    force: bool

    @classmethod
    def of(
        cls, output: str | None, paths: Sequence[Path], listed: Sequence[str], force: bool, as_json: bool
    ) -> Destination:
        if output is None and STANDARD_STREAM in paths:
            output = "-"
        if output is None:
            return cls(None, None, force)
        if not output:
            raise click.UsageError("The output's name is empty.")
        path = Path(output)
        is_folder = output != "-" and (path.is_dir() or output.endswith(("/", os.sep)))
        if is_one_file(paths, listed) and not is_folder:
            if output == "-" and sys.stdout.isatty():
                raise click.UsageError("An image is not written to a terminal: redirect it, or use -o FILE.")
            if output == "-" and as_json:
                raise click.UsageError("The image and --json cannot both go to standard output.")
            return cls(path, None, force)
        if STANDARD_STREAM in paths:
            raise click.UsageError("Standard input has no name: give -o a file, not a folder.")
        if not is_folder and (output == "-" or path.exists() or path.suffix.lower() in IMAGE_SUFFIXES):
            raise click.UsageError(f"A folder or several files need a folder as their output, not {output}.")
        return cls(None, path, force)

    def place(self, source: Source, suffix: str) -> Path:
        if self.file is not None:
            return self.file
        path = source.path if self.folder is None else self.folder / source.name
        # The 001 of scan.001 is no extension, and is all that tells it from scan.002.
        return path.with_name((path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name) + suffix)

    def claim(self, source: Source, suffix: str) -> Path:
        """The place of an output, once it is known that it may be written."""
        target = self.place(source, suffix)
        if target != STANDARD_STREAM:
            refuse_existing(target, self.force)
        return target


@dataclass
class Totals:
    files: int = 0
    source_bytes: int = 0
    output_bytes: int = 0

    def sentence(self, verb: str) -> str:
        share = self.output_bytes / max(self.source_bytes, 1)
        change = f"{share:.1%} of the source" if share < 2 else f"{share:.1f} times the source"
        sizes = f"{human_bytes(self.source_bytes)} -> {human_bytes(self.output_bytes)}"
        return f"{verb} {counted(self.files, 'file')}: {sizes} ({change})"


def convert(
    batch: Batch,
    sources: Sequence[Source],
    destination: Destination,
    work: Callable[[Source], Converted],
    label: str,
    threads: int,
    before_first_write: Callable[[], None] = lambda: None,
) -> Totals:
    """Workers only compute. The caller's thread writes, so that Ctrl-C finds at most one file to clear up."""
    totals = Totals()
    # By inode, which sees through links and through file systems that ignore case.
    protected = {_identity(source.path) for source in sources} if destination.force else set()
    with closing(batch.run(work, _without_clashes(batch, sources, destination), label, threads)) as results:
        for source, result in results:
            try:
                if totals.files == 0:
                    before_first_write()
                _write(result, destination.force, protected)
            except OSError as error:
                batch.fail(source, error)
                continue
            for text in result.notes:
                note(f"note: {source.path}: {text}")
            totals.files += 1
            totals.source_bytes += result.source_bytes
            totals.output_bytes += len(result.data)
    return totals


def report(
    batch: Batch,
    totals: Totals,
    destination: Destination,
    as_json: bool,
    lines: Sequence[str],
    **facts: object,
) -> None:
    """Print the totals, away from standard output if the image went there, and exit if anything failed."""
    if as_json:
        print_json({**vars(totals), "failed": batch.failures, **facts})
    elif totals.files:
        for line in lines:
            click.echo(printable(line), err=destination.file == STANDARD_STREAM)
    batch.finish(totals.files)


def _without_clashes(batch: Batch, sources: Sequence[Source], destination: Destination) -> list[Source]:
    by_target: defaultdict[str, list[Source]] = defaultdict(list)
    for source in sources:
        by_target[str(destination.place(source, ".*"))].append(source)
    for target, rivals in by_target.items():
        if len(rivals) > 1 and len({_identity(rival.path) for rival in rivals}) > 1:
            names = " and ".join(str(rival.path) for rival in rivals)
            batch.fail(rivals[0], OptionError(f"{names} would land on one output, {target}: rename one"))
            batch.failures += len(rivals) - 1
            rivals.clear()
    return [rivals[0] for rivals in by_target.values() if rivals]


def _write(result: Converted, force: bool, protected: set[tuple[int, int] | None]) -> None:
    if result.target == STANDARD_STREAM:
        sys.stdout.buffer.write(result.data)
        sys.stdout.buffer.flush()
        return
    if force and result.target.is_file() and _identity(result.target) in protected:
        raise OutputExistsError(f"{result.target} is an input, or another's output, and is never replaced")
    write_atomically(result.target, result.data, force, sync=False)
    if force:
        protected.add(_identity(result.target))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
