"""An image is one stream of quantised coefficients, and nothing else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.components import Components
from eigcodec.coding.quantiser import step_size
from eigcodec.coding.rangecoder import finish, new_reader, new_writer
from eigcodec.errors import DamagedFileError, UnsupportedImageError
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables

PREFIX = "global/"


class GlobalCoder(Coder):
    def __init__(self, tables: Tables) -> None:
        self._components = Components(tables, PREFIX)

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        components, size = self._components, step_size(step)
        if pixels.shape != components.shape:
            raise UnsupportedImageError(
                f"this `global` basis codes only {describe(components.shape)} images, not "
                f"{describe(pixels.shape)}: train one with the `hybrid` transform, which codes any image"
            )
        quantised = components.quantise(components.project(pixels), size)
        writer = new_writer(4 * components.count)
        components.write(writer, quantised, size)
        return Encoded([finish(writer)], components.synthesise(quantised, size))

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        return self._components.synthesise(self._read(layers, shape, step), step_size(step))

    def decode_many(
        self,
        streams: Sequence[Sequence[bytes]],
        steps: Sequence[int],
        references: Sequence[Sequence[Pixels]],
        out: NDArray[np.uint8],
    ) -> None:
        """Images of one step are summed in one call, so that threads seldom wait for the GIL."""
        for step in set(steps):
            rows = [row for row, own in enumerate(steps) if own == step]
            quantised = np.array([self._read(streams[row], out[row].shape, step) for row in rows])
            out[rows] = self._components.synthesise(quantised, step_size(step))

    def _read(self, layers: Sequence[bytes], shape: Sequence[int], step: int) -> NDArray[np.int64]:
        if shape != self._components.shape:
            raise DamagedFileError(
                f"the image is {describe(shape)}, but its basis is for {describe(self._components.shape)}"
            )
        return self._components.read(new_reader(layers[0]), step_size(step))

    def may_tile(self, shape: Shape) -> bool:
        return False

    def atoms(self) -> Sequence[Atoms]:
        return [self._components.atoms("Eigenimages")]


def describe(shape: Sequence[int]) -> str:
    height, width, channels = shape
    return f"{width}x{height} {'grey' if channels == 1 else 'RGB'}"
