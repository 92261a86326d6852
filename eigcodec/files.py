"""Writing files so that a crash, a full disk or Ctrl-C leaves the old file or the new one, never a part."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeAlias

from eigcodec.errors import EigError, OutputExistsError

StrPath: TypeAlias = "str | os.PathLike[str]"


def refuse_existing(path: StrPath, overwrite: bool = False) -> None:
    """Fail now if writing to `path` would fail later, so that no work is wasted."""
    target = Path(path)
    if target.is_dir():
        raise OutputExistsError(f"{target} is a folder, not a file")
    if not overwrite and target.is_file():
        raise OutputExistsError(f"{target} already exists (--force replaces it)")


def refuse_unwritable(path: StrPath) -> None:
    """Fail now if the nearest folder that exists above `path` takes no new files."""
    folder = next(parent for parent in Path(path).absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise EigError(f"cannot write {os.fspath(path)}: {folder} is not a writable folder")


@contextlib.contextmanager
def atomic_write(path: StrPath, overwrite: bool = False, *, sync: bool = True) -> Iterator[IO[bytes]]:
    """Give a file that takes the name `path` only once the block has ended without an error.

    `sync=False` doesn't wait for the disk, unless an older file is being replaced.
    """
    target = Path(path)
    refuse_existing(target, overwrite)
    with _naming(target):
        if target.exists() and not target.is_file():
            with target.open("wb") as device:  # A pipe or a device must not be replaced by a file.
                yield device
            return
        if target.is_symlink():
            target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".eigcodec-{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("x+b") as file:
                yield file
                file.flush()
                replacing = overwrite and target.exists()
                if sync or replacing:
                    os.fsync(file.fileno())
            if replacing:
                shutil.copymode(target, draft)
                draft.replace(target)
            else:
                _publish(draft, target, overwrite)
        finally:
            draft.unlink(missing_ok=True)
        if sync:
            _sync_folder(target.parent)


def write_atomically(path: StrPath, data: bytes, overwrite: bool = False, *, sync: bool = True) -> None:
    with atomic_write(path, overwrite, sync=sync) as file:
        file.write(data)


def _publish(draft: Path, target: Path, overwrite: bool) -> None:
    """Link rather than rename, which would replace a file that appeared while we were writing."""
    try:
        os.link(draft, target)
    except OSError:  # The name is taken, or the file system has no hard links.
        refuse_existing(target, overwrite)
        draft.replace(target)


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows and some network file systems can't.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def _naming(target: Path) -> Iterator[None]:
    """Make the system's errors name the target, where they would name the draft or nothing."""
    try:
        yield
    except OSError as error:
        unnamed = error.filename is None or ".eigcodec-" in str(error.filename)
        if unnamed and error.errno and not isinstance(error, EigError):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
