"""Working through many files: on all cores, one bad file apart from the rest, with totals at the end."""

from __future__ import annotations

import errno
import functools
import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from eigcodec.cli._console import counted, describe, note, report_skipped, track

if TYPE_CHECKING:
    from eigcodec.images.finding import Skipped, Source

T = TypeVar("T")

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
    ) -> Iterator[tuple[Source, T]]:
        """Give the result of each source that doesn't fail, in order."""
        outcomes = track(_outcomes(work, sources, threads), label, len(sources))
        for source, outcome in zip(sources, outcomes, strict=True):
            try:
                result = outcome()
            except (OSError, MemoryError) as error:
                self.fail(source, error)
            else:
                yield source, result

    def finish(self, done: int) -> None:
        if self.failures:
            if done + self.failures > 1:
                note(f"error: {counted(self.failures, 'file')} failed")
            sys.exit(1)


def require_some(sources: Sequence[Source], what: str) -> None:
    if not sources:
        raise click.ClickException(f"found no {what}")


def _outcomes(
    work: Callable[[Source], T], sources: Sequence[Source], threads: int
) -> Iterator[Callable[[], T]]:
    """For each source, a function that waits for its result. Only a few results are held at a time."""
    if threads == 1 or len(sources) == 1:
        yield from (functools.partial(work, source) for source in sources)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        futures = (pool.submit(work, source) for source in sources)
        running = deque(itertools.islice(futures, 2 * threads))
        while running:
            running.extend(itertools.islice(futures, 1))
            yield running.popleft().result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
