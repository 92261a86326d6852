"""Latent semantic indexing: a truncated SVD without centring, found by Lanczos on the Gram matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigcodec.collection.search.preparation import unit_rows
from eigcodec.collection.search.settings import check_k
from eigcodec.errors import OptionError
from eigcodec.linalg.pca import Floats, eigenpairs, fix_signs

_NEGLIGIBLE = 1e-12
"""Of the largest squared singular value."""


@dataclass(frozen=True, eq=False)
class LSI:
    """`records ≈ coordinates * singular_values @ components`, after any scaling to unit length."""

    coordinates: Floats
    """(N, K), with orthonormal columns."""
    singular_values: Floats
    """(K,), falling."""
    components: Floats
    """(K, D), orthonormal. The entry of largest magnitude in each is positive."""
    unit_length: bool

    def project(self, records: ArrayLike) -> Floats:
        """Coordinates of new records: (K,) for (D,), or (M, K) for (M, D)."""
        rows = _finite(records)
        if rows.shape[-1:] != self.components.shape[1:]:
            raise OptionError(f"records have the shape {rows.shape}, not (..., {self.components.shape[1]})")
        return (unit_rows(rows) if self.unit_length else rows) @ self.components.T / self.singular_values

    def search(self, record: ArrayLike, k: int = 10) -> tuple[NDArray[np.intp], Floats]:
        """The rows of the `k` fitted records most like this one, and their cosine similarities."""
        check_k(k)
        similarities = unit_rows(self.project(record)) @ unit_rows(self.coordinates).T
        best = np.argsort(-similarities, kind="stable")[..., :k]
        return best, np.take_along_axis(similarities, best, axis=-1)


def fit_lsi(records: ArrayLike, count: int, *, unit_length: bool = False, seed: int = 0) -> LSI:
    """Fit at most `count` components to an (N, D) array. Directions that hold nothing are left out."""
    rows = _finite(records)
    if rows.ndim != 2 or not rows.size:
        raise OptionError(f"records have the shape {rows.shape}, but must be a non-empty (N, D) array")
    if count < 1:
        raise OptionError(f"the number of components is {count}, but must be 1 or more")
    if unit_length:
        rows = unit_rows(rows)
    wide = rows if len(rows) <= rows.shape[1] else rows.T
    squares, vectors = _largest_eigenpairs(wide @ wide.T, count, seed)
    kept = squares > _NEGLIGIBLE * squares[0]
    singular_values, vectors = np.sqrt(squares[kept]), vectors[kept]
    components = fix_signs(vectors @ rows / singular_values[:, None] if wide is rows else vectors)
    return LSI(rows @ components.T / singular_values, singular_values, components, unit_length)


def _largest_eigenpairs(gram: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    from scipy.sparse.linalg import eigsh

    # Lanczos can find neither a whole spectrum nor a start in a matrix of zeros.
    if count >= len(gram) or not gram.any():
        return eigenpairs(gram, count)
    start = np.random.default_rng(seed).standard_normal(len(gram))
    values, vectors = eigsh(gram, count, which="LA", v0=start)
    return values[::-1], vectors.T[::-1]


def _finite(records: ArrayLike) -> Floats:
    rows = np.asarray(records, np.float64)
    if not np.isfinite(rows).all():
        raise OptionError("the records hold a value that is not finite")
    return rows
