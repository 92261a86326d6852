"""Checked access to a basis's tables. Kernels have no bounds checks, so nothing reaches them unchecked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import DamagedBasisError
from eigcodec.transform import Tables


def checked_table(
    tables: Tables, name: str, shape: tuple[int | range, ...], low: int = -(2**15), high: int = 2**15 - 1
) -> NDArray[Any]:
    """The named table, if its sides have those lengths or ranges, and low <= values <= high."""
    if name not in tables:
        raise DamagedBasisError(f"the basis has no table {name!r}")
    table = tables[name]
    fits = table.ndim == len(shape) and all(
        length in allowed if isinstance(allowed, range) else length == allowed
        for length, allowed in zip(table.shape, shape, strict=True)
    )
    if not fits:
        raise DamagedBasisError(f"the basis's table {name!r} has shape {table.shape}, not {shape}")
    if table.size and not low <= table.min() <= table.max() <= high:
        raise DamagedBasisError(f"the basis's table {name!r} has values outside {low} to {high}")
    return table


def rounded(values: Any, scale: float = 1.0) -> NDArray[np.int16]:
    """Scale floats to a table's integers, saturating."""
    return np.clip(np.rint(np.asarray(values) * scale), -(2**15), 2**15 - 1).astype(np.int16)
