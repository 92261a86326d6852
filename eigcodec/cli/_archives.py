"""The archive halves of `info` and `verify`, and what the archive commands share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from eigcodec.cli._console import describe, progress
from eigcodec.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_ITEMS_A_TASK = 64
_FEWEST_TASKS = 64

archive_path = click.Path(dir_okay=False, path_type=Path)
output = click.option("-o", "--output", type=archive_path, required=True, help="The .eiga file.")


def outcomes(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, threads: int | None = None
) -> Iterator[Result | OSError]:
    """The result or the error for each item, in order. Members are small, so a task takes several."""
    from eigcodec.collection.workers import local_threads

    def attempt(item: Item) -> Result | OSError:
        try:
            return work(item)
        except OSError as error:
            return error

    size = min(len(items) // _FEWEST_TASKS + 1, _MOST_ITEMS_A_TASK)
    starts = range(0, len(items), size)
    with local_threads(threads or usable_cores()) as workers, progress(label) as update:
        parts = workers.map(lambda start: list(map(attempt, items[start : start + size])), starts)
        for start, part in zip(starts, parts, strict=True):
            yield from part
            update(start / len(items))


def archive_facts(path: Path) -> dict[str, Any]:
    from eigcodec.collection.contents import contents

    return contents(path)


def verify_archive(path: Path, against: Path | None = None) -> tuple[dict[str, Any], list[str]]:
    """Facts, and a line for each problem."""
    from eigcodec.collection.archive import Archive
    from eigcodec.collection.verifying import check_structure, compare, find_originals

    archive = Archive(path)
    problems = list(check_structure(archive.files[0]))
    decoded = outcomes(lambda number: archive.picture(number).size, range(len(archive)), "verifying")
    damaged = [describe(outcome) for outcome in decoded if isinstance(outcome, OSError)]
    facts: dict[str, Any] = {"members": len(archive), "damaged_members": len(damaged)}
    problems += damaged
    if against is None:
        return facts, problems

    sources, others = find_originals(archive, against)
    results = list(outcomes(lambda source: compare(archive, source), sources, "comparing"))
    problems += [describe(result) for result in results if isinstance(result, OSError)]
    problems += [f"{entry.path}: {entry.reason}" for entry in others if entry.unreadable]
    if not sources:
        problems.append(f"{against}: there are no images to compare with")
    matches = [result for result in results if not isinstance(result, OSError)]
    lossy = [match.psnr for match in matches if match.psnr < math.inf]
    return facts | {
        "originals": len(sources),
        "matching": len(matches),
        "identical": len(matches) - len(lossy) - sum(m.resized and m.psnr == math.inf for m in matches),
        "mean_psnr": sum(lossy) / len(lossy) if lossy else None,
        "lowest_psnr": min(lossy, default=None),
        "resized": sum(match.resized for match in matches),
        "stripped": sum(match.stripped for match in matches),
        "other_files_not_in_the_archive": [str(entry.path) for entry in others if entry.path != path],
    }, problems
