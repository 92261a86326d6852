"""Code one plane with one model: its blocks, then its filter."""

import functools
from typing import Any, NamedTuple

from numpy.typing import NDArray

from eigcodec.coding.blocks.costs import Costs, costs_of
from eigcodec.coding.blocks.decoder import decode_blocks
from eigcodec.coding.blocks.encoder import choose_blocks, write_blocks
from eigcodec.coding.blocks.layout import Canvas, new_canvas
from eigcodec.coding.blocks.model import is_guided, load_model
from eigcodec.coding.blocks.postfilter import MAX_PASSES, apply_pass, load_passes
from eigcodec.coding.blocks.search import Breadth
from eigcodec.coding.fields import put_bits
from eigcodec.coding.planes import Plane, extend_edges
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError
from eigcodec.transform import Effort, Tables

_BREADTHS = {"fast": Breadth(6, 1, 40.0), "default": Breadth(20, 2, 18.0), "max": Breadth(128, 8, 0.0)}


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
        self._passes_bits = len(self.filter_passes).bit_length()
        self._default_passes = int(checked_table(tables, f"{name}/default_passes", (1,), 0, MAX_PASSES)[0])

    @functools.cached_property
    def _costs(self) -> Costs:
        return costs_of(self.model)

    def encode(
        self, writer: Stream, source: Plane, guide: Plane | None, frame: Frame, effort: Effort
    ) -> Plane:
        """Write the plane, and return it as it will decode."""
        canvas = new_canvas(guide, *frame)
        for blocks in choose_blocks(self.model, self._costs, source, canvas, _BREADTHS[effort]):
            self._write(writer, blocks)
        extend_edges(canvas.samples, frame.height, frame.width)
        passes = self._passes_for(effort)
        put_bits(writer, self._passes_bits, passes)
        for index in range(passes):
            canvas = self._filter(index, canvas, source)
        return canvas.samples

    def decode(self, reader: Stream, guide: Plane | None, frame: Frame) -> Plane:
        canvas = new_canvas(guide, *frame)
        passes = decode_blocks(reader, self.model, canvas, self._passes_bits)
        for filter_pass in self.filter_passes[:passes]:
            canvas = apply_pass(filter_pass, canvas)
        return canvas.samples

    # Training overrides the rest, to see what the encoder does.

    def _passes_for(self, effort: Effort) -> int:
        """Filtering trades decoding time for size, so each plane says how much of it to do."""
        return min(
            {"fast": 0, "default": self._default_passes, "max": MAX_PASSES}[effort], len(self.filter_passes)
        )

    def _write(self, writer: Stream, blocks: NDArray[Any]) -> None:
        write_blocks(writer, self.model.entropy, blocks)

    def _filter(self, index: int, canvas: Canvas, source: Plane) -> Canvas:
        return apply_pass(self.filter_passes[index], canvas)
