"""eigcodec merge"""

from __future__ import annotations

from pathlib import Path

import click

from eigcodec.cli import _archives, _options
from eigcodec.cli._console import counted, human_bytes, note, progress


@click.command("merge")
@click.argument("archives", nargs=-1, required=True, type=_archives.archive_path)
@_archives.output
@click.option("--prefix", is_flag=True, help="Put each archive's members in a folder named after it.")
@_options.force
def command(archives: tuple[Path, ...], output: Path, prefix: bool, force: bool) -> None:
    """Join archives without re-encoding."""
    from eigcodec.collection.rewriting import merge

    with progress("merging") as update:
        members = merge(archives, output, prefix=prefix, overwrite=force, progress=update)
    note(f"{output}: {counted(members, 'member')}, {human_bytes(output.stat().st_size)}")
