"""What commands print. Results go to standard output; notes, progress and errors go to standard error."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from eigcodec.images.finding import Skipped

T = TypeVar("T")

_SECONDS_BEFORE_A_BAR = 0.5


def printable(text: object) -> str:
    """File names may hold line breaks, terminal escapes and bytes that aren't UTF-8."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def note(text: str) -> None:
    """Print a line on standard error, above any progress bar."""
    bars = sys.modules.get("tqdm")
    with bars.tqdm.external_write_mode(sys.stderr) if bars else contextlib.nullcontext():
        click.echo(printable(text), err=True)


def describe(error: BaseException, path: object = None) -> str:
    """One line for an error, which names `path` if it doesn't already."""
    if isinstance(error, MemoryError):
        text = "not enough memory"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    else:
        text = str(error)
    return text if path is None or str(path) in text else f"{path}: {text}"


def report_skipped(skipped: Iterable[Skipped]) -> None:
    for entry in skipped:
        note(f"skipped {entry.path}: {entry.reason}")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=os.fspath))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] | None = None) -> None:
    lines = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def print_facts(facts: Mapping[str, object]) -> None:
    """Names and values in two columns: the plain form of what `--json` prints."""
    print_table((name.replace("_", " "), _plain(value)) for name, value in facts.items() if value is not None)


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_plain(item)}" for name, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value)) or "none"
    return str(value)


def human_bytes(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return counted(round(count), "byte")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the fraction done, and draws it if a terminal is watching."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    with _bar(label, total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda fraction: bar.update(min(fraction, 1.0) - bar.n)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """The items, counted off on a bar if a terminal is watching."""
    return _bar(label, iterable=items, total=total, unit=" files") if sys.stderr.isatty() else items


def _bar(label: str, **settings: Any) -> Any:
    from tqdm import tqdm

    return tqdm(desc=label, leave=False, delay=_SECONDS_BEFORE_A_BAR, **settings)
