"""The tagged records that carry whatever a plain grey or RGB image does not need (spec/eig.md)."""

import enum
import struct
from collections.abc import Mapping
from typing import Any, TypeAlias

import construct as c

from eigcodec.errors import DamagedFileError, NewerVersionError, OptionError
from eigcodec.format.compression import compress, decompress
from eigcodec.format.limits import check_basis_size, check_metadata_size
from eigcodec.images.metadata import NO_METADATA, Metadata

Records: TypeAlias = Mapping[int, bytes]


class Tag(enum.IntEnum):
    """A reader must know an odd tag, and may skip an even one."""

    END = 0
    MODE = 1
    TILES = 3
    PALETTE = 5
    TRANSPARENCY = 7
    BASIS = 9
    ORIENTATION = 2
    ICC = 4
    EXIF = 6
    XMP = 8
    DPI = 10
    GAMMA = 12
    CHROMATICITY = 14
    SRGB = 16
    BASIS_PROFILE = 18


class _Number(c.Construct):
    """construct's VarInt, but of at most five bytes: that one reads on for as long as a file says."""

    def _parse(self, stream: Any, context: Any, path: str) -> int:
        value = 0
        for shift in range(0, 35, 7):
            byte = c.stream_read(stream, 1, path)[0]
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise c.IntegerError("a number runs past five bytes", path=path)

    def _build(self, value: int, stream: Any, context: Any, path: str) -> int:
        if value >> 35:
            raise c.IntegerError(f"{value} is out of range", path=path)
        return c.VarInt._build(value, stream, context, path)


NUMBER = _Number()


class _RecordList(c.Construct):
    """Records in rising order of tag, then END. Each size is checked before its bytes are read."""

    def _parse(self, stream: Any, context: Any, path: str) -> Records:
        records: dict[int, bytes] = {}
        end = c.stream_size(stream)
        metadata_size = 0
        while tag := c.Byte._parse(stream, context, path):
            size = NUMBER._parse(stream, context, path)
            if tag <= max(records, default=0):
                raise c.ValidationError("records are out of order", path=path)
            if size > end - stream.tell():
                raise c.StreamError("a record runs past the end", path=path)
            if tag == Tag.BASIS:
                check_basis_size(size)
            else:
                check_metadata_size(metadata_size := metadata_size + size)
            records[tag] = c.stream_read(stream, size, path)
        return records

    def _build(self, records: Records, stream: Any, context: Any, path: str) -> Records:
        for tag in sorted(records):
            stream.write(_RECORD.build({"tag": tag, "content": records[tag]}))
        stream.write(c.Byte.build(Tag.END))
        return records


_RECORD = c.Struct("tag" / c.Byte, "content" / c.Prefixed(NUMBER, c.GreedyBytes))
RECORDS = _RecordList()

_BLOB = c.Struct("size" / NUMBER, "content" / c.GreedyBytes)
_BLOBS = {Tag.ICC: "icc", Tag.EXIF: "exif", Tag.XMP: "xmp"}

# Round numbers such as 72 or 300 then take two or three bytes, and any other is still exact.
_FLOAT = c.ExprAdapter(
    c.Prefixed(c.Byte, c.GreedyBytes),
    decoder=lambda data, _: struct.unpack(">d", data.ljust(8, b"\0"))[0],
    encoder=lambda value, _: struct.pack(">d", value).rstrip(b"\0"),
)
_PNG_FRACTION = c.ExprAdapter(
    NUMBER, lambda count, _: count / 100_000, lambda value, _: round(value * 100_000)
)
_VALUES = {
    Tag.ORIENTATION: ("orientation", c.OneOf(c.Byte, range(1, 9))),
    Tag.DPI: (
        "dpi",
        c.ExprAdapter(
            c.GreedyRange(c.ExprValidator(_FLOAT, lambda dpi, _: 0 < dpi < float("inf"))),
            decoder=lambda values, _: (values[0], values[-1]),
            encoder=lambda dpi, _: list(dict.fromkeys(dpi)),
        ),
    ),
    Tag.GAMMA: ("gamma", _PNG_FRACTION),
    Tag.CHROMATICITY: ("chromaticity", c.ExprAdapter(_PNG_FRACTION[8], lambda xy, _: tuple(xy), c.obj_)),
    Tag.SRGB: ("srgb", c.Byte),
}


def parse_record(declaration: c.Construct, tag: Tag, records: Records) -> Any:
    try:
        return declaration.parse(records[tag])
    except (c.ConstructError, IndexError):
        raise DamagedFileError(f"the file is damaged: its {tag.name} record is invalid") from None


def unknown_feature(what: str) -> NewerVersionError:
    return NewerVersionError(
        f"the file uses {what}, from a newer version of the format: upgrade eigcodec (or it is damaged)"
    )


def refuse_unknown(records: Records) -> None:
    for tag in sorted(records.keys() - set(Tag)):
        if tag % 2:
            raise unknown_feature(f"record {tag}")


def blob_record(content: bytes) -> bytes:
    """Compressed, if that is shorter."""
    return _BLOB.build({"size": len(content), "content": min(content, compress(content), key=len)})


def parse_blob(tag: Tag, records: Records, already: int = 0) -> bytes:
    """`already` is how much metadata has been expanded so far."""
    blob = parse_record(_BLOB, tag, records)
    check_metadata_size(already + blob.size)
    return blob.content if len(blob.content) == blob.size else decompress(blob.content, blob.size)


def metadata_records(metadata: Metadata, common_profile: bytes | None = None) -> dict[int, bytes]:
    """`common_profile` is the basis's ICC profile, which a file only refers to."""
    records: dict[int, bytes] = {}
    if metadata.icc is not None and metadata.icc == common_profile:
        records[Tag.BASIS_PROFILE] = b""
        metadata = metadata._replace(icc=None)
    blobs = {tag: blob for tag, name in _BLOBS.items() if (blob := getattr(metadata, name)) is not None}
    check_metadata_size(sum(map(len, blobs.values())))
    for tag, blob in blobs.items():
        records[tag] = blob_record(blob)
    for tag, (name, declaration) in _VALUES.items():
        value = getattr(metadata, name)
        if value != getattr(NO_METADATA, name):
            try:
                records[tag] = declaration.build(value)
            except (c.ConstructError, struct.error, OverflowError, TypeError, ValueError):
                raise OptionError(f"cannot store {name}={value!r}") from None
    return records


def parse_metadata(records: Records, common_profile: bytes | None = None) -> Metadata:
    fields: dict[str, Any] = {}
    for tag, name in _BLOBS.items():
        if tag in records:
            fields[name] = parse_blob(tag, records, sum(map(len, fields.values())))
    for tag, (name, declaration) in _VALUES.items():
        if tag in records:
            fields[name] = parse_record(declaration, tag, records)
    if Tag.BASIS_PROFILE in records:
        fields["icc"] = common_profile
    return Metadata(**fields) if fields else NO_METADATA


def metadata_to_bytes(metadata: Metadata, common_profile: bytes | None = None) -> bytes:
    """Metadata by itself, as archives store it. None at all takes no bytes."""
    return b"" if metadata == NO_METADATA else RECORDS.build(metadata_records(metadata, common_profile))


def metadata_from_bytes(data: bytes, common_profile: bytes | None = None) -> Metadata:
    if not data:
        return NO_METADATA
    try:
        records = RECORDS.parse(data)
    except c.ConstructError:
        raise DamagedFileError("the metadata is truncated or damaged") from None
    refuse_unknown(records)
    return parse_metadata(records, common_profile)
