"""Small integer networks, run on eight samples at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, routine
from eigcodec.coding.simd import LANES, Vector, dot_pairs, load, splat, store

LAYERS = 3
ACTIVATION_BITS = 8
WEIGHT_BITS = 9
MAX_WIDTH = 128
TILE = 8
"""Outputs are summed this many at a time, so every layer has a multiple of it."""

INPUT_LIMIT = (16 << ACTIVATION_BITS) - 1
_HIDDEN_LIMIT = 2**15 - 1


class Networks(NamedTuple):
    weights: NDArray[np.int32]
    """In the order of use. For each tile: its biases, then its weights for each pair of inputs."""
    layers: NDArray[np.int64]
    """(networks, LAYERS, 3): where a layer's weights start, and its numbers of inputs and outputs."""


def pack_networks(networks: Sequence[Sequence[NDArray[Any]]]) -> Networks:
    """Each layer is an (inputs + 1, outputs) matrix whose last row is the bias, with even `inputs`."""
    parts: list[NDArray[np.int32]] = []
    layers = []
    for matrix in (matrix.astype(np.int32) for network in networks for matrix in network):
        padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % TILE)))
        rows = np.vstack([padded[-1] << ACTIVATION_BITS, (padded[:-1:2] & 0xFFFF) + (padded[1::2] << 16)])
        layers.append((sum(map(len, parts)), len(padded) - 1, padded.shape[1]))
        parts.append(rows.reshape(len(rows), -1, TILE).transpose(1, 0, 2).ravel())
    return Networks(np.concatenate(parts), np.array(layers, np.int64).reshape(-1, LAYERS, 3))


@inline
def _clamped_pair(values: NDArray[np.int32], pair: int, low: int, high: int) -> Vector:
    first = min(max(load(values, 2 * pair * LANES), low), high)
    second = min(max(load(values, (2 * pair + 1) * LANES), low), high)
    return (first & 0xFFFF) + (second << 16)


@inline
def _four(weights: NDArray[np.int32], at: int) -> tuple[Vector, Vector, Vector, Vector]:
    start = np.uint64(at)  # Unsigned indices spare the check for negative ones.
    return (
        splat(weights[start]),
        splat(weights[start + np.uint64(1)]),
        splat(weights[start + np.uint64(2)]),
        splat(weights[start + np.uint64(3)]),
    )


@inline
def _accumulate(sums: Any, pairs: Vector, weights: Any) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        sums[0] + dot_pairs(pairs, weights[0]),
        sums[1] + dot_pairs(pairs, weights[1]),
        sums[2] + dot_pairs(pairs, weights[2]),
        sums[3] + dot_pairs(pairs, weights[3]),
    )


@routine
def run_network(networks: Networks, number: int, values: NDArray[np.int32], pairs: NDArray[np.int32]) -> None:
    """Replace the inputs atop `values` (MAX_WIDTH, LANES) by the outputs. `pairs` is scratch."""
    weights = networks.weights
    for layer in range(LAYERS):
        at = networks.layers[number, layer, 0]
        pair_count = networks.layers[number, layer, 1] >> 1
        low, high = (0, _HIDDEN_LIMIT) if layer else (-INPUT_LIMIT, INPUT_LIMIT)
        for pair in range(pair_count):
            store(pairs, pair * LANES, _clamped_pair(values, pair, low, high))
        for first in range(0, networks.layers[number, layer, 2], TILE):
            left, right = _four(weights, at), _four(weights, at + 4)
            at += TILE
            for pair in range(pair_count):
                inputs = load(pairs, pair * LANES)
                left = _accumulate(left, inputs, _four(weights, at))
                right = _accumulate(right, inputs, _four(weights, at + 4))
                at += TILE
            for output, total in enumerate(left + right):
                store(values, (first + output) * LANES, total >> WEIGHT_BITS)
