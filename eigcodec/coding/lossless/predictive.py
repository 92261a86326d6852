"""The method for photographs and measurements: a linear prediction, refined by a network of the basis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.distribution import CELLS, SHAPES, pack_shapes
from eigcodec.coding.lossless.features import ROLES, input_count, new_frame, weight_count
from eigcodec.coding.lossless.linear import fit_weights, neighbourhoods
from eigcodec.coding.lossless.network import LAYERS, MAX_WIDTH, TILE, pack_networks
from eigcodec.coding.lossless.streams import two_way_reader
from eigcodec.coding.lossless.wavefront import NO_EXAMPLES, OUTPUTS, Examples, Model, code_samples
from eigcodec.coding.rangecoder import TOTAL, finish, new_writer
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError, DamagedFileError
from eigcodec.transform import Shape, Tables

SHAPES_TABLE = "lossless/shapes"

_PIXELS_TO_FIT = 8192
_WEIGHT = np.dtype("<i2")
_MAX_BYTES_PER_SAMPLE = 4


def linear_table(role: int) -> str:
    return f"lossless/{role}/linear"


def layer_tables(role: int) -> list[str]:
    return [f"lossless/{role}/layer{layer}" for layer in range(LAYERS)]


def checked_network(tables: Tables, role: int) -> list[NDArray[Any]]:
    network = []
    inputs = input_count(role)
    for layer, name in enumerate(layer_tables(role)):
        outputs = OUTPUTS if layer == LAYERS - 1 else range(TILE, MAX_WIDTH + 1, TILE)
        network.append(checked_table(tables, name, (inputs + 1, outputs)))
        inputs = network[-1].shape[1]
    return network


def _has_own_weights(height: int, width: int) -> bool:
    """Whether an image is large enough to pay for linear weights, and thick enough to fit them on."""
    return height * width >= 40_000 and min(height, width) >= 16


def _weight_counts(channels: int) -> list[int]:
    return [weight_count(min(channel, ROLES - 1)) for channel in range(channels)]


class PredictiveCoder:
    def __init__(self, tables: Tables) -> None:
        shares = checked_table(tables, SHAPES_TABLE, (SHAPES, CELLS), 0, TOTAL)
        if shares.sum(1).max() >= TOTAL:
            raise DamagedBasisError(f"the basis's table {SHAPES_TABLE!r} leaves no room for the escape")
        networks = pack_networks([checked_network(tables, role) for role in range(ROLES)])
        self._model = Model(networks, pack_shapes(shares))
        linear = [checked_table(tables, linear_table(role), (weight_count(role),)) for role in range(ROLES)]
        self._weights = _stacked([*linear, linear[-1]])

    def encode(
        self, samples: NDArray[np.uint16], peak: int, max_error: int, examples: Examples = NO_EXAMPLES
    ) -> bytes:
        """Code C-contiguous samples, and overwrite them with what decoding gives."""
        height, width, channels = samples.shape
        weights, header = self._weights, b""
        if _has_own_weights(height, width):
            taps = neighbourhoods(samples, _PIXELS_TO_FIT)
            fitted = [fit_weights(taps, channel, max_error) for channel in range(channels)]
            weights, header = _stacked(fitted), np.concatenate(fitted).astype(_WEIGHT).tobytes()
        writer = new_writer(_MAX_BYTES_PER_SAMPLE * samples.size)
        frame = new_frame(weights, height, width, peak, max_error)
        code_samples(writer, False, samples, frame, self._model, examples)
        return header + finish(writer)

    def decode(self, payload: bytes, shape: Shape, peak: int, max_error: int) -> NDArray[np.uint16]:
        height, width, channels = shape
        weights, start = self._weights, 0
        if _has_own_weights(height, width):
            ends = np.cumsum(_weight_counts(channels))
            start = int(ends[-1]) * _WEIGHT.itemsize
            if len(payload) < start:
                raise DamagedFileError("the lossless data ends within its predictor's weights")
            weights = _stacked(np.split(np.frombuffer(payload[:start], _WEIGHT), ends[:-1]))
        samples = np.zeros(shape, np.uint16)
        frame = new_frame(weights, height, width, peak, max_error)
        code_samples(two_way_reader(payload[start:]), True, samples, frame, self._model, NO_EXAMPLES)
        return samples


def _stacked(weights: list[NDArray[Any]]) -> NDArray[np.int32]:
    stack = np.zeros((len(weights), weight_count(ROLES - 1)), np.int32)
    for row, own in zip(stack, weights, strict=True):
        row[: len(own)] = own
    return stack
