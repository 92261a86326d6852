"""Putting a file's name on the errors that it causes."""

from __future__ import annotations

import os

from eigcodec.errors import EigError
from eigcodec.files import StrPath


def named(error: EigError, path: StrPath | None) -> EigError:
    """The same error, with `path` before its message: `raise named(error, path) from None`."""
    if path is not None:
        error.args = (f"{os.fspath(path)}: {error}",)
    return error
