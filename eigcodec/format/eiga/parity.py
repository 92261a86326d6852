"""Sections: bytes that many members depend on, followed by a checksum and enough parity to mend them."""

import zlib
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.errors import DamagedFileError

Buffer: TypeAlias = bytes | memoryview

_CHECKSUM_SIZE = 4
_STRIPES = 64
_CRC_RESIDUE = 0x2144DF1C
"""The CRC-32 of any bytes that end in their own CRC-32."""


def seal(content: Buffer) -> bytes:
    checked = b"".join([content, zlib.crc32(content).to_bytes(_CHECKSUM_SIZE, "little")])
    return checked + _parity(checked, -(-len(checked) // _STRIPES)).tobytes()


def unseal(section: Buffer, what: str) -> Buffer:
    """The content, mended if the damage lies within half a stripe. `what` names it in the error."""
    width = -(-len(section) // (_STRIPES + 1))
    checked, parity = section[: len(section) - width], section[len(section) - width :]
    if len(checked) < _CHECKSUM_SIZE:
        raise DamagedFileError(f"{what} is too short to hold its checksum")
    if zlib.crc32(checked) != _CRC_RESIDUE:
        checked = _mend(checked, parity, what)
    return checked[:-_CHECKSUM_SIZE]


def _parity(data: Buffer, width: int) -> NDArray[np.uint8]:
    values = np.frombuffer(data, np.uint8)
    whole, left = divmod(len(values), width)
    parity = np.bitwise_xor.reduce(values[: whole * width].reshape(whole, width), axis=0)
    parity[:left] ^= values[whole * width :]
    return parity


def _mend(checked: Buffer, parity: Buffer, what: str) -> bytes:
    """Parity says which bits flipped but not where, so try each place until the checksum agrees."""
    width = len(parity)
    flipped = _parity(checked, width) ^ np.frombuffer(parity, np.uint8)
    values = np.frombuffer(checked, np.uint8).copy()
    for start in range(0, len(values), -(-width // 2)):
        window = values[start : start + width]
        change = np.roll(flipped, -start)[: len(window)]
        window ^= change
        if zlib.crc32(values.data) == _CRC_RESIDUE:
            return values.tobytes()
        window ^= change
    raise DamagedFileError(f"{what} is damaged beyond what its parity can mend")
