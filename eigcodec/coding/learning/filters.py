"""Fit one pass of a model's post-filter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import Canvas
from eigcodec.coding.blocks.postfilter import (
    OUTPUT_SHIFT,
    PATCH,
    PATCH_AREA,
    feature_count,
    read_layers,
    sample_patches,
)
from eigcodec.coding.learning.descent import ByteHidden, Layer, batches
from eigcodec.coding.planes import WHITE, Plane
from eigcodec.transform import Tables


class FilterLearner:
    def __init__(self, tables: Tables, name: str, guided: bool) -> None:
        *hidden, output = read_layers(tables, name, guided)
        self._hidden, self._output = ByteHidden(map(Layer.of, hidden)), Layer.of(output)
        self._seen: list[tuple[NDArray[Any], ...]] = []

    def observe(
        self,
        model: NDArray[Any],
        index: int,
        canvas: Canvas,
        source: Plane,
        share: float,
        rng: np.random.Generator,
    ) -> None:
        filter_pass = model[0]["passes"][index]
        rows, columns = (
            -(-(side + filter_pass["offset"]) // PATCH) for side in (canvas.height, canvas.width)
        )
        numbers = np.flatnonzero(rng.random(rows * columns) < share)
        features = np.empty((len(numbers), feature_count(filter_pass["guided"])), np.uint8)
        patches = np.empty((len(numbers), 2, PATCH_AREA), np.int16)
        count = sample_patches(model, index, canvas, source, numbers, features, patches)
        to_outputs = np.full((count, 1), (16 << OUTPUT_SHIFT) / canvas.step_size, np.float32)
        self._seen.append((features[:count], patches[:count], to_outputs))

    def learn(self, rate: float, rng: np.random.Generator) -> None:
        if not self._seen:
            return
        features, patches, to_outputs = map(np.concatenate, zip(*self._seen, strict=True))
        self._seen.clear()
        for batch in batches(len(features), rng):
            hidden = self._hidden.forward(features[batch])
            decoded, source = patches[batch].swapaxes(0, 1)
            errors = self._output.forward(hidden) - (source - decoded) * to_outputs[batch]
            # Overshooting black or white is free.
            errors *= np.where(errors < 0, source > 0, source < WHITE)
            self._hidden.backward(self._output.backward(hidden, errors, rate), rate)

    def tables(self, name: str) -> dict[str, NDArray[Any]]:
        return self._hidden.tables(f"{name}/hidden") | self._output.tables(f"{name}/output")
