import multiprocessing
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from eigcodec.codec.threads import map_on_threads


def threads_used(count):
    together = threading.Barrier(count, timeout=30)
    return set(map_on_threads(lambda _: (together.wait(), threading.get_native_id())[1], range(count), count))


@pytest.mark.parametrize("threads", [None, 1, 3, 50])
def test_results_come_in_order(threads):
    assert map_on_threads(str, range(20), threads) == list(map(str, range(20)))
    assert map_on_threads(str, [], threads) == []


def test_helpers_are_used_again_and_keep_nothing_of_their_work():
    first = threads_used(3)
    assert len(first) == 3
    assert threads_used(3) == first
    image = np.zeros(9)
    watched = weakref.ref(image)
    map_on_threads(image.item, range(9), 3)
    del image
    assert watched() is None


def test_calls_may_nest():
    assert map_on_threads(lambda count: len(threads_used(count)), [2, 3, 4], 3) == [2, 3, 4]


def test_a_fork_leaves_no_helper_behind_and_both_sides_start_their_own():
    threads_used(3)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert len(pool.submit(threads_used, 3).result(30)) == 3
    assert "eigcodec" not in [thread.name for thread in threading.enumerate()]
    assert len(threads_used(3)) == 3


def test_helpers_outlast_the_main_thread_but_do_not_keep_a_program_running():
    program = """
import threading
from eigcodec.codec.threads import map_on_threads
def late():
    threading.main_thread().join()
    print(map_on_threads(abs, [-1, -2], 2))
map_on_threads(abs, [-1, -2], 2)
threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60) == "[1, 2]\n"


def test_work_during_shutdown_needs_no_helper():
    program = """
import os
from eigcodec.codec.threads import map_on_threads
class Last:
    def __del__(self, write=os.write, run=map_on_threads):
        write(1, bytes(run(abs, [-65, -66], 2)))
last = Last()
map_on_threads(abs, [-1, -2], 2)
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"AB"


def test_the_earliest_error_is_raised_and_no_more_work_starts():
    together, started = threading.Barrier(2, timeout=30), []

    def fail(item):
        started.append(item)
        together.wait()
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"):
        map_on_threads(fail, range(9), 2)
    assert sorted(started) == [0, 1]
