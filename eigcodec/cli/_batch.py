"""Working through many files: on all cores, one bad file apart from the rest, with totals at the end."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import click
from PIL import Image

from eigcodec.cli._console import counted, describe, note, report_skipped, track

if TYPE_CHECKING:
    from eigcodec.images.finding import Skipped, Source

T = TypeVar("T")

FEWEST_FOR_PROCESSES = 4000
"""Threads share the Python around each small file. A process takes a second to start, and then doesn't."""

_BYTES_A_TASK = 64_000
_FILES_A_TASK = 100
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class Batch:
    """Names each failure as it happens, and remembers it for the exit status."""

    def __init__(self, skipped: Sequence[Skipped] = ()) -> None:
        report_skipped(skipped)
        self.failures = sum(entry.unreadable for entry in skipped)

    def fail(self, source: Source, error: BaseException) -> None:
        if getattr(error, "errno", None) in _DISK_FULL or isinstance(error, BrokenPipeError):
            raise error  # Every later file would fail in the same way.
        self.failures += 1
        note(f"error: {describe(error, source.path)}")

    def run(
        self, work: Callable[[Source], T], sources: Sequence[Source], label: str, threads: int
    ) -> Generator[tuple[Source, T]]:
        """Give the result of each source that doesn't fail, in order. `work` must pickle."""
        with contextlib.closing(_outcomes(work, sources, threads)) as outcomes:
            for source, outcome in zip(sources, track(outcomes, label, len(sources)), strict=True):
                if isinstance(outcome, OSError | MemoryError):
                    self.fail(source, outcome)
                else:
                    yield source, outcome

    def finish(self, done: int) -> None:
        if self.failures:
            if done + self.failures > 1:
                note(f"error: {counted(self.failures, 'file')} failed")
            sys.exit(1)


def require_some(sources: Sequence[Source], what: str) -> None:
    if not sources:
        raise click.ClickException(f"found no {what}")


def apply_pixel_limit() -> None:
    """Pillow's own limit is the lower one, and a command line has no other way to raise it."""
    if os.environ.get("EIGCODEC_MAX_PIXELS"):
        from eigcodec.format.limits import limits

        Image.MAX_IMAGE_PIXELS = -(-limits.max_pixels // 2)  # Pillow refuses at twice its setting.


def _outcomes(
    work: Callable[[Source], T], sources: Sequence[Source], threads: int
) -> Generator[T | OSError | MemoryError]:
    if threads == 1 or len(sources) == 1:
        yield from (_attempt(work, source) for source in sources)
        return
    from eigcodec.collection.workers import local_processes, local_threads

    pool = local_processes if len(sources) >= FEWEST_FOR_PROCESSES else local_threads
    with pool(threads) as workers:
        for outcomes in workers.map(functools.partial(_attempt_all, work), _tasks(sources)):
            yield from outcomes


def _tasks(sources: Sequence[Source]) -> Iterator[list[Source]]:
    """A large file is a task by itself. Small ones share one, or handing them over would cost the most."""
    task: list[Source] = []
    size = 0
    for source in sources:
        task.append(source)
        with contextlib.suppress(OSError):
            size += source.path.stat().st_size
        if size >= _BYTES_A_TASK or len(task) >= _FILES_A_TASK:
            yield task
            task, size = [], 0
    yield task


def _attempt_all(work: Callable[[Source], T], sources: Sequence[Source]) -> list[T | OSError | MemoryError]:
    apply_pixel_limit()  # This may be another process.
    return [_attempt(work, source) for source in sources]


def _attempt(work: Callable[[Source], T], source: Source) -> T | OSError | MemoryError:
    try:
        return work(source)
    except (OSError, MemoryError) as error:
        return error
