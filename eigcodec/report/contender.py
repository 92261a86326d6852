"""What the harness asks of a codec."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from eigcodec.images.picture import Picture


class Contender(Protocol):
    """One codec with all but its rate setting fixed. It is shared between threads."""

    @property
    def name(self) -> str: ...

    @property
    def lossless(self) -> bool: ...

    @property
    def sweep(self) -> Sequence[float]:
        """The settings that make its curve, from coarse to fine."""

    @property
    def settings(self) -> Sequence[float]:
        """Every setting worth trying to hit a size, from coarse to fine."""

    @property
    def description(self) -> str:
        """Its options, for people."""

    @property
    def version(self) -> str: ...

    def encode(self, picture: Picture, setting: float) -> bytes: ...

    def decode(self, data: bytes, source: Picture) -> NDArray[Any]:
        """Samples to compare with those of `source.expanded()`. Only the source's mode and depth are used."""

    def payload(self, data: bytes) -> int:
        """The size of a file without its container and headers."""
