"""The measurements on the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn, idctn

from eigcodec.coding.components import Components, component_tables
from eigcodec.coding.quantiser import STEP_SIZE_BITS, step_size
from eigcodec.coding.rangecoder import finish, new_reader, new_writer
from eigcodec.linalg.dct import zigzag
from eigcodec.linalg.pca import PCA, Floats, count_for, fit_pca, spectrum
from eigcodec.report.metrics import MAX_PSNR
from eigcodec.report.show.sample import MOST_VALUES
from eigcodec.transform import Pixels

ENERGIES = (0.8, 0.9, 0.95)
DEVIATIONS = np.linspace(-3, 3, 11)

_MOST_COMPONENTS = 512
_STEPS = (96, 120, 144, 168, 180, 192, 204, 216, 228, 240, 255)


class Spectrum(NamedTuple):
    name: str
    eigenvalues: Floats

    @property
    def counts(self) -> list[int]:
        """How many components hold each of ENERGIES."""
        total = float(self.eigenvalues.sum())
        return [count_for(self.eigenvalues, total, energy) if total else 0 for energy in ENERGIES]


class Truncation(NamedTuple):
    """The mean error of some images at each count of coefficients, and the first image as it comes out."""

    rmse: list[float]
    mean_absolute: list[float]
    pictures: list[NDArray[Any]]


class RatePoint(NamedTuple):
    components: int
    step: float
    """In grey levels."""
    bytes: float
    psnr: float


def spectra(images: Sequence[Pixels]) -> list[Spectrum]:
    """Of the images, of each colour channel, and of as many uniform-noise images."""
    noise = np.random.default_rng(0).integers(0, 256, (len(images), *images[0].shape), np.uint8)
    sets: dict[str, Any] = {"images": images}
    if images[0].shape[2] == 3:
        sets |= {
            name: [image[..., at] for image in images] for at, name in enumerate(["red", "green", "blue"])
        }
    sets["uniform noise"] = noise
    return [Spectrum(name, spectrum(samples)) for name, samples in sets.items()]


def extended(stored: PCA | None, training: Sequence[Pixels]) -> PCA:
    """The stored components, followed by those of what they leave of the training images."""
    if not training:
        assert stored is not None
        return stored
    most = min(_MOST_COMPONENTS, len(training) - 1, MOST_VALUES // training[0].size)
    if stored is None:
        return fit_pca(training, most)
    left = [(image - stored.reconstruct(stored.project(image))).astype(np.float32) for image in training]
    rest = fit_pca(left, max(0, min(most, stored.mean.size) - len(stored)), centred=False)
    return PCA(
        stored.mean,
        np.concatenate([stored.components, rest.components]),
        np.concatenate([stored.eigenvalues, rest.eigenvalues]),
        stored.total_variance + rest.total_variance,
    )


def modes(mean: Floats, component: Floats, variance: float) -> list[Floats]:
    return [mean + deviation * np.sqrt(variance) * component for deviation in DEVIATIONS]


def growing(count: int, points: int) -> list[int]:
    """About `points` counts from 1 to `count`, evenly spaced on a logarithmic scale."""
    return np.unique(np.geomspace(1, count, points).round().astype(int)).tolist()


def truncate_pca(pca: PCA, images: NDArray[np.uint8], counts: Sequence[int]) -> Truncation:
    coefficients = pca.project(images)
    return _truncation(images, (pca.reconstruct(coefficients, count) for count in counts))


def truncate_dct(images: NDArray[np.uint8], counts: Sequence[int]) -> Truncation:
    """A DCT of the whole image. At each frequency, luma comes before the two chroma coefficients."""
    height, width, channels = images.shape[1:]
    place = np.argsort(zigzag(height, width)).reshape(height, width, 1) * channels + np.arange(channels)
    axes = (1, 2, 3)
    coefficients = dctn(images.astype(np.float32), norm="ortho", axes=axes)
    kept = (coefficients * (place < count) for count in counts)
    return _truncation(images, (idctn(some, norm="ortho", axes=axes) for some in kept))


def _truncation(images: NDArray[np.uint8], reconstructions: Iterator[NDArray[Any]]) -> Truncation:
    result = Truncation([], [], [])
    for pictures in reconstructions:
        errors = (pictures.clip(0, 255) - images).reshape(len(images), -1)
        result.rmse.append(float(np.sqrt((errors**2).mean(axis=1)).mean()))
        result.mean_absolute.append(float(np.abs(errors).mean()))
        result.pictures.append(pictures[0].clip(0, 255))
    return result


def coders(pca: PCA, counts: Sequence[int]) -> list[Components]:
    return [Components(component_tables(pca.truncated(count), "", precision=0), "") for count in counts]


def rate_curve(coder: Components, images: NDArray[np.uint8]) -> Iterator[RatePoint]:
    """Code and decode each image as `global` does, at each step."""
    coefficients = coder.project(images)
    for size in map(step_size, _STEPS):
        lengths, errors = [], []
        for image, quantised in zip(images, coder.quantise(coefficients, size), strict=True):
            writer = new_writer(4 * coder.count)
            coder.write(writer, quantised, size)
            payload = finish(writer)
            decoded = coder.synthesise(coder.read(new_reader(payload), size), size)
            lengths.append(len(payload))
            errors.append(np.mean(np.subtract(decoded, image, dtype=np.float32) ** 2))
        psnr = -10 * np.log10(np.maximum(np.array(errors) / 255**2, 10 ** (-MAX_PSNR / 10)))
        yield RatePoint(coder.count, size / 2**STEP_SIZE_BITS, float(np.mean(lengths)), float(psnr.mean()))


def envelope(points: Sequence[RatePoint]) -> list[RatePoint]:
    """The upper convex hull: the points that no other, and no mixture of others, beats."""

    def slope(start: RatePoint, end: RatePoint) -> float:
        return (end.psnr - start.psnr) / (end.bytes - start.bytes)

    best: list[RatePoint] = []
    for point in sorted(points, key=lambda point: (point.bytes, -point.psnr)):
        if not best or point.psnr > best[-1].psnr:
            while len(best) > 1 and slope(best[-2], best[-1]) <= slope(best[-1], point):
                best.pop()
            best.append(point)
    return best
