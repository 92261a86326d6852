"""A PCA of whole images held as integer tables, and the coding of an image's coefficients in it.

Synthesis is exact integer arithmetic, defined in spec/global.md. Step sizes are in 256ths of a grey
level, as `quantiser.step_size` gives them. Wherever one image is taken, so is a batch.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.integers import SPREAD_BITS, read_integers, write_integers
from eigcodec.coding.jit import kernel
from eigcodec.coding.magnitudes import MAX_MAGNITUDE
from eigcodec.coding.quantiser import STEP_SIZE_BITS
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.simd import span, store
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError, OptionError
from eigcodec.forking import cached_property
from eigcodec.linalg import wavelet
from eigcodec.linalg.pca import PCA
from eigcodec.transform import Atoms, Pixels, Shape, Tables

MAX_COMPONENTS = 4096

_PEAK = 120
"""Each component is scaled to this largest value, which leaves room in a byte for quantisation error."""
_FRACTION_BITS = 6
_FINEST_STEP = 1 << (_FRACTION_BITS - 1)
_ESCAPE = -128
_DEAD_ZONE_ROUNDING = 0.35
_WEIGHT_BITS = 14
_RUN = 128
"""Samples summed at a time, in registers. The components are stored run by run."""
_BATCH_VALUES = 1 << 22
_INT32_MAX = 2**31 - 1


def component_tables(pca: PCA, prefix: str, precision: float = 1.0) -> dict[str, NDArray[Any]]:
    """Store a PCA of (height, width, channels) images under names that start with `prefix`.

    `precision` is the quantiser step, in grey levels, for the mean and for each component at one standard
    deviation. So weak components are stored coarsely, and cost little. 0 is as fine as the tables go.
    """
    if len(pca) > MAX_COMPONENTS:
        raise OptionError(f"{len(pca)} components are more than the {MAX_COMPONENTS} that a basis holds")
    height, width, channels = pca.mean.shape
    deviations = np.sqrt(pca.eigenvalues)
    gains = [_PEAK / np.abs(component).max() for component in pca.components]
    pictures = [(pca.mean, 1.0, 1.0), *zip(pca.components, gains, deviations, strict=True)]
    levels = np.empty((channels, height, width, len(pictures)), np.int32)
    steps = np.empty(len(pictures), np.int32)
    for index, (picture, gain, deviation) in enumerate(pictures):
        values = wavelet.forward(picture.transpose(2, 0, 1) * (gain * 2**_FRACTION_BITS), (0, 1, 2))
        step = precision * gain * 2**_FRACTION_BITS / deviation
        # However weak, a component keeps its outline.
        steps[index] = max(_FINEST_STEP, min(step, np.abs(values).max() / 4))
        levels[..., index] = np.trunc(values / steps[index] + np.copysign(_DEAD_ZONE_ROUNDING, values))
    large = np.abs(levels) > 127
    return {
        prefix + "wavelets": np.where(large, _ESCAPE, levels).astype(np.int8),
        prefix + "escapes": levels[large],
        prefix + "steps": steps,
        prefix + "spreads": np.rint(deviations * 2**SPREAD_BITS).astype(np.int32),
    }


class Components:
    """What `component_tables` stored, checked and unpacked. It is safe to share between threads."""

    def __init__(self, tables: Tables, prefix: str) -> None:
        side, count = range(1, _INT32_MAX), range(1, MAX_COMPONENTS + 2)
        stored = checked_table(tables, prefix + "wavelets", (range(1, 4, 2), side, side, count), -128, 127)
        channels, height, width, pictures = stored.shape
        if pictures - 1 > channels * height * width:
            raise DamagedBasisError(
                f"the basis's table {prefix + 'wavelets'!r} has more components than samples"
            )
        escaped = stored == _ESCAPE
        escapes = checked_table(tables, prefix + "escapes", (int(escaped.sum()),), -_INT32_MAX, _INT32_MAX)
        steps = checked_table(tables, prefix + "steps", (pictures,), 1, _INT32_MAX)
        spreads = checked_table(tables, prefix + "spreads", (pictures - 1,), 0, _INT32_MAX)
        levels = stored.astype(np.int32)
        levels[escaped] = escapes

        self.shape: Shape = (height, width, channels)
        self.count: int = pictures - 1
        unpacked = _unpack(levels, steps.astype(np.int32))
        self._mean = next(unpacked).clip(0, 255).astype(np.uint8)
        self._mean_runs = _in_runs(self._mean)
        self._components = np.empty((len(self._mean_runs), self.count, _RUN), np.int8)
        self._lengths = np.empty(self.count, np.int64)
        for index, picture in enumerate(unpacked):
            values = picture.clip(-127, 127)
            self._components[:, index] = _in_runs(values)
            self._lengths[index] = math.isqrt(int((values * values).sum()) << 2 * STEP_SIZE_BITS)
        if not self._lengths.all():
            raise DamagedBasisError(f"the basis's table {prefix + 'wavelets'!r} holds an empty component")
        self._spreads = spreads.astype(np.int64)
        # With finer steps than this, a coefficient could outgrow the entropy coder.
        self._finest = 2 * math.isqrt(self._mean.size) + 2

    def project(self, pixels: Pixels) -> NDArray[np.float32]:
        """The (count,) coefficients that come nearest to an image of this shape."""
        rows = pixels.reshape(*pixels.shape[:-3], self._mean.size)
        return np.subtract(rows, self._mean, dtype=np.float32) @ self._analysis.T

    def quantise(
        self, coefficients: NDArray[Any], step_size: int, rounding: float = 0.5
    ) -> NDArray[np.int64]:
        """Whole steps. A `rounding` below a half favours smaller magnitudes, which cost fewer bits."""
        steps = coefficients * (2**STEP_SIZE_BITS / max(step_size, self._finest))
        return np.copysign(np.minimum(np.abs(steps) + rounding, MAX_MAGNITUDE), steps).astype(np.int64)

    def write(self, writer: Stream, quantised: NDArray[np.int64], step_size: int) -> None:
        """Each coefficient takes at most 4 bytes."""
        write_integers(writer, quantised.ravel(), self._spreads_in_steps(step_size, quantised.shape[:-1]))

    def read(self, reader: Stream, step_size: int, batch: tuple[int, ...] = ()) -> NDArray[np.int64]:
        """One image's (count,) quantised coefficients, or (*batch, count)."""
        return read_integers(reader, self._spreads_in_steps(step_size, batch)).reshape(*batch, self.count)

    def synthesise(self, quantised: NDArray[np.int64], step_size: int) -> Pixels:
        """The picture that (count,) quantised coefficients stand for. Zeros cost no time."""
        *batch, count = quantised.shape
        if count != self.count:
            raise OptionError(f"{count} coefficients were given for {self.count} components")
        images = math.prod(batch)
        scaled = quantised.reshape(images, count) * (max(step_size, self._finest) << _WEIGHT_BITS)
        weights = ((scaled + (self._lengths >> 1)) // self._lengths).astype(np.int32)
        pixels = np.empty((images, self._mean_runs.size), np.uint8)
        _synthesise(pixels, weights, self._mean_runs, self._components)
        return np.ascontiguousarray(pixels[:, : self._mean.size]).reshape(*batch, *self.shape)

    def atoms(self, title: str) -> Atoms:
        variances = (self._spreads / 2**SPREAD_BITS) ** 2
        mean = self._mean.reshape(self.shape).astype(np.float32)
        return Atoms(title, self._directions().reshape(self.count, *self.shape), variances, mean)

    def _directions(self) -> NDArray[np.float32]:
        rows = self._components.swapaxes(0, 1).reshape(self.count, self._mean_runs.size)[:, : self._mean.size]
        return rows * (2**STEP_SIZE_BITS / self._lengths[:, None]).astype(np.float32)

    @cached_property
    def _analysis(self) -> NDArray[np.float32]:
        """Stored components are not quite orthogonal, so projection is by least squares."""
        directions = self._directions()
        overlaps = directions @ directions.T + 1e-5 * np.eye(self.count)
        return np.linalg.inv(overlaps).astype(np.float32) @ directions

    def _spreads_in_steps(self, step_size: int, batch: tuple[int, ...]) -> NDArray[np.int64]:
        spreads = (self._spreads << STEP_SIZE_BITS) // max(step_size, self._finest)
        return np.tile(spreads, math.prod(batch)) if batch else spreads


def _unpack(levels: NDArray[np.int32], steps: NDArray[np.int32]) -> Iterator[NDArray[np.int32]]:
    """The mean and then each component, flat."""
    at_once = max(1, _BATCH_VALUES // levels[..., 0].size)
    for start in range(0, len(steps), at_once):
        part = slice(start, start + at_once)
        values = wavelet.inverse(levels[..., part] * steps[part], (0, 1, 2))
        values = (values + (1 << (_FRACTION_BITS - 1))) >> _FRACTION_BITS
        yield from values.transpose(3, 1, 2, 0).reshape(values.shape[3], -1)


def _in_runs(samples: NDArray[Any]) -> NDArray[Any]:
    return np.pad(samples, (0, -samples.size % _RUN)).reshape(-1, _RUN)


@kernel
def _synthesise(
    pixels: NDArray[np.uint8],
    weights: NDArray[np.int32],
    mean: NDArray[np.uint8],
    components: NDArray[np.int8],
) -> None:
    runs, count, _ = components.shape
    for run in range(runs):
        levels = span(mean, run * _RUN, _RUN)
        for image in range(len(pixels)):
            sums = (levels & 0) + (1 << _WEIGHT_BITS - 1)
            for component in range(count):
                if weights[image, component]:
                    sums += (
                        span(components, (run * count + component) * _RUN, _RUN) * weights[image, component]
                    )
            store(pixels[image], run * _RUN, min(max(levels + (sums >> _WEIGHT_BITS), 0), 255))
