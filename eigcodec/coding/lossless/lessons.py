"""What the networks saw while an image was coded, paired with what they should have said."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.features import ROLES, input_count
from eigcodec.coding.lossless.wavefront import Examples

_BEYOND_ALL = 1e6


class Lessons(NamedTuple):
    inputs: NDArray[np.int16]
    """(samples, inputs), as the coder's network gets them."""
    targets: NDArray[np.float32]
    """(samples, 3): a level's two edges, in units from the linear prediction, and `unit / 2**log2(unit)`."""


def new_examples(samples: NDArray[np.uint16], spacing: int) -> Examples:
    height, width, channels = samples.shape
    shape = (-(-height * width // spacing), channels)
    inputs = np.zeros((*shape, input_count(min(channels, ROLES) - 1)), np.int16)
    return Examples(inputs, np.zeros((*shape, 2), np.int32), spacing)


def lessons_from(examples: Examples, samples: NDArray[np.uint16], peak: int, role: int) -> Lessons:
    """`samples` are the originals, however inexactly they were coded."""
    value = samples.reshape(-1, samples.shape[2])[:: examples.spacing, role].astype(np.float32)
    prediction, unit = examples.baselines[:, role].T
    low = np.where(value > 0, (16 * value - 8 - prediction) / unit, -_BEYOND_ALL)
    high = np.where(value < peak, (16 * value + 8 - prediction) / unit, _BEYOND_ALL)
    mantissa = 2 * np.frexp(unit)[0]  # The coder's logarithm is linear in this.
    targets = np.stack([low, high, mantissa / np.exp2(mantissa - 1)], axis=1, dtype=np.float32)
    return Lessons(examples.inputs[:, role, : input_count(role)].copy(), targets)
