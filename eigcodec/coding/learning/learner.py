"""Learn one model from what its own encoder does."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks import layout
from eigcodec.coding.blocks.layout import Canvas
from eigcodec.coding.blocks.model import is_guided
from eigcodec.coding.blocks.plane_coder import PlaneCoder
from eigcodec.coding.learning.counts import Counts
from eigcodec.coding.learning.filters import FilterLearner
from eigcodec.coding.learning.level import LevelLearner, Phase
from eigcodec.coding.network import MAX_WIDTH
from eigcodec.coding.planes import Plane
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.tables import rounded
from eigcodec.transform import Effort, Tables

_FLATNESS = (200, 60, 60)
_PATCH_SHARE = 0.5


class Size(NamedTuple):
    """How large a model may grow."""

    classes: tuple[int, int, int]
    """For 8x8, 16x16 and 32x32 blocks."""
    all_passes: bool
    """Whether it keeps the filter passes that only effort "max" asks for."""
    width: int = MAX_WIDTH
    """Of the networks that give the odds."""


class Learner:
    def __init__(self, start: Tables, name: str, size: Size, rng: np.random.Generator) -> None:
        """Begin from the model of that name in `start`."""
        self.guided, self.size, self._rng = is_guided(start, name), size, rng
        self._usual_slope = start[f"{name}/usual_slope"]
        features = layout.GUIDED_FEATURES if self.guided else layout.PLAIN_FEATURES
        self._levels = [
            LevelLearner(start, f"{name}/{level}", level, features) for level in range(layout.LEVELS)
        ]
        self._counts = Counts(start, name)
        self._default_passes = start[f"{name}/default_passes"]
        passes = len(start[f"{name}/filter_flatness"]) if size.all_passes else int(self._default_passes[0])
        self.filters = [
            FilterLearner(start, f"{name}/filter/{index}", self.guided) for index in range(passes)
        ]
        self._seen: list[NDArray[np.uint8]] = []
        self.work = 0
        """A measure of the encoder's time in this round: about one for each block."""

    def coder(self) -> PlaneCoder:
        """A coder with the model as it stands, which reports back here."""
        return _WatchedCoder(self)

    def observe_blocks(self, blocks: NDArray[Any]) -> None:
        self._seen.append(blocks.view(np.uint8).copy())
        self.work += len(blocks) + 4

    def observe_filter(self, index: int, coder: PlaneCoder, canvas: Canvas, source: Plane) -> None:
        self.filters[index].observe(coder.model, index, canvas, source, _PATCH_SHARE, self._rng)
        self.work += canvas.height * canvas.width // 400

    def learn(self, phase: Phase) -> None:
        blocks = np.concatenate([np.empty(0, np.uint8), *self._seen]).view(layout.BLOCK)
        self._seen, self.work = [], 0
        self._counts.fade()
        self._counts.add(blocks)
        for level, most in zip(self._levels, self.size.classes, strict=True):
            level.learn(blocks, most, self.size.width, phase, self._rng)
        for each in self.filters:
            each.learn(phase.rate * 0.7, self._rng)

    def tables(self, name: str) -> dict[str, NDArray[Any]]:
        tables = {
            f"{name}/guided": rounded([self.guided]),
            f"{name}/usual_slope": self._usual_slope,
            f"{name}/default_passes": self._default_passes,
            f"{name}/filter_flatness": rounded(_FLATNESS[: len(self.filters)]),
            **self._counts.tables(name),
        }
        for index, level in enumerate(self._levels):
            tables |= level.tables(f"{name}/{index}")
        for index, each in enumerate(self.filters):
            tables |= each.tables(f"{name}/filter/{index}")
        return tables


class _WatchedCoder(PlaneCoder):
    def __init__(self, learner: Learner) -> None:
        super().__init__(learner.tables("model"), "model", learner.guided)
        self._learner = learner

    def _passes_for(self, effort: Effort) -> int:
        return self.pass_count

    def _write(self, writer: Stream, blocks: NDArray[Any]) -> None:
        self._learner.observe_blocks(blocks)

    def _filter(self, index: int, canvas: Canvas, source: Plane) -> None:
        self._learner.observe_filter(index, self, canvas, source)
        super()._filter(index, canvas, source)
