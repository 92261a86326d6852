"""What a comparison finds. All of it but the rows is written to results.json."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eigcodec.format.basis import Basis
from eigcodec.report.curves import BdRate, Curve, ssim_decibels


class Row(NamedTuple):
    """One image through one codec at one setting."""

    image: str
    codec: str
    setting: float | None
    """None for a lossless codec."""
    bytes: int
    payload_bytes: int
    bits_per_pixel: float
    rmse: float
    mean_absolute_difference: float
    psnr: float | None
    ssim: float | None


@dataclass(frozen=True)
class Point:
    """The means over all images at one setting."""

    setting: float
    bytes: float
    payload_bytes: float
    psnr: float
    ssim: float | None = None
    bits_per_pixel: float | None = None
    rmse: float | None = None
    mean_absolute_difference: float | None = None


@dataclass(frozen=True)
class BasisFacts:
    id: str
    transform: str
    bytes: int
    """What it adds to a collection. The built-in basis adds nothing, as it comes with the decoder."""

    @classmethod
    def of(cls, basis: Basis) -> "BasisFacts":
        return cls(basis.id, basis.transform, 0 if basis.is_builtin else len(basis.to_bytes()))


@dataclass(frozen=True)
class Sweep:
    """A lossy codec's measurements."""

    name: str
    points: list[Point]
    basis: BasisFacts | None = None
    """None for a rival."""

    def file_curve(self, extra_bytes: float = 0) -> Curve:
        return Curve((point.bytes + extra_bytes, point.psnr) for point in self.points)

    def payload_curve(self) -> Curve:
        return Curve((point.payload_bytes, point.psnr) for point in self.points)

    def ssim_curve(self) -> Curve | None:
        points = [(point.bytes, ssim_decibels(point.ssim)) for point in self.points if point.ssim is not None]
        return Curve(points) if points else None

    def basis_share(self, image_count: int) -> float:
        return self.basis.bytes / image_count if self.basis else 0.0


@dataclass(frozen=True)
class Standing(Sweep):
    """A sweep set against the rivals'. Sizes are at the report's PSNR; None where that is out of reach."""

    bytes: float | None = None
    payload_bytes: float | None = None
    bytes_with_basis: float | None = None
    size_ratio: float | None = None
    payload_ratio: float | None = None
    size_ratio_at_equal_ssim: float | None = None
    break_even: int | None = None
    bd_rates: dict[str, BdRate] = field(default_factory=dict)


@dataclass(frozen=True)
class LosslessStanding:
    name: str
    basis: BasisFacts | None
    images: int
    """How many of the images it can hold. The sizes are means over those."""
    bytes: float
    payload_bytes: float
    bytes_with_basis: float
    bits_per_pixel: float
    size_ratio: float | None
    """Against `rival`, the toughest, on the images that both hold."""
    rival: str | None
    break_even: int | None


@dataclass(frozen=True)
class Timing:
    image: str
    codec: str
    setting: float | None
    encode_ms: float
    decode_ms: float


@dataclass(frozen=True)
class Results:
    verdict: str
    warnings: list[str]
    notes: list[str]
    image_count: int
    """The size of the collection, over which a basis is spread."""
    tested: list[str]
    psnr: float
    lossy: list[Standing]
    lossless: list[LosslessStanding]
    timings: list[Timing]
    settings: dict[str, dict[str, str]]
    versions: dict[str, str]
    rows: list[Row]

    def basis_share(self, codec: str) -> float:
        """The bytes that a codec's basis adds to each image."""
        bases = {it.name: it.basis for it in self.lossy} | {it.name: it.basis for it in self.lossless}
        return basis.bytes / self.image_count if (basis := bases[codec]) else 0

    def mean_times(self, codec: str) -> tuple[float | None, float | None]:
        """Milliseconds to encode and to decode."""
        timings = [timing for timing in self.timings if timing.codec == codec]
        return _mean(timing.encode_ms for timing in timings), _mean(timing.decode_ms for timing in timings)


def mean_points(rows: Sequence[Row]) -> list[Point]:
    """One lossy codec's curve."""
    measures = Row._fields[Row._fields.index("bytes") :]
    points = []
    for setting in dict.fromkeys(row.setting for row in rows):
        matching = [row for row in rows if row.setting == setting]
        means: dict[str, Any] = {name: _mean(getattr(row, name) for row in matching) for name in measures}
        points.append(Point(setting or 0, **means))
    return points


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
