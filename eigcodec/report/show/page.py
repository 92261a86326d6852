"""The page of `eigcodec show`: which components and which images each section is drawn from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigcodec.collection.eigenimages import atoms_of, stored_pca
from eigcodec.errors import OptionError
from eigcodec.files import StrPath, refuse_existing, write_atomically
from eigcodec.format.basis import Basis
from eigcodec.images.finding import Source
from eigcodec.images.reading import ImageSource
from eigcodec.linalg.pca import PCA
from eigcodec.report.page import render_page
from eigcodec.report.show import experiments, sections
from eigcodec.report.show.experiments import Spectrum
from eigcodec.report.show.sample import Example, Sample, evenly, everyday_photos, in_shape, read_sample
from eigcodec.transform import Atoms

_FEWEST_IMAGES = 3
_GROUP_IMAGES = 40
_GROUP_VALUES = 1 << 20


class Shown(NamedTuple):
    page: Path
    spectra: list[Spectrum]
    """Of the images. Empty without any."""
    notes: list[str]


def show(
    basis: Basis,
    sources: Sequence[Source],
    folder: StrPath,
    *,
    query: ImageSource | None = None,
    unrelated: Sequence[ImageSource] = (),
    resize: tuple[int, int] | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Shown:
    """Write `folder`/index.html. Without `sources`, it shows only what the basis holds."""
    page = Path(folder) / "index.html"
    refuse_existing(page, overwrite)
    if not sources and (query is not None or unrelated or resize):
        raise OptionError("--query, --unrelated and --resize need images to compare with")
    stored = stored_pca(basis)
    local = [atoms for atoms in atoms_of(basis) if atoms.mean is None and len(atoms.images)]
    sample = (
        read_sample(sources, basis, None if stored is None else stored.mean.shape, resize)
        if sources
        else Sample([], [])
    )
    progress(0.2)
    context = _from_basis(stored, local)
    spectra = []
    if len(sample.examples) >= _FEWEST_IMAGES or _fits(stored, sample.examples):
        spectra = experiments.spectra([example.pixels for example in sample.examples])
        progress(0.4)
        context |= _from_images(stored, sample.examples, query, unrelated)
        if spectra[0].eigenvalues.any():
            context |= {"energy": sections.energy(spectra), "energy_of_images": True}
    elif sources:
        sample.notes.append(f"The experiments need at least {_FEWEST_IMAGES} images of one size.")
    progress(0.7)
    html = render_page("show.html", basis=basis, notes=sample.notes, **context)
    write_atomically(page, html, overwrite)
    return Shown(page, spectra, sample.notes)


def _from_basis(stored: PCA | None, local: Sequence[Atoms]) -> dict[str, Any]:
    context: dict[str, Any] = dict.fromkeys(["gallery", "modes", "study", "scatter", "truncation", "rates"])
    context |= {"stored": stored, "mosaics": sections.mosaics(local), "energy_of_images": False}
    spectra = [Spectrum(atoms.title, atoms.variances.astype(float)) for atoms in local]
    if stored is not None:
        spectra = [Spectrum("stored eigenimages", stored.eigenvalues)]
        context["gallery"] = sections.gallery(stored)
        context["modes"] = sections.modes(stored.mean, stored.components, stored.eigenvalues)
    elif local:
        grey = np.full(local[0].images.shape[1:], 128.0)
        context["modes"] = sections.modes(grey, local[0].images, local[0].variances)
    return context | {"energy": sections.energy(spectra)}


def _from_images(
    stored: PCA | None,
    examples: Sequence[Example],
    query: ImageSource | None,
    unrelated: Sequence[ImageSource],
) -> dict[str, Any]:
    shape = examples[0].pixels.shape
    own = stored if _fits(stored, examples) else None
    training = [example.pixels for example in examples if example.trained]
    unseen = [example.pixels for example in examples if not example.trained]
    split_here = own is None and (len(training) < 2 or not unseen)
    if split_here:
        images, cut = [example.pixels for example in examples], len(examples) * 4 // 5
        training, unseen = images[:cut], images[cut:]
    pca = experiments.extended(own, training)
    kept = 0 if own is None else len(own)
    study = {"images": len(examples), "training": len(training), "unseen": len(unseen), "shape": shape}
    context: dict[str, Any] = {"study": study | {"split": split_here, "kept": kept, "components": len(pca)}}
    if not len(pca):
        return context

    most = max(4, min(_GROUP_IMAGES, _GROUP_VALUES // pca.mean.size))
    strangers = [in_shape(image, shape) for image in evenly(unrelated or everyday_photos(), most)]
    named = {"training": training, "unseen": unseen, "unrelated": strangers}
    groups = {name: np.array(evenly(images, most)) for name, images in named.items() if images}
    if own is None:
        context["gallery"] = sections.gallery(pca)
        context["modes"] = sections.modes(pca.mean, pca.components, pca.eigenvalues)
    return context | {
        "scatter": sections.scatter(pca, examples, None if query is None else in_shape(query, shape)),
        "truncation": sections.truncation(pca, groups, kept),
        "rates": sections.rates(
            pca, {name: groups[name] for name in ("unseen", "training") if name in groups}
        ),
    }


def _fits(stored: PCA | None, examples: Sequence[Example]) -> bool:
    return stored is not None and bool(examples) and stored.mean.shape == examples[0].pixels.shape
