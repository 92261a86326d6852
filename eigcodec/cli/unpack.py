"""eigcodec unpack"""

from __future__ import annotations

from pathlib import Path

import click

from eigcodec.cli import _archives, _options
from eigcodec.cli._batch import Batch
from eigcodec.cli._console import counted, human_bytes, note, print_json, print_table


@click.command("unpack")
@click.argument("path", metavar="ARCHIVE", type=_archives.archive_path)
@click.argument("names", nargs=-1)
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="The folder to write to."
)
@click.option(
    "--format",
    "suffix",
    metavar="SUFFIX",
    help="Such as png, or eig. [default: each member's own where that loses nothing, or else png]",
)
@click.option("--list", "listing", is_flag=True, help="Only print the names and labels.")
@_options.threads
@_options.force
@_options.as_json
def command(
    path: Path,
    names: tuple[str, ...],
    output: Path | None,
    suffix: str | None,
    listing: bool,
    threads: int,
    force: bool,
    as_json: bool,
) -> None:
    """Write an archive's members to a folder.

    NAMES are members or folders in the archive; the default is all. Damaged members are named, and the rest
    are written.
    """
    from eigcodec.collection.archive import Archive
    from eigcodec.collection.unpacking import Unpacker
    from eigcodec.images.finding import Source

    if listing == (output is not None):
        raise click.UsageError("Give either -o FOLDER or --list.")
    archive = Archive(path)
    numbers = archive.names.select(names) if names else range(len(archive))
    if output is None:
        rows = [(archive.names[number], archive.labels[number]) for number in numbers]
        if as_json:
            print_json([{"name": name, "label": label} for name, label in rows])
        else:
            print_table((name, label or "") for name, label in rows)
        return

    unpacker = Unpacker(archive, output, suffix and "." + suffix.lower().removeprefix("."), force)
    batch = Batch()
    size = 0
    for number, outcome in zip(
        numbers, _archives.outcomes(unpacker.write, numbers, "unpacking", threads), strict=True
    ):
        if isinstance(outcome, OSError):
            name = archive.files[0].member_name(number)
            batch.fail(Source(Path(name), name, ""), outcome)
        else:
            size += outcome
    unpacker.leave_bases()
    written = len(numbers) - batch.failures
    if as_json:
        print_json({"written": written, "failed": batch.failures, "bytes": size})
    else:
        note(f"wrote {counted(written, 'file')}, {human_bytes(size)}, to {output}")
    batch.finish(written)
