"""Raw bits in a range-coded stream, for Python callers."""

from eigcodec.coding.jit import kernel
from eigcodec.coding.rangecoder import Stream, read_bits, write_bits


@kernel
def put_bits(writer: Stream, count: int, value: int) -> None:
    write_bits(writer, count, value)


@kernel
def take_bits(reader: Stream, count: int) -> int:
    return read_bits(reader, count)
