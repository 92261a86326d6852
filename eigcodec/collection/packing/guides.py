"""Choosing which images stand alone as anchors, and which anchors guide each of the others.

All arithmetic is exact, so that every worker of a cluster would make the same choice.
"""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigcodec.images.picture import Picture

_THUMBNAIL = (16, 16)
"""The largest whose dot products float32 holds exactly."""


def choose_guides(
    pictures: Sequence[Picture], spacings: Sequence[int], most: int
) -> Iterator[list[tuple[int, ...]]]:
    """At each spacing, up to `most` anchors for each of these same-shaped pictures, the likest first.

    One picture in `spacing` is an anchor, and has none.
    """
    distances = _squared_distances(np.stack([_thumbnail(picture) for picture in pictures]))
    ranked = _choose_anchors(distances, -(-len(pictures) // min(spacings)))
    for spacing in spacings:
        anchors = np.sort(ranked[: -(-len(pictures) // spacing)])
        nearest = anchors[np.argsort(distances[:, anchors], axis=1, kind="stable")[:, :most]]
        guides = [tuple(row) for row in nearest.tolist()]
        for anchor in anchors:
            guides[anchor] = ()
        yield guides


def _thumbnail(picture: Picture) -> NDArray[np.uint8]:
    grey = Image.fromarray(picture.to_pixels(1)[:, :, 0])
    return np.asarray(grey.resize(_THUMBNAIL, Image.Resampling.BOX)).ravel()


def _squared_distances(thumbnails: NDArray[np.uint8]) -> NDArray[np.int32]:
    values = thumbnails.astype(np.float32)
    products = (values @ values.T).astype(np.int32)
    lengths = products.diagonal()
    return lengths[:, None] + lengths[None, :] - 2 * products


def _choose_anchors(distances: NDArray[np.int32], count: int) -> list[int]:
    """Greedy k-medoids on the logarithm of distance, which is how coded size grows. The best come first."""
    typical_nearest = int(np.median(np.partition(distances, 1, axis=1)[:, 1])) if len(distances) > 1 else 0
    # A float's bits are a piecewise linear logarithm, and the same one on every machine.
    costs = (distances + typical_nearest + 1).astype(np.float32).view(np.int32)
    anchors = [int(costs.sum(axis=1, dtype=np.int64).argmin())]
    paid = costs[anchors[0]].copy()

    def saving(candidate: int) -> int:
        return int(np.maximum(paid - costs[candidate], 0).sum(dtype=np.int64))

    # Savings only ever shrink, so a stale one is a bound, and most are never worked out again.
    queue = [(-saving(candidate), candidate) for candidate in range(len(costs)) if candidate != anchors[0]]
    heapq.heapify(queue)
    while len(anchors) < count:
        _, candidate = heapq.heappop(queue)
        fresh = (-saving(candidate), candidate)
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
        else:
            anchors.append(candidate)
            np.minimum(paid, costs[candidate], out=paid)
    return anchors
