"""Finding a basis by its ID (docs/bases.md)."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from eigcodec.errors import DamagedFileError, EigError, MissingBasisError
from eigcodec.files import StrPath
from eigcodec.format import eigb
from eigcodec.format.basis import BUILTIN_PATH, Basis, load_basis, loaded_bases
from eigcodec.format.naming import named
from eigcodec.format.store import removed_files, store_folders

PATH_VARIABLE = "EIGCODEC_PATH"

_SETTLED_NS = 2_000_000_000
"""A folder that changed more recently than this could change again without its times showing it."""


def find_basis(
    basis_id: str, near: StrPath | None = None, fits: Callable[[bytes], bool] | None = None
) -> Basis:
    """The basis with this ID, looked for in this process, then around the file `near`, then in the store.

    An ID is short. `fits` says whether a full digest is the one that the file's checksum was made with.
    """
    for basis in loaded_bases():
        if basis.id == basis_id and (fits is None or fits(basis.digest)):
            return basis
    seen = [basis.digest for basis in loaded_bases()]
    failures: dict[Path, EigError] = {}
    for path, digest in _basis_files(basis_id, near, failures):
        if eigb.short_id(digest) == basis_id and (fits is None or fits(digest)):
            try:
                return load_basis(path)
            except EigError as error:
                failures[path] = error
        else:
            seen.append(digest)
    if fits is not None and any(fits(digest) for digest in seen):
        raise DamagedFileError("the file is damaged: its basis ID disagrees with its checksum")
    if any(eigb.short_id(digest) == basis_id for digest in seen):
        raise _checksum_failure(basis_id)
    raise _not_found(basis_id, near, failures)


def locate_basis(basis_id: str, near: StrPath | None = None) -> Path | None:
    """The first file that holds a basis with this ID, found without loading it."""
    files = _basis_files(basis_id, near, {})
    return next((path for path, digest in files if eigb.short_id(digest) == basis_id), None)


def _checksum_failure(basis_id: str) -> DamagedFileError:
    return DamagedFileError(
        f"the file is truncated or damaged: its checksum fails (unless two bases share the ID {basis_id}, "
        "and it needs the other)"
    )


def _not_found(basis_id: str, near: StrPath | None, failures: dict[Path, EigError]) -> EigError:
    for path, error in failures.items():
        if path.name.startswith(basis_id) or f"basis {basis_id}" in str(error):
            error.args = (f"it needs basis {basis_id}, but {error}",)
            return error
    places = ["those loaded", "the built-in one", *map(str, _folders(near))]
    if near is not None:
        places.append("the folders above the file")
    hints = [f". Could not read {error}" for error in failures.values()]
    hints += [f". A removed copy is at {path}" for path in removed_files() if path.name.startswith(basis_id)]
    return MissingBasisError(
        f"basis {basis_id} is missing (searched {', '.join(places)}): pass its .eigb file as the basis, "
        f"put it beside the file or in a folder of {PATH_VARIABLE}, or run `eigcodec basis add` on it"
        f"{''.join(hints)}"
    )


def _folders(near: StrPath | None) -> list[Path]:
    beside = [] if near is None else [Path(near).absolute().parent]
    listed = [Path(entry) for entry in os.environ.get(PATH_VARIABLE, "").split(os.pathsep) if entry]
    return [*beside, *listed, *store_folders()]


def _basis_files(
    basis_id: str, near: StrPath | None, failures: dict[Path, EigError]
) -> Iterator[tuple[Path, bytes]]:
    """Each sound basis file with its digest, in the order of the search. Others go into `failures`."""
    for path in _candidates(basis_id, near):
        try:
            if path.is_file():
                yield path, eigb.read_header(path).digest
        except EigError as error:
            failures[path] = named(error, path)
        except OSError as error:
            failures[path] = named(MissingBasisError(error.strerror), path)


def _candidates(basis_id: str, near: StrPath | None) -> Iterator[Path]:
    yield BUILTIN_PATH
    folders = _folders(near)
    if near is not None:
        # One copy at the top serves a whole tree of files, and a link may lead into such a tree.
        folders += [*Path(near).absolute().parents, *Path(os.path.realpath(near)).parents]
    for folder in dict.fromkeys(folders):
        for name in sorted(_basis_names(folder), key=lambda name: (not name.startswith(basis_id), name)):
            yield folder / name


def _basis_names(folder: Path) -> tuple[str, ...]:
    try:
        settled = time.time_ns() - folder.stat().st_mtime_ns > _SETTLED_NS
        return (_list if settled else _list.__wrapped__)(folder, eigb.file_signature(folder))
    except OSError:
        return ()


@functools.lru_cache(maxsize=1024)
def _list(folder: Path, signature: tuple[int, ...]) -> tuple[str, ...]:
    with os.scandir(folder) as entries:
        return tuple(entry.name for entry in entries if entry.name.lower().endswith(eigb.SUFFIX))
