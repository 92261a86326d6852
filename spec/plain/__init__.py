"""A decoder written from the specification alone, for clarity and not for speed.

Each module follows the page of the same name. None uses eigcodec, and none limits the memory that it takes.
"""

from .conventions import InvalidError
from .eig import decode
from .eiga import Archive
from .eigb import Basis, read_basis

__all__ = ["Archive", "Basis", "InvalidError", "decode", "read_basis"]
