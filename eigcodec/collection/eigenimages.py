"""Eigenimages for notebooks: those of a basis, or a fresh PCA of some images."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigcodec.collection.stack import Images, in_mode, list_images, read_stack
from eigcodec.errors import OptionError
from eigcodec.format import eigb
from eigcodec.format.basis import Basis, load_basis
from eigcodec.images.reading import read_picture
from eigcodec.linalg.pca import PCA, Floats, fit_pca
from eigcodec.transform import Atoms, Inspectable

_PREVIEWED = 16
_PREVIEW_SIZE = (640, 640)


@dataclass(frozen=True, eq=False, repr=False)
class Eigenimages(PCA):
    """A PCA of images, shaped as Pillow's arrays are: (height, width) or (height, width, channels)."""

    mode: str

    def project(self, samples: Any, count: int | None = None) -> Floats:
        """Coefficients: (count,) for an array, Pillow image or file; (N, count) for several, or a folder."""
        if isinstance(samples, str | os.PathLike) and Path(samples).is_dir():
            samples = list_images(samples)
        if isinstance(samples, Sequence) and not isinstance(samples, str):
            return super().project([self._array(sample) for sample in samples], count)
        return super().project(self._array(samples), count)

    def _array(self, sample: Any) -> Any:
        if not isinstance(sample, str | os.PathLike | Image.Image):
            return sample
        return in_mode(read_picture(sample).upright().expanded(), self.mode).to_array()

    def _repr_png_(self) -> bytes | None:
        """What a notebook displays."""
        if not len(self):
            return None
        shown = self.components[:_PREVIEWED].reshape(-1, *self.mean.shape[:2], Image.getmodebands(self.mode))
        image = Image.fromarray(mosaic(shown[..., : 3 if self.mode.startswith("RGB") else 1]))
        image.thumbnail(_PREVIEW_SIZE)
        buffer = io.BytesIO()
        image.save(buffer, "PNG")
        return buffer.getvalue()


def eigenimages(
    source: Basis | Images,
    components: int | None = None,
    *,
    energy: float | None = None,
    centred: bool = True,
    resize: tuple[int, int] | None = None,
) -> Eigenimages:
    """Fit a PCA to images, or take the one in a basis (or an .eigb file).

    `components` and `energy`, a share of the variance, each limit how many are kept. A basis does not record
    the variance that it left out, so its `total_variance` and `energy` refer to its own components.
    """
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == eigb.SUFFIX:
        source = load_basis(source)
    if not isinstance(source, Basis):
        stack = read_stack(list_images(source), components, resize)
        pca = fit_pca(stack.arrays, components, energy=energy, centred=centred)
        return Eigenimages(**vars(pca), mode=stack.first.mode)
    if energy is not None or resize or not centred:
        raise OptionError("a basis is already fitted: only `components` applies to it")
    stored = stored_pca(source)
    if stored is None:
        raise OptionError(
            f"basis {source.id} ({source.transform}) holds no eigenimages of whole images: "
            "pass the images themselves, or train with the `global` transform"
        )
    if stored.mean.shape[2] == 3:
        return Eigenimages(**vars(stored), mode="RGB").truncated(components)
    grey = Eigenimages(
        stored.mean[..., 0], stored.components[..., 0], stored.eigenvalues, stored.total_variance, "L"
    )
    return grey.truncated(components)


def atoms_of(basis: Basis) -> Sequence[Atoms]:
    return basis.coder.atoms() if isinstance(basis.coder, Inspectable) else ()


def stored_pca(basis: Basis) -> PCA | None:
    """A basis's whole-image components, if it has any, shaped (height, width, channels).

    Quantised components are not quite orthogonal. They are made so, keeping the span of each first K.
    """
    for atoms in atoms_of(basis):
        if atoms.mean is not None:
            factors = np.linalg.qr(atoms.images.reshape(len(atoms.images), atoms.mean.size).T.astype(float))
            directions = (factors.Q * np.copysign(1, np.diag(factors.R))).T.reshape(atoms.images.shape)
            variances = atoms.variances.astype(float)
            return PCA(atoms.mean.astype(float), directions, variances, float(variances.sum()))
    return None


def stretched(component: NDArray[np.floating]) -> NDArray[np.uint8]:
    """A signed picture made visible: zero is mid-grey, and the largest magnitude is black or white."""
    return np.rint(127.5 + 127.5 * component / (np.abs(component).max() or 1)).astype(np.uint8)


def mosaic(components: NDArray[np.floating]) -> NDArray[np.uint8]:
    """(count, height, width, channels) components, stretched, in a near-square grid with white lines."""
    count, height, width, channels = components.shape
    columns = min(count, math.ceil(math.sqrt(count * height / width)))
    rows = math.ceil(count / columns)
    grid = np.full((rows, height + 1, columns, width + 1, channels), 255, np.uint8)
    for index, component in enumerate(components):
        grid[index // columns, :-1, index % columns, :-1] = stretched(component)
    picture = grid.reshape(rows * (height + 1), columns * (width + 1), channels)[:-1, :-1]
    return picture[..., 0] if channels == 1 else picture
