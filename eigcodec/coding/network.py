"""Small integer networks of dense layers and ReLU. Weights and activations have 8 fraction bits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, routine
from eigcodec.coding.simd import LANES, interleave, load, log2, multiply_add, splat, store, total
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Tables

FRACTION_BITS = 8
ONE = 1 << FRACTION_BITS
MAX_WIDTH = 256
MAX_DEPTH = 4

_TILE = 32
_NARROW_TILE = 16
_MAX_INPUTS = 320

LAYER = np.dtype(
    [
        ("weights", np.int16, _MAX_INPUTS * MAX_WIDTH),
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
    bias: NDArray[Any]


def read_dense(tables: Tables, name: str, inputs: int) -> Dense:
    weights = checked_table(tables, f"{name}/weights", (inputs, range(1, MAX_WIDTH + 1)))
    return Dense(weights, checked_table(tables, f"{name}/bias", (weights.shape[1],)))


def read_hidden(tables: Tables, name: str, inputs: int) -> list[Dense]:
    """The layers name/0, name/1, ..., each a multiple of 32 wide."""
    layers = []
    for index in range(int(checked_table(tables, f"{name}/depth", (1,), 1, MAX_DEPTH)[0])):
        checked_table(tables, f"{name}/{index}/bias", (range(_TILE, MAX_WIDTH + 1, _TILE),))
        layers.append(read_dense(tables, f"{name}/{index}", inputs))
        inputs = len(layers[-1].bias)
    return layers


def aligned_records(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeroed records that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(count * dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + count * dtype.itemsize].view(dtype)


def pack_layers(layers: Sequence[Dense]) -> NDArray[Any]:
    records = aligned_records(len(layers), LAYER)
    for record, (weights, bias) in zip(records, layers, strict=True):
        record["inputs"], record["outputs"] = weights.shape
        tile = _TILE if len(bias) > _NARROW_TILE else _NARROW_TILE
        padded = np.pad(weights, ((0, 0), (0, -len(bias) % tile)))
        record["weights"][: padded.size] = interleave(padded, tile)
        record["bias"][: len(bias)] = bias.astype(np.int32) << FRACTION_BITS
    return records


@inline
def apply_linear(layer: Any, inputs: NDArray[np.int16], sums: NDArray[np.int32]) -> None:
    """Leave the layer's outputs in `sums`, with twice FRACTION_BITS."""
    if layer.outputs <= _NARROW_TILE:
        for lane in range(0, _NARROW_TILE, LANES):
            store(sums, lane, load(layer.bias, lane))
        multiply_add(sums, layer.weights, inputs, layer.inputs, _NARROW_TILE, 0)
        return
    for tile in range((layer.outputs + _TILE - 1) // _TILE):
        for lane in range(0, _TILE, LANES):
            store(sums, tile * _TILE + lane, load(layer.bias, tile * _TILE + lane))
        multiply_add(sums, layer.weights, inputs, layer.inputs, _TILE, tile)


@routine
def apply_hidden(
    layer: Any, inputs: NDArray[np.int16], sums: NDArray[np.int32], outputs: NDArray[np.int16]
) -> None:
    """`outputs` may be `inputs`."""
    apply_linear(layer, inputs, sums)
    for lane in range(0, layer.outputs, LANES):
        store(outputs, lane, min(max(load(sums, lane) >> FRACTION_BITS, 0), 2**15 - 1))


@inline
def normalise(features: NDArray[np.int16], start: int, count: int, step_size: int) -> int:
    """Scale features to about unit size unless they are small beside the step. Return their log contrast."""
    sizes = splat(0)
    for lane in range(start, start + count, LANES):
        sizes += abs(load(features, lane))
    contrast = total(sizes) // count
    factor = (1 << 20) // (contrast + (step_size >> 6) + 1)
    for lane in range(start, start + count, LANES):
        store(features, lane, load(features, lane) * factor >> 12)
    return log_ratio(contrast, step_size)


@inline
def log_ratio(contrast: int, step_size: int) -> int:
    """Half the log of a contrast over the step, levelling off where that is small."""
    return (log2(16 * contrast + (step_size >> 5)) - log2(step_size) + 3 * ONE) >> 1
