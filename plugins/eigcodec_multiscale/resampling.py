"""Halving pictures and doubling planes."""

import numpy as np
from PIL import Image

from eigcodec.coding.jit import inline, kernel
from eigcodec.coding.planes import MARGIN, WHITE, Plane, extend_edges, padded_shape
from eigcodec.transform import Pixels

# A Lanczos filter for the point a quarter of a sample before the fourth of six, in 256ths.
_TAPS = (2, -17, 69, 228, -34, 8)


def halved(pixels: Pixels) -> Pixels:
    """Only the encoder halves, so this need not be exact."""
    height, width, channels = pixels.shape
    even = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    image = Image.fromarray(even if channels > 1 else even[..., 0])
    return np.atleast_3d(
        np.asarray(image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS))
    )


def doubled(planes: Plane, height: int, width: int) -> Plane:
    """A picture's planes at twice the size, cut to `height` and `width`."""
    results = np.empty((len(planes), *padded_shape(height, width)), np.int16)
    for plane, result in zip(planes, results, strict=True):
        _double(plane, result, height, width, np.empty(plane.shape[1], np.int32))
    return results


@inline
def _weighted(a: int, b: int, c: int, d: int, e: int, f: int) -> int:
    """From the farthest sample before the point to the farthest after it."""
    weighted = _TAPS[0] * a + _TAPS[1] * b + _TAPS[2] * c + _TAPS[3] * d + _TAPS[4] * e + _TAPS[5] * f
    return min(max(weighted + 128 >> 8, 0), WHITE)


@kernel
def _double(plane: Plane, result: Plane, height: int, width: int, line: Plane) -> None:
    for y in range(height):
        at, way = MARGIN + y // 2, -1 if y % 2 else 1
        a, b, c = plane[at - 3 * way], plane[at - 2 * way], plane[at - way]
        d, e, f = plane[at], plane[at + way], plane[at + 2 * way]
        for x in range(len(line)):
            line[x] = _weighted(a[x], b[x], c[x], d[x], e[x], f[x])
        row, near = result[MARGIN + y, MARGIN:], line[MARGIN - 3 :]
        for x in range((width + 1) // 2):
            row[2 * x] = _weighted(near[x], near[x + 1], near[x + 2], near[x + 3], near[x + 4], near[x + 5])
            row[2 * x + 1] = _weighted(
                near[x + 6], near[x + 5], near[x + 4], near[x + 3], near[x + 2], near[x + 1]
            )
    extend_edges(result, height, width)
