"""Encode one plane with one model: its blocks, then its filter."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from eigcodec.coding.blocks.costs import Costs, costs_of
from eigcodec.coding.blocks.encoder import choose_blocks, write_blocks
from eigcodec.coding.blocks.layout import MAX_PASSES, Canvas, new_canvas
from eigcodec.coding.blocks.model import is_guided, load_model
from eigcodec.coding.blocks.postfilter import apply_pass
from eigcodec.coding.blocks.search import Breadth
from eigcodec.coding.fields import put_bits
from eigcodec.coding.planes import Plane
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError
from eigcodec.forking import cached_property
from eigcodec.transform import Effort, Tables

_BREADTHS = {"fast": Breadth(4, 1, 70.0), "default": Breadth(20, 2, 18.0), "max": Breadth(128, 8, 0.0)}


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
        self.pass_count = int(self.model[0]["pass_count"])
        self._default_passes = int(checked_table(tables, f"{name}/default_passes", (1,), 0, MAX_PASSES)[0])

    @cached_property
    def _costs(self) -> Costs:
        return costs_of(self.model[0])

    def encode(
        self,
        writer: Stream,
        source: Plane,
        guide: Plane | None,
        frame: Frame,
        effort: Effort,
        filtering: Effort,
    ) -> Plane:
        """Write the plane, and return it as it will decode."""
        canvas = new_canvas(guide, *frame)
        for blocks in choose_blocks(self.model, self._costs, source, canvas, _BREADTHS[effort]):
            self._write(writer, blocks)
        passes = self._passes_for(filtering)
        put_bits(writer, self.pass_count.bit_length(), passes)
        for index in range(passes):
            self._filter(index, canvas, source)
        return canvas.samples

    # Training overrides the rest, to see what the encoder does.

    def _passes_for(self, effort: Effort) -> int:
        """Filtering trades decoding time for size, so each plane says how much of it to do."""
        return min({"fast": 0, "default": self._default_passes, "max": MAX_PASSES}[effort], self.pass_count)

    def _write(self, writer: Stream, blocks: NDArray[Any]) -> None:
        write_blocks(writer, self.model, blocks)

    def _filter(self, index: int, canvas: Canvas, source: Plane) -> None:
        apply_pass(self.model, index, canvas)
