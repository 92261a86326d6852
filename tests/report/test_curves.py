import math

import pytest

from eigcodec.report.curves import Curve, bd_rate, break_even, psnr_range, size_ratio


def doubling(size_at_30, low=24, high=48):
    """Twice the bytes for each 6 dB: a straight line in the domain that is interpolated."""
    return Curve((size_at_30 * 2 ** ((psnr - 30) / 6), psnr) for psnr in range(low, high + 1, 3))


def test_log_bytes_are_interpolated():
    assert doubling(100).size_at(31) == pytest.approx(100 * 2 ** (1 / 6))


def test_below_its_range_a_curve_gives_its_smallest_file_and_above_it_nothing():
    curve = doubling(100, 36, 42)
    assert curve.size_at(30) == pytest.approx(200)
    assert curve.size_at(42.1) is None


def test_beaten_and_repeated_points_are_dropped():
    curve = Curve([(100, 30), (150, 29), (100, 28), (200, 36), (250, 36)])
    assert (curve.sizes, curve.qualities) == ([100, 200], [30, 36])


def test_a_curve_of_one_point_works():
    curve = Curve([(20, 60), (20, 60)])
    assert curve.size_at(35) == 20
    assert bd_rate(curve, doubling(100)) == (None, None)


def test_the_size_ratio_takes_the_smallest_rival_at_each_point():
    stops_at_33, dearer = doubling(100, high=33), doubling(200)
    expected = math.exp((4 * math.log(0.5) + 7 * math.log(0.25)) / 11)
    assert size_ratio(doubling(50), [stops_at_33, dearer], psnr_range()) == pytest.approx(expected)


def test_there_is_no_size_ratio_for_a_curve_that_stops_short():
    assert size_ratio(doubling(50, high=39), [doubling(100)], psnr_range()) is None
    assert size_ratio(doubling(50), [], psnr_range()) is None


def test_bd_rate_is_taken_over_the_overlap():
    rate = bd_rate(doubling(75, 27, 42), doubling(100, 33, 48))
    assert rate.change == pytest.approx(-0.25)
    assert rate.overlap == (33, 42)


def test_bd_rate_needs_enough_overlap():
    assert bd_rate(doubling(75, high=36), doubling(100, low=33)) == (None, (33, 36))


@pytest.mark.parametrize(("size", "expected"), [(70, 34), (100, None), (120, None)])
def test_break_even(size, expected):
    assert break_even(1000, size, 100) == expected
