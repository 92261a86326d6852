"""eig.md: the container of one image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import lossless, transforms
from .conventions import Array, Fields, InvalidError, ceil_divide, crc16, crc32, expand_frame, require
from .eigb import Basis, read_basis, with_parent

MAGIC = bytes.fromhex("E1 67")
MODE, TILES, PALETTE, TRANSPARENCY, BASIS = 1, 3, 5, 7, 9
MODES = ("L", "RGB", "LA", "RGBA", "CMYK", "P", "1", "I;16")
CHANNELS = (1, 3, 2, 4, 4, 1, 1, 1)


@dataclass(frozen=True)
class Plane:
    """One tile's run of channels."""

    rows: slice
    columns: slice
    channels: slice
    is_alpha: bool


@dataclass(frozen=True)
class Description:
    large: bool
    width: int
    height: int
    layers: int
    level: int
    mode: str
    bits: int
    records: dict[int, bytes]

    @property
    def channels(self) -> int:
        return CHANNELS[MODES.index(self.mode)]


@dataclass(frozen=True)
class File:
    description: Description
    basis: Basis
    streams: list[bytes]


def decode(data: bytes, bases: Sequence[Basis]) -> Array:
    """The samples of an .eig file, as (height, width) or (height, width, channels).

    `bases` holds the built-in basis and any others that the file may need.
    """
    file = read_file(data, bases)
    return decode_image(file.description, file.basis, file.streams)


def read_file(data: bytes, bases: Sequence[Basis]) -> File:
    file = Fields(data)
    require(file.take(2) == MAGIC, "not an .eig file")
    basis_id = file.take(3)
    description = read_description(file)
    offered = [read_basis(description.records[BASIS])] if BASIS in description.records else bases
    candidates = [basis for basis in offered if basis.digest.startswith(basis_id)]
    read_form = read_large_form if description.large else read_small_form
    basis, streams = read_form(file, description, candidates)
    return File(description, with_parent(basis, bases), streams)


# Preamble, records and modes


def read_description(file: Fields) -> Description:
    flags = file.unsigned(1)
    require(flags != 0xFF, "the file is of a later version")
    size_form, layers = flags >> 4 & 3, flags & 7
    require(layers != 7, "the file has seven layers")
    if size_form == 0:
        width = height = file.unsigned(1) + 1
    else:
        width, height = (file.unsigned(1 << (size_form - 1)) + 1 for _ in range(2))
    level = file.unsigned(1) if layers else file.number()
    records = read_records(file) if flags & 0x40 else {}
    mode, bits = read_mode(records[MODE]) if MODE in records else ("RGB" if flags & 8 else "L", 8)

    if mode in ("P", "1") or TRANSPARENCY in records:
        require(layers == level == 0, "this image must be lossless")
    require(layers or level < 1 << bits, "the maximum error is too large")
    check_colours(records, mode)
    return Description(bool(flags & 0x80), width, height, layers, level, mode, bits, records)


def read_records(file: Fields) -> dict[int, bytes]:
    records: dict[int, bytes] = {}
    while tag := file.unsigned(1):
        require(tag > max(records, default=0), "the records' tags do not rise")
        require(tag % 2 == 0 or tag <= BASIS, "a record that changes the samples is unknown")
        records[tag] = file.take(file.number())
    return records


def read_mode(record: bytes) -> tuple[str, int]:
    fields = Fields(record)
    number = fields.unsigned(1)
    require(number < len(MODES), "the mode is unknown")
    mode = MODES[number]
    if mode != "I;16":
        return mode, 1 if mode == "1" else 8
    bits = fields.unsigned(1)
    require(8 <= bits <= 16, "the bits in use are out of range")
    return mode, bits


def read_blob(record: bytes) -> bytes:
    fields = Fields(record)
    size, rest = fields.number(), fields.rest()
    return rest if len(rest) == size else expand_frame(rest, size)


def check_colours(records: dict[int, bytes], mode: str) -> None:
    if PALETTE in records:
        size = len(read_blob(records[PALETTE]))
        require(mode == "P" and size % 3 == 0 and size <= 3 * 256, "the palette is invalid")
    if TRANSPARENCY in records and mode == "P":
        require(len(read_blob(records[TRANSPARENCY])) <= 256, "the transparency is invalid")
    elif TRANSPARENCY in records:
        require(mode in ("1", "L", "RGB", "I;16"), "this mode has no transparent colour")
        require(len(records[TRANSPARENCY]) >= (6 if mode == "RGB" else 2), "the transparency is invalid")


