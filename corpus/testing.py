"""For tests that need an image set."""

from pathlib import Path

import pytest

import corpus


def require(name: str, split: str = "") -> Path:
    """The folder of a set or split. Where it is absent, the calling test is skipped with the reason."""
    try:
        return corpus.folder(name, split)
    except corpus.MissingSetError as error:
        pytest.skip(str(error))


def require_files(name: str, split: str = "") -> list[Path]:
    """Like `require`, giving the images in natural order."""
    require(name, split)
    return corpus.files(name, split)
