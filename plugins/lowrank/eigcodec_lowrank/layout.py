"""How a picture is cut into samples, and the PCA of those samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import UnsupportedImageError
from eigcodec.linalg.pca import PCA, fit_pca


class Layout(NamedTuple):
    by_columns: bool
    per_channel: bool

    def split(self, pixels: NDArray[Any]) -> list[NDArray[Any]]:
        """One batch of samples for each PCA. A sample is a picture one pixel high: (1, length, channels)."""
        lines = (pixels.swapaxes(0, 1) if self.by_columns else pixels)[:, None]
        return np.split(lines, lines.shape[3], axis=3) if self.per_channel else [lines]

    def join(self, batches: Sequence[NDArray[Any]]) -> NDArray[Any]:
        lines = np.concatenate(batches, axis=3)[:, 0]
        return np.ascontiguousarray(lines.swapaxes(0, 1) if self.by_columns else lines)

    def describe(self, length: int, channels: int) -> str:
        kind = "grey" if channels == 1 else "RGB"
        return f"{kind} images {length} pixels {'high' if self.by_columns else 'wide'}"

    def line_of(self, shape: Sequence[int]) -> tuple[int, int]:
        """The length and channels of the lines that are cut from a picture of this shape."""
        return shape[0 if self.by_columns else 1], shape[2]


def fit(images: Sequence[NDArray[Any]], layout: Layout, count: int, centred: bool) -> list[PCA]:
    """One PCA, or one for each channel, over the lines of all these (height, width, channels) images."""
    kinds = sorted({layout.line_of(image.shape) for image in images})
    if len(kinds) > 1:
        first, second = (layout.describe(*kind) for kind in kinds[:2])
        raise UnsupportedImageError(f"one `lowrank` basis cannot learn from both {first} and {second}")
    parts = zip(*map(layout.split, images), strict=True)
    return [fit_pca(np.concatenate(batches), count, centred=centred) for batches in parts]
