"""What the user asks of an encoding, and the search for the step that delivers it."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

from eigcodec.coding.quantiser import MAX_STEP
from eigcodec.errors import OptionError
from eigcodec.transform import Effort

Result = TypeVar("Result")

_EFFORTS = get_args(Effort)
_RANGES: dict[str, tuple[float, float, bool]] = {
    "quality": (0, 100, False),
    "psnr": (0, math.inf, False),
    "max_bytes": (1, math.inf, True),
    "max_error": (0, 65_535, True),
    "step": (0, MAX_STEP, True),
}
_INTERPOLATIONS = 6


@dataclass(frozen=True, slots=True)
class Rate:
    """At most one way to set the rate. With none, the image's mode chooses."""

    quality: float | None = None
    psnr: float | None = None
    """A floor in dB, over all channels but alpha."""
    max_bytes: int | None = None
    max_error: int | None = None
    lossless: bool = False
    step: int | None = None
    """The quantiser's step itself, for tools that sweep it."""

    def __post_init__(self) -> None:
        given = [name for name in _RANGES if getattr(self, name) is not None]
        for name in given:
            _check_range(name, getattr(self, name))
        if len(given) + bool(self.lossless) > 1:
            names = " and ".join([*given, "lossless"] if self.lossless else given)
            raise OptionError(f"{names} each set the rate: give only one")


DEFAULT_RATE = Rate()


def _check_range(name: str, value: Any) -> None:
    low, high, whole = _RANGES[name]
    is_number = isinstance(value, (int, numbers.Integral) if whole else (int, float, numbers.Real))
    if isinstance(value, bool) or not is_number or not low <= value <= high:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise OptionError(f"{name} must be a {'whole ' if whole else ''}number {allowed}, not {value!r}")


def check_effort(effort: str) -> None:
    if effort not in _EFFORTS:
        raise OptionError(f"effort must be one of {', '.join(_EFFORTS)}, not {effort!r}")


def search_level(
    attempt: Callable[[int], tuple[float, Result]], guess: float, slope: float, highest: int = MAX_STEP
) -> tuple[bool, Result]:
    """Find the step or maximum error, from 0 to `highest`, at which a target is only just met.

    `attempt` gives a margin, negative if the target is missed, that changes by about `slope` a level.
    Returns whether any level met the target, and that level's result or else the nearest miss.
    """
    met, missed = (-1, highest + 1) if slope < 0 else (highest + 1, -1)
    results: dict[bool, Result] = {}
    points: list[tuple[int, float]] = []
    while abs(met - missed) > 1:
        level = round(min(max(guess, min(met, missed) + 1), max(met, missed) - 1))
        margin, result = attempt(level)
        results[margin >= 0] = result
        met, missed = (level, missed) if margin >= 0 else (met, level)
        points.append((level, margin))
        if len(points) > 1:
            measured = (margin - points[-2][1]) / (level - points[-2][0])
            slope = measured if 0 < measured / slope < math.inf else slope
        # Flat images give margins that no line fits, and bisection always ends.
        guess = level - margin / slope if len(points) < _INTERPOLATIONS else (met + missed) / 2
    return True in results, results[True in results]
