"""Least-squares weights for the linear predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.features import EARLIER_TAPS, LINEAR_BITS, OWN_TAPS, ROLES
from eigcodec.coding.lossless.window import HERE, MARGIN, NORTH, TAPS, WEST
from eigcodec.coding.tables import rounded

_ROUNDS = 2
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def neighbourhoods(samples: NDArray[Any], count: int) -> NDArray[np.float32]:
    """(channels, taps, up to `count` pixels) from all over an image, each less its western tap."""
    height, width, channels = samples.shape
    rows, columns = max(height - MARGIN, 0), max(width - 2 * MARGIN, 0)
    numbers = np.arange(min(count, rows * columns))
    ys = MARGIN + numbers * rows // max(len(numbers), 1)
    xs = MARGIN + (numbers * _GOLDEN_RATIO % 1 * columns).astype(int)
    pixels = samples.reshape(-1, channels).take((TAPS @ (width, 1))[:, None] + ys * width + xs, axis=0)
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
    return planes - planes[:, WEST, None]


def fit_weights(taps: NDArray[np.float32], channel: int, max_error: int = 0) -> NDArray[np.int16]:
    """Weigh each pixel down by its own error, since bits grow only with the logarithm of that."""
    sources: Sequence[int] = [0, channel - 1][: min(channel, ROLES - 1)]
    inputs = np.vstack([taps[channel, OWN_TAPS], *(taps[source, EARLIER_TAPS] for source in sources)])
    target = taps[channel, HERE].astype(np.float64)
    # The decoder's neighbours carry the quantiser's noise, which these lack.
    noise = (np.eye(len(inputs)) + 1) * (max_error * (max_error + 1) / 3 + 1e-3)
    errors = np.abs(target - taps[channel, NORTH] / 2)
    for _ in range(_ROUNDS):
        trust = 1 / (errors + errors.sum() / max(len(errors), 1) + 1)
        weighted = inputs * trust
        weights = np.linalg.solve(weighted @ inputs.T + noise * (trust.sum() + 1), weighted @ target)
        errors = np.abs(target - weights @ inputs)
    return rounded(weights, 1 << LINEAR_BITS)
