"""Where packing runs: on any `concurrent.futures` executor. Tasks are pure, so the bytes are the same."""

import contextlib
import itertools
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from eigcodec.errors import EigError, MissingExtraError

Job = TypeVar("Job")
Result = TypeVar("Result")

_thread_state = threading.local()


class Workers(NamedTuple):
    executor: Executor
    size: int
    """How many tasks it runs at once."""

    def map(self, task: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Results in order. Unlike `Executor.map`, it holds only a few jobs and results at a time."""
        futures = (self.executor.submit(task, job) for job in jobs)
        running = deque(itertools.islice(futures, 2 * self.size))
        try:
            while running:
                result = running.popleft().result()
                running.extend(itertools.islice(futures, 1))
                yield result
        finally:
            for future in running:
                future.cancel()


def abandoned() -> threading.Event:
    """Set once nobody waits for this thread's task. A thread cannot be killed, so Ctrl-C depends on this."""
    return getattr(_thread_state, "abandoned", None) or threading.Event()


@contextlib.contextmanager
def local_threads(count: int) -> Iterator[Workers]:
    event = threading.Event()
    with ThreadPoolExecutor(count, initializer=lambda: setattr(_thread_state, "abandoned", event)) as pool:
        try:
            yield Workers(pool, count)
        finally:
            event.set()


@contextlib.contextmanager
def local_processes(count: int) -> Iterator[Workers]:
    """Slower to start than threads, but small images spend most of their time in Python."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield Workers(pool, count)
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                raise EigError("a worker process died, perhaps for lack of memory: try fewer (-j)") from error
            raise


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextlib.contextmanager
def dask_cluster(address: str) -> Iterator[Workers]:
    """The scheduler runs a lost worker's tasks again. Workers must see the images under the same paths."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MissingExtraError('--scheduler needs Dask: in a clone, run pip install ".[dask]"') from None
    try:
        client = Client(address, set_as_default=False)
    except ValueError as error:
        raise EigError(
            f"{address!r} is not a scheduler's address, such as tcp://host:8786: {error}"
        ) from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("waiting for a worker to join %s", address)
            client.wait_for_workers(1)
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
        except (KilledWorker, ModuleNotFoundError) as error:
            raise EigError(f"the cluster at {address} failed: {error}") from error
