import threading

import pytest

from eigcodec.codec.tiles import map_tiles


@pytest.mark.parametrize("threads", [None, 1, 3, 50])
def test_results_come_in_order_and_no_thread_stays(threads):
    before = threading.active_count()
    assert map_tiles(str, range(20), threads) == list(map(str, range(20)))
    assert map_tiles(str, [], threads) == []
    assert threading.active_count() == before


def test_the_earliest_error_is_raised_and_no_more_work_starts():
    together, started = threading.Barrier(2, timeout=30), []

    def fail(tile):
        started.append(tile)
        together.wait()
        raise ValueError(tile)

    with pytest.raises(ValueError, match="0"):
        map_tiles(fail, range(9), 2)
    assert sorted(started) == [0, 1]
