"""Small integer networks of dense layers and ReLU.

Numbers have FRACTION_BITS, but for the inputs of a layer: those are bytes with INPUT_BITS.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, quotient
from eigcodec.coding.simd import MAX_BYTE_WEIGHT, Vector, byte_product, interleave, log2, span, store, total
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Tables

FRACTION_BITS = 8
ONE = 1 << FRACTION_BITS
INPUT_BITS = 5
ZERO_FEATURE = 128
"""Features may be negative, so a first layer's inputs are offset by this."""
SUM_BITS = 2 * FRACTION_BITS
MAX_SCALE = 255
MAX_WIDTH = 256
MAX_DEPTH = 4

_TILE = 32
NARROW_TILE = 16

LAYER = np.dtype(
    [
        ("weights", np.int8, MAX_WIDTH * MAX_WIDTH),
        ("scales", np.int32, MAX_WIDTH),
        ("bias", np.int32, MAX_WIDTH),
        ("inputs", np.int64),
        ("outputs", np.int64),
        ("padding", np.int64, 6),  # Keeps every layer's weights on a cache line.
    ],
    align=True,
)


class Dense(NamedTuple):
    weights: NDArray[Any]
    """(inputs, outputs)"""
    scales: NDArray[Any]
    """For each output, what takes its sum of products to SUM_BITS."""
    bias: NDArray[Any]


def read_dense(tables: Tables, name: str, inputs: int, outputs: int | range) -> Dense:
    weights = checked_table(tables, f"{name}/weights", (inputs, outputs), -MAX_BYTE_WEIGHT, MAX_BYTE_WEIGHT)
    scales = checked_table(tables, f"{name}/scales", weights.shape[1:], 0, MAX_SCALE)
    bias = checked_table(tables, f"{name}/bias", weights.shape[1:])
    return Dense(*(table.astype(np.int32) for table in (weights, scales, bias)))


def read_hidden(tables: Tables, name: str, inputs: int) -> list[Dense]:
    """The layers name/0, name/1, ..., each a multiple of 32 wide."""
    layers = []
    for index in range(int(checked_table(tables, f"{name}/depth", (1,), 1, MAX_DEPTH)[0])):
        layers.append(read_dense(tables, f"{name}/{index}", inputs, range(_TILE, MAX_WIDTH + 1, _TILE)))
        inputs = len(layers[-1].bias)
    return layers


def aligned_records(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeroed records that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(count * dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + count * dtype.itemsize].view(dtype)


def fill_layers(records: NDArray[Any], layers: Sequence[Dense]) -> None:
    """Lay out a network whose first layer reads features. Outputs past a layer's last are very low."""
    for record, (weights, scales, bias) in zip(records, layers, strict=False):
        record["inputs"], record["outputs"] = weights.shape
        tile = _TILE if len(bias) > NARROW_TILE else NARROW_TILE
        padded = np.pad(weights, ((0, 0), (0, -len(bias) % tile)))
        record["weights"][: padded.size] = interleave(padded, tile, 4)
        record["scales"][: len(bias)] = scales
        record["bias"][: len(bias)], record["bias"][len(bias) :] = bias << FRACTION_BITS, -(2**31)
    weights, scales, _ = layers[0]
    records[0]["bias"][: len(scales)] -= ZERO_FEATURE * weights.sum(0) * scales


@inline
def store_features(features: NDArray[np.uint8], start: int, values: Vector) -> None:
    store(features, start, min(max((values >> FRACTION_BITS - INPUT_BITS) + ZERO_FEATURE, 0), 255))


@inline
def _tile_sums(layer: Any, inputs: NDArray[np.uint8], tile: int) -> Vector:
    sums = byte_product(inputs, layer.inputs, layer.weights, _TILE, tile)
    return sums * span(layer.scales, tile * _TILE, _TILE) + span(layer.bias, tile * _TILE, _TILE)


@inline
def apply_narrow(layer: Any, inputs: NDArray[np.uint8]) -> Vector:
    """The outputs of a layer that has at most NARROW_TILE."""
    sums = byte_product(inputs, layer.inputs, layer.weights, NARROW_TILE, 0)
    return sums * span(layer.scales, 0, NARROW_TILE) + span(layer.bias, 0, NARROW_TILE) >> FRACTION_BITS


@inline
def apply_linear(layer: Any, inputs: NDArray[np.uint8], outputs: NDArray[np.int32]) -> None:
    if layer.outputs <= NARROW_TILE:
        store(outputs, 0, apply_narrow(layer, inputs))
        return
    for tile in range(quotient(layer.outputs + _TILE - 1, _TILE)):
        store(outputs, tile * _TILE, _tile_sums(layer, inputs, tile) >> FRACTION_BITS)


@inline
def apply_hidden(layer: Any, inputs: NDArray[np.uint8], outputs: NDArray[np.uint8]) -> None:
    for tile in range(quotient(layer.outputs, _TILE)):
        values = _tile_sums(layer, inputs, tile) >> SUM_BITS - INPUT_BITS
        store(outputs, tile * _TILE, min(max(values, 0), 255))


@inline
def mean_size(values: Vector) -> int:
    return quotient(total(abs(values)), len(values))


@inline
def normalised(values: Vector, contrast: int, step_size: int) -> Vector:
    """Scale values, whose `mean_size` is `contrast`, to about 1, unless they are small beside the step."""
    return values * quotient(1 << 20, contrast + (step_size >> 6) + 1) >> 12


@inline
def log_ratios(contrasts: Vector, step_size: int) -> Vector:
    """Half the log of each contrast over the step, levelling off where that is small."""
    return log2(contrasts * 16 + (step_size >> 5)) - (log2(step_size) - 3 * ONE) >> 1
