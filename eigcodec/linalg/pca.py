"""Principal component analysis of equally shaped samples, in memory that does not grow with their number."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigcodec.errors import OptionError

Floats: TypeAlias = NDArray[np.float64]
Samples: TypeAlias = NDArray[Any] | Sequence[NDArray[Any]]
"""An (N, ...) array, or N arrays of one shape. Only a block at a time is ever converted to floats."""
Solver: TypeAlias = Literal["auto", "gram", "covariance", "randomised"]

_BLOCK_VALUES = 1 << 22
_EXACT_UP_TO = 2048
_FIRST_GUESS = 128
_POWER_PASSES = 5
_NEGLIGIBLE = 1e-12
"""A share of the total variance that is only rounding error."""


@dataclass(frozen=True, eq=False, repr=False)
class PCA:
    """A mean and K orthonormal components, shaped like the samples, the strongest first."""

    mean: Floats
    """(...). All zeros when the fit is not centred."""
    components: Floats
    """(K, ...). The entry of largest magnitude in each is positive."""
    eigenvalues: Floats
    """(K,): the mean squared coefficient. The divisor is N, so the discarded ones sum to the error."""
    total_variance: float
    """The sum of all eigenvalues, kept or not."""

    def __len__(self) -> int:
        return len(self.eigenvalues)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} components of shape {self.mean.shape}>"

    @property
    def energy(self) -> Floats:
        """(K,): the share of the total variance that the first 1, 2, ... K components hold."""
        return np.cumsum(self.eigenvalues) / self.total_variance

    def count_for(self, energy: float) -> int | None:
        """The fewest components that hold this share of the variance, or None if all of them hold less."""
        count = count_for(self.eigenvalues, self.total_variance, energy)
        return count if count <= len(self) else None

    def truncated(self, count: int | None) -> Self:
        """The first `count` components, or all if there are fewer."""
        _check_count(count)
        return replace(self, components=self.components[:count], eigenvalues=self.eigenvalues[:count])

    def project(self, samples: ArrayLike | Samples, count: int | None = None) -> Floats:
        """Coefficients: (count,) for one sample, (N, count) for a batch."""
        batch: Any = samples if isinstance(samples, Sequence) else np.asarray(samples)
        if np.ndim(batch[:1]) == self.mean.ndim and len(batch):
            return self.project([np.asarray(batch)], count)[0]
        directions = self.truncated(count)._directions
        blocks = _Matrix(batch, self.mean).row_blocks()
        return np.concatenate([np.empty((0, len(directions))), *(block @ directions.T for block in blocks)])

    def reconstruct(self, coefficients: ArrayLike, count: int | None = None) -> Floats:
        """Samples from (k,) or (N, k) coefficients, using the first `count`. Nothing is clipped."""
        _check_count(count)
        weights = np.atleast_1d(np.asarray(coefficients, np.float64))[..., :count]
        if weights.shape[-1] > len(self):
            raise OptionError(f"{weights.shape[-1]} coefficients were given for {len(self)} components")
        flat = weights @ self._directions[: weights.shape[-1]]
        return flat.reshape(weights.shape[:-1] + self.mean.shape) + self.mean

    @property
    def _directions(self) -> Floats:
        return self.components.reshape(len(self), self.mean.size)


def fit_pca(
    samples: Samples,
    count: int | None = None,
    *,
    energy: float | None = None,
    centred: bool = True,
    seed: int = 0,
    solver: Solver = "auto",
) -> PCA:
    """Find at most `count` components, and no more than hold the share `energy` of the variance.

    Directions in which the samples do not vary are never returned. The result is exact, from the smaller
    of the Gram and covariance matrices, unless both are large and few components are wanted.
    """
    _check_count(count)
    if energy is not None and not 0 < energy <= 1:
        raise OptionError(f"energy is {energy}, but must be above 0 and at most 1")
    matrix, variance = _prepare(samples, centred)
    rank = min(matrix.height, matrix.width)
    most = rank if count is None else min(count, rank)
    wanted = most if energy is None else min(most, _FIRST_GUESS)
    while solver == "randomised" or (solver == "auto" and rank > max(_EXACT_UP_TO, 4 * wanted)):
        values, vectors = _randomised(matrix, wanted, seed)
        if wanted == most or values.sum() >= (energy or 1) * variance:
            return _assemble(matrix, values, vectors[: _kept(values, variance, energy)], variance)
        wanted = min(most, 2 * wanted)

    if solver == "gram" or (solver == "auto" and matrix.height < matrix.width):
        values, mixes = eigenpairs(matrix.gram(), most)
        kept = _kept(values, variance, energy)
        mixes = mixes[:kept] / np.sqrt(values[:kept, None] * matrix.height)
        vectors, start = np.empty((kept, matrix.width)), 0
        for block in matrix.column_blocks():
            vectors[:, start : start + block.shape[1]] = mixes @ block
            start += block.shape[1]
    else:
        values, vectors = eigenpairs(matrix.covariance(), most)
        vectors = vectors[: _kept(values, variance, energy)]
    return _assemble(matrix, values, vectors, variance)


def spectrum(samples: Samples, centred: bool = True) -> Floats:
    """All the eigenvalues that `fit_pca` finds, without the time and memory that components take."""
    matrix, variance = _prepare(samples, centred)
    values = np.linalg.eigvalsh(matrix.gram() if matrix.height < matrix.width else matrix.covariance())[::-1]
    values = values.astype(np.float64, copy=False)
    return values[: _kept(values, variance, None)]


def count_for(eigenvalues: Floats, total_variance: float, energy: float) -> int:
    """How many of the eigenvalues it takes to hold that share, or one more than there are."""
    return int(np.searchsorted(np.cumsum(eigenvalues), (energy - 1e-9) * total_variance)) + 1


def eigenpairs(symmetric: NDArray[Any], count: int | None = None) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, falling, and their eigenvectors as rows."""
    size = len(symmetric)
    if count and size > 512 and count < size // 4:
        from scipy.linalg import eigh

        values, vectors = eigh(symmetric, subset_by_index=(size - count, size - 1))
    else:
        values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:count], fix_signs(vectors.T[::-1][:count])


