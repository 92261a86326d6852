"""Fit one network by gradient descent on the very code length that the coder will pay."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from eigcodec.coding.learning.descent import Hidden, Layer
from eigcodec.coding.lossless.distribution import CELLS, CELLS_PER_SCALE, SHAPES
from eigcodec.coding.lossless.lessons import Lessons
from eigcodec.coding.lossless.network import ACTIVATION_BITS, WEIGHT_BITS
from eigcodec.coding.lossless.wavefront import LOG_SCALE, MEAN, SHAPE
from eigcodec.coding.rangecoder import TOTAL
from eigcodec.coding.tables import rounded

Floats = NDArray[Any]

_BATCH = 512
_TAIL_WIDTH = 1.25
_TAIL_BIAS = -1.5
_SHAPE_LIMIT = (SHAPES - 1) / 2
_LEAST_PROBABILITY = 2.0**-24
_OUTPUT_LIMITS = np.array([[64], [6], [_SHAPE_LIMIT]], np.float32)
_MAX_GRADIENT = 16
_WARM_UP_STEPS = 100


def _mixture(z: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
    """A Gaussian with tails of Student's t: its cumulative curve, and that curve's slopes in z and shape."""
    share = 1 / (1 + np.exp(-_TAIL_BIAS - shape))
    square = z * z
    root = 1 / np.sqrt(2 * _TAIL_WIDTH**2 + square)
    core = ndtr(z)
    excess = share * (0.5 + 0.5 * z * root - core)
    core_density = np.exp(-0.5 * np.minimum(square, 100)) * (2 * np.pi) ** -0.5
    density = core_density + share * (_TAIL_WIDTH**2 * root * root * root - core_density)
    return core + excess, density, excess * (1 - share)


def shape_shares() -> NDArray[np.int16]:
    """The coder's table of the distributions that the networks are fitted to."""
    z = (np.arange(CELLS + 1) - CELLS // 2) / CELLS_PER_SCALE
    curves, _, _ = _mixture(z, np.arange(SHAPES)[:, None] - _SHAPE_LIMIT)
    return np.diff(rounded(curves - curves[:, :1], TOTAL - 1))


def _gradient(outputs: Floats, targets: Floats) -> Floats:
    """Of each sample's code length, in nats. All three are (3, batch)."""
    bounded = np.clip(outputs, -_OUTPUT_LIMITS, _OUTPUT_LIMITS)
    inverse_scale = targets[2] * np.exp2(-bounded[LOG_SCALE])
    z = (targets[:2] - bounded[MEAN]) * inverse_scale
    curve, density, by_shape = _mixture(z.astype(np.float64), bounded[SHAPE])
    gradient = np.empty_like(bounded)
    gradient[MEAN] = (density[1] - density[0]) * inverse_scale
    gradient[LOG_SCALE] = (density[1] * z[1] - density[0] * z[0]) * np.log(2)
    gradient[SHAPE] = by_shape[0] - by_shape[1]
    gradient /= curve[1] - curve[0] + _LEAST_PROBABILITY
    # Past its limit an output has no effect, and nothing else would stop it from running away.
    return np.clip(gradient, -_MAX_GRADIENT, _MAX_GRADIENT) + 0.05 * (outputs - bounded)


def random_network(widths: Sequence[int], rng: np.random.Generator) -> list[NDArray[np.int16]]:
    """One that leaves the linear prediction as it is, to start from."""
    layers = [rng.normal(0, inputs**-0.5, (inputs + 1, outputs)) for inputs, outputs in pairwise(widths)]
    layers[0] /= 2
    layers[-1][:] = 0
    return [rounded(layer, 1 << WEIGHT_BITS) for layer in layers]


def descend(
    network: Sequence[NDArray[Any]], lessons: Lessons, steps: int, rate: float, rng: np.random.Generator
) -> list[NDArray[np.int16]]:
    """Adam, with a rate that falls to nothing."""
    *early, head = (Layer(layer[:-1] / 2**WEIGHT_BITS, layer[-1] / 2**WEIGHT_BITS) for layer in network)
    hidden = Hidden(early)
    for step in range(steps):
        batch = rng.integers(len(lessons.inputs), size=_BATCH)
        pace = rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        features = hidden.forward(lessons.inputs.take(batch, axis=0) * np.float32(2**-ACTIVATION_BITS))
        outputs, targets = head.forward(features), lessons.targets.take(batch, axis=0)
        gradient = _gradient(outputs.T.copy(), targets.T.copy())
        hidden.backward(head.backward(features, gradient.T, pace), pace)
    layers = [*hidden.layers, head]
    return [rounded(np.vstack([layer.weights.value, layer.bias.value]), 1 << WEIGHT_BITS) for layer in layers]
