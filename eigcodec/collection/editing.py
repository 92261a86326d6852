"""Changing archives so that a crash leaves the old one or the new one, and writers take turns."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from eigcodec.collection.archive import Archive
from eigcodec.collection.records import Content
from eigcodec.collection.shard import Shard
from eigcodec.errors import OptionError
from eigcodec.files import StrPath, atomic_write
from eigcodec.format.eiga.layout import DUPLICATE, SOURCE, Form
from eigcodec.format.eiga.pages import Member
from eigcodec.format.eiga.parity import Buffer
from eigcodec.format.eiga.writer import Writer

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Wait for any other writer. The system lifts the lock of one that was killed."""
    real = Path(path).resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _log.warning("waiting for another writer of %s", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def create_archive(path: StrPath, overwrite: bool = False) -> Iterator[Writer]:
    """The file takes its name only once it is whole."""
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        raise OptionError(f"{path} is a pipe or a device, and an archive can only be written to a file")
    replacing = overwrite and Path(path).is_file()
    # A file that appears meanwhile is another writer's, and is not replaced without its lock.
    with locked(path) if replacing else contextlib.nullcontext(), atomic_write(path, replacing) as file:
        writer = Writer(file)
        yield writer
        _commit(file, writer.finish())


@contextlib.contextmanager
def extend_archive(path: StrPath) -> Iterator[tuple[Archive, Writer]]:
    """Give the archive as it stands, and a writer whose additions count once the block has ended well."""
    Archive(path).close()  # A mistaken path should leave no lock file.
    with locked(path), Archive(path) as archive, Path(path).open("r+b") as file:
        reader = archive.files[0].reader
        writer = Writer(file, reader)
        try:
            yield archive, writer
            header = writer.finish()
        except BaseException as error:
            with contextlib.suppress(OSError):  # Closing retries what a full disk refused.
                file.close()
            with contextlib.suppress(OSError):  # Readers ignore the leftovers anyway.
                os.truncate(path, reader.end)
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = os.fspath(path)
            raise
        _commit(file, header)


def drafted(writer: Writer, path: StrPath) -> Archive:
    """What has been written so far, to read before it is committed."""
    return Archive.of_shard(Shard(writer.draft(), os.fspath(path)), Path(path))


def _commit(file: IO[bytes], header: bytes) -> None:
    file.seek(0)
    file.write(header)
    file.flush()
    os.fsync(file.fileno())


class Filler:
    """Adds members to a writer, and stores those of one identity once."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.holders: dict[bytes, int] = {}
        """The member that holds the bytes of each identity."""

    def add(
        self,
        entry: tuple[str, str | None, int],
        content: Content,
        identity: bytes,
        basis: tuple[bytes, Buffer | None],
        guides: tuple[int, ...],
    ) -> int:
        """`entry` is a name, a label and a fingerprint. Gives the member that holds the bytes."""
        writer = self.writer
        holder = self.holders.setdefault(identity, writer.count)
        if holder < writer.count:
            self.add_duplicate(entry, holder)
        else:
            basis_number = 0 if content.storage == SOURCE else writer.add_basis(*basis)
            writer.add(
                Member(*entry, *content.placed(basis_number, writer.add_profile(content.profile)), guides)
            )
        return holder

    def add_duplicate(self, entry: tuple[str, str | None, int], holder: int) -> None:
        self.writer.add(Member(*entry, Form(DUPLICATE), links=(holder,)))
