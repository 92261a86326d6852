"""The options that an index stores, so that members and queries are treated alike."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from eigcodec.errors import OptionError

Measure: TypeAlias = Literal["euclidean", "cosine", "whitened", "lsi"]
Lighting: TypeAlias = Literal["none", "equalise", "dog"]

MEASURES: tuple[Measure, ...] = get_args(Measure)
LIGHTINGS: tuple[Lighting, ...] = get_args(Lighting)
MAX_COMPONENTS = 512
"""Keeps the scan's sums of 8-bit by 16-bit products within 32 bits."""
MAX_SIDE = 4096
MAX_PIXELS = 65536
DUPLICATE_RMSE = 6.0
"""Above the noise between two lossy copies of one picture at a quality that looks clean."""


@dataclass(frozen=True)
class Settings:
    components: int = 96
    """At most this many are fitted."""
    drop: int = 0
    """How many of the first components to ignore. On faces they mostly describe the light."""
    measure: Measure | None = None
    """None is Euclidean for search and cosine for identification."""
    size: tuple[int, int] | None = None
    """The width and height at which images are compared. None chooses a thumbnail size."""
    crop: float = 1.0
    """The central share of the width and of the height that is kept."""
    lighting: Lighting = "none"
    grey: bool = False
    """Ignore colour. Lighting normalisation always does."""
    unit_length: bool = False
    discriminant: bool | None = None
    """Identify through a projection learned from the labels. None does so unless a measure is named."""
    threshold: float | None = None
    """The distance beyond which identification answers "unknown"."""

    def __post_init__(self) -> None:
        if not 1 <= self.components <= MAX_COMPONENTS:
            raise OptionError(f"components is {self.components}, but must be from 1 to {MAX_COMPONENTS}")
        if not 0 <= self.drop < self.components:
            raise OptionError(f"drop is {self.drop}, but must be from 0 to {self.components - 1}")
        if self.measure not in (None, *MEASURES):
            raise OptionError(f"measure is {self.measure!r}, but must be one of {', '.join(MEASURES)}")
        if self.lighting not in LIGHTINGS:
            raise OptionError(f"lighting is {self.lighting!r}, but must be one of {', '.join(LIGHTINGS)}")
        if not 0 < self.crop <= 1:
            raise OptionError(f"crop is {self.crop}, but must be above 0 and at most 1")
        if self.size is not None:
            check_size(*self.size)
        check_threshold(self.threshold)

    @property
    def centred(self) -> bool:
        return self.measure != "lsi"

    @property
    def search_measure(self) -> Measure:
        return self.measure or "euclidean"

    @property
    def identify_measure(self) -> Measure:
        return self.measure or "cosine"

    @property
    def uses_labels(self) -> bool:
        return self.measure is None if self.discriminant is None else self.discriminant


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise OptionError(
            f"size is {width}x{height}, but must have sides from 1 to {MAX_SIDE}"
            f" and at most {MAX_PIXELS} pixels"
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold < math.inf:
        raise OptionError(f"threshold is {threshold}, but must be a distance of 0 or more")


def check_k(k: int) -> None:
    if k < 1:
        raise OptionError(f"k is {k}, but must be 1 or more")
