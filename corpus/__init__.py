"""Finds the public image sets in the folder that EIGCODEC_CORPUS names. See README.md beside this file."""

import functools
import hashlib
import json
import os
import tomllib
from pathlib import Path
from typing import Any

from PIL import Image

COLLECTIONS = ("orl", "yale", "coil", "lfw", "camera", "fashion")
"""The sets that have a train and a test split."""

_HERE = Path(__file__).parent
_CHECKSUM_DIGITS = 12

SETS: dict[str, dict[str, str]] = tomllib.loads((_HERE / "sets.toml").read_text(encoding="utf-8"))


class MissingSetError(FileNotFoundError):
    """A set is not where EIGCODEC_CORPUS points."""


def root() -> Path:
    if not (location := os.environ.get("EIGCODEC_CORPUS")):
        raise MissingSetError("EIGCODEC_CORPUS is not set: corpus/README.md says how to get the image sets")
    return Path(location)


def folder(name: str, split: str = "") -> Path:
    """A set's folder, or that of its "train" or "test" split. A set with no splits is all of either."""
    path = root() / name / (split if name in COLLECTIONS else "")
    if not path.is_dir():
        raise MissingSetError(f"{path} is missing: corpus/README.md says how to get {SETS[name]['source']}")
    return path


def files(name: str, split: str = "") -> list[Path]:
    """The images of a set or of a split, in natural order."""
    parent = folder(name, split)
    paths = (folder(name) / relative for relative in manifest(name))
    return [path for path in paths if path.is_relative_to(parent)]


@functools.cache
def manifest(name: str) -> dict[str, str]:
    """Each file's path below the set's folder, and its `checksum`."""
    lines = (_HERE / "checksums" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return {relative: digest for digest, relative in (line.split(maxsplit=1) for line in lines)}


def checksum(name: str, path: Path) -> str:
    """Of the pixels, so that it survives conversion; of the bytes in the set that is about file formats."""
    if name == "formats":
        content = path.read_bytes()
    else:
        with Image.open(path) as image:
            content = image.tobytes()
    return hashlib.sha256(content).hexdigest()[:_CHECKSUM_DIGITS]


def peers(name: str) -> dict[str, list[dict[str, Any]]]:
    """Each rival's recorded curve on a set's test images. Empty where peers.json or its entry is absent."""
    path = root() / "peers.json"
    return json.loads(path.read_bytes())["sets"].get(name, {}) if path.exists() else {}
