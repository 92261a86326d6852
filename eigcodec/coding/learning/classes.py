"""Fit one level's classes: each is a linear predictor, and the PCA of what that leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import CELLS, PREDICTOR_BITS, SIDE
from eigcodec.coding.blocks.model import read_atoms
from eigcodec.coding.network import ONE
from eigcodec.coding.tables import rounded
from eigcodec.linalg.dct import block_dct
from eigcodec.transform import Tables

Array = NDArray[Any]

# How hard a class is pulled towards where it started, in blocks' worth of evidence.
_PREDICTOR_PULL = 300.0
_COVARIANCE_PULL = 150.0
_ROUNDING_PULL = 30.0
# Errors much below this, in steps, cost nothing, so there is no merit in fitting them.
_NOISE = 0.25

_DCT = block_dct(SIDE)
_ATOM_SHIFTS = np.repeat([0, 1, 2], [4, 16, CELLS - 20])


@dataclass
class BlockClass:
    gains: Array
    predictor: Array
    """(context, cells)"""
    atoms: Array
    variances: Array
    """Along each atom, with a mean of 1."""
    is_dct: bool
    """Every model keeps a DCT class for each kind of gain, for what its learned classes have never met."""
    first_predictor: Array
    first_covariance: Array
    moments: Array | float = 0.0
    """Weighted products of context and residual under the first predictor."""

    def coefficients(self, contexts: Array, targets: Array) -> Array:
        return (targets - contexts @ self.predictor) @ self.atoms.T

    def refit(self, contexts: Array, targets: Array, memory: float) -> None:
        """Both are in steps. Each block is scaled to the same energy, since the network tells the scale."""
        energies = np.square(targets - contexts @ self.predictor).mean(1, keepdims=True)
        rows = np.hstack([contexts, targets - contexts @ self.first_predictor]) / np.sqrt(
            energies + _NOISE**2
        )
        self.moments = moments = memory * self.moments + (rows.T @ rows).astype(np.float64)
        size = contexts.shape[1]
        cross = moments[:size, size:]
        # The second term covers the rounding of single-precision products.
        pull = _PREDICTOR_PULL + 1e-5 * moments.diagonal()[:size]
        change = np.linalg.solve(moments[:size, :size] + np.diag(pull), cross)
        covariance = moments[size:, size:] - cross.T @ change + _COVARIANCE_PULL * self.first_covariance
        self.predictor = (self.first_predictor + change).astype(np.float32)
        atoms = _DCT if self.is_dct else np.linalg.eigh(covariance)[1].T[::-1]
        variances = (atoms @ covariance * atoms).sum(1)
        self.atoms = atoms.astype(np.float32)
        self.variances = np.maximum(variances / variances.mean(), 1e-4)

    def halves(self, contexts: Array, targets: Array) -> Array:
        """Divide blocks in two, across the main way in which their coefficients' covariance varies."""
        leading = self.coefficients(contexts, targets)[:, :10] / np.sqrt(self.variances[:10])
        leading /= np.sqrt(np.square(leading).sum(1, keepdims=True) + _NOISE**2)
        products = (leading[:, :, None] * leading[:, None]).reshape(len(leading), -1)
        products -= products.mean(0)
        position = products @ np.linalg.eigh(products.T @ products)[1][:, -1]
        return position > np.median(position)

    def offshoot(self, is_dct: bool) -> "BlockClass":
        """A copy that starts from here, with no evidence of its own."""
        return replace(new_class(self.gains, self.predictor, self.atoms, self.variances), is_dct=is_dct)


def new_class(gains: Array, predictor: Array, atoms: Array, variances: Array) -> BlockClass:
    predictor, atoms = predictor.astype(np.float32), atoms.astype(np.float32)
    is_dct = bool(np.abs(atoms - _DCT).max() < 0.02)
    return BlockClass(gains, predictor, atoms, variances, is_dct, predictor, atoms.T * variances @ atoms)


def read_classes(tables: Tables, name: str) -> list[BlockClass]:
    predictors = tables[f"{name}/predictors"] / 2**PREDICTOR_BITS
    atoms = read_atoms(tables, name, len(predictors)) / ONE
    variances = 4.0 ** (tables[f"{name}/spreads"] / ONE)
    return list(map(new_class, tables[f"{name}/gains"], predictors, atoms, variances))


def class_tables(classes: list[BlockClass], name: str) -> dict[str, Array]:
    atoms = np.array([each.atoms for each in classes]) / 2 ** _ATOM_SHIFTS[:, None]
    return {
        f"{name}/gains": rounded([each.gains for each in classes]),
        f"{name}/predictors": _rounded_predictors(classes),
        f"{name}/atoms": rounded(atoms, ONE),
        f"{name}/atom_shifts": rounded(_ATOM_SHIFTS),
        f"{name}/spreads": 16 * rounded(np.log2([each.variances for each in classes]) / 2, ONE / 16),
    }


def _rounded_predictors(classes: list[BlockClass]) -> Array:
    """Round one input's weights at a time, and have the inputs that are left make up for the error."""
    size = len(classes[0].predictor)
    products = np.array(
        [np.broadcast_to(each.moments, (size + CELLS,) * 2)[:size, :size] for each in classes]
    )
    order = np.argsort(-products.sum(0).diagonal(), kind="stable")
    products = products[:, order[:, None], order]
    products = products + (_ROUNDING_PULL + 1e-5 * products) * np.eye(size)
    factors = np.linalg.cholesky(np.linalg.inv(products))
    shares = (factors / factors.diagonal(0, 1, 2)[:, None]).astype(np.float32)
    weights = np.array([each.predictor[order] for each in classes]) * 2**PREDICTOR_BITS
    errors = np.zeros_like(weights)
    for index in range(size):
        wanted = weights[:, index] - (shares[:, index, None, :index] @ errors[:, :index])[:, 0]
        weights[:, index] = np.rint(wanted).clip(-128, 127)
        errors[:, index] = wanted - weights[:, index]
    return rounded(weights[:, np.argsort(order)])
