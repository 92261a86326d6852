"""Curves through values at known positions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import CubicSpline, make_interp_spline

from eigcodec.errors import OptionError
from eigcodec.linalg.pca import Floats

METHODS = ("nearest", "linear", "cubic", "periodic", "polynomial")


class Curve(NamedTuple):
    method: str
    degree: int | None = None
    period: float | None = None
    """If set, the curve closes: it is back at its first value this much further on."""

    @classmethod
    def choose(cls, positions: Floats, method: str | None, degree: int | None, period: float | None) -> Curve:
        """Check a user's choices against the sorted positions, and fill in what they imply."""
        method = method or ("linear" if degree is None else "polynomial")
        gaps, span = np.diff(positions), positions[-1] - positions[0]
        if method not in METHODS:
            raise OptionError(f"the method is {method!r}, but must be one of {', '.join(METHODS)}")
        if not gaps.all():
            raise OptionError(f"two images lie at the position {positions[gaps.argmin()]:g}")
        if method == "polynomial":
            if degree is None or not 0 <= degree < len(positions):
                raise OptionError(f"a polynomial through these images needs a degree from 0 to {len(gaps)}")
            if period is not None:
                raise OptionError("a polynomial cannot have a period")
        elif degree is not None:
            raise OptionError(f"a degree is for the method 'polynomial', not {method!r}")
        if period is None and method == "periodic":
            period = float(span + gaps.mean())
        if period is not None and not span < period < math.inf:
            raise OptionError(
                f"the period is {period:g}, but must be more than the positions' span, {span:g}"
            )
        return cls("periodic" if method == "cubic" and period else method, degree, period)

    def alternatives(self, known: int) -> list[Curve]:
        """The curves worth comparing with this one on that many known values, this one among them."""
        if self.degree is not None and self.degree >= known:
            raise OptionError(f"validation fits on {known} images, too few for the degree {self.degree}")
        methods = ("nearest", "linear", "periodic" if self.period else "cubic")
        curves = [Curve(method, None, self.period) for method in methods]
        return [curve for curve in curves if curve != self] + [self]

    def knots(self, positions: Floats) -> Floats:
        return np.append(positions, positions[0] + self.period) if self.period else positions

    def through(self, positions: Floats, values: Floats) -> Callable[[Floats], Floats]:
        """A function from (M,) positions to (M, K) values, given (N,) sorted positions and (N, K) values."""
        if not values.size:
            return lambda at: np.empty((len(at), 0))
        if not self.period:
            return self._open(positions, values)
        period, start = self.period, positions[0]
        one_turn = self._open(self.knots(positions), np.vstack([values, values[:1]]))
        return lambda at: one_turn(start + (at - start) % period)

    def _open(self, knots: Floats, values: Floats) -> Callable[[Floats], Floats]:
        if self.method == "nearest":
            return lambda at: values[np.searchsorted((knots[:-1] + knots[1:]) / 2, at)]
        if self.method == "linear":
            return make_interp_spline(knots, values, k=1)
        if self.degree is None:
            return CubicSpline(knots, values, bc_type="periodic" if self.period else "not-a-knot")
        degree = self.degree

        def powers(at: Floats) -> Any:
            """Chebyshev's, since plain powers lose their precision at high degrees."""
            return chebyshev.chebvander(np.interp(at, knots[[0, -1]], (-1, 1)), degree)

        weights = np.linalg.lstsq(powers(knots), values)[0]
        return lambda at: powers(at) @ weights
