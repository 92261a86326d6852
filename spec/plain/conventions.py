"""README.md: the types and the arithmetic that every page uses."""

import binascii
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

Array = NDArray[Any]


class InvalidError(ValueError):
    """The specification says to refuse this file."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InvalidError(otherwise)


def require_version_1(version: int, container: str) -> None:
    require(version <= 1, f"the {container} is of a later version")
    require(version == 1, f"the {container} has version 0, which does not exist")


def utf_8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise InvalidError("a name is not UTF-8") from error


class Fields:
    """Reads bytes from first to last."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, size: int) -> bytes:
        require(0 <= size <= self.left(), "the data ends within a field")
        self.position += size
        return self.data[self.position - size : self.position]

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def number(self) -> int:
        value = 0
        for place in range(5):
            byte = self.unsigned(1)
            value |= (byte & 127) << (7 * place)
            if byte < 128:
                return value
        raise InvalidError("a number has more than five bytes")

    def left(self) -> int:
        return len(self.data) - self.position

    def rest(self) -> bytes:
        return self.take(self.left())

    def so_far(self) -> bytes:
        return self.data[: self.position]


def crc32(data: bytes) -> int:
    return binascii.crc32(data)


def crc16(data: bytes) -> int:
    return binascii.crc_hqx(data, 0)


def expand_frame(frame: bytes, size: int) -> bytes:
    """The content of a Zstandard frame that must expand to `size` bytes."""
    content = bytearray()
    try:
        # In pieces, since a wrong size may be more than any memory holds.
        reader = zstandard.ZstdDecompressor().stream_reader(frame)
        while len(content) <= size and (piece := reader.read(1 << 20)):
            content += piece
    except zstandard.ZstdError as error:
        raise InvalidError("a Zstandard frame is damaged") from error
    require(len(content) == size, "a Zstandard frame has the wrong size")
    return bytes(content)


def clamp(x: Any, low: int, high: int) -> Any:
    """Of an integer, or of each element of an array."""
    if isinstance(x, np.ndarray):
        return np.minimum(np.maximum(x, low), high)
    return min(max(int(x), low), high)


def wrap(x: Any, bits: int = 32) -> Any:
    """Reduces modulo 2^bits into the signed range."""
    half = 1 << (bits - 1)
    return (x + half) % (2 * half) - half


def ceil_divide(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, multiple: int) -> int:
    return ceil_divide(a, multiple) * multiple


def nearest(x: Array) -> Array:
    """`round`, of each element."""
    return np.rint(x).astype(np.int64)
