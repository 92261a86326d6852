"""The orthonormal DCT-II as matrices, one basis function a row."""

import numpy as np
from numpy.typing import NDArray


def dct_matrix(size: int) -> NDArray[np.float64]:
    frequency, position = np.ogrid[:size, :size]
    matrix = np.cos(np.pi * frequency * (2 * position + 1) / (2 * size)) * np.sqrt(2 / size)
    matrix[0] /= np.sqrt(2)
    return matrix


def zigzag(height: int, width: int) -> NDArray[np.intp]:
    """Flat indices of a block's frequencies, from the lowest up, in JPEG's order."""
    row, column = np.indices((height, width)).reshape(2, -1)
    diagonal = row + column
    return np.lexsort((np.where(diagonal % 2, row, column), diagonal))


def block_dct(size: int) -> NDArray[np.floating]:
    """The (size², size²) transform of a flattened square block, in zig-zag order."""
    return np.kron(dct_matrix(size), dct_matrix(size))[zigzag(size, size)]
