"""New views of a scene that changes along one parameter, from curves through its PCA coefficients."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigcodec.collection.curves import Curve
from eigcodec.collection.stack import Images, list_images, read_stack, to_samples
from eigcodec.errors import OptionError
from eigcodec.images.finding import natural_key
from eigcodec.images.picture import Picture
from eigcodec.images.reading import ImageSource
from eigcodec.linalg.pca import Floats, fit_pca

MAX_FRAMES = 100_000

_BATCH_VALUES = 1 << 22
_LEAST_MEAN_SQUARED_ERROR = 0.01
"""Keeps the PSNR of an exact frame finite."""


class Score(NamedTuple):
    """The mean error of some rendered frames against the real ones."""

    left_out: str
    """Either "frames", every second one and from the fit as well, or only the weaker "components"."""
    method: str | None
    components: int
    rmse: float
    psnr: float


class Sweep:
    """Images along one parameter, such as a turntable's angle, with a basis and a curve for each coefficient.

    Without `positions`, the images lie at 0, 1, 2 ..., and files are taken in natural order. With them, each
    position belongs to the image in the same place. `method` is "linear", "cubic", "periodic" (a cubic spline
    that closes), "polynomial" (least squares, of the given `degree`) or "nearest". A `period` closes the loop
    for any method but "polynomial". `centred=False` fits a plain SVD.
    """

    def __init__(
        self,
        images: Images,
        positions: ArrayLike | None = None,
        *,
        method: str | None = None,
        degree: int | None = None,
        period: float | None = None,
        components: int | None = None,
        centred: bool = True,
        resize: tuple[int, int] | None = None,
    ) -> None:
        sources = list_images(images)
        if len(sources) < 2:
            raise OptionError(f"interpolation needs at least 2 images, not {len(sources)}")
        places = (
            np.arange(len(sources), dtype=float) if positions is None else _numbers(positions, "positions")
        )
        if len(places) != len(sources):
            raise OptionError(f"there are {len(places)} positions for {len(sources)} images")
        if positions is None or (_is_steady(places) and _is_sorted_by_a_shell(sources)):
            sources = _in_natural_order(sources)
        order = np.argsort(places)
        self.sources = [sources[index] for index in order]
        self.positions: Floats = places[order]
        self.curve = Curve.choose(self.positions, method, degree, period)
        self._centred = centred
        self._frames, self._first = read_stack(self.sources, components, resize)
        self.pca = fit_pca(self._frames, components, centred=centred)
        self.coefficients = self.pca.project(self._frames)
        """(images, components)"""
        self._coefficients_at = self.curve.through(self.positions, self.coefficients)

    def denser(self, factor: int = 4) -> Floats:
        """The positions, with `factor - 1` more in each gap. A closed loop has a gap after its last image."""
        knots = self.curve.knots(self.positions)
        most = (MAX_FRAMES - 1) // (len(knots) - 1)
        if not 1 <= factor <= most:
            raise OptionError(f"the factor is {factor}, but must be from 1 to {most} for this many images")
        dense = np.linspace(knots[:-1], knots[1:], factor, endpoint=False, axis=1).ravel()
        return dense if self.curve.period else np.append(dense, knots[-1])

    def coefficients_at(self, at: ArrayLike) -> Floats:
        """(len(at), components)"""
        places, (first, last) = _numbers(at, "values to render at"), self.positions[[0, -1]]
        outside = places[(places < first) | (places > last)]
        if len(outside) and not self.curve.period:
            raise OptionError(f"{outside[0]:g} is outside the images' positions, {first:g} to {last:g}")
        return self._coefficients_at(places)

    def render(self, at: ArrayLike) -> NDArray[Any]:
        """(len(at), height, width[, channels]) frames, of the images' own type."""
        return np.array([picture.to_array() for picture in self.pictures(at)])

    def pictures(self, at: ArrayLike) -> Iterator[Picture]:
        """The frames one by one, with the first image's colour information."""
        like = self._first.stripped()._replace(transparency=None)
        frames = self._synthesise(self.pca.reconstruct, self.coefficients_at(at))
        return (like._replace(samples=np.atleast_3d(frame)) for frame in frames)

    def validate(self) -> list[Score]:
        """Score each method on frames that it has not seen, then this one with fewer and fewer components."""
        if len(self.positions) < 3:
            raise OptionError(f"validation needs at least 3 images, not {len(self.positions)}")
        hidden = slice(1, None if self.curve.period else -1, 2)
        pca = fit_pca(self._frames[::2], len(self.pca), centred=self._centred)
        known = pca.project(self._frames[::2])
        scores = []
        for curve in self.curve.alternatives(len(known)):
            guessed = curve.through(self.positions[::2], known)(self.positions[hidden])
            for count in _halvings(len(pca)) if curve == self.curve else [len(pca)]:
                error = self._error(pca.reconstruct, guessed[:, :count], self._frames[hidden])
                scores.append(Score("frames", curve.method, count, *error))
        for count in _halvings(len(self.pca)):
            error = self._error(self.pca.reconstruct, self.coefficients[:, :count], self._frames)
            scores.append(Score("components", None, count, *error))
        return scores

    def _synthesise(self, reconstruct: Callable[[Floats], Floats], weights: Floats) -> Iterator[NDArray[Any]]:
        batch = max(1, _BATCH_VALUES // self._frames[0].size)
        for start in range(0, len(weights), batch):
            yield from to_samples(reconstruct(weights[start : start + batch]), self._frames[0].dtype)

    def _error(
        self, reconstruct: Callable[[Floats], Floats], weights: Floats, real: list[NDArray[Any]]
    ) -> tuple[float, float]:
        pairs = zip(self._synthesise(reconstruct, weights), real, strict=True)
        squared = np.array([np.mean((frame - truth.astype(float)) ** 2) for frame, truth in pairs])
        peak = 2 ** max(8, max(int(frame.max()) for frame in self._frames).bit_length()) - 1
        psnr = 10 * np.log10(peak**2 / np.maximum(squared, _LEAST_MEAN_SQUARED_ERROR))
        return float(np.sqrt(squared).mean()), float(psnr.mean())


def interpolate(images: Images, factor: int = 4, at: ArrayLike | None = None, **options: Any) -> NDArray[Any]:
    """Frames `factor` times denser than the images, or at the positions `at`. The options are `Sweep`'s."""
    sweep = Sweep(images, **options)
    return sweep.render(sweep.denser(factor) if at is None else at)


def _numbers(values: ArrayLike, what: str) -> Floats:
    numbers = np.ravel(values).astype(float)
    if not np.isfinite(numbers).all():
        raise OptionError(f"the {what} must be finite numbers")
    return numbers


def _halvings(count: int) -> list[int]:
    """The count, then each power of two below it."""
    return [count, *(2**power for power in reversed(range(math.ceil(math.log2(max(count, 1))))))]


def _is_steady(positions: Floats) -> bool:
    return len(set(np.sign(np.diff(positions)))) == 1


def _is_sorted_by_a_shell(sources: list[ImageSource]) -> bool:
    """A wildcard puts 10 before 2, which is never what steadily rising positions mean."""
    names = [os.fspath(source) for source in sources if isinstance(source, os.PathLike)]
    collated = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    return any(all(a <= b for a, b in itertools.pairwise(keys)) for keys in (names, collated))


def _in_natural_order(sources: list[ImageSource]) -> list[ImageSource]:
    """By file name, so that a sequence may be spread over folders. By path where names repeat."""
    paths = [source for source in sources if isinstance(source, Path)]
    if len(paths) < len(sources):
        return sources
    repeats = len({path.name for path in paths}) < len(paths)
    return [*sorted(paths, key=lambda path: natural_key(path.as_posix() if repeats else path.name))]
