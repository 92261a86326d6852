"""The user's store of bases. A lost basis is lost data, so each one that encodes anything is kept here."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from eigcodec.errors import DamagedBasisError, MissingBasisError, OptionError
from eigcodec.files import write_atomically
from eigcodec.forking import loading
from eigcodec.format import eigb

if TYPE_CHECKING:
    from eigcodec.format.basis import Basis

STORE_VARIABLE = "EIGCODEC_STORE"

_REMOVED = ".removed"


def store_folder() -> Path:
    chosen = os.environ.get(STORE_VARIABLE)
    return _folder(chosen, None if chosen else (os.environ.get("XDG_DATA_HOME"), os.environ.get("HOME")))


@functools.lru_cache(maxsize=4)
def _folder(chosen: str | None, home_settings: object) -> Path:
    """Cached by the variables that it depends on, since every `encode` asks."""
    with loading:
        import platformdirs

    try:
        return Path(chosen) if chosen else platformdirs.user_data_path("eigcodec", appauthor=False) / "bases"
    except RuntimeError:
        raise MissingBasisError(f"there is no home folder for a store, and no {STORE_VARIABLE}") from None


def store_folders() -> list[Path]:
    """The store to read from, or nothing for a user without a home, as in many containers."""
    try:
        return [store_folder()]
    except MissingBasisError:
        return []


def stored_files() -> list[Path]:
    """`eigb.read_header` says what each one holds."""
    return sorted(path for folder in store_folders() for path in folder.glob(f"*{eigb.SUFFIX}"))


def add(basis: Basis) -> Path:
    """Put a basis in the store, unless a sound copy is there, and return that file."""
    path = _path_for(store_folder(), basis.digest)
    if not _holds(path, basis.digest):
        write_atomically(path, basis.to_bytes(), overwrite=True)
    return path


def remove(basis_id: str, erase: bool = False) -> Path:
    """Take a basis out of the store, given its ID or more of its file's name.

    It may be the last copy, so it is only renamed, unless `erase` is set. Returns the file's last path.
    """
    wanted = basis_id.lower()
    files = stored_files() + (removed_files() if erase else [])
    matches = [path for path in files if len(wanted) >= 2 * eigb.ID_BYTES and path.name.startswith(wanted)]
    names = sorted({path.name.partition(".")[0] for path in matches})
    if not names:
        raise MissingBasisError(f"there is no basis {basis_id} in {store_folder()}")
    if len(names) > 1:
        raise OptionError(f"several stored bases have the ID {basis_id}: name {' or '.join(names)}")
    if not erase:
        return matches[0].replace(f"{matches[0]}{_REMOVED}")
    for path in matches:
        path.unlink()
    return matches[0]


def removed_files() -> list[Path]:
    return sorted(path for folder in store_folders() for path in folder.glob(f"*{eigb.SUFFIX}{_REMOVED}"))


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
    try:
        stored = _path_for(store_folder(), digest)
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
