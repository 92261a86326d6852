"""Training and coding: each line of the picture becomes a vector of quantised coefficients."""

from collections.abc import Sequence

import numpy as np

from eigcodec.coding.components import Components, component_tables
from eigcodec.coding.quantiser import step_size
from eigcodec.coding.rangecoder import finish, new_reader, new_writer
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError, DamagedFileError, UnsupportedImageError
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables
from eigcodec_lowrank.layout import Layout, fit


def train(
    images: Sequence[Pixels], components: int = 64, uncentred: bool = False, per_channel: bool = False
) -> Tables:
    layout = Layout(by_columns=components < 0, per_channel=per_channel and images[0].shape[2] > 1)
    tables = {"lowrank/layout": np.array(layout, np.uint8)}
    for part, pca in enumerate(fit(images, layout, abs(components), centred=not uncentred)):
        tables |= component_tables(pca, f"lowrank/{part}/", precision=0)
    return tables


class LowRankCoder(Coder):
    def __init__(self, tables: Tables) -> None:
        self._layout = Layout(*map(bool, checked_table(tables, "lowrank/layout", (2,), low=0, high=1)))
        parts = 3 if self._layout.per_channel else 1
        self._parts = [Components(tables, f"lowrank/{part}/") for part in range(parts)]
        _, length, channels = self._parts[0].shape
        if parts * channels > 3 or any(part.shape != (1, length, channels) for part in self._parts):
            raise DamagedBasisError("the basis's components are not lines of one length")
        self._line = (length, parts * channels)

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        if self._layout.line_of(pixels.shape) != self._line:
            raise UnsupportedImageError(f"this basis codes only {self._layout.describe(*self._line)}")
        size, writer, recovered = step_size(step), new_writer(4 * pixels.size), []
        for part, lines in zip(self._parts, self._layout.split(pixels), strict=True):
            quantised = part.quantise(part.project(lines), size)
            part.write(writer, quantised, size)
            recovered.append(part.synthesise(quantised, size))
        return Encoded([finish(writer)], self._layout.join(recovered))

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        if self._layout.line_of(shape) != self._line:
            raise DamagedFileError(f"the image's basis is only for {self._layout.describe(*self._line)}")
        size, reader = step_size(step), new_reader(layers[0])
        lines = shape[1 if self._layout.by_columns else 0]
        recovered = [part.synthesise(part.read(reader, size, (lines,)), size) for part in self._parts]
        return self._layout.join(recovered)

    def may_tile(self, shape: Shape) -> bool:
        return False

    def atoms(self) -> Sequence[Atoms]:
        titles = ["red", "green", "blue"] if self._layout.per_channel else ["lines"]
        # A mean would say that the atoms span whole images.
        return [
            part.atoms(title)._replace(mean=None) for title, part in zip(titles, self._parts, strict=True)
        ]
