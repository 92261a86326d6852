"""The inputs of commands that also read standard input."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal

import click

from eigcodec.cli._options import STANDARD_STREAM
from eigcodec.format import EIG_MAGIC
from eigcodec.images.finding import Found, Source, find_images

OWN_SUFFIXES = (".eig", ".eigb", ".eiga")

_STANDARD_INPUT = Source(Path("<stdin>"), "", "")


def find_sources(paths: Sequence[Path], listed: Sequence[str], wanted: Callable[[Path], bool]) -> Found:
    if STANDARD_STREAM not in paths:
        return find_images(paths, listed, wanted)
    if len(paths) > 1 or listed:
        raise click.UsageError("Standard input (-) must be the only input.")
    return Found([_STANDARD_INPUT], [])


def find_own_files(paths: Sequence[Path], listed: Sequence[str], suffixes: Sequence[str]) -> Found:
    """The files with these suffixes, and .eig files by any name. What else folders hold is passed over."""

    def wanted(path: Path) -> bool:
        if path.suffix.lower() in suffixes:
            return True
        with path.open("rb") as file:
            return file.read(len(EIG_MAGIC)) == EIG_MAGIC

    found = find_sources(paths, listed, wanted)
    return found._replace(skipped=[entry for entry in found.skipped if entry.unreadable])


@contextlib.contextmanager
def open_source(source: Source) -> Iterator[tuple[IO[bytes], int]]:
    """A file that can seek and knows its name, and its size."""
    piped = source is _STANDARD_INPUT
    with contextlib.nullcontext(sys.stdin.buffer) if piped else source.path.open("rb") as file:
        if not piped and file.seekable():
            yield file, os.fstat(file.fileno()).st_size
        else:
            data = file.read()
            buffer = io.BytesIO(data)
            buffer.name = str(source.path)
            yield buffer, len(data)


def is_one_file(paths: Sequence[Path], listed: Sequence[str]) -> bool:
    """Told from the arguments alone, so that scripts know what shape of output to expect."""
    return len(paths) == 1 and not listed and not paths[0].is_dir()


def kind_of(source: Source, file: IO[bytes]) -> Literal["image", "basis", "archive"]:
    """By a file's first bytes or, where those are damaged, by its name."""
    from eigcodec.format import eiga, eigb

    head, suffix = file.read(len(eigb.MAGIC)), source.path.suffix.lower()
    file.seek(0)
    if head.startswith(EIG_MAGIC):
        return "image"
    if head == eigb.MAGIC:
        return "basis"
    if source.path.is_file() and (suffix == eiga.SUFFIX or eiga.is_archive(source.path)):
        return "archive"
    return "basis" if suffix == eigb.SUFFIX else "image"
