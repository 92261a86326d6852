import numpy as np
import pytest

from eigcodec.collection.search.error_rates import ErrorRates


def rates(genuine, impostor):
    return ErrorRates(np.array(genuine, float), np.array(impostor, float))


def test_a_worked_example():
    example = rates([1, 2, 3, 6], [4, 5, 7, 8])
    assert example.outcomes(4) == (3, 1, 3, 1)
    assert (example.false_accept(5), example.false_reject(5)) == (0.5, 0.25)
    assert example.equal_error_rate == 0.25
    assert example.best_threshold == 3.5


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"), [([1, 2], [3, 4], 0), ([3, 4], [1, 2], 1), ([1, 1], [1, 1], 0.5)]
)
def test_equal_error_rate_at_the_extremes(genuine, impostor, expected):
    assert rates(genuine, impostor).equal_error_rate == expected
