"""The one loop that touches every member of a large index. It runs at the speed of memory."""

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import kernel


@kernel
def scan(
    rows: NDArray[np.int8],
    offsets: NDArray[np.float32],
    gains: NDArray[np.float32],
    weights: NDArray[np.int16],
    slack: np.float32,
    unit: np.float32,
    bounds: NDArray[np.float32],
) -> None:
    for member in range(len(rows)):
        product = 0
        for index in range(len(weights)):
            product += rows[member, index] * weights[index]
        # Narrowing the sum lets the compiler multiply and add in 16-bit lanes.
        bounds[member] = offsets[member] - gains[member] * unit * (np.float32(np.int32(product)) + slack)
