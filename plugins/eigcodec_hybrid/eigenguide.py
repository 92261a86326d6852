"""A guide from a few whole-image principal components."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.components import Components, component_tables
from eigcodec.coding.quantiser import step_size
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.tables import checked_table
from eigcodec.linalg.pca import fit_pca
from eigcodec.transform import Pixels, Tables

_PREFIX = "guide/"
_COARSENESS = _PREFIX + "coarseness"
_WORST_MISFIT = _PREFIX + "worst_misfit"

_PRECISION = 3.0
_USUAL_COARSENESS = 4
_ROUNDING = 0.4


def fit_eigenguide(images: Sequence[Pixels], count: int, seed: int) -> dict[str, NDArray[Any]]:
    """Tables of a guide that takes itself to suit every image, until `limit_misfit` says otherwise."""
    return {
        **component_tables(fit_pca(images, count, seed=seed), _PREFIX, _PRECISION),
        _COARSENESS: np.array([_USUAL_COARSENESS], np.int16),
        **limit_misfit(255),
    }


def limit_misfit(worst: float) -> dict[str, NDArray[Any]]:
    return {_WORST_MISFIT: np.array([min(np.ceil(worst), 255)], np.int16)}


class Eigenguide:
    @staticmethod
    def is_in(tables: Tables) -> bool:
        return _COARSENESS in tables

    def __init__(self, tables: Tables) -> None:
        self.components = Components(tables, _PREFIX)
        self.shape = self.components.shape
        self._coarseness = int(checked_table(tables, _COARSENESS, (1,), 1, 64)[0])
        self._worst_misfit = int(checked_table(tables, _WORST_MISFIT, (1,), 0, 255)[0])

    def misfit(self, pixels: Pixels) -> float:
        """The mean absolute error of the guide at its best."""
        return float(np.abs(self.picture(pixels, 100) - pixels.astype(np.int16)).mean())

    def suits(self, pixels: Pixels) -> bool:
        return self.misfit(pixels) <= self._worst_misfit

    def picture(self, pixels: Pixels, step: int) -> Pixels:
        return self.components.synthesise(self._quantise(pixels, step), self._step_size(step))

    def write(self, writer: Stream, pixels: Pixels, step: int) -> Pixels:
        quantised = self._quantise(pixels, step)
        self.components.write(writer, quantised, self._step_size(step))
        return self.components.synthesise(quantised, self._step_size(step))

    def read(self, reader: Stream, step: int) -> Pixels:
        size = self._step_size(step)
        return self.components.synthesise(self.components.read(reader, size), size)

    def _quantise(self, pixels: Pixels, step: int) -> NDArray[np.int64]:
        return self.components.quantise(self.components.project(pixels), self._step_size(step), _ROUNDING)

    def _step_size(self, step: int) -> int:
        # The blocks mend what the guide gets wrong, so precision in it is paid for twice.
        return step_size(step) * self._coarseness
