"""A large image carries its own adjustments to the basis's networks: four bits for each weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.lessons import Lessons
from eigcodec.coding.tables import rounded

Network = Sequence[NDArray[Any]]

_NOTCH = 12
_MIDDLE = 8
_RATE = 0.007


def adjustment_length(network: Network) -> int:
    return (sum(layer.size for layer in network) + 1) // 2


def tune(network: Network, lessons: Lessons, steps: int) -> bytes:
    from eigcodec.coding.lossless.descent import descend  # Only large images wait for scipy.

    tuned = descend(network, lessons, steps, _RATE, np.random.default_rng(0))
    changes = np.concatenate(
        [(new.astype(int) - old).ravel() for new, old in zip(tuned, network, strict=True)]
    )
    notches = np.clip(np.rint(changes / _NOTCH) + _MIDDLE, 0, 15).astype(np.uint8)
    notches = np.pad(notches, (0, len(notches) % 2))
    return (notches[::2] | notches[1::2] << 4).tobytes()


def adjusted(network: Network, adjustment: bytes) -> Network:
    packed = np.frombuffer(adjustment, np.uint8).astype(int)
    changes = (np.stack([packed & 15, packed >> 4], axis=1).ravel() - _MIDDLE) * _NOTCH
    parts = np.split(changes, np.cumsum([layer.size for layer in network]))
    return [rounded(layer + part.reshape(layer.shape)) for layer, part in zip(network, parts, strict=False)]
