"""eigcodec remove"""

from __future__ import annotations

from pathlib import Path

import click

from eigcodec.cli import _archives
from eigcodec.cli._console import counted, human_bytes, note, progress


@click.command("remove")
@click.argument("path", metavar="ARCHIVE", type=_archives.archive_path)
@click.argument("names", nargs=-1, required=True)
def command(path: Path, names: tuple[str, ...]) -> None:
    """Erase members from an archive.

    NAMES are members or folders in the archive. All other members keep their pixels exactly.
    """
    from eigcodec.collection.rewriting import remove

    with progress("rewriting") as update:
        removal = remove(path, names, progress=update)
    recoded = f"; {removal.recoded:,} that they guided now stand alone" if removal.recoded else ""
    note(f"removed {counted(removal.removed, 'member')}{recoded}")
    note(f"{path}: {counted(removal.left, 'member')}, {human_bytes(path.stat().st_size)}")
