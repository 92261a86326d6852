"""Rate-distortion curves, and the figures that compare two of them."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

DEFAULT_PSNR = 35
_RANGE_DB = 5
MIN_OVERLAP_DB = 5.0


class Curve:
    """Mean bytes against a mean quality in decibels, from one point for each setting.

    Points that another beats on both counts are dropped, so that the curve rises.
    """

    def __init__(self, points: Iterable[tuple[float, float]]) -> None:
        frontier: list[tuple[float, float]] = []
        for size, quality in sorted(points, key=lambda point: (point[0], -point[1])):
            if not frontier or quality > frontier[-1][1]:
                frontier.append((size, quality))
        self.sizes = [size for size, _ in frontier]
        self.qualities = [quality for _, quality in frontier]
        self.lowest, self.highest = self.qualities[0], self.qualities[-1]

    def size_at(self, quality: float) -> float | None:
        """Below the curve's range its smallest file counts. Above it there is no answer."""
        if quality > self.highest:
            return None
        if quality <= self.lowest:
            return self.sizes[0]
        return math.exp(self._log_size()(quality))

    def mean_log_size(self, low: float, high: float) -> float:
        return float(self._log_size().integrate(low, high)) / (high - low)

    def _log_size(self) -> PchipInterpolator:
        # A blank image's payload can be empty.
        return PchipInterpolator(self.qualities, np.log(np.maximum(self.sizes, 1)))


class BdRate(NamedTuple):
    change: float | None
    """The mean change in bytes at equal PSNR: -0.25 is a quarter smaller. None with too little overlap."""
    overlap: tuple[float, float] | None
    """The PSNR range that both curves cover."""


def psnr_range(centre: float = DEFAULT_PSNR) -> list[float]:
    """Where the size ratio is taken: 30, 31, ... 40 dB by default."""
    return [centre + offset for offset in range(-_RANGE_DB, _RANGE_DB + 1)]


def smallest_size(curves: Iterable[Curve], quality: float) -> float | None:
    return min((size for curve in curves if (size := curve.size_at(quality)) is not None), default=None)


def size_ratio(curve: Curve, rivals: Sequence[Curve], qualities: Iterable[float]) -> float | None:
    """The geometric mean of a curve's size over the smallest rival's. None if either side falls short."""
    ratios = []
    for quality in qualities:
        size, smallest = curve.size_at(quality), smallest_size(rivals, quality)
        if not size or not smallest:
            return None
        ratios.append(size / smallest)
    return statistics.geometric_mean(ratios)


def bd_rate(curve: Curve, anchor: Curve) -> BdRate:
    """Bjøntegaard's delta rate, with piecewise cubic interpolation."""
    low, high = max(curve.lowest, anchor.lowest), min(curve.highest, anchor.highest)
    if high <= low:
        return BdRate(None, None)
    if high - low < MIN_OVERLAP_DB:
        return BdRate(None, (low, high))
    return BdRate(math.expm1(curve.mean_log_size(low, high) - anchor.mean_log_size(low, high)), (low, high))


def ssim_decibels(ssim: float) -> float:
    """SSIM on a scale like PSNR's, where curves are nearly straight."""
    return -10 * math.log10(max(1 - ssim, 1e-6))


def break_even(basis_bytes: int, size: float, rival_size: float) -> int | None:
    """From how many images on, a basis and its files are no larger than a rival's files. None if never."""
    return math.ceil(basis_bytes / (rival_size - size)) if size < rival_size else None
