"""The .eiga container, as spec/eiga.md lays it out. It stores members and knows nothing of pixels."""

import os
from pathlib import Path

MAGIC = b"\x89EGA"
SUFFIX = ".eiga"
HEADER_COPY_SIZE = 21
HEADER_SIZE = 2 * HEADER_COPY_SIZE


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether either copy of an archive's header starts where it should."""
    with Path(path).open("rb") as file:
        head = file.read(HEADER_SIZE)
    return head.startswith(MAGIC) or head.startswith(MAGIC, HEADER_COPY_SIZE)
