"""Finding the images in folders as people keep them."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from eigcodec.files import StrPath

# A file with one of these is meant as an image, so failing to read it is an error and not a skip.
IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".eig", ".gif", ".heic", ".heif", ".j2k", ".jfif", ".jp2", ".jpeg", ".jpg", ".jxl"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".qoi", ".tga", ".tif", ".tiff", ".webp"}
)
# Formats whose first bytes leave no doubt, for files that are named otherwise.
_RECOGNISABLE = "PNG JPEG GIF BMP PPM TIFF WEBP AVIF JPEG2000 QOI PSD PCX SGI SUN ICO DDS EIG"
_DIGITS = re.compile(r"[0-9]+")


class Source(NamedTuple):
    path: Path
    name: str
    """The path below the folder that was given, with forward slashes."""
    label: str
    """The name of the folder that the file is in."""


class Skipped(NamedTuple):
    path: Path
    reason: str
    unreadable: bool = False
    """It might have held images, whereas a README is skipped by design."""


class Found(NamedTuple):
    sources: list[Source]
    skipped: list[Skipped]


def natural_key(name: str) -> str:
    """Sorts 2 before 10, upper case with lower, and a folder's files together."""
    counted = _DIGITS.sub(
        lambda digits: f"{len(number := digits[0].lstrip('0')):03}{number}", name.casefold()
    )
    return counted.replace("/", "\1") + "\0" + name


def is_image(path: Path) -> bool:
    """By its suffix or, failing that, by its content."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    Image.init()
    with path.open("rb") as file:
        try:
            Image.open(file, formats=[name for name in _RECOGNISABLE.split() if name in Image.OPEN])
        except Image.DecompressionBombError:
            return True
        except (OSError, ValueError):
            return False
    return True


def find_images(
    inputs: StrPath | Iterable[StrPath],
    listed: Iterable[StrPath] = (),
    wanted: Callable[[Path], bool] = is_image,
) -> Found:
    """List the images in files and folders, each folder in natural order.

    A file among `inputs` is taken whatever it holds, and is named by its own name. One folder gives the names
    below it; with other inputs beside it, its own name goes in front. `listed` files, such as the lines
    of a file list, are named by their paths below the deepest folder that holds them all.
    """
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    found = _from_list(listed, wanted)
    alone = len(paths) == 1 and not found.sources
    for path in paths:
        if path.is_dir():
            _walk(path, "" if alone else f"{_own_name(path)}/".lstrip("/"), wanted, found)
        elif path.exists():
            found.sources.append(Source(path, path.name, _own_name(path.parent)))
        elif alone:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        else:
            found.skipped.append(Skipped(path, os.strerror(errno.ENOENT), unreadable=True))
    return found


def _from_list(listed: Iterable[StrPath], wanted: Callable[[Path], bool]) -> Found:
    found = Found([], [])
    paths = []
    for path in map(Path, listed):
        if skipped := _reason_to_skip(path, wanted):
            found.skipped.append(skipped)
        else:
            paths.append(path)
    folders = {folder: _absolute(folder) for folder in {path.parent for path in paths}}
    root = os.path.commonpath(folders.values()) if folders else ""
    prefixes = {
        key: "".join(f"{part}/" for part in at.relative_to(root).parts) for key, at in folders.items()
    }
    for path in paths:
        found.sources.append(Source(path, prefixes[path.parent] + path.name, folders[path.parent].name))
    return found


def _walk(root: Path, prefix: str, wanted: Callable[[Path], bool], found: Found) -> None:
    sources = []
    visited = set()
    # Links wait at the back, so that a folder that is also linked to is found under its real name.
    pending = deque([(root, prefix)])
    while pending:
        folder, prefix = pending.popleft()
        try:
            real = folder.resolve()
            if real in visited or (folder != root and folder.parent.resolve().is_relative_to(real)):
                found.skipped.append(Skipped(folder, "a link to a folder that is already being read"))
                continue
            visited.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            found.skipped.append(Skipped(folder, error.strerror or str(error), unreadable=True))
            continue
        label = _own_name(folder)
        for entry in entries:
            path = folder / entry.name
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                found.skipped.append(Skipped(path, "hidden"))
            elif entry.is_symlink() and path.is_dir():
                pending.append((path, f"{prefix}{entry.name}/"))
            elif entry.is_dir(follow_symlinks=False):
                pending.appendleft((path, f"{prefix}{entry.name}/"))
            elif skipped := _reason_to_skip(path, wanted):
                found.skipped.append(skipped)
            else:
                sources.append(Source(path, prefix + entry.name, label))
    found.sources.extend(sorted(sources, key=lambda source: natural_key(source.name)))


def _reason_to_skip(path: Path, wanted: Callable[[Path], bool]) -> Skipped | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return Skipped(path, "not a regular file")
        return None if wanted(path) else Skipped(path, "not an image")
    except OSError as error:
        if error.errno == errno.ELOOP:
            return Skipped(path, "a link that leads to itself")
        return Skipped(path, error.strerror or str(error), unreadable=True)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  Unlike resolve(), it keeps a link's own name.


def _own_name(folder: Path) -> str:
    return _absolute(folder).name
