import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.integers import read_integers, write_integers
from eigcodec.coding.magnitudes import MAX_MAGNITUDE, cumulative_of
from eigcodec.coding.rangecoder import TOTAL, finish, new_reader, new_writer

seeded = settings(derandomize=True, deadline=None, max_examples=100)

fields = st.integers(0, 15).flatmap(lambda count: st.tuples(st.just(count), st.integers(0, 2**count - 1)))


@seeded
@given(st.lists(fields))
def test_raw_bits_come_back_and_waste_less_than_a_byte(values):
    writer = new_writer(2 * len(values))
    for count, value in values:
        put_bits(writer, count, value)
    data = finish(writer)
    reader = new_reader(data)
    assert [take_bits(reader, count) for count, _ in values] == [value for _, value in values]
    assert len(data) <= -(-sum(count for count, _ in values) // 8)


@seeded
@given(st.lists(st.tuples(st.integers(-MAX_MAGNITUDE, MAX_MAGNITUDE), st.integers(0, 2**31)), min_size=1))
def test_any_integer_comes_back_under_any_spread(pairs):
    values, spreads = np.array(pairs).T
    writer = new_writer(4 * len(values))
    write_integers(writer, values, spreads)
    assert (read_integers(new_reader(finish(writer)), spreads) == values).all()


@pytest.mark.parametrize("deviation", [1, 10, 1000])
def test_gaussian_integers_cost_little_more_than_their_entropy(deviation):
    values = np.rint(np.random.default_rng(0).normal(0, deviation, 50_000)).astype(int)
    spreads = np.full(len(values), 256 * deviation)
    writer = new_writer(4 * len(values))
    write_integers(writer, values, spreads)
    data = finish(writer)
    assert 8 * len(data) / len(values) < np.log2(4.133 * deviation) + 0.2
    # So long a stream also has carries through bytes of 255.
    assert (read_integers(new_reader(data), spreads) == values).all()


def test_a_full_buffer_is_an_error_and_not_a_short_stream():
    writer = new_writer(4)
    for _ in range(20):
        put_bits(writer, 15, 12345)
    with pytest.raises(OverflowError):
        finish(writer)


@pytest.mark.parametrize("weights", [[0, 0, 0], [1, 0, 0], [0, 0, 32767], [5, 5, 5]])
def test_every_symbol_keeps_a_share(weights):
    cumulative = cumulative_of(np.array(weights)).astype(int)
    assert (cumulative[0], cumulative[-1]) == (0, TOTAL)
    assert np.diff(cumulative[: len(weights) + 1]).min() >= 1
