"""The range coder's reader, for kernels that both write and read."""

from eigcodec.coding.rangecoder import Stream, new_reader


def two_way_reader(data: bytes) -> Stream:
    """With a writable copy of its data a reader has the writer's type, so the kernel compiles once."""
    state, view = new_reader(data)
    return state, view.copy()
