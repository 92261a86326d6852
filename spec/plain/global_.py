"""global.md: a mean picture plus a weighted sum of components."""

from math import isqrt

import numpy as np

from .coding import RangeDecoder, step_size
from .conventions import Array, clamp, require, wrap
from .eigb import Basis

LARGEST = 2**31 - 1


def decode(layer: bytes, basis: Basis, shape: tuple[int, ...], step: int) -> Array:
    components = Components(basis, "global/")
    require(shape == components.shape, "the image's size or channels differ from the components'")
    return components.read_picture(RangeDecoder(layer), step_size(step))


class Components:
    def __init__(self, basis: Basis, prefix: str) -> None:
        wavelets = basis.table(prefix + "wavelets", [None] * 4, -128, 127)
        C, H, W, pictures = wavelets.shape
        K, self.D = pictures - 1, C * H * W
        require(C in (1, 3) and H and W and 0 <= K <= min(4096, self.D), "wavelets has the wrong shape")
        escaped = wavelets == -128
        wavelets[escaped] = basis.table(prefix + "escapes", [int(escaped.sum())], -LARGEST, LARGEST)
        steps = basis.table(prefix + "steps", [K + 1], 1, LARGEST)
        self.spreads = basis.table(prefix + "spreads", [K], 0, LARGEST).tolist()
        self.shape = (H, W, C)

        x = wrap(wavelets * steps)
        for axis in range(3):
            inverse_transform(np.moveaxis(x, axis, 0))
        x = np.moveaxis(wrap(x + 32) >> 6, 3, 0)
        self.M, self.T = clamp(x[0], 0, 255), clamp(x[1:], -127, 127)
        self.L = [isqrt(65536 * int((T * T).sum())) for T in self.T]
        require(all(self.L), "a component is zero")

    def read_picture(self, stream: RangeDecoder, s: int) -> Array:
        """Reads the coefficients, and synthesises their picture."""
        S = max(s, 2 * isqrt(self.D) + 2)
        total = np.full_like(self.M, 8192)
        for spread, T, L in zip(self.spreads, self.T, self.L, strict=True):
            q = stream.integer(256 * spread // S)
            total += wrap((q * S * 16384 + (L >> 1)) // L) * T
        return clamp(self.M + (wrap(total) >> 14), 0, 255).transpose(1, 2, 0)


def inverse_transform(x: Array) -> None:
    """In place, on all the lines along the first axis."""
    lengths = [len(x)]
    while lengths[-1] > 1:
        lengths.append((lengths[-1] + 1) >> 1)
    for m in reversed(lengths[:-1]):
        h = (m + 1) >> 1
        even, odd = wrap(3 * x[:h] + 2) >> 2, wrap(5 * x[h:m] + 2) >> 2
        i = np.arange(h)
        even = wrap(even - (wrap(entries(odd, i - 1) + entries(odd, i) + 2) >> 2))
        i = np.arange(m - h)
        odd = wrap(odd + (wrap(entries(even, i) + entries(even, i + 1)) >> 1))
        x[0:m:2], x[1:m:2] = even, odd


def entries(line: Array, i: Array) -> Array:
    """An index outside the line stands for the nearest inside."""
    return line.take(i, axis=0, mode="clip")
