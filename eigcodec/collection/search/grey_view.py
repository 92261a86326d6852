"""A colour index as a grey query sees it. Compared in colour, the query would find the drabbest members."""

import math

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.preparation import LUMA, Singles
from eigcodec.linalg.pca import Floats

_NEGLIGIBLE = 1e-3
"""Of the largest spread. Below it, a direction is pure colour and the rounding of components."""


class GreyView:
    """The principal components of the members' grey versions, found from the colour components alone."""

    def __init__(self, mean: Singles, components: Floats, spreads: Floats) -> None:
        greys = _grey(components)
        _, grey_spreads, axes = np.linalg.svd(spreads[:, None] * greys, full_matrices=False)
        kept = grey_spreads > _NEGLIGIBLE * grey_spreads.max(initial=0)
        self.spreads: Floats = grey_spreads[kept]
        self.mix: Floats = greys @ axes[kept].T
        """(K, L): from colour coefficients to grey ones."""
        self._mean, self._inverse = mean, axes[kept].T @ np.linalg.pinv(self.mix)

    def coefficients(self, vectors: Singles) -> Floats:
        """Colour coefficients whose grey version is the nearest to that of each vector."""
        return _grey(vectors - self._mean) @ self._inverse


def _grey(vectors: NDArray[np.floating]) -> Floats:
    """Scaled so that distances are still RMSEs."""
    return vectors.reshape(len(vectors), vectors.shape[1] // 3, 3) @ LUMA[:, 0].astype(float) * math.sqrt(3)
