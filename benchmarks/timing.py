"""Measuring time and peak memory."""

import json
import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from PIL import AvifImagePlugin
from threadpoolctl import threadpool_limits

Key = TypeVar("Key")
Result = TypeVar("Result")

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# A child's peak memory starts from its parent's, so commands are started from this small process.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss]))
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


class Measured(NamedTuple, Generic[Result]):
    result: Result
    seconds: float
    peak_bytes: int


def race(jobs: Mapping[Key, Callable[[], object]], rounds: int = 5, budget: float = 3.0) -> dict[Key, float]:
    """Each job's median seconds, after one run to warm up. Jobs take turns, so that noise hits them alike.

    Rounds stop early once `budget` seconds are spent.
    """
    for job in jobs.values():
        job()
    times: dict[Key, list[float]] = {key: [] for key in jobs}
    deadline = time.perf_counter() + budget
    for _ in range(rounds):
        for key, job in jobs.items():
            start = time.perf_counter()
            job()
            times[key].append(time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    return {key: statistics.median(seconds) for key, seconds in times.items()}


def median_seconds(job: Callable[[], object], rounds: int = 5, budget: float = 3.0) -> float:
    """`race` for a single job."""
    return race({"job": job}, rounds, budget)["job"]


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and AVIF to one thread. Starting AVIF's threads doubles its time on a small image."""
    before, AvifImagePlugin.DEFAULT_MAX_THREADS = AvifImagePlugin.DEFAULT_MAX_THREADS, 1
    try:
        with threadpool_limits(1):
            yield
    finally:
        AvifImagePlugin.DEFAULT_MAX_THREADS = before


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Measured[Result]:
    """Call a module-level function in a new process, whose peak memory is then that of the call alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure, function, arguments).result()


def _measure(function: Callable[..., Result], arguments: Sequence[Any]) -> Measured[Result]:
    start = time.perf_counter()
    result = function(*arguments)
    return Measured(result, time.perf_counter() - start, peak_bytes())


def run_command(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Cost:
    """Run a program once, from start to exit. It must succeed."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    finished = subprocess.run(launch, env=environment, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {finished.stderr}")
    seconds, peak = json.loads(finished.stdout)
    return Cost(seconds, peak * _RSS_UNIT)
