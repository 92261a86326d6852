"""A learned filter for decoded planes: a network corrects each 4x4 patch from the 6x8 window around it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import SIDE, SUMMARY, Canvas
from eigcodec.coding.jit import inline, kernel
from eigcodec.coding.network import (
    FRACTION_BITS,
    MAX_WIDTH,
    ONE,
    Dense,
    apply_hidden,
    apply_linear,
    log_ratio,
    normalise,
    pack_layers,
    read_dense,
    read_hidden,
)
from eigcodec.coding.planes import MARGIN, MIDDLE, WHITE, Plane, extend_edges
from eigcodec.coding.simd import load, log2, splat, store, total
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Tables

MAX_PASSES = 3
PATCH = 4
PATCH_AREA = PATCH * PATCH
OUTPUT_SHIFT = 2
"""The network's outputs are in quarter steps."""

_ROWS = PATCH + 2
_WINDOW = _ROWS * SIDE
_NUMBERS_AT = _WINDOW
_GUIDE_AT = _NUMBERS_AT + 16

_IN_PATCH = -(np.arange(SIDE) < PATCH).astype(np.int32)


class FilterPass(NamedTuple):
    layers: NDArray[Any]
    offset: int
    """Patches start this far before multiples of 4. The first pass straddles the blocks' edges."""
    flatness: int
    """A window is left alone if its contrast is at most this many 4096ths of a step."""
    guided: bool


def feature_count(guided: bool) -> int:
    return _GUIDE_AT + _WINDOW * guided


def read_layers(tables: Tables, name: str, guided: bool) -> list[Dense]:
    layers = read_hidden(tables, f"{name}/hidden", feature_count(guided))
    checked_table(tables, f"{name}/output/bias", (PATCH_AREA,))
    return [*layers, read_dense(tables, f"{name}/output", len(layers[-1].bias))]


def load_passes(tables: Tables, name: str, guided: bool) -> list[FilterPass]:
    flatnesses = checked_table(tables, f"{name}/filter_flatness", (range(MAX_PASSES + 1),), 0).tolist()
    return [
        FilterPass(
            pack_layers(read_layers(tables, f"{name}/filter/{index}", guided)),
            PATCH // 2 * (~index & 1),
            flatness,
            guided,
        )
        for index, flatness in enumerate(flatnesses)
    ]


def apply_pass(filter_pass: FilterPass, canvas: Canvas) -> Canvas:
    """The canvas's edges must have been extended, and the result's are."""
    result = canvas.samples.copy()
    _filter(filter_pass, canvas, result, np.empty(MAX_WIDTH, np.int32), np.empty(MAX_WIDTH, np.int16))
    return Canvas(result, *canvas[1:])


