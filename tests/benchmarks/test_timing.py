import itertools
import sys

import numpy as np
import pytest

from benchmarks.timing import race, run_command


def test_jobs_warm_up_and_then_take_turns():
    calls = []
    jobs = {name: lambda name=name: calls.append(name) for name in "ab"}
    assert race(jobs, rounds=2, budget=100, clock=itertools.count().__next__) == {"a": 1, "b": 1}
    assert calls == list("ababab")


def test_a_commands_peak_memory_is_its_own_and_not_the_callers():
    ballast = np.ones(200_000_000, np.uint8)
    peak = run_command([sys.executable, "-S", "-c", "b'x' * 60_000_000"]).peak_bytes
    assert 60_000_000 < peak < ballast.nbytes


def test_a_failed_command_is_not_timed():
    with pytest.raises(RuntimeError, match="the cause"):
        run_command([sys.executable, "-S", "-c", "raise SystemExit('the cause')"])
