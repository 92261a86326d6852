"""eigcodec pack"""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _archives, _options
from eigcodec.cli._console import counted, human_bytes, note, print_json, progress, report_skipped

if TYPE_CHECKING:
    from eigcodec.collection.packing import Packing
    from eigcodec.images.finding import Found

_FEWEST_IMAGES_FOR_PROCESSES = 10_000


@click.command("pack")
@_options.inputs
@_archives.output
@_options.basis
@_options.rate
@_options.effort
@click.option("--append", is_flag=True, help="Add to the archive, at its own rate unless one is given.")
@click.option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="CSV",
    help="Rows of a name and a label. [default: each image's folder]",
)
@click.option("--index", is_flag=True, help="Add a search index.")
@_options.resize
@_options.strip
@_options.frame
@_options.training
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@_options.threads
@_options.force
@_options.as_json
def command(
    found: Found,
    output: Path,
    rate: dict[str, Any],
    options: dict[str, Any],
    scheduler: str | None,
    threads: int,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Pack a collection into one archive.

    Unless a basis or a transform is given, the basis that makes the archive smallest is chosen or trained.
    """
    from eigcodec.collection import workers
    from eigcodec.collection.packing import LeftOutWarning, pack

    if output == _options.STANDARD_STREAM:
        raise click.UsageError("An archive cannot be written to standard output: name a file.")
    report_skipped(found.skipped)
    with contextlib.ExitStack() as stack:
        if scheduler:
            settings["executor"], threads = stack.enter_context(workers.dask_cluster(scheduler))
        elif threads > 1 and len(found.sources) >= _FEWEST_IMAGES_FOR_PROCESSES:
            settings["executor"], _ = stack.enter_context(workers.local_processes(threads))
        warnings.simplefilter("ignore", LeftOutWarning)
        update = stack.enter_context(progress("packing"))
        packing = pack(
            found, output, overwrite=force, workers=threads, progress=update, **rate, **settings, **options
        )
    for entry in packing.left_out[len(found.skipped) :]:
        note(f"error: left out {entry.path}: {entry.reason}")
    _report(packing, output, as_json)
    if failures := sum(entry.unreadable for entry in packing.left_out):
        note(f"error: {counted(failures, 'file')} could not be packed")
        sys.exit(1)


def _report(packing: Packing, output: Path, as_json: bool) -> None:
    tally = packing.tally
    if as_json:
        counts = {field.name: getattr(tally, field.name) for field in dataclasses.fields(tally)}
        left_out = [{"path": entry.path, "reason": entry.reason} for entry in packing.left_out]
        totals = {"members": packing.members, "bytes": packing.size, "left_out": left_out}
        print_json(counts | {"basis": tally.basis and tally.basis.id} | totals)
        return
    details = {
        "guided": tally.guided,
        "duplicated": tally.duplicates,
        "kept as they were": tally.kept_files,
        "already there": tally.already_there,
    }
    parts = [f"{count:,} {what}" for what, count in details.items() if count]
    if basis := tally.basis:
        parts.append("built-in basis" if basis.is_builtin else f"{basis.transform} basis {basis.id}")
    note(f"packed {counted(tally.added, 'image')}, {human_bytes(tally.source_bytes)} ({', '.join(parts)})")
    note(f"{output}: {counted(packing.members, 'member')}, {human_bytes(packing.size)}")
    if packing.members == tally.added and packing.size > tally.source_bytes:
        note("the archive is larger than its sources")
