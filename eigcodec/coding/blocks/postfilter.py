"""A learned filter for decoded planes: a network corrects each 4x4 patch from the 6x8 window around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.context import MAX_SLOPE, levels_of
from eigcodec.coding.blocks.layout import MAX_PASSES, SIDE, SUMMARY, Canvas
from eigcodec.coding.jit import inline, kernel, quotient, routine
from eigcodec.coding.network import (
    FRACTION_BITS,
    MAX_DEPTH,
    MAX_WIDTH,
    ONE,
    Dense,
    apply_hidden,
    apply_narrow,
    fill_layers,
    log_ratios,
    mean_size,
    normalised,
    read_dense,
    read_hidden,
    store_features,
)
from eigcodec.coding.planes import MARGIN, UNIT, WHITE, Plane, extend_edges
from eigcodec.coding.simd import (
    Vector,
    join,
    load_rows,
    span,
    store,
    total,
)
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Tables

PATCH = 4
PATCH_AREA = PATCH * PATCH
OUTPUT_SHIFT = 2
"""The network's outputs are in quarter steps."""

_ROWS = PATCH + 2
_WINDOW = _ROWS * SIDE
_GUIDE_AT = _WINDOW + 16

# Patches go through each layer in runs, so that the processor can work on several at once.
_RUN = 8

PATCHES = np.dtype(
    [
        ("values", np.uint8, (MAX_DEPTH + 1, _RUN, MAX_WIDTH + 64)),
        ("changes", np.int32, (_RUN, PATCH_AREA)),
        ("corners", np.int64, _RUN),
    ],
    align=True,
)


def feature_count(guided: bool) -> int:
    return _GUIDE_AT + _WINDOW * guided


def read_layers(tables: Tables, name: str, guided: bool) -> list[Dense]:
    layers = read_hidden(tables, f"{name}/hidden", feature_count(guided))
    return [*layers, read_dense(tables, f"{name}/output", len(layers[-1].bias), PATCH_AREA)]


def fill_passes(model: Any, tables: Tables, name: str, guided: bool) -> None:
    flatnesses = checked_table(tables, f"{name}/filter_flatness", (range(MAX_PASSES + 1),), 0).tolist()
    model["pass_count"], model["pass_bits"] = len(flatnesses), len(flatnesses).bit_length()
    for index, (record, flatness) in enumerate(zip(model["passes"], flatnesses, strict=False)):
        layers = read_layers(tables, f"{name}/filter/{index}", guided)
        fill_layers(record["layers"], layers)
        record["depth"], record["flatness"], record["guided"] = len(layers) - 1, flatness, guided
        # The first pass straddles the blocks' edges.
        record["offset"] = PATCH // 2 * (~index & 1)


def apply_pass(model: NDArray[Any], index: int, canvas: Canvas) -> None:
    _apply_pass(model, index, canvas, np.empty_like(canvas.samples), np.zeros(1, PATCHES))


@kernel
def _apply_pass(model: NDArray[Any], index: int, canvas: Canvas, spare: Plane, patches: NDArray[Any]) -> None:
    filter_plane(model[0].passes[index], canvas, spare, patches[0])


@inline
def _describe_window(filter_pass: Any, canvas: Canvas, y: int, x: int, features: NDArray[np.uint8]) -> bool:
    """Fill `features` for the patch at (y, x), margin included. Return False if it is too flat to filter."""
    stride, step_size = canvas.samples.shape[1], canvas.step_size
    corner = (y - 1) * stride + x - (SIDE - PATCH) // 2
    window, mean = _centred(load_rows(canvas.samples, corner, stride, _ROWS))
    if total(abs(window)) << 16 <= filter_pass.flatness * step_size * _WINDOW:
        return False
    contrast = mean_size(window)
    store_features(features, 0, normalised(window, contrast, step_size))

    misfit, slope = 0, 0
    if filter_pass.guided:
        # What the guide says that the window should be, by regression, less what it is.
        guide, _ = _centred(load_rows(canvas.guide, corner, stride, _ROWS))
        slope = min(max(total(guide * window) * ONE // (total(guide * guide) + 4096), -MAX_SLOPE), MAX_SLOPE)
        difference = (guide * slope >> FRACTION_BITS) - window
        store_features(features, _GUIDE_AT, normalised(difference, mean_size(difference), step_size))
        misfit = log_ratios(mean_size(difference), step_size)
    numbers = (
        levels_of(contrast, mean, step_size),
        join(((y & PATCH) * ONE // 2 - ONE, (x & PATCH) * ONE // 2 - ONE, misfit, abs(slope))),
        _summary_at(canvas, y, x),
        _summary_at(canvas, y + PATCH - 1, x + PATCH - 1),
    )
    store_features(features, _WINDOW, join(numbers))
    return True


@inline
def _centred(window: Vector) -> tuple[Vector, int]:
    mean = quotient(total(window), _WINDOW)
    return window - mean, mean


@inline
def _summary_at(canvas: Canvas, y: int, x: int) -> Vector:
    return span(canvas.summaries, (y // SIDE * canvas.summaries.shape[1] + x // SIDE) * SUMMARY, SUMMARY)


@routine
def filter_plane(filter_pass: Any, canvas: Canvas, spare: Plane, patches: Any) -> None:
    """Filter the canvas in place. Its edges must have been extended, and are again afterwards."""
    samples, guide, summaries, height, width, step_size = canvas
    for lane in range(0, samples.size, UNIT):
        store(spare, lane, span(samples, lane, UNIT))
    before, count = Canvas(spare, guide, summaries, height, width, step_size), 0
    for y in range(MARGIN - filter_pass.offset, MARGIN + height, PATCH):
        for x in range(MARGIN - filter_pass.offset, MARGIN + width, PATCH):
            patches.corners[count] = y * samples.shape[1] + x
            count += _describe_window(filter_pass, before, y, x, patches.values[0, count])
            if count == _RUN:
                _correct(filter_pass, patches, count, samples, step_size)
                count = 0
    _correct(filter_pass, patches, count, samples, step_size)
    extend_edges(samples, height, width)


@routine
def _correct(filter_pass: Any, patches: Any, count: int, plane: Plane, step_size: int) -> None:
    values, depth = patches.values, filter_pass.depth
    for index in range(depth):
        for number in range(count):
            apply_hidden(filter_pass.layers[index], values[index, number], values[index + 1, number])
    for number in range(count):
        output = min(max(apply_narrow(filter_pass.layers[depth], values[depth, number]), -16 * ONE), 16 * ONE)
        change = output * step_size + (1 << 11 + OUTPUT_SHIFT) >> 12 + OUTPUT_SHIFT
        store(patches.changes, number * PATCH_AREA, change)
    for number in range(count):
        for row in range(PATCH):
            at, change = patches.corners[number] + row * plane.shape[1], number * PATCH_AREA + row * PATCH
            store(
                plane, at, min(max(span(plane, at, PATCH) + span(patches.changes, change, PATCH), 0), WHITE)
            )


@kernel
def sample_patches(
    model: NDArray[Any],
    pass_index: int,
    canvas: Canvas,
    source: Plane,
    numbers: NDArray[np.int64],
    features: NDArray[np.uint8],
    patches: NDArray[np.int16],
) -> int:
    """For training: the features of these patches, and (patches, 2, PATCH_AREA) decoded and source samples.

    Flat patches are left out. Return how many remain.
    """
    filter_pass = model[0].passes[pass_index]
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
