"""Count tokens by context, and cluster the contexts into a few distributions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import (
    ACTIVITIES,
    BANDS,
    NEXT_STATE,
    SCALES,
    SCALES_PER_OCTAVE,
    TOKENS,
    UNIT_SCALE,
)
from eigcodec.coding.blocks.syntax import level_context, next_activity, spelling_of
from eigcodec.coding.jit import kernel
from eigcodec.coding.magnitudes import FIRST_MAGNITUDE
from eigcodec.coding.rangecoder import TOTAL
from eigcodec.coding.tables import rounded
from eigcodec.transform import Tables

_SYMBOL_OF = np.arange(1, TOKENS + 1) >> 1
# Clusters start from bins of the log mean symbol and of the odds of ending, for each of the two grids.
_MEAN_BINS = 30
_ENDING_BINS = 4
# The tables that training starts from count as this many tokens in each context.
_PULL = 32
_MEMORY = 0.6


@kernel
def _count(blocks: NDArray[Any], tokens: NDArray[np.float64]) -> None:
    for number in range(len(blocks)):
        block, state, activity = blocks[number], 0, 0
        for index in range(0 if block.split else block.count):
            magnitude, token = spelling_of(block, index)
            tokens[level_context(block, index, state, activity)][token] += 1
            state, activity = NEXT_STATE[state, magnitude & 1], next_activity(activity, magnitude)


class Counts:
    def __init__(self, tables: Tables, name: str) -> None:
        weights = tables[f"{name}/token_weights"] + 0.01
        self._first = _PULL * (weights / weights.sum(1, keepdims=True))[tables[f"{name}/distributions"]]
        self._tokens = np.zeros_like(self._first)

    def add(self, blocks: NDArray[Any]) -> None:
        _count(blocks, self._tokens)

    def fade(self) -> None:
        self._tokens *= _MEMORY

    def tables(self, name: str) -> dict[str, NDArray[np.int16]]:
        return _tables(name, self._tokens + self._first)


def first_counts(name: str) -> dict[str, NDArray[np.int16]]:
    """Tables to start from nothing with: a heavy-tailed distribution for each scale."""
    scales = 2 ** ((np.arange(SCALES)[:, None, None] + 0.5 - UNIT_SCALE) / SCALES_PER_OCTAVE)
    edges = np.maximum(FIRST_MAGNITUDE - 0.5 - np.array([[0], [0.25]]), 0)
    tokens = -np.diff((1 + edges / (6 * scales + 0.5)) ** -6.0)[..., _SYMBOL_OF]
    ending = 1 / (1 + 40 * scales**2)
    tokens[..., 1::2] *= 1 - ending
    tokens[..., 2::2] *= ending
    return _tables(name, np.broadcast_to(tokens[:, :, None], (BANDS, SCALES, 2, ACTIVITIES, TOKENS)))


def _tables(name: str, tokens: NDArray[Any]) -> dict[str, NDArray[np.int16]]:
    rows = tokens.reshape(-1, TOKENS)
    means = _bins(np.log(rows @ _SYMBOL_OF / rows.sum(1) + 0.02), _MEAN_BINS)
    endings = _bins(np.sqrt(rows[:, 2::2].sum(1) / rows[:, 1:].sum(1)).clip(0, 0.8), _ENDING_BINS)
    nearest = 2 * (means * _ENDING_BINS + endings) + np.indices(tokens.shape[:-1])[2].ravel()
    for _ in range(3):
        used, nearest = np.unique(nearest, return_inverse=True)
        centres = np.stack([np.bincount(nearest, column, len(used)) for column in rows.T], 1) + 1e-9
        centres /= centres.sum(1, keepdims=True)
        nearest = (rows.astype(np.float32) @ np.log(centres + 1 / TOTAL, dtype=np.float32).T).argmax(1)
    return {
        f"{name}/token_weights": rounded(centres, TOTAL - 1),
        f"{name}/distributions": rounded(nearest.reshape(tokens.shape[:-1])),
    }


def _bins(values: NDArray[Any], count: int) -> NDArray[np.int64]:
    return np.interp(values, (values.min(), values.max()), (0, count - 0.01)).astype(np.int64)
