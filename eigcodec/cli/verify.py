"""`eigcodec verify`"""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _options
from eigcodec.cli._batch import Batch, require_some
from eigcodec.cli._console import counted, describe, note, print_facts, print_json
from eigcodec.cli._sources import OWN_SUFFIXES, find_own_files, is_one_file, kind_of, open_source
from eigcodec.errors import OptionError
from eigcodec.images.finding import Source

if TYPE_CHECKING:
    from eigcodec.format.basis import Basis


@click.command("verify")
@_options.paths
@_options.basis
@click.option(
    "--against",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also compare an archive with the folder that was packed. Run this before deleting originals.",
)
@_options.threads
@_options.as_json
def command(
    paths: Sequence[Path],
    listed: Sequence[str],
    basis: Basis | None,
    against: Path | None,
    threads: int,
    as_json: bool,
) -> None:
    """Check that .eig, .eigb and .eiga files are whole and decode.

    INPUTS are files, folders or - for standard input. The exit status is 1 if any has a problem.
    """
    sources, skipped = find_own_files(paths, listed, OWN_SUFFIXES)
    batch = Batch(skipped)
    require_some(sources, ".eig, .eigb or .eiga files")
    work = functools.partial(_verdict, basis=basis, against=against, threads=max(threads // len(sources), 1))
    results = []
    for source, (facts, problems) in batch.run(work, sources, "verifying", threads):
        results.append({"path": source.path, "ok": not problems, **facts, "problems": problems})
        for problem in problems:
            note(f"error: {problem}")
        if facts and not as_json:
            print_facts(facts)
    sound = sum(result["ok"] for result in results)
    failed = len(results) - sound + batch.failures
    if as_json:
        print_json(results[0] if is_one_file(paths, listed) and results else results)
    elif sound or failed > 1:
        click.echo(f"{counted(sound, 'file')} OK" + (f", {failed:,} failed" if failed else ""))
    sys.exit(1 if failed else 0)


def _verdict(source: Source, **settings: Any) -> tuple[dict[str, Any], list[str]]:
    """Facts, and a line for each problem."""
    try:
        return _verify(source, **settings)
    except OSError as error:
        return {}, [describe(error, source.path)]


def _verify(
    source: Source, basis: Basis | None, against: Path | None, threads: int
) -> tuple[dict[str, Any], list[str]]:
    from eigcodec.codec import decode_picture
    from eigcodec.format.basis import Basis

    with open_source(source) as (file, _size):
        kind = kind_of(source, file)
        if kind == "archive":
            from eigcodec.cli._archives import verify_archive

            return verify_archive(source.path, against)
        if against is not None:
            raise OptionError("--against compares an archive, and this is none")
        if kind == "basis":
            loaded = Basis.from_bytes(file.read())
            _ = loaded.coder, loaded.lossless_coder  # Each checks its own tables.
        else:
            decode_picture(file, basis, threads=threads)
    return {}, []
