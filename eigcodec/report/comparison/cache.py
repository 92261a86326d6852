"""The rivals' results, kept on disk under a hash of all that they depend on."""

import contextlib
import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import platformdirs

from eigcodec.files import write_atomically

_LIBRARIES = [version(name) for name in ("eigcodec", "pillow", "scikit-image")]
_DIGEST_SIZE = hashlib.sha256().digest_size


class Cache:
    """Safe to share between threads and processes, and to delete. With no folder it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def fetch(self, key: object, compute: Callable[[], bytes]) -> bytes:
        """What `compute` gave for a key with this `repr`. An entry that is damaged is computed again."""
        if self._folder is None:
            return compute()
        name = hashlib.sha256(repr((key, _LIBRARIES)).encode()).hexdigest()
        path = self._folder / name[:2] / name[2:]
        with contextlib.suppress(OSError):
            entry = path.read_bytes()
            if entry == _sealed(entry[_DIGEST_SIZE:]):
                return entry[_DIGEST_SIZE:]
            path.unlink()
        content = compute()
        with contextlib.suppress(OSError):  # An unwritable cache only costs time.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, _sealed(content), sync=False)
        return content


def user_cache() -> Cache:
    return Cache(platformdirs.user_cache_path("eigcodec") / "rivals")


def _sealed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest() + content
