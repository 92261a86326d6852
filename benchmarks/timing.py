"""Measuring time and peak memory."""

import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

from eigcodec.report.threads import one_thread as one_thread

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


def race(
    jobs: Mapping[Key, Callable[[], object]],
    rounds: int = 5,
    budget: float = 3.0,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[Key, float]:
    """Each job's median seconds, after one run to warm up. Jobs take turns, so that noise hits them alike.

    Rounds stop early once `budget` seconds are spent.
    """
    for job in jobs.values():
        job()
    times: dict[Key, list[float]] = {key: [] for key in jobs}
    deadline = clock() + budget
    for _ in range(rounds):
        for key, job in jobs.items():
            start = clock()
            job()
            times[key].append(clock() - start)
        if clock() > deadline:
            break
    return {key: statistics.median(seconds) for key, seconds in times.items()}


def median_seconds(job: Callable[[], object], rounds: int = 5, budget: float = 3.0) -> float:
    """`race` for a single job."""
    return race({"job": job}, rounds, budget)["job"]


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Measured[Result]:
    """Call a module-level function in a new process, whose peak memory is then that of the call alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure, function, arguments, dict(os.environ)).result()


def _measure(
    function: Callable[..., Result], arguments: Sequence[Any], environment: Mapping[str, str]
) -> Measured[Result]:
    os.environ.update(environment)  # The fork server has that of the first call.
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
