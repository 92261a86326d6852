"""`eigcodec basis`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from eigcodec.cli import _options
from eigcodec.cli._console import describe, human_bytes, note, print_json, print_table, printable


@click.group("basis")
def command() -> None:
    """List, add or remove the bases in your store.

    Decoding finds a stored basis by itself. A basis is stored when it first encodes anything.
    """


@command.command("list")
@_options.as_json
def list_bases(as_json: bool) -> None:
    """List the built-in basis and the stored ones."""
    from eigcodec.format import eigb, store
    from eigcodec.format.basis import BUILTIN_PATH

    bases = []
    for path in [BUILTIN_PATH, *store.stored_files()]:
        try:
            header = eigb.read_header(path)
        except OSError as error:
            note(f"warning: {describe(error, path)}")
            continue
        bases.append((header.id, header.transform, path.stat().st_size, path, path == BUILTIN_PATH))
    if as_json:
        print_json(
            [dict(zip(("id", "transform", "bytes", "path", "builtin"), row, strict=True)) for row in bases]
        )
        return
    rows = [
        (basis_id, transform, human_bytes(size), "built in" if builtin else path)
        for basis_id, transform, size, path, builtin in bases
    ]
    print_table(rows, header=("ID", "transform", "size", "file"))


@command.command("add")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def add(files: Sequence[Path]) -> None:
    """Copy .eigb files into the store."""
    from eigcodec.format import store
    from eigcodec.format.basis import load_basis

    for basis in [load_basis(path) for path in files]:
        click.echo(printable(f"basis {basis.id} is stored as {store.add(basis)}"))


@command.command("remove")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--erase", is_flag=True, help="Delete the file for good.")
def remove(ids: Sequence[str], erase: bool) -> None:
    """Take bases out of the store.

    Files made with a basis cannot be decoded without it, and the store may hold the last copy. So the file
    is only renamed, and 'eigcodec basis add' brings it back.
    """
    from eigcodec.format import store

    for basis_id in ids:
        path = store.remove(basis_id, erase)
        kept = f"removed basis {basis_id}; until --erase, it can be added again from {path}"
        click.echo(printable(f"erased {path}" if erase else kept))
