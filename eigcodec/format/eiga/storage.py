"""Where an archive's bytes come from. Nothing here keeps a position that threads or forks would share."""

import io
import mmap
import os
import threading
from pathlib import Path
from typing import IO, Protocol

from eigcodec.format.eiga import HEADER_SIZE
from eigcodec.format.eiga.parity import Buffer


class Storage(Protocol):
    head: bytes
    """The header, read before `size` was, so that an append in between cannot seem a truncation."""
    size: int

    def read(self, start: int, stop: int) -> Buffer: ...

    def close(self) -> None: ...


class MappedFile:
    def __init__(self, file: IO[bytes]) -> None:
        self.head = _read_head(file)
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self.head else b""
        self._view = memoryview(mapping)
        self.size = len(mapping)

    def read(self, start: int, stop: int) -> Buffer:
        try:
            return self._view[start:stop]
        except ValueError:
            raise ValueError("the archive has been closed") from None

    def close(self) -> None:
        """The mapping goes with the last view of it."""
        self._view.release()


class SeekableFile:
    """Reads ranges from any seekable file object, such as one from fsspec."""

    def __init__(self, file: IO[bytes]) -> None:
        self.head = _read_head(file)
        self.size = file.seek(0, os.SEEK_END)
        self._file = file
        self._locks: dict[int, threading.Lock] = {}

    def read(self, start: int, stop: int) -> Buffer:
        # One lock a process: a fork may inherit its parent's while another thread holds it.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._file.seek(start)
            data = self._file.read(stop - start)
            while len(data) < stop - start and (more := self._file.read(stop - start - len(data))):
                data += more
            return data

    def close(self) -> None:
        """The file object is the caller's to close."""


def open_storage(source: Path | IO[bytes]) -> Storage:
    if isinstance(source, Path):
        with source.open("rb") as file:
            return MappedFile(file)
    if isinstance(getattr(source, "raw", source), io.FileIO):
        return MappedFile(source)
    return SeekableFile(source)


def _read_head(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(HEADER_SIZE)
