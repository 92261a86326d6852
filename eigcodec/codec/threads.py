"""Sharing work between the calling thread and helpers that wait between calls.

Starting a thread takes as long as decoding thirty small images, so helpers are kept. They are not an
executor's, which would refuse work once the main thread has ended, and hang in a forked child.
"""

import numbers
import os
import sys
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import TypeVar

from eigcodec.cores import usable_cores
from eigcodec.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_DEFAULT_THREADS = 8
"""Each thread holds a tile's scratch space, which on many cores would outweigh the image."""


def thread_count(threads: int | None) -> int:
    """What a `threads=` argument means."""
    if threads is not None and not (isinstance(threads, int | numbers.Integral) and threads >= 1):
        raise OptionError(f"threads must be a whole number of at least 1, not {threads!r}")
    return threads or min(usable_cores(), _MOST_DEFAULT_THREADS)


def map_on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> list[Result]:
    """Results in order, or the earliest error. The caller is one of the threads."""
    count = 1 if threads is None and len(items) == 1 else min(thread_count(threads), len(items))
    if count <= 1 or sys.is_finalizing():  # At shutdown, helpers cannot run.
        return list(map(work, items))
    turns = iter(range(len(items)))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def take_turns() -> None:
        while not errors and (turn := next(turns, None)) is not None:
            try:
                results[turn] = work(items[turn])
            except BaseException as error:
                errors[turn] = error

    finished: SimpleQueue[None] = SimpleQueue()
    for _ in range(count - 1):
        (_idle_helper() or _Helper()).jobs.put((take_turns, finished))
    take_turns()
    for _ in range(count - 1):
        finished.get()
    if errors:
        raise errors[min(errors)]
    return [results[turn] for turn in range(len(items))]


class _Helper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="eigcodec", daemon=True)
        self.jobs: SimpleQueue[tuple[Callable[[], None], SimpleQueue[None]] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while job := self.jobs.get():
            work, finished = job
            work()
            del job, work  # They would keep the caller's images in memory.
            _idle.append(self)
            finished.put(None)


_idle: list[_Helper] = []


def _idle_helper() -> _Helper | None:
    try:
        return _idle.pop()
    except IndexError:
        return None


def _dismiss_helpers() -> None:
    for helper in iter(_idle_helper, None):
        helper.jobs.put(None)
        helper.join()


if hasattr(os, "register_at_fork"):
    # A process should have one thread when it forks, and its child has none of the others.
    os.register_at_fork(before=_dismiss_helpers, after_in_child=_idle.clear)
