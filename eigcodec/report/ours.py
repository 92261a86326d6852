"""eigcodec as one of the contenders."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from numpy.typing import NDArray

from eigcodec.codec import Rate, decode_picture, encode_picture
from eigcodec.format.basis import Basis
from eigcodec.format.reader import choose_basis, open_reader
from eigcodec.images.picture import Picture
from eigcodec.transform import Effort

_QUALITIES = (0, 10, 20, 30, 40, 50, 60, 72, 85, 100)


@dataclass(frozen=True)
class Ours:
    """Its files are measured and thrown away, so its basis stays out of the user's store."""

    name: str
    basis: Basis
    effort: Effort = "default"
    lossless: bool = False
    settings: Sequence[float] = range(101)

    @property
    def sweep(self) -> Sequence[float]:
        return (0,) if self.lossless else _QUALITIES

    @property
    def description(self) -> str:
        return f"basis {self.basis.id} ({self.basis.transform}), effort={self.effort}"

    @property
    def version(self) -> str:
        return f"eigcodec {version('eigcodec')}"

    def encode(self, picture: Picture, setting: float) -> bytes:
        rate = Rate(lossless=True) if self.lossless else Rate(quality=setting)
        return encode_picture(picture, self.basis, rate, self.effort, threads=1, keep=False)

    def decode(self, data: bytes, source: Picture) -> NDArray[Any]:
        return decode_picture(data, self.basis, threads=1).expanded().samples

    def payload(self, data: bytes) -> int:
        reader = open_reader(data)
        choose_basis(reader, self.basis, None)
        return sum(len(reader.stream(number)) for number in range(reader.streams_present))
