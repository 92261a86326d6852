"""The one walk over an image that the predictive encoder, decoder and trainer share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, kernel, routine
from eigcodec.coding.lossless.distribution import (
    SCALES,
    SHAPES,
    UNIT_SCALE,
    Distribution,
    Shapes,
    read_index,
    write_index,
)
from eigcodec.coding.lossless.features import Frame, describe, role_of
from eigcodec.coding.lossless.network import INPUT_LIMIT, MAX_WIDTH, Networks, run_network
from eigcodec.coding.lossless.window import (
    ERROR,
    SKEW,
    VALUE,
    Window,
    advance,
    fill_margins,
    keep,
    locate,
    new_window,
)
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.simd import LANES, load, log2, store

MEAN, LOG_SCALE, SHAPE = range(3)
"""The network's outputs: the first two are relative to the linear prediction and the unit."""
OUTPUTS = 3

_PREDICTIONS, _UNITS, _EXPECTED, _MEANS, _SCALES, _SHAPES, _LASTS, _ORIGINS, _INDICES = range(9)
"""The rows of a plan, which has a column for each sample of one channel of a wavefront."""


class Model(NamedTuple):
    networks: Networks
    shapes: Shapes


class Examples(NamedTuple):
    """Where training collects what the network saw of every `spacing`-th pixel."""

    inputs: NDArray[np.int16]
    """(pixels, channels, inputs)."""
    baselines: NDArray[np.int32]
    """(pixels, channels, 2): the linear prediction and the unit."""
    spacing: int


NO_EXAMPLES = Examples(np.empty((0, 0, 0), np.int16), np.empty((0, 0, 0), np.int32), 0)


def code_samples(
    stream: Stream,
    decoding: bool,
    samples: NDArray[np.uint16],
    frame: Frame,
    model: Model,
    examples: Examples,
) -> None:
    """Write or read (height, width, channels) samples, leaving in them what the decoder gets."""
    height, width, channels = samples.shape
    plan = np.zeros((_INDICES + 1, min(height, width) + LANES), np.int32)
    scratch = np.zeros((2, MAX_WIDTH, LANES), np.int32)
    _walk(stream, decoding, samples, frame, model, examples, new_window(height, channels), plan, scratch)


@inline
def _plan_distributions(
    plan: NDArray[np.int32], first: int, outputs: NDArray[np.int32], frame: Frame
) -> None:
    prediction, unit = load(plan[_PREDICTIONS], first), load(plan[_UNITS], first)
    # A unit is in 16ths of a level, and the scale is in spacings.
    log_scale = load(outputs, LOG_SCALE * LANES) + log2(unit) - log2(16 * (2 * frame.max_error + 1))
    mean = (prediction << 4) + (load(outputs, MEAN * LANES) * unit >> 4)
    store(plan[_MEANS], first, mean)
    store(plan[_EXPECTED], first, min(max(mean >> 4, 0), frame.peak << 4))
    store(plan[_SCALES], first, min(max(((log_scale + 8) >> 4) + UNIT_SCALE, 0), SCALES - 1))
    store(plan[_SHAPES], first, min(max((load(outputs, SHAPE * LANES) >> 8) + SHAPES // 2, 0), SHAPES - 1))
    store(plan[_LASTS], first, frame.peak)


@inline
def _thin_out(plan: NDArray[np.int32], count: int, peak: int, max_error: int) -> None:
    """Offer only values 2 * max_error + 1 apart, the likeliest among them, and count in those."""
    spacing = 2 * max_error + 1
    for column in range(count):
        likeliest = min(max((plan[_MEANS, column] + 128) >> 8, 0), peak)
        origin = (likeliest + max_error) % spacing - max_error
        plan[_ORIGINS, column] = origin
        plan[_MEANS, column] = (plan[_MEANS, column] - (origin << 8)) // spacing
        plan[_LASTS, column] = (peak - origin + max_error) // spacing
        plan[_INDICES, column] = (plan[_INDICES, column] - origin + max_error) // spacing


@inline
def _distribution(plan: NDArray[np.int32], column: int) -> Distribution:
    return Distribution(
        plan[_MEANS, column], plan[_SCALES, column], plan[_SHAPES, column], plan[_LASTS, column]
    )


@routine
def _read_indices(stream: Stream, shapes: Shapes, plan: NDArray[np.int32], count: int) -> None:
    for column in range(count):
        plan[_INDICES, column] = read_index(stream, shapes, _distribution(plan, column))


@routine
def _write_indices(stream: Stream, shapes: Shapes, plan: NDArray[np.int32], count: int) -> None:
    for column in range(count):
        write_index(stream, shapes, _distribution(plan, column), plan[_INDICES, column])


@inline
def _collect(
    examples: Examples, at: tuple[int, int], plan: NDArray[np.int32], inputs: NDArray[np.int32], column: int
) -> None:
    baseline, seen = examples.baselines[at], examples.inputs[at]
    baseline[0], baseline[1] = plan[_PREDICTIONS, column], plan[_UNITS, column]
    for row in range(len(seen)):
        seen[row] = min(max(inputs[row, column % LANES], -INPUT_LIMIT), INPUT_LIMIT)


@kernel
def _walk(
    stream: Stream,
    decoding: bool,
    samples: NDArray[np.uint16],
    frame: Frame,
    model: Model,
    examples: Examples,
    window: Window,
    plan: NDArray[np.int32],
    scratch: NDArray[np.int32],
) -> None:
    height, width, channels = samples.shape
    values = scratch[0]
    for front in range(width + SKEW * (height - 1)):
        top = max((front - width) // SKEW + 1, 0)
        count = min(front // SKEW + 1, height) - top
        advance(window, front)
        for channel in range(channels):
            for first in range(0, count, LANES):
                prediction, unit = describe(window, frame, values, channel, front, top + first)
                store(plan[_PREDICTIONS], first, prediction)
                store(plan[_UNITS], first, unit)
                for column in range(first, min(first + LANES, count) if examples.spacing else 0):
                    number, rest = divmod(front + (top + column) * (width - SKEW), examples.spacing)
                    if rest == 0:
                        _collect(examples, (number, channel), plan, values, column)
                run_network(model.networks, role_of(channel), values, scratch[1])
                _plan_distributions(plan, first, values, frame)

            for column in range(0 if decoding else count):
                plan[_INDICES, column] = samples[top + column, front - SKEW * (top + column), channel]
            if frame.max_error:
                _thin_out(plan, count, frame.peak, frame.max_error)
            if decoding:
                _read_indices(stream, model.shapes, plan, count)
            else:
                _write_indices(stream, model.shapes, plan, count)

            for first in range(0, count, LANES):
                decoded = load(plan[_ORIGINS], first) + load(plan[_INDICES], first) * (
                    2 * frame.max_error + 1
                )
                decoded = min(max(decoded, 0), frame.peak)
                # Nothing predicts the very first pixel, so its error says nothing about the next.
                error = ((decoded << 4) - load(plan[_EXPECTED], first)) * min(front, 1)
                store(plan[_INDICES], first, decoded)
                keep(window, locate(window, channel, VALUE, top + first), decoded)
                keep(window, locate(window, channel, ERROR, top + first), error)
            for column in range(count):
                samples[top + column, front - SKEW * (top + column), channel] = plan[_INDICES, column]
        fill_margins(window, front, height, width)
