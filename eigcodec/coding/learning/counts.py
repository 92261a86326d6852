"""Count levels and "more" flags by context, and cluster the contexts into a few distributions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import (
    ACTIVITIES,
    BANDS,
    CELLS,
    NEXT_STATE,
    SCALES,
    SCALES_PER_OCTAVE,
    UNIT_SCALE,
)
from eigcodec.coding.blocks.syntax import (
    ODDS,
    ODDS_PER_BIT,
    ZERO_SIZE,
    level_context,
    more_context,
    next_activity,
)
from eigcodec.coding.jit import kernel, wide
from eigcodec.coding.magnitudes import FIRST_MAGNITUDE, SYMBOLS, symbol_of
from eigcodec.coding.rangecoder import TOTAL
from eigcodec.coding.tables import rounded
from eigcodec.transform import Tables

_DISTRIBUTIONS = 96
# The tables that training starts from count as this many symbols in each context.
_PULL = 24
_MEMORY = 0.6


@kernel
def _count(blocks: NDArray[Any], levels: NDArray[np.float64], flags: NDArray[np.float64]) -> None:
    for number in range(len(blocks)):
        block, state, activity = blocks[number], 0, 0
        for index in range(0 if block.split else block.count):
            magnitude = abs(wide(block.levels[index]))
            levels[level_context(block, index, state, activity)][symbol_of(magnitude)] += 1
            state, activity = NEXT_STATE[state, magnitude & 1], next_activity(activity, magnitude)
            if magnitude and index + 1 < CELLS:
                flags[more_context(block, index + 1, activity)][int(index + 1 < block.count)] += 1


class Counts:
    def __init__(self, tables: Tables, name: str) -> None:
        weights = tables[f"{name}/symbol_weights"] + 0.01
        self._first_levels = (
            _PULL * (weights / weights.sum(1, keepdims=True))[tables[f"{name}/distributions"]]
        )
        no_more = ZERO_SIZE[tables[f"{name}/more_odds"]] / TOTAL
        self._first_flags = _PULL * np.stack([no_more, 1 - no_more], -1)
        self._levels, self._flags = np.zeros_like(self._first_levels), np.zeros_like(self._first_flags)

    def add(self, blocks: NDArray[Any]) -> None:
        _count(blocks, self._levels, self._flags)

    def fade(self) -> None:
        self._levels *= _MEMORY
        self._flags *= _MEMORY

    def tables(self, name: str) -> dict[str, NDArray[np.int16]]:
        return _tables(name, self._levels + self._first_levels, self._flags + self._first_flags)


def first_counts(name: str) -> dict[str, NDArray[np.int16]]:
    """Tables to start from nothing with: a heavy-tailed distribution for each scale."""
    scales = 2 ** ((np.arange(SCALES) + 0.5 - UNIT_SCALE) / SCALES_PER_OCTAVE)
    edges = np.maximum(FIRST_MAGNITUDE - 0.5 - np.array([[0], [0.25]]), 0)
    levels = -np.diff((1 + edges / (6 * scales[:, None, None] + 0.5)) ** -6.0)
    flags = np.stack([np.ones(SCALES), 40 * scales**2], -1)
    return _tables(
        name,
        np.broadcast_to(levels[:, :, None], (BANDS, SCALES, 2, ACTIVITIES, SYMBOLS)),
        np.broadcast_to(flags[:, None], (BANDS, SCALES, ACTIVITIES, 2)),
    )


def _tables(name: str, levels: NDArray[Any], flags: NDArray[Any]) -> dict[str, NDArray[np.int16]]:
    rows = levels.reshape(-1, SYMBOLS)
    # Start from even bins of the log mean symbol, for each of the two grids, and refine by code length.
    means = np.log(rows @ np.arange(SYMBOLS) / rows.sum(1) + 0.02)
    grids = np.indices(levels.shape[:-1])[2].ravel()
    nearest = (
        2 * np.interp(means, (means.min(), means.max()), (0, _DISTRIBUTIONS / 2 - 0.01)).astype(int) + grids
    )
    for _ in range(3):
        used, nearest = np.unique(nearest, return_inverse=True)
        centres = (nearest == np.arange(len(used))[:, None]) @ rows + 1e-9
        centres /= centres.sum(1, keepdims=True)
        nearest = (rows @ np.log(centres + 1 / TOTAL).T).argmax(1)
    odds = ODDS // 2 + ODDS_PER_BIT * np.log2(flags[..., 1] / flags[..., 0])
    return {
        f"{name}/symbol_weights": rounded(centres, TOTAL - 1),
        f"{name}/distributions": rounded(nearest.reshape(levels.shape[:-1])),
        f"{name}/more_odds": rounded(odds.clip(0, ODDS - 1)),
    }
