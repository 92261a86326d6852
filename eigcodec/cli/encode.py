"""`eigcodec encode`"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _options
from eigcodec.cli._batch import Batch, require_some
from eigcodec.cli._console import counted, human_bytes, note
from eigcodec.cli._conversion import Converted, Destination, Totals, convert, report
from eigcodec.cli._sources import find_sources, open_source
from eigcodec.files import write_atomically
from eigcodec.images.finding import IMAGE_SUFFIXES, Found, Source, is_image

if TYPE_CHECKING:
    from eigcodec.codec import Rate
    from eigcodec.format.basis import Basis
    from eigcodec.transform import Effort

_SUFFIX = ".eig"
_DEPTH_NOTE = "it has more than 8 bits a sample, and Pillow reads only the top 8"


@click.command("encode")
@_options.paths
@_options.converted_output
@_options.basis
@click.option("--embed", is_flag=True, help="Put the basis inside each file, so that it stands alone.")
@_options.rate
@_options.effort
@_options.resize
@_options.frame
@_options.strip
@_options.threads
@_options.force
@_options.as_json
def command(
    paths: Sequence[Path],
    listed: Sequence[str],
    output: str | None,
    basis: Basis | None,
    embed: bool,
    rate: dict[str, Any],
    effort: Effort,
    resize: tuple[int, int] | None,
    frame: int | None,
    strip: bool,
    threads: int,
    force: bool,
    as_json: bool,
) -> None:
    """Encode images as .eig files.

    INPUTS are files, folders or - for standard input. They are never changed. Without --basis, the built-in
    basis for ordinary photos is used.
    """
    from eigcodec.codec import Rate

    destination, target_rate = Destination.of(output, paths, listed, force, as_json), Rate(**rate)
    if destination.file and destination.file.suffix.lower() in IMAGE_SUFFIXES - {_SUFFIX}:
        raise click.UsageError(f"The output is an .eig file, and {output} would pass for another format.")
    sources, skipped = _without_earlier_output(find_sources(paths, listed, is_image), paths)
    batch = Batch(skipped)
    require_some(sources, "images")
    threads_each = max(threads // len(sources), 1)
    work = _Encoding(destination, basis, target_rate, effort, embed, resize, frame, strip, threads_each)
    copies: list[Path] = []

    def leave_basis() -> None:
        if basis is not None and not embed:
            copies.extend(_leave_copies(basis, _output_folders(destination, paths)))

    totals = convert(batch, sources, destination, work, "encoding", threads, leave_basis)
    report(batch, totals, destination, as_json, _summary(totals, copies), basis_copies=copies)


@dataclass(frozen=True)
class _Encoding:
    destination: Destination
    basis: Basis | None
    rate: Rate
    effort: Effort
    embed: bool
    resize: tuple[int, int] | None
    frame: int | None
    strip: bool
    threads: int

    def __call__(self, source: Source) -> Converted:
        from eigcodec.codec import encode_picture
        from eigcodec.images.reading import read_picture

        target = self.destination.claim(source, _SUFFIX)
        with open_source(source) as (file, size):
            picture = read_picture(file, self.frame)
        picture = picture.resized(self.resize) if self.resize else picture
        picture = picture.stripped() if self.strip else picture
        data = encode_picture(picture, self.basis, self.rate, self.effort, self.embed, self.threads)
        return Converted(target, data, size, [_DEPTH_NOTE] if picture.depth_reduced else [])


def _without_earlier_output(found: Found, paths: Sequence[Path]) -> Found:
    """Among other images, .eig files are what an earlier run left. On their own, they are recoded."""
    named = set(paths)
    fresh = [source for source in found.sources if source.path.suffix != _SUFFIX or source.path in named]
    if 0 < len(fresh) < len(found.sources):
        note(f"skipped {counted(len(found.sources) - len(fresh), '.eig file')}: already encoded")
    return Found(fresh or found.sources, [entry for entry in found.skipped if entry.path.suffix != ".eigb"])


def _output_folders(destination: Destination, paths: Sequence[Path]) -> list[Path]:
    return [destination.folder] if destination.folder else [path for path in paths if path.is_dir()]


def _leave_copies(basis: Basis, folders: Sequence[Path]) -> list[Path]:
    """So that each folder can be moved to another machine."""
    if basis.is_builtin or not folders:
        return []
    if basis.holds_exemplars:
        note(f"basis {basis.id} holds training images, so it is not copied to the output, which needs it")
        return []
    copies = [folder / basis.file_name for folder in folders]
    for copy in copies:
        if not copy.is_file() or copy.read_bytes() != basis.to_bytes():
            # Its name holds its hash, so a file that differs is a damaged copy.
            write_atomically(copy, basis.to_bytes(), overwrite=True)
    return copies


def _summary(totals: Totals, copies: Sequence[Path]) -> list[str]:
    sizes = [copy.stat().st_size for copy in copies]
    lines = [totals.sentence("encoded")]
    lines += [
        f"their basis is {copy} ({human_bytes(size)}): keep it with them"
        for copy, size in zip(copies, sizes, strict=True)
    ]
    if totals.output_bytes > totals.source_bytes:
        lines.append("the output is larger than the source, as it can be from JPEG or other compact sources")
    elif totals.output_bytes + sum(sizes) > totals.source_bytes:
        lines.append("with the basis counted, the output is larger than the source")
    return lines
