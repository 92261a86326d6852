"""The user's store of bases. A lost basis is lost data, so each one that encodes anything is kept here."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from eigcodec.errors import DamagedBasisError, MissingBasisError, OptionError
from eigcodec.files import write_atomically
from eigcodec.format import eigb

if TYPE_CHECKING:
    from eigcodec.format.basis import Basis

STORE_VARIABLE = "EIGCODEC_STORE"


def store_folder() -> Path:
    if folder := os.environ.get(STORE_VARIABLE):
        return Path(folder)
    import platformdirs

    return platformdirs.user_data_path("eigcodec", appauthor=False) / "bases"


def stored_files() -> list[Path]:
    """`eigb.read_header` says what each one holds."""
    return sorted(store_folder().glob(f"*{eigb.SUFFIX}"))


def add(basis: Basis) -> Path:
    """Put a basis in the store, unless a sound copy is there, and return that file."""
    path = _path_for(store_folder(), basis.digest)
    if not _holds(path, basis.digest):
        write_atomically(path, basis.to_bytes(), overwrite=True)
    return path


def remove(basis_id: str) -> Path:
    """Delete a stored basis, given its ID or more of its file's name, and return the file that it was."""
    wanted = basis_id.lower()
    long_enough = len(wanted) >= 2 * eigb.ID_BYTES
    matches = [path for path in stored_files() if long_enough and path.name.startswith(wanted)]
    if not matches:
        raise MissingBasisError(f"there is no basis {basis_id} in {store_folder()}")
    if len(matches) > 1:
        names = " or ".join(path.stem for path in matches)
        raise OptionError(f"several stored bases have the ID {basis_id}: name {names}")
    matches[0].unlink()
    return matches[0]


def keep(basis: Basis) -> None:
    """Make sure that a basis outlives this process, before anything is encoded with it."""
    if basis.is_builtin:
        return
    try:
        add(basis)
    except OSError as error:
        if basis.path is None or not _holds(basis.path, basis.digest):
            raise MissingBasisError(
                f"basis {basis.id} is in no file and cannot be stored ({error}), so nothing encoded with it "
                f"could be read later: save it first, embed it, or set {STORE_VARIABLE} to a writable folder"
            ) from error


def rescue(path: Path, data: bytes) -> None:
    """Store the basis in a file that is about to be replaced, if it holds one."""
    try:
        digest = eigb.parse(data)[0].digest
    except DamagedBasisError:
        return
    stored = _path_for(store_folder(), digest)
    try:
        if not _holds(stored, digest):
            write_atomically(stored, data, overwrite=True)
    except OSError as error:
        raise MissingBasisError(
            f"{path} holds basis {eigb.short_id(digest)}, which files may need and which cannot be stored "
            f"({error}): move it away, or save under another name"
        ) from error


@functools.lru_cache(maxsize=64)
def _path_for(folder: Path, digest: bytes) -> Path:
    return folder / eigb.file_name(digest)


def _holds(path: Path, digest: bytes) -> bool:
    try:
        return eigb.read_header(path).digest == digest
    except OSError:
        return False
