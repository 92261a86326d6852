"""Choosing how many components to keep, and how finely to store them."""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from eigcodec.coding.components import MAX_COMPONENTS, component_tables
from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.linalg.pca import PCA, fit_pca
from eigcodec.transform import Pixels, Tables, Training
from eigcodec_global.coder import PREFIX, describe

_IMAGES_PER_COMPONENT = 16
"""With fewer, the components start to give back the training images themselves."""
_FEWEST_IMAGES = 2 * _IMAGES_PER_COMPONENT
_DEFAULT_COMPONENTS = 256
_DEFAULT_VALUES = 1 << 24
_MOST_VALUES = 1 << 27
_STORAGE_ERROR = 0.03
"""What storing the components may add to the error that truncation leaves, as a share of it."""


def train(training: Training) -> Tables:
    images = _of_one_shape(training.images)
    distinct = len({zlib.crc32(image.data) for image in images})
    pca = _fit(images, distinct, training)
    training.progress(0.8)
    left_out = max(0.0, pca.total_variance - pca.eigenvalues.sum()) / pca.mean.size
    precision = math.sqrt(12 * _STORAGE_ERROR * left_out / (len(pca) + 1))
    tables = component_tables(pca, PREFIX, precision)
    if distinct < max(_FEWEST_IMAGES, len(pca) * _IMAGES_PER_COMPONENT):
        # Only an option leads here. This name has the basis handled as one that holds its images.
        tables["exemplars"] = np.array([distinct], np.int32)
    return tables


def _of_one_shape(images: Sequence[Pixels]) -> Sequence[Pixels]:
    """Grey images among colour ones count as colour."""
    for image in images:
        if image.shape[:2] != images[0].shape[:2]:
            raise UnsupportedImageError(
                f"`global` needs images of one size, but some are {describe(images[0].shape)} and some "
                f"{describe(image.shape)}: pass --resize, or use the `hybrid` transform, which takes any"
            )
    channels = max(image.shape[2] for image in images)
    return [image if image.shape[2] == channels else image.repeat(channels, axis=2) for image in images]


def _fit(images: Sequence[Pixels], distinct: int, training: Training) -> PCA:
    count, energy = training.options.get("components"), training.options.get("energy")
    most = min(MAX_COMPONENTS, _MOST_VALUES // images[0].size)
    if count is not None and energy is not None:
        raise OptionError("--components and --energy each set the size of the basis: give only one")
    if energy is not None:
        pca = fit_pca(images, most, energy=energy, seed=training.seed)
        if len(pca) == most and pca.count_for(energy) is None:
            raise OptionError(
                f"an energy of {energy} takes more than the {most} components that a basis holds"
            )
        return pca
    if count is None:
        if distinct < _FEWEST_IMAGES:
            raise OptionError(
                f"a `global` basis from fewer than {_FEWEST_IMAGES} different images (here {distinct}) gives "
                "them away to whoever has it: use the `hybrid` transform, or pass --components to accept that"
            )
        count = min(distinct // _IMAGES_PER_COMPONENT, _DEFAULT_COMPONENTS, _DEFAULT_VALUES // images[0].size)
    if not 0 <= min(count, distinct - 1, images[0].size) <= most:
        raise OptionError(f"--components is {count}, but must be from 0 to {most} for images of this size")
    return fit_pca(images, min(count, most), seed=training.seed)
