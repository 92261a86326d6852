"""`eigcodec decode`"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from eigcodec.cli import _options
from eigcodec.cli._batch import Batch, require_some
from eigcodec.cli._conversion import Converted, Destination, convert, report
from eigcodec.cli._sources import find_own_files, kind_of, open_source
from eigcodec.errors import OptionError
from eigcodec.images.finding import IMAGE_SUFFIXES, Source

if TYPE_CHECKING:
    from eigcodec.format.basis import Basis


def _parse_region(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"[0-9]+(, ?[0-9]+){3}", text):
        raise click.BadParameter(f"{text!r} is not four edges, such as 0,0,640,480.")
    return [int(edge) for edge in text.split(",")]


@click.command("decode")
@_options.paths
@_options.converted_output
@click.option(
    "--format",
    "extension",
    metavar="EXT",
    help="png, tif, jpg, webp, ppm and so on. [default: as -o is named, else png, or tif for CMYK]",
)
@_options.basis
@click.option(
    "--reduce",
    type=click.Choice([1, 2, 4, 8, 16, 32]),
    default=1,
    help="Divide both sides by this. Progressive files do only the work that it needs.",
)
@click.option(
    "--region",
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    callback=_parse_region,
    help="Only this part, in pixels of the full image as it is stored.",
)
@click.option(
    "--partial", is_flag=True, help="Take the first bytes of a progressive file, for a smaller image."
)
@_options.strip
@_options.threads
@_options.force
@_options.as_json
def command(
    paths: Sequence[Path],
    listed: Sequence[str],
    output: str | None,
    extension: str | None,
    basis: Basis | None,
    reduce: int,
    region: list[int] | None,
    partial: bool,
    strip: bool,
    threads: int,
    force: bool,
    as_json: bool,
) -> None:
    """Decode .eig files to PNG or another format.

    INPUTS are files, folders or - for standard input. They are never changed. Without --basis, each file's
    basis is looked up by its ID.
    """
    destination = Destination.of(output, paths, listed, force, as_json)
    suffix = _chosen_suffix(extension, destination.file)
    sources, skipped = find_own_files(paths, listed, [".eig"])
    batch = Batch(skipped)
    require_some(sources, ".eig files")
    threads_each = max(threads // len(sources), 1)
    work = _Decoding(destination, suffix, basis, reduce, region, partial, strip, threads_each)
    totals = convert(batch, sources, destination, work, "decoding", threads)
    report(batch, totals, destination, as_json, [totals.sentence("decoded")])


@dataclass(frozen=True)
class _Decoding:
    destination: Destination
    suffix: str | None
    basis: Basis | None
    reduce: int
    region: list[int] | None
    partial: bool
    strip: bool
    threads: int

    def __call__(self, source: Source) -> Converted:
        from eigcodec.codec import decode_picture
        from eigcodec.images.writing import default_suffix, format_for, metadata_left_out, picture_bytes

        with open_source(source) as (file, size):
            if kind_of(source, file) == "archive":
                raise OptionError("this is an archive: 'eigcodec unpack' takes its images out")
            picture = decode_picture(
                file, self.basis, None, self.reduce, self.region, self.partial, self.threads
            )
        picture = picture.stripped() if self.strip else picture
        suffix = self.suffix or default_suffix(picture.mode)
        target, format = self.destination.claim(source, suffix), format_for(suffix)
        left_out = ", ".join(metadata_left_out(picture, format))
        notes = [f"{format} has no place for its {left_out}"] if left_out else []
        if self.partial:
            notes.append("decoded at {}x{}".format(*picture.size))
        return Converted(target, picture_bytes(picture, format), size, notes)


def _chosen_suffix(extension: str | None, file: Path | None) -> str | None:
    from eigcodec.images.writing import format_for

    named = file.suffix if file else ""
    suffix = "." + extension.lower().lstrip(".") if extension else named
    if suffix and format_for(suffix) != format_for(named if named.lower() in IMAGE_SUFFIXES else suffix):
        raise click.UsageError(f"--format {extension} contradicts the output's name, {file}.")
    return suffix or None
