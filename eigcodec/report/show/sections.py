"""What the template needs for each section of the page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigcodec.collection.eigenimages import mosaic, stretched
from eigcodec.collection.stack import to_samples
from eigcodec.linalg.pca import PCA
from eigcodec.report.show import experiments, figures
from eigcodec.report.show.experiments import Spectrum
from eigcodec.report.show.sample import Example, evenly
from eigcodec.transform import Atoms, Pixels

Section = dict[str, Any]

_EIGENIMAGES = 32
_MODES = 5
_MOSAIC_ATOMS = 256
_LONGEST_SIDE = 144
_PAIRS_AND_TRIPLES = ([0, 1], [0, 2], [1, 2], [2, 3], [0, 1, 2], [1, 2, 3])
_CURVE_POINTS = 15
_DIFFERENCE_GAIN = 2


def gallery(pca: PCA) -> Section:
    pictures = [_small(stretched(component)) for component in pca.components[:_EIGENIMAGES]]
    return {
        "mean": _small(pca.mean),
        "eigenimages": list(zip(pictures, np.sqrt(pca.eigenvalues), strict=False)),
    }


def mosaics(sets: Sequence[Atoms]) -> list[Section]:
    return [
        {
            "title": atoms.title,
            "picture": mosaic(_thick(atoms.images[:_MOSAIC_ATOMS])),
            "count": len(atoms.images),
        }
        for atoms in sets
    ]


def energy(spectra: Sequence[Spectrum]) -> Section | None:
    if not spectra or not spectra[0].eigenvalues.any():
        return None
    varying = [each for each in spectra if each.eigenvalues.any()]
    return {
        "scree": figures.scree(varying),
        "cumulative": figures.cumulative_energy(varying),
        "rows": [[each.name, *each.counts, len(each.eigenvalues)] for each in spectra],
    }


def modes(mean: NDArray[Any], components: NDArray[Any], variances: NDArray[Any]) -> list[list[Image.Image]]:
    strongest = zip(components[:_MODES], variances, strict=False)
    return [[_small(_thick(step)) for step in experiments.modes(mean, *mode)] for mode in strongest]


def scatter(pca: PCA, examples: Sequence[Example], query: Pixels | None) -> Section | None:
    if len(pca) < 2:
        return None
    labels = [example.label for example in examples]
    coefficients = pca.project([example.pixels for example in examples], 4)
    marked = None if query is None else pca.project(query, 4)
    axes = [shown for shown in _PAIRS_AND_TRIPLES if max(shown) < len(pca)]
    return {
        "plots": [(figures.scatter(coefficients, labels, marked, shown), shown) for shown in axes],
        "legend": figures.label_legend(labels),
        "query": None if query is None else _small(query),
    }


def truncation(pca: PCA, groups: Mapping[str, NDArray[np.uint8]], stored: int) -> Section:
    counts = experiments.growing(len(pca), _CURVE_POINTS)
    results = {
        name: (experiments.truncate_pca(pca, images, counts), experiments.truncate_dct(images, counts))
        for name, images in groups.items()
    }
    columns = evenly(range(len(counts)), 8)
    strips = []
    for name, pair in results.items():
        original = groups[name][0]
        rows = {
            method: [_compared(result.pictures[column], original, counts[column]) for column in columns]
            for method, result in zip(("PCA", "DCT"), pair, strict=True)
        }
        strips.append({"name": name, "images": len(groups[name]), "original": _small(original), "rows": rows})
    return {
        "rmse": figures.error_against_count(counts, results, "rmse", "RMSE", stored),
        "absolute": figures.error_against_count(
            counts, results, "mean_absolute", "mean absolute difference", stored
        ),
        "strips": strips,
        "gain": _DIFFERENCE_GAIN,
    }


def rates(pca: PCA, groups: Mapping[str, NDArray[np.uint8]]) -> list[Section]:
    coders = experiments.coders(pca, experiments.growing(len(pca), 7)[-6:])
    sections = []
    for name, images in groups.items():
        points = [point for coder in coders for point in experiments.rate_curve(coder, images)]
        best = evenly(experiments.envelope(points), 6)
        sections.append({"name": name, "plot": figures.rate_curves(points), "best": best})
    return sections


def _compared(picture: NDArray[Any], original: Pixels, count: int) -> Section:
    difference = original - picture
    return {
        "count": count,
        "picture": _small(picture),
        "difference": _small(128 + _DIFFERENCE_GAIN * difference),
        "rmse": float(np.sqrt(np.mean(difference**2))),
    }


def _thick(images: NDArray[Any]) -> NDArray[Any]:
    """Draw a line that is one pixel high as a band."""
    height, width = images.shape[-3:-1]
    return images.repeat(1 + width // 32, axis=-3) if height == 1 else images


def _small(values: NDArray[Any]) -> Image.Image:
    """The page holds some 200 pictures, so none is kept much larger than it is displayed."""
    samples = to_samples(values, np.dtype(np.uint8))
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return image
