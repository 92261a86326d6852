"""Floating-point twins of the integer networks, and Adam to fit them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.network import INPUT_BITS, MAX_SCALE, ONE, SUM_BITS, ZERO_FEATURE, Dense
from eigcodec.coding.simd import MAX_BYTE_WEIGHT
from eigcodec.coding.tables import rounded

Floats = NDArray[np.float32]

_BATCH = 256
_MOMENTUM = 0.9
_MEMORY = 0.99
_WEIGHT_DECAY = 0.02
_WEIGHT_ONE = 1 << SUM_BITS - INPUT_BITS
_INPUT_ONE = np.float32(1 << INPUT_BITS)

MAX_WEIGHT = MAX_BYTE_WEIGHT * MAX_SCALE / _WEIGHT_ONE


class Parameter:
    def __init__(self, value: NDArray[Any]) -> None:
        self.value = value.astype(np.float32)
        self._mean = np.zeros_like(self.value)
        self._square = np.zeros_like(self.value)
        self._updates = 0

    def descend(self, gradient: Floats, rate: float) -> None:
        self._updates += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += max(1 - _MEMORY, 1 / self._updates) * (gradient * gradient - self._square)
        # The floor keeps idle weights out of the slow subnormal range.
        np.maximum(self._square, 1e-12, out=self._square)
        self._mean += 1e-20
        self.value -= rate * self._mean / np.sqrt(self._square)


class Layer:
    def __init__(self, weights: NDArray[Any], bias: NDArray[Any]) -> None:
        self.weights, self.bias = Parameter(weights), Parameter(bias)

    @classmethod
    def of(cls, dense: Dense) -> "Layer":
        return cls(dense.weights * dense.scales / _WEIGHT_ONE, dense.bias / ONE)

    def forward(self, inputs: Floats) -> Floats:
        return inputs @ self.weights.value + self.bias.value

    def descend(self, inputs: Floats, gradient: Floats, rate: float) -> None:
        self.weights.value *= 1 - _WEIGHT_DECAY * rate
        self.weights.descend(inputs.T @ gradient, rate)
        self.bias.descend(gradient.sum(0), rate)

    def backward(self, inputs: Floats, gradient: Floats, rate: float) -> Floats:
        """Take a step, and return the gradient at the inputs."""
        before = gradient @ self.weights.value.T
        self.descend(inputs, gradient, rate)
        return before

    def tables(self, name: str) -> dict[str, NDArray[np.int16]]:
        weights = self.weights.value * _WEIGHT_ONE
        scales = np.ceil(np.abs(weights).max(0) / MAX_BYTE_WEIGHT).clip(1, MAX_SCALE)
        return {
            f"{name}/weights": rounded(weights / scales).clip(-MAX_BYTE_WEIGHT, MAX_BYTE_WEIGHT),
            f"{name}/scales": rounded(scales),
            f"{name}/bias": rounded(self.bias.value, ONE),
        }


class Hidden:
    """A stack of ReLU layers."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = list(layers)

    def forward(self, inputs: NDArray[Any]) -> Floats:
        self._activations = [inputs]
        for layer in self.layers:
            self._activations.append(self._activated(layer.forward(self._activations[-1])))
        return self._activations[-1]

    def _activated(self, sums: Floats) -> Floats:
        return np.maximum(sums, 0)

    def backward(self, gradient: Floats, rate: float) -> None:
        for index in range(len(self.layers) - 1, 0, -1):
            gradient *= self._activations[index + 1] > 0
            gradient = self.layers[index].backward(self._activations[index], gradient, rate)
        self.layers[0].descend(self._activations[0], gradient * (self._activations[1] > 0), rate)


class ByteHidden(Hidden):
    """A stack that takes features, and rounds and limits its activations, as the integer one does."""

    def forward(self, inputs: NDArray[Any]) -> Floats:
        return super().forward((inputs - np.float32(ZERO_FEATURE)) / _INPUT_ONE)

    def _activated(self, sums: Floats) -> Floats:
        return np.floor(sums * _INPUT_ONE).clip(0, 255) / _INPUT_ONE

    def tables(self, name: str) -> dict[str, NDArray[np.int16]]:
        tables = {f"{name}/depth": rounded([len(self.layers)])}
        for index, layer in enumerate(self.layers):
            tables |= layer.tables(f"{name}/{index}")
        return tables


def random_hidden(name: str, inputs: int, widths: Sequence[int], rng: np.random.Generator) -> dict[str, Any]:
    layers = [
        Layer(rng.normal(0, 1 / np.sqrt(before), (before, width)), np.zeros(width))
        for before, width in zip([inputs, *widths], widths, strict=False)
    ]
    return ByteHidden(layers).tables(name)


def batches(count: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """One shuffled pass. Less than a batch is too little to learn from."""
    order = rng.permutation(count)
    for start in range(0, count - _BATCH + 1, _BATCH):
        yield order[start : start + _BATCH]
