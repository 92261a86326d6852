"""Code one plane with one model: its blocks, then its filter."""

import functools
from typing import Any, NamedTuple

from numpy.typing import NDArray

from eigcodec.coding.blocks.costs import Costs, costs_of
from eigcodec.coding.blocks.decoder import decode_blocks
from eigcodec.coding.blocks.encoder import choose_blocks, write_blocks
from eigcodec.coding.blocks.layout import Canvas, new_canvas
from eigcodec.coding.blocks.model import is_guided, load_model
from eigcodec.coding.blocks.postfilter import apply_pass, load_passes
from eigcodec.coding.blocks.search import Breadth
from eigcodec.coding.planes import Plane, extend_edges, new_planes
from eigcodec.coding.rangecoder import Stream
from eigcodec.errors import DamagedBasisError
from eigcodec.transform import Effort, Tables

_BREADTHS = {"fast": Breadth(8, 1), "default": Breadth(20, 2), "max": Breadth(128, 8)}


class Frame(NamedTuple):
    """What all planes of a picture share."""

    height: int
    width: int
    step_size: int


class PlaneCoder:
    def __init__(self, tables: Tables, name: str, guided: bool) -> None:
        if is_guided(tables, name) != guided:
            raise DamagedBasisError(f"the basis's model {name!r} should {'' if guided else 'not '}be guided")
        self.model = load_model(tables, name)
        self.filter_passes = load_passes(tables, name, guided)

    @functools.cached_property
    def _costs(self) -> Costs:
        return costs_of(self.model)

    def encode(
        self, writer: Stream, source: Plane, guide: Plane | None, frame: Frame, effort: Effort
    ) -> Plane:
        """Write the plane, and return it as it will decode."""
        canvas = _blank_canvas(guide, frame)
        for blocks in choose_blocks(self.model, self._costs, source, canvas, _BREADTHS[effort]):
            self._write(writer, blocks)
        return self._finish(canvas, source)

    def decode(self, reader: Stream, guide: Plane | None, frame: Frame) -> Plane:
        canvas = _blank_canvas(guide, frame)
        decode_blocks(reader, self.model, canvas)
        return self._finish(canvas, None)

    def _finish(self, canvas: Canvas, source: Plane | None) -> Plane:
        extend_edges(canvas.samples, canvas.height, canvas.width)
        for index in range(len(self.filter_passes)):
            canvas = self._filter(index, canvas, source)
        return canvas.samples

    # Training overrides these two, to see what the encoder does.

    def _write(self, writer: Stream, blocks: NDArray[Any]) -> None:
        write_blocks(writer, self.model.entropy, blocks)

    def _filter(self, index: int, canvas: Canvas, source: Plane | None) -> Canvas:
        return apply_pass(self.filter_passes[index], canvas)


def _blank_canvas(guide: Plane | None, frame: Frame) -> Canvas:
    return new_canvas(new_planes(1, frame.height, frame.width)[0], guide, *frame)