@inline
def _describe_window(
    filter_pass: FilterPass, canvas: Canvas, y: int, x: int, features: NDArray[np.int16]
) -> bool:
    """Fill `features` for the patch at (y, x), margin included. Return False if it is too flat to filter."""
    stride, step_size = canvas.samples.shape[1], canvas.step_size
    corner = (y - 1) * stride + x - (SIDE - PATCH) // 2
    mean = _centred_window(canvas.samples, corner, features, 0)
    sizes = splat(0)
    for lane in range(0, _WINDOW, SIDE):
        sizes += abs(load(features, lane))
    if total(sizes) << 16 <= filter_pass.flatness * step_size * _WINDOW:
        return False

    misfit, slope = 0, 0
    if filter_pass.guided:
        # What the guide says that the window should be, by regression, less what it is.
        _centred_window(canvas.guide, corner, features, _GUIDE_AT)
        products, squares = splat(0), splat(0)
        for lane in range(0, _WINDOW, SIDE):
            guide = load(features, _GUIDE_AT + lane)
            products += guide * load(features, lane)
            squares += guide * guide
        slope = min(max(total(products) * ONE // (total(squares) + 4096), -2 * ONE), 2 * ONE)
        for lane in range(0, _WINDOW, SIDE):
            expected = load(features, _GUIDE_AT + lane) * slope >> FRACTION_BITS
            store(features, _GUIDE_AT + lane, expected - load(features, lane))
        misfit = normalise(features, _GUIDE_AT, _WINDOW, step_size)

    features[_NUMBERS_AT] = normalise(features, 0, _WINDOW, step_size)
    features[_NUMBERS_AT + 1] = (log2(step_size) - 13 * ONE) >> 1
    features[_NUMBERS_AT + 2] = (mean - MIDDLE) >> 3
    features[_NUMBERS_AT + 3] = log_ratio(mean, step_size) >> 1
    features[_NUMBERS_AT + 4] = (y & PATCH) * ONE // 2 - ONE
    features[_NUMBERS_AT + 5] = (x & PATCH) * ONE // 2 - ONE
    features[_NUMBERS_AT + 6] = misfit
    features[_NUMBERS_AT + 7] = abs(slope)
    first = canvas.summaries[np.uint64(y // SIDE), np.uint64(x // SIDE)]
    last = canvas.summaries[np.uint64((y + PATCH - 1) // SIDE), np.uint64((x + PATCH - 1) // SIDE)]
    for index in range(SUMMARY):
        features[_NUMBERS_AT + 8 + index], features[_NUMBERS_AT + 12 + index] = first[index], last[index]
    return True


@inline
def _centred_window(plane: Plane, corner: int, features: NDArray[np.int16], start: int) -> int:
    sums = splat(0)
    for row in range(_ROWS):
        sums += load(plane, corner + row * plane.shape[1])
    mean = total(sums) // _WINDOW
    for row in range(_ROWS):
        store(features, start + row * SIDE, load(plane, corner + row * plane.shape[1]) - mean)
    return mean


@kernel
def _filter(
    filter_pass: FilterPass, canvas: Canvas, result: Plane, sums: NDArray[np.int32], values: NDArray[np.int16]
) -> None:
    layers = filter_pass.layers
    for y in range(MARGIN - filter_pass.offset, MARGIN + canvas.height, PATCH):
        for x in range(MARGIN - filter_pass.offset, MARGIN + canvas.width, PATCH):
            if not _describe_window(filter_pass, canvas, y, x, values):
                continue
            for index in range(len(layers) - 1):
                apply_hidden(layers[index], values, sums, values)
            apply_linear(layers[len(layers) - 1], values, sums)
            for lane in range(0, PATCH_AREA, SIDE):
                output = min(max(load(sums, lane) >> FRACTION_BITS, -16 * ONE), 16 * ONE)
                store(sums, lane, output * canvas.step_size + (1 << 11 + OUTPUT_SHIFT) >> 12 + OUTPUT_SHIFT)
            store(sums, PATCH_AREA, 0)
            for row in range(PATCH):
                # The four lanes past the patch are put back as they were.
                at = (y + row) * result.shape[1] + x
                corrected = load(canvas.samples, at) + (load(sums, row * PATCH) & load(_IN_PATCH, 0))
                store(result, at, min(max(corrected, 0), WHITE))
    extend_edges(result, canvas.height, canvas.width)


@kernel
def sample_patches(
    filter_pass: FilterPass,
    canvas: Canvas,
    source: Plane,
    numbers: NDArray[np.int64],
    features: NDArray[np.int16],
    patches: NDArray[np.int16],
) -> int:
    """For training: the features of these patches, and (patches, 2, PATCH_AREA) decoded and source samples.

    Flat patches are left out. Return how many remain.
    """
    count, across = 0, (canvas.width + filter_pass.offset + PATCH - 1) // PATCH
    for number in numbers:
        y = MARGIN - filter_pass.offset + number // across * PATCH
        x = MARGIN - filter_pass.offset + number % across * PATCH
        if _describe_window(filter_pass, canvas, y, x, features[count]):
            for index in range(PATCH_AREA):
                patches[count, 0, index] = canvas.samples[y + index // PATCH, x + index % PATCH]
                patches[count, 1, index] = source[y + index // PATCH, x + index % PATCH]
            count += 1
    return count
