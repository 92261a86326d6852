"""Zstandard frames whose size is stated outside them, so that it can be checked first."""

import zstandard

from eigcodec.errors import DamagedFileError

_PIECE_BYTES = 16 << 20


def compress(data: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=12, write_content_size=False).compress(data)


def decompress(frame: bytes | memoryview, size: int) -> bytes:
    """Expand a frame that must give exactly `size` bytes. Memory is taken only as they arrive."""
    pieces = []
    wanted = size + 1
    try:
        # The one-shot call would believe a size declared inside the frame, however large.
        with zstandard.ZstdDecompressor().stream_reader(frame) as reader:
            while wanted and (piece := reader.read(min(wanted, _PIECE_BYTES))):
                pieces.append(piece)
                wanted -= len(piece)
    except zstandard.ZstdError as error:
        raise DamagedFileError(f"compressed data is damaged ({error})") from error
    if wanted != 1:
        raise DamagedFileError(
            f"compressed data is damaged (it does not expand to the {size:,} bytes stated)"
        )
    return b"".join(pieces)
