"""Short hashes of a basis's training images, so that a report can tell when it tests on one.

They show nothing of an image. Someone who has its exact pixels can confirm that it was trained on.
"""

import hashlib
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from eigcodec.transform import Pixels

_FALSE_MATCH_BITS = 20
"""An unseen image matches by chance once in a million. A fingerprint then takes under three bytes."""


def fingerprint(pixels: Pixels) -> int:
    digest = hashlib.sha256(np.array(pixels.shape, "<u4").data)
    digest.update(np.ascontiguousarray(pixels).data)
    return int.from_bytes(digest.digest()[:8], "little")


def fingerprint_table(fingerprints: Collection[int]) -> NDArray[np.uint64]:
    """Sorted, so that the table is stored as small differences."""
    return np.sort(np.array(list(fingerprints), np.uint64) % np.uint64(_span(len(fingerprints))))


def contains(table: NDArray[np.uint64], pixels: Pixels) -> bool:
    return table.size > 0 and fingerprint(pixels) % _span(table.size) in table


def _span(count: int) -> int:
    return count << _FALSE_MATCH_BITS
