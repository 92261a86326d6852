"""`eigcodec.compare`: from a user's images to a report."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from eigcodec.codec.rate import check_effort
from eigcodec.errors import EigError, OptionError, UnsupportedImageError
from eigcodec.files import StrPath, refuse_existing, write_atomically
from eigcodec.format.basis import Basis, as_basis, builtin_basis
from eigcodec.images.finding import Source
from eigcodec.report.comparison import selection
from eigcodec.report.comparison.cache import Cache, user_cache
from eigcodec.report.comparison.contest import Contest, Progress, no_progress
from eigcodec.report.comparison.output import FILE_NAMES, report_files
from eigcodec.report.comparison.remarks import Remarks
from eigcodec.report.comparison.results import Results
from eigcodec.report.comparison.selection import Entry, Images
from eigcodec.report.comparison.verdict import counted
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.rivals import find_rivals
from eigcodec.training import train as train_basis
from eigcodec.transform import Effort, load_transform, transform_names

BUILTIN_NAME = "eigcodec built-in"


def compare(
    images: Images,
    output: StrPath,
    bases: "Basis | StrPath | Iterable[Basis | StrPath]" = (),
    *,
    train: bool | Sequence[str] = False,
    rivals: Sequence[str] = (),
    effort: Effort = "default",
    psnr: float = DEFAULT_PSNR,
    sample: int | None = None,
    cache: bool = True,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Results:
    """Compare the built-in basis, `bases` and the rivals. Write results.json, rows.csv and index.html.

    `images` is a folder, or paths, Pillow images or arrays. `train` holds out a quarter of them for the test,
    and trains every transform, or those named, on the rest; the bases are saved in `output` too.
    `rivals` are keys such as "avif", by default all that are installed. Sizes are compared within 5 dB of
    `psnr`. `sample` is how many images to test: by default at most 200, and fewer if they are large.
    """
    check_effort(effort)
    if not math.isfinite(psnr) or (sample is not None and sample < 1):
        raise OptionError(f"psnr must be finite and sample at least 1, not {psnr} and {sample}")
    folder, chosen_rivals, remarks = Path(output), find_rivals(rivals), Remarks()
    transforms = transform_names() if train is True else list(dict.fromkeys(train or ()))
    if train is not True:
        for transform in transforms:
            load_transform(transform)
    _check_folder(folder, [*FILE_NAMES, *(f"{transform}.eigb" for transform in transforms)], overwrite)
    named_bases = _name_bases([bases] if isinstance(bases, Basis | str | os.PathLike) else bases)

    entries, unreadable = selection.list_entries(images)
    if not entries:
        raise UnsupportedImageError("; ".join(["there are no images to compare", *unreadable[:1]]))
    training_entries: list[Entry] = []
    test_entries = entries
    if transforms:
        training_entries, test_entries, how = selection.split(entries)
        remarks.notes.append(
            f"Training had {counted(len(training_entries), 'image')}. The other {len(test_entries):,}, "
            f"{how}, were held out for the test."
        )
    samples, failures = selection.read_samples(test_entries, sample)
    if not samples:
        raise UnsupportedImageError(f"none of the images to test can be read: {failures[0]}")
    remarks.on_sources(test_entries, samples, len(failures))
    remarks.on_unreadable(unreadable + failures)

    for transform in transforms:
        if basis := _train(training_entries, transform, effort, remarks, progress):
            basis.save(folder / f"{transform}.eigb", overwrite)
            named_bases[_unused(f"eigcodec {transform}", named_bases)] = basis

    store = user_cache() if cache else Cache(None)
    contest = Contest(
        samples, len(entries), named_bases, chosen_rivals, effort, psnr, store, remarks, progress
    )
    results, examples = contest.run()
    for name, content in report_files(results, examples).items():
        write_atomically(folder / name, content, overwrite)
    return results


def _check_folder(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder} is a file, but a report needs a folder")
    for name in names:
        refuse_existing(folder / name, overwrite)


def _name_bases(bases: "Iterable[Basis | StrPath]") -> dict[str, Basis]:
    named = {BUILTIN_NAME: builtin_basis()}
    for basis in map(as_basis, bases):
        if basis not in named.values():
            named[_unused(f"eigcodec {basis.path.stem if basis.path else basis.id}", named)] = basis
    return named


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name


def _train(
    entries: Sequence[Entry], transform: str, effort: Effort, remarks: Remarks, progress: Progress
) -> Basis | None:
    # A Source keeps its label, by which training groups the images.
    sources = [
        Source(it.source, it.name, it.label) if isinstance(it.source, Path) else it.source for it in entries
    ]
    try:
        with progress(f"training {transform}") as update, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            basis = train_basis(sources, transform, effort=effort, progress=update)
    except EigError as error:
        remarks.warnings.append(f"The transform {transform} is left out, as it did not train: {error}.")
        return None
    for text in (str(warning.message) for warning in caught):
        if text not in remarks.warnings:
            remarks.warnings.append(text)
    return basis
