"""The 5/3 wavelet, scaled to be nearly orthonormal, for storing smooth tables in few bytes.

Each axis is split all the way down, the coarsest values first. Along three colour channels, that
separates luma from chroma. The inverse is exact 32-bit integer arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LOW_QUARTERS = 3
_HIGH_QUARTERS = 5


def forward(values: NDArray[Any], axes: Sequence[int]) -> NDArray[np.float32]:
    result = values.astype(np.float32)
    for axis in reversed(axes):
        line = np.moveaxis(result, axis, 0)
        for length in _lengths(len(line)):
            even, odd = line[0:length:2].copy(), line[1:length:2].copy()
            odd -= _beside_odd(even, len(odd)) / 2
            even += _beside_even(odd, len(even)) / 4
            line[: len(even)] = even * (4 / _LOW_QUARTERS)
            line[len(even) : length] = odd * (4 / _HIGH_QUARTERS)
    return result


def inverse(coefficients: NDArray[np.int32], axes: Sequence[int]) -> NDArray[np.int32]:
    result = coefficients
    for axis in axes:
        line = np.moveaxis(result, axis, 0).copy()
        for length in reversed(_lengths(len(line))):
            half = (length + 1) // 2
            even = (line[:half] * _LOW_QUARTERS + 2) >> 2
            odd = (line[half:length] * _HIGH_QUARTERS + 2) >> 2
            even -= (_beside_even(odd, len(even)) + 2) >> 2
            odd += _beside_odd(even, len(odd)) >> 1
            line[0:length:2], line[1:length:2] = even, odd
        result = np.moveaxis(line, 0, axis)
    return result


def _lengths(length: int) -> list[int]:
    """The lengths that are split in turn: 5 gives 5, 3, 2."""
    return [length, *_lengths((length + 1) // 2)] if length > 1 else []


def _beside_odd(even: NDArray[Any], count: int) -> NDArray[Any]:
    """The sum of each odd value's two even neighbours, mirrored at the end."""
    padded = np.concatenate([even, even[-1:]])
    return padded[:count] + padded[1 : count + 1]


def _beside_even(odd: NDArray[Any], count: int) -> NDArray[Any]:
    padded = np.concatenate([odd[:1], odd, odd[-1:]])
    return padded[:count] + padded[1 : count + 1]
