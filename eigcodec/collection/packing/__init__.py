"""`pack`: from a collection of images to an archive, or onto the end of one."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

from eigcodec.codec.rate import DEFAULT_RATE, Rate
from eigcodec.collection.archive import Archive
from eigcodec.collection.editing import create_archive, drafted, extend_archive, locked
from eigcodec.collection.packing.choice import Progress, Request
from eigcodec.collection.packing.filling import Filling, Tally
from eigcodec.collection.packing.items import list_items
from eigcodec.collection.packing.survey import Reading
from eigcodec.collection.recipes import rate_of, recipe_for
from eigcodec.collection.rewriting import merge
from eigcodec.collection.search import index as search_index
from eigcodec.collection.workers import Workers, local_threads
from eigcodec.cores import usable_cores
from eigcodec.errors import OptionError
from eigcodec.files import StrPath, refuse_existing
from eigcodec.format.basis import Basis, as_basis
from eigcodec.format.eiga.writer import Writer
from eigcodec.images.finding import Skipped
from eigcodec.training.fitting import AUTO, candidates, check_settings
from eigcodec.transform import Effort

_DEAD_SHARE = 0.25
_DEAD_BYTES = 1 << 16
"""Each append leaves a catalogue behind. Past both of these, the archive is rewritten without them."""
_NAMED_IN_A_WARNING = 10


class Packing(NamedTuple):
    """What `pack` did."""

    tally: Tally
    left_out: list[Skipped]
    """Those marked `unreadable` are or may be images. The others are READMEs and the like."""
    members: int
    """In the whole archive, as is `size`."""
    size: int


def pack(
    images: Any,
    path: StrPath,
    basis: Basis | StrPath | None = None,
    *,
    quality: float | None = None,
    psnr: float | None = None,
    max_bytes: int | None = None,
    max_error: int | None = None,
    lossless: bool = False,
    step: int | None = None,
    effort: Effort = "default",
    labels: Mapping[str, Any] | StrPath | None = None,
    append: bool = False,
    overwrite: bool = False,
    index: bool = False,
    resize: tuple[int, int] | None = None,
    strip: bool = False,
    frame: int | None = None,
    transform: str = AUTO,
    seed: int = 0,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Progress = lambda fraction: None,
    **options: Any,
) -> Packing:
    """Write an archive of a folder, of a list of files and folders, or of a mapping from names to images.

    The rate is set as for `encode`, or by the quantiser's own `step`. Without one, `append` takes the
    archive's first. Without a `basis`, a `transform` or its `options`, the smallest total decides the
    basis. `labels` maps names to labels, or is a CSV file that does; by default a file's label is its
    folder. `executor` runs the work, `workers` tasks at a time; by default threads do, on all cores.
    Images that cannot be packed are left out, with a warning.
    """
    rate = Rate(quality, psnr, max_bytes, max_error, lossless, step)
    request = Request(None if basis is None else as_basis(basis), transform, seed, options)
    _check(request, effort, append, overwrite)
    if not append:
        refuse_existing(path, overwrite)
    items, left_out = list_items(images, labels)
    count = workers or usable_cores()
    pool = contextlib.nullcontext(Workers(executor, count)) if executor else local_threads(count)
    with pool as chosen, _writing(Path(path), append, overwrite) as (earlier, writer):
        if earlier is None:
            writer.recipe = recipe_for(rate)
        elif rate == DEFAULT_RATE:
            rate = rate_of(writer.recipe, path)
        filling = Filling(writer, earlier, left_out, progress)
        tally = filling.add(items, Reading(Path.cwd(), resize, strip, frame), rate, effort, request, chosen)
        _keep_indexed(writer, path, earlier, index)
        members = writer.count
    if earlier is not None:
        _compact(Path(path))
    _warn(left_out)
    return Packing(tally, left_out, members, Path(path).stat().st_size)


def _check(request: Request, effort: Effort, append: bool, overwrite: bool) -> None:
    check_settings(effort, request.seed)
    if append and overwrite:
        raise OptionError("--append keeps the archive and --force replaces it: give only one")
    if request.transform != AUTO or request.options:
        if request.basis is not None:
            raise OptionError(
                "a basis was given, so none is trained: leave out the transform and its options"
            )
        candidates(request.transform, request.options)


@contextlib.contextmanager
def _writing(path: Path, append: bool, overwrite: bool) -> Iterator[tuple[Archive | None, Writer]]:
    if append:
        path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path) if append else contextlib.nullcontext():
        if append and os.path.lexists(path):
            with extend_archive(path) as extension:
                yield extension
        else:
            with create_archive(path, overwrite) as writer:
                yield None, writer


def _keep_indexed(writer: Writer, path: StrPath, earlier: Archive | None, wanted: bool) -> None:
    start = 0 if earlier is None else len(earlier)
    columns = [] if earlier is None else [each.name for each in earlier.files[0].reader.catalogue.columns]
    indexed = search_index.COLUMN in columns
    if writer.count > start:
        for name in set(columns) - {search_index.COLUMN}:
            writer.drop_column(name)  # It would lack the new members' rows.
    if not (writer.count > start if indexed else wanted and writer.count):
        return
    with drafted(writer, path) as draft:
        if indexed and not search_index.outgrown(draft):
            for name, rows in search_index.new_rows(draft, start).items():
                writer.extend_column(name, rows)
        else:
            for name, (settings, rows) in search_index.build_columns(draft, like=draft).items():
                writer.set_column(name, settings, rows)


def _compact(path: Path) -> None:
    with Archive(path) as archive:
        reader = archive.files[0].reader
    if reader.catalogue.dead_bytes > max(_DEAD_BYTES, _DEAD_SHARE * reader.end):
        try:
            merge([path], path, overwrite=True)
        except OSError as error:
            warnings.warn(
                f"the append is done, but its unused space was not reclaimed: {error}", stacklevel=3
            )


class LeftOutWarning(UserWarning):
    """Some images are not in the archive."""


def _warn(left_out: list[Skipped]) -> None:
    if failed := [f"{entry.path} ({entry.reason})" for entry in left_out if entry.unreadable]:
        names = ", ".join(failed[:_NAMED_IN_A_WARNING]) + (
            ", ..." if len(failed) > _NAMED_IN_A_WARNING else ""
        )
        warnings.warn(f"pack left out {len(failed)}: {names}", LeftOutWarning, stacklevel=3)
