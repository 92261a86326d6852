"""Images that use only some levels, such as 8-bit data stretched to 16, are predicted as ranks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.lossless.repeats import code_pixels
from eigcodec.coding.lossless.streams import two_way_reader
from eigcodec.coding.rangecoder import finish, new_writer
from eigcodec.errors import DamagedFileError

_COMMON = 8
"""A gap after a level with this many samples is no accident."""
_COUNT_BYTES, _LENGTH_BYTES = 2, 3


def sparse_levels(samples: NDArray[np.uint16]) -> NDArray[np.intp] | None:
    """The levels in use, if a fair share of the common ones have gaps beside them."""
    # In pieces, because bincount makes a 64-bit copy.
    pieces, length = np.array_split(samples.reshape(-1), 1 + samples.size // 2**18), int(samples.max()) + 1
    counts = np.sum([np.bincount(piece, minlength=length) for piece in pieces], axis=0)
    common = counts[:-1] >= _COMMON
    gaps = np.count_nonzero(common & (counts[1:] == 0))
    return np.flatnonzero(counts) if gaps > 2 + np.count_nonzero(common) // 10 else None


def ranks(samples: NDArray[Any], levels: NDArray[np.intp]) -> NDArray[np.uint16]:
    rank_of = np.zeros(levels[-1] + 1, np.uint16)
    rank_of[levels] = np.arange(len(levels))
    return rank_of[samples]


def write_levels(levels: NDArray[np.intp], bits: int) -> bytes:
    gaps = (np.diff(levels, prepend=-1) - 1).astype(np.uint16)
    writer = new_writer(64 * len(gaps))
    code_pixels(writer, False, gaps.reshape(1, -1, 1), bits, False)
    coded = finish(writer)
    return (
        (len(gaps) - 1).to_bytes(_COUNT_BYTES, "little")
        + len(coded).to_bytes(_LENGTH_BYTES, "little")
        + coded
    )


def read_levels(payload: bytes, bits: int) -> tuple[NDArray[np.uint16], bytes]:
    """The levels, and the rest of the payload."""
    start = _COUNT_BYTES + _LENGTH_BYTES
    end = start + int.from_bytes(payload[_COUNT_BYTES:start], "little")
    if len(payload) < end:
        raise DamagedFileError("the lossless data ends within its list of levels")
    gaps = np.zeros((1, 1 + int.from_bytes(payload[:_COUNT_BYTES], "little"), 1), np.uint16)
    code_pixels(two_way_reader(payload[start:end]), True, gaps, bits, False)
    levels = np.cumsum(gaps.astype(np.int64) + 1) - 1
    if levels[-1] >> bits:
        raise DamagedFileError(f"the lossless data lists a level of more than {bits} bits")
    return levels.astype(np.uint16), payload[end:]
