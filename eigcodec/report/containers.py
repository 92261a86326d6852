"""How many of a rival's bytes are coded picture, as opposed to container, headers and tables."""

import struct

_WEBP_HEADER = 20
_JPEG_START_OF_SCAN = 0xFFDA
_JPEG_2000_START_OF_TILE = 0xFF90
_MARKER = 2


def jpeg_payload(data: bytes) -> int:
    return len(data) - _end_of_segment(data, _JPEG_START_OF_SCAN) - _MARKER


def jpeg_2000_payload(data: bytes) -> int:
    return len(data) - _end_of_segment(data, _JPEG_2000_START_OF_TILE) - 2 * _MARKER


def _end_of_segment(data: bytes, wanted: int) -> int:
    position, marker = _MARKER, None
    while marker != wanted:
        marker, length = struct.unpack_from(">HH", data, position)
        position += _MARKER + length
    return position


def webp_payload(data: bytes) -> int:
    return len(data) - _WEBP_HEADER


def heif_payload(data: bytes) -> int:
    """For AVIF and HEIC, whose encoders write the media data box last."""
    position = 0
    while (box := struct.unpack_from(">I4s", data, position))[1] != b"mdat":
        position += box[0]
    return len(data) - position - 8


def png_payload(data: bytes) -> int:
    position, total = 8, 0
    while position < len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        total += length if kind in (b"PLTE", b"tRNS", b"IDAT") else 0
        position += length + 12
    return total