def fix_signs(rows: NDArray[Any]) -> Floats:
    """Flip each row so that its entry of largest magnitude is positive."""
    return rows * _signs(rows)


def _signs(rows: NDArray[Any]) -> NDArray[Any]:
    return np.where(rows.max(axis=1) < -rows.min(axis=1), -1, 1).astype(rows.dtype)[:, None]


class _Matrix:
    """The samples less their mean, as the rows of a matrix that exists only one block at a time."""

    def __init__(self, samples: Samples, mean: Floats) -> None:
        self.mean = mean
        self.height, self.width = len(samples), mean.size
        shapes = {samples.shape[1:]} if isinstance(samples, np.ndarray) else set(map(np.shape, samples))
        if others := shapes - {mean.shape}:
            raise OptionError(f"a sample has the shape {min(others)}, where {mean.shape} is needed")
        if not self.width:
            raise OptionError(f"samples of the shape {mean.shape} hold no values")
        self._samples = samples

    def row_blocks(self) -> Iterator[Floats]:
        rows = max(1, _BLOCK_VALUES // self.width)
        for start in range(0, self.height, rows):
            block = np.asarray(self._samples[start : start + rows])
            yield block.reshape(len(block), self.width) - self.mean.ravel()

    def column_blocks(self) -> Iterator[Floats]:
        columns = max(1, _BLOCK_VALUES // self.height)
        rows = [np.ravel(sample) for sample in self._samples]
        for start in range(0, self.width, columns):
            part = slice(start, start + columns)
            yield np.array([row[part] for row in rows]) - self.mean.ravel()[part]

    def gram(self) -> Floats:
        return _sum_of_squares(block.T for block in self.column_blocks()) / self.height

    def covariance(self) -> Floats:
        return _sum_of_squares(self.row_blocks()) / self.height


def _prepare(samples: Samples, centred: bool) -> tuple[_Matrix, float]:
    """The matrix to decompose, and its total variance."""
    if not len(samples):
        raise OptionError("a PCA needs at least one sample")
    matrix = _Matrix(samples, np.zeros(np.shape(samples[0])))
    if centred:
        total = sum(block.sum(axis=0) for block in matrix.row_blocks())
        matrix = _Matrix(samples, np.reshape(total, matrix.mean.shape) / len(samples))
    variance = sum(float(np.vdot(block, block)) for block in matrix.row_blocks()) / len(samples)
    if not math.isfinite(variance):
        raise OptionError("the samples hold a value that is not finite")
    return matrix, variance


def _sum_of_squares(blocks: Iterator[Floats]) -> Floats:
    first = next(blocks)
    total = first.T @ first
    for block in blocks:
        total += block.T @ block
    return total


def _randomised(matrix: _Matrix, count: int, seed: int) -> tuple[Floats, Floats]:
    """Subspace iteration on the covariance, which is never formed. Each pass streams the samples once."""
    spare = max(16, count // 4)
    image = np.random.default_rng(seed).standard_normal((matrix.width, min(matrix.width, count + spare)))
    for _ in range(_POWER_PASSES):
        subspace = np.linalg.qr(image).Q
        narrow = subspace.astype(np.float32)
        image = np.zeros_like(subspace)
        for block in matrix.row_blocks():
            rows = block.astype(np.float32)
            image += rows.T @ (rows @ narrow)
    values, rotation = eigenpairs(subspace.T @ image / matrix.height, count)
    # Single precision leaves this much in directions that hold nothing.
    return np.where(values > 1e-6 * values.sum(), values, 0), rotation @ subspace.T


def _kept(values: Floats, variance: float, energy: float | None) -> int:
    real = int(np.count_nonzero(values > _NEGLIGIBLE * variance))
    if energy is None:
        return real
    return min(real, count_for(values, variance, energy))


def _assemble(matrix: _Matrix, values: Floats, vectors: Floats, variance: float) -> PCA:
    vectors *= _signs(vectors)  # In place: they can be the largest thing in memory.
    components = vectors.reshape(len(vectors), *matrix.mean.shape)
    return PCA(matrix.mean, components, values[: len(vectors)].copy(), variance)


def _check_count(count: int | None) -> None:
    if count is not None and count < 0:
        raise OptionError(f"the number of components is {count}, but must be 0 or more")
