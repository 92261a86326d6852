"""The method for photographs and measurements: a linear prediction, refined by a network of the basis."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.distribution import CELLS, SHAPES, pack_shapes
from eigcodec.coding.lossless.features import ROLES, Frame, input_count, new_frame, weight_count
from eigcodec.coding.lossless.lessons import lessons_from, new_examples
from eigcodec.coding.lossless.linear import fit_weights, neighbourhoods
from eigcodec.coding.lossless.network import LAYERS, MAX_WIDTH, TILE, pack_networks
from eigcodec.coding.lossless.streams import two_way_reader
from eigcodec.coding.lossless.tuning import adjusted, adjustment_length, tune
from eigcodec.coding.lossless.wavefront import NO_EXAMPLES, OUTPUTS, Examples, Model, code_samples
from eigcodec.coding.rangecoder import TOTAL, finish, new_writer
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError, DamagedFileError
from eigcodec.transform import Effort, Shape, Tables

SHAPES_TABLE = "lossless/shapes"

_PIXELS_TO_FIT = 8192
_TUNING_STEPS = {"fast": 0, "default": 200, "max": 800}
_LESSONS_PER_STEP = 110
_TUNED_FROM = 100
"""Tuning saves about 3%, so it is tried where the data is this many times as long as the adjustments."""
_WEIGHT = np.dtype("<i2")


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


class PredictiveCoder:
    def __init__(self, tables: Tables) -> None:
        shares = checked_table(tables, SHAPES_TABLE, (SHAPES, CELLS), 0, TOTAL)
        if shares.sum(1).max() >= TOTAL:
            raise DamagedBasisError(f"the basis's table {SHAPES_TABLE!r} leaves no room for the escape")
        self._networks = [checked_network(tables, role) for role in range(ROLES)]
        self._model = Model(pack_networks(self._networks), pack_shapes(shares))
        linear = [checked_table(tables, linear_table(role), (weight_count(role),)) for role in range(ROLES)]
        self._weights = _stacked([*linear, linear[-1]])

    def encode(
        self, samples: NDArray[Any], peak: int, max_error: int, effort: Effort
    ) -> tuple[bytes, NDArray[Any]]:
        """The data, and what it decodes to. Raises OverflowError where storing would be smaller."""
        frame, weights = self._frame(samples, peak, max_error)
        if not weights:
            return _write(samples, frame, self._model, NO_EXAMPLES)

        # Searches for a quality code an image inexactly many times over, so they are spared the tuning.
        steps = _TUNING_STEPS[effort] if max_error == 0 or effort == "max" else 0
        networks = self._networks[: samples.shape[2]]
        spacing = samples[..., 0].size // (steps * _LESSONS_PER_STEP + 1) | 1
        examples = new_examples(samples, spacing) if steps else NO_EXAMPLES
        data, decoded = _write(samples, frame, self._model, examples)
        if steps and len(data) >= _TUNED_FROM * sum(map(adjustment_length, networks)):
            adjustments = [
                tune(network, lessons_from(examples, samples, peak, role), steps)
                for role, network in enumerate(networks)
            ]
            tuned, tuned_decoded = _write(samples, frame, self._adjusted(adjustments), NO_EXAMPLES)
            tuned = b"".join([*adjustments, tuned])
            if len(tuned) < len(data):
                return weights + b"\1" + tuned, tuned_decoded
        return weights + b"\0" + data, decoded

    def examples(self, samples: NDArray[Any], peak: int, max_error: int, spacing: int) -> Examples:
        """What the networks see of every `spacing`-th pixel."""
        examples = new_examples(samples, spacing)
        frame, _ = self._frame(samples, peak, max_error)
        code_samples(new_writer(0), False, samples.astype(np.uint16), frame, self._model, examples)
        return examples

    def decode(self, data: bytes, shape: Shape, peak: int, max_error: int) -> NDArray[np.uint16]:
        height, width, channels = shape
        weights, model, file = self._weights, self._model, io.BytesIO(data)
        if _has_own_weights(height, width):
            lengths = [
                weight_count(min(channel, ROLES - 1)) * _WEIGHT.itemsize for channel in range(channels)
            ]
            weights = _stacked([np.frombuffer(_take(file, length), _WEIGHT) for length in lengths])
            if _take(file, 1) != b"\0":
                lengths = [adjustment_length(network) for network in self._networks[:channels]]
                model = self._adjusted([_take(file, length) for length in lengths])
        samples = np.zeros(shape, np.uint16)
        frame = new_frame(weights, height, width, peak, max_error)
        code_samples(two_way_reader(file.read()), True, samples, frame, model, NO_EXAMPLES)
        return samples

    def _frame(self, samples: NDArray[Any], peak: int, max_error: int) -> tuple[Frame, bytes]:
        """With the image's own linear weights as they are stored, if it has any."""
        height, width, channels = samples.shape
        weights, stored = self._weights, b""
        if _has_own_weights(height, width):
            taps = neighbourhoods(samples, _PIXELS_TO_FIT)
            fitted = [fit_weights(taps, channel, max_error) for channel in range(channels)]
            weights, stored = _stacked(fitted), np.concatenate(fitted).astype(_WEIGHT).tobytes()
        return new_frame(weights, height, width, peak, max_error), stored

    def _adjusted(self, adjustments: list[bytes]) -> Model:
        networks = list(map(adjusted, self._networks, adjustments))
        return self._model._replace(networks=pack_networks(networks))


def _write(
    samples: NDArray[Any], frame: Frame, model: Model, examples: Examples
) -> tuple[bytes, NDArray[Any]]:
    writer, decoded = new_writer(samples.nbytes), samples.astype(np.uint16)
    code_samples(writer, False, decoded, frame, model, examples)
    return finish(writer), decoded if frame.max_error else samples


def _take(file: io.BytesIO, length: int) -> bytes:
    data = file.read(length)
    if len(data) < length:
        raise DamagedFileError("the lossless data ends within its predictor's weights")
    return data


def _stacked(weights: list[NDArray[Any]]) -> NDArray[np.int32]:
    stack = np.zeros((len(weights), weight_count(ROLES - 1)), np.int32)
    for row, own in zip(stack, weights, strict=True):
        row[: len(own)] = own
    return stack
