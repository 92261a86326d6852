"""The encoder's tables. A cost is squared error in steps, plus BIT_COST for each bit."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import CELLS, SCALES, SCALES_PER_OCTAVE, TOKENS, UNIT_SCALE, Model
from eigcodec.coding.blocks.model import atoms_of
from eigcodec.coding.blocks.syntax import ZERO_SIZE
from eigcodec.coding.magnitudes import RAW_BITS
from eigcodec.coding.network import (
    ONE,
    aligned_records,
)
from eigcodec.coding.rangecoder import TOTAL
from eigcodec.coding.simd import (
    interleave,
)

BIT_COST = 0.105

ANALYSIS_BITS = 12

FLAG_COST = (-BIT_COST * np.log2(np.stack([ZERO_SIZE, TOTAL - ZERO_SIZE], 1) / TOTAL)).astype(np.float32)
"""(odds, flag)"""

# A first estimate of a coefficient's cost is looked up by its scale and the log of its size.
SIZES_PER_OCTAVE = 8
UNIT_SIZE = 5 * SIZES_PER_OCTAVE
SIZES = 128
ESTIMATE_UNIT = 1024


def _estimates() -> NDArray[np.int16]:
    """The code length of a heavy-tailed coefficient plus the noise that a bit's cost makes acceptable."""
    freedom = 8
    spread = 1.2 * 2 ** ((np.arange(SCALES)[:, None] + 0.5 - UNIT_SCALE) / SCALES_PER_OCTAVE)
    size = 2 ** ((np.arange(SIZES) - UNIT_SIZE) / SIZES_PER_OCTAVE)
    noise = BIT_COST / (2 * np.log(2))
    variance = spread**2 + noise
    bits = np.log2(variance / noise) / 2 + (freedom + 1) / 2 * np.log2(1 + size**2 / (freedom * variance))
    return np.rint(ESTIMATE_UNIT * BIT_COST * bits).astype(np.int16)


ESTIMATE = _estimates().ravel()

_ANALYSIS = np.dtype([("weights", np.int16, CELLS * CELLS)])


class Costs(NamedTuple):
    analysis: NDArray[Any]
    """For each class, the inverse of its atoms: rounding has left them not quite orthonormal."""
    tokens: NDArray[np.float32]
    """(distribution, token), with raw bits and sign."""


def costs_of(model: Model) -> Costs:
    atoms = atoms_of(model) / ONE
    # The ridge keeps a basis with dependent atoms from failing here.
    gram = atoms @ atoms.mT + 1e-6 * np.eye(CELLS)
    inverse = np.linalg.solve(gram, atoms).mT
    analysis = aligned_records(len(atoms), _ANALYSIS)
    analysis["weights"] = interleave(np.rint(inverse.clip(-7, 7) * (1 << ANALYSIS_BITS)), CELLS)
    sizes = np.diff(model["entropy"]["cumulative"][:, : TOKENS + 1]).clip(1)
    symbols = np.arange(1, TOKENS + 1) >> 1
    bits = RAW_BITS[symbols] + (symbols > 0) - np.log2(sizes / TOTAL)
    return Costs(analysis, (BIT_COST * bits).astype(np.float32))
