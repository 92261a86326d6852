"""Printing results as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as it arrives, so a generator shows a long run's progress."""
    print(f"\n### {title}\n")
    _print_row(headings)
    _print_row(["---", *["---:"] * (len(headings) - 1)])
    for row in rows:
        _print_row(row)


def _print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(value: float | None, specification: str = ".3f") -> str:
    return "n/a" if value is None else format(value, specification)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s" if seconds >= 10 else f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else "1.00 s"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e7 else f"{count / 1e6:.2f} MB"


def machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("pillow", "numpy", "numba"))
    return (
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, {libraries}"
    )