# Tiles and streams


def planes_of(image: Description) -> list[Plane]:
    """For each tile, each of its planes."""
    across, down = image.width, image.height
    if TILES in image.records:
        fields = Fields(image.records[TILES])
        across, down = 64 * fields.number(), 64 * fields.number()
        require(across and down, "the tiles are empty")
    has_alpha, last = image.mode in ("LA", "RGBA"), image.channels - 1
    runs = [(slice(0, last + 1), False)]
    if has_alpha or (image.mode == "CMYK" and image.layers):
        runs = [(slice(0, last), False), (slice(last, last + 1), has_alpha)]
    return [
        Plane(slice(down * i, down * (i + 1)), slice(across * j, across * (j + 1)), channels, is_alpha)
        for i in range(ceil_divide(image.height, down))
        for j in range(ceil_divide(image.width, across))
        for channels, is_alpha in runs
    ]


def stream_order(image: Description) -> list[Plane]:
    """The plane that each stream belongs to."""
    planes = planes_of(image)
    return planes + [plane for _ in range(1, image.layers) for plane in planes if not plane.is_alpha]


# The two forms, and finding the basis


def read_small_form(file: Fields, image: Description, bases: list[Basis]) -> tuple[Basis, list[bytes]]:
    require(len(file.data) <= 16384 and TILES not in image.records, "the file needs the large form")
    preamble = file.so_far()
    index = [(file.number(), file.unsigned(2)) for _ in stream_order(image)[:-1]]
    streams = [file.take(length) for length, _ in index]
    streams.append(file.take(file.left() - 3))
    checked, check = file.so_far()[5:], file.unsigned(3)
    basis = find_basis(bases, lambda digest: crc32(digest + checked) % (1 << 24) == check)
    for (_, stream_check), stream in zip(index, streams[:-1], strict=True):
        require(crc16(basis.digest + preamble + stream) == stream_check, "a stream fails its check")
    return basis, streams


def read_large_form(file: Fields, image: Description, bases: list[Basis]) -> tuple[Basis, list[bytes]]:
    basis_check = file.unsigned(4)
    entries = [(file.number(), file.unsigned(4)) for _ in range(file.number())]
    require(crc32(file.so_far()) == file.unsigned(4), "the header fails its check")
    require(len(entries) == len(stream_order(image)), "the count of streams is wrong")
    streams = [file.take(length) for length, _ in entries]
    require(file.left() == 0, "bytes follow the last stream")
    for (_, check), stream in zip(entries, streams, strict=True):
        require(crc32(stream) == check, "a stream fails its check")
    return find_basis(bases, lambda digest: crc32(digest) == basis_check), streams


def find_basis(bases: list[Basis], gives_check: Callable[[bytes], bool]) -> Basis:
    for basis in bases:
        if gives_check(basis.digest):
            return basis
    raise InvalidError("no basis fits the file")


# Decoding a plane


def decode_image(
    image: Description, basis: Basis, streams: list[bytes], references: Sequence[Array] = ()
) -> Array:
    samples = np.zeros((image.height, image.width, image.channels), np.int64)
    order = stream_order(image)
    for plane in planes_of(image):
        own = [stream for stream, owner in zip(streams, order, strict=True) if owner == plane]
        target = samples[plane.rows, plane.columns, plane.channels]
        if target.shape[0] * target.shape[1] > 1 << 22 and plane.channels.start == 0 and not references:
            require(image.layers and transforms.keeps_whole(basis, target.shape), "a tile is too large")
        if plane.is_alpha:
            target[:] = lossless.decode(own[0], basis, target.shape, 8, 0)
        elif not image.layers:
            target[:] = lossless.decode(own[0], basis, target.shape, image.bits, image.level)
        else:
            count = transforms.count_layers(basis, target.shape)
            require(count <= image.layers, "a plane lacks layers")
            p = transforms.decode(own[:count], basis, target.shape, image.level, references)
            target[:] = 255 - p if image.mode == "CMYK" else (p * ((1 << image.bits) - 1) + 127) // 255
    samples = samples.astype({"1": "bool", "I;16": "uint16"}.get(image.mode, "uint8"))
    return samples[:, :, 0] if image.channels == 1 else samples
