"""Raw bits in a range-coded stream, for Python callers."""

from eigcodec.coding.jit import brief
from eigcodec.coding.rangecoder import Stream, read_bits, write_bits


@brief
def put_bits(writer: Stream, count: int, value: int) -> None:
    write_bits(writer, count, value)


@brief
def take_bits(reader: Stream, count: int) -> int:
    return read_bits(reader, count)
