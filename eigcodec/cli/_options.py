"""Arguments and options that several commands share, as decorators."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from eigcodec.cli._training_options import training as training
from eigcodec.cores import usable_cores

if TYPE_CHECKING:
    from eigcodec.format.basis import Basis

Command = Callable[..., Any]

STANDARD_STREAM = Path("-")
_RATES = ("quality", "psnr", "max_bytes", "max_error", "lossless")


def paths(function: Command) -> Command:
    """Gives `paths`, the arguments, and `listed`, the entries of `--files-from`."""

    @click.argument("paths", nargs=-1, metavar="INPUTS...", type=click.Path(path_type=Path, readable=False))
    @click.option(
        "--files-from",
        type=click.File("rb"),
        metavar="LIST",
        help="Also take the files named in LIST, one a line or separated by NUL. - is standard input.",
    )
    @functools.wraps(function)
    def with_list(*args: Any, paths: tuple[Path, ...], files_from: IO[bytes] | None, **given: Any) -> Any:
        if not paths and files_from is None:
            raise click.UsageError("Missing argument: name some files or folders.")
        return function(*args, paths=paths, listed=_read_list(files_from) if files_from else [], **given)

    return with_list


def _read_list(file: IO[bytes]) -> list[str]:
    data = file.read()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise click.UsageError(f"The file list {file.name} is UTF-16: save it as UTF-8.")
    text = data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        return [name for name in text.split("\0") if name]
    # Editors leave spaces around a name and Windows' "Copy as path" quotes it, but a name may have both.
    lines = (line for line in re.split("[\r\n]", text) if line.strip())
    return [line if os.path.lexists(line) else line.strip().strip('"') for line in lines]


def inputs(function: Command) -> Command:
    """Gives `found`: the images in the arguments and in `--files-from`."""

    @paths
    @functools.wraps(function)
    def with_images(*args: Any, paths: tuple[Path, ...], listed: list[str], **given: Any) -> Any:
        from eigcodec.images.finding import find_images

        return function(*args, found=find_images(paths, listed), **given)

    return with_images


def rate(function: Command) -> Command:
    """Gives `rate`: the keyword of `eigcodec.encode` that the user set, if any."""

    @click.option(
        "-q",
        "--quality",
        type=float,
        metavar="0..100",
        help="About 25 dB on photos at 0, and 50 dB at 100. The default looks clean.",
    )
    @click.option("--psnr", type=float, metavar="DB", help="A floor that each image meets.")
    @click.option("--max-bytes", type=int, metavar="N", help="A ceiling on each image's size.")
    @click.option("--max-error", type=int, metavar="N", help="No sample is off by more than N.")
    @click.option(
        "--lossless",
        is_flag=True,
        default=None,
        help="Keep every sample. The default for bilevel, palette and 16-bit grey images.",
    )
    @functools.wraps(function)
    def with_rate(*args: Any, **given: Any) -> Any:
        chosen = {name: value for name in _RATES if (value := given.pop(name)) is not None}
        if len(chosen) > 1:
            flags = " and ".join("--" + name.replace("_", "-") for name in chosen)
            raise click.UsageError(f"{flags} each set the rate: give only one.")
        return function(*args, rate=chosen, **given)

    return with_rate


def open_basis(name: str) -> Basis:
    """From a path, or from an ID as `info` and `basis list` print it."""
    from eigcodec.format.basis import load_basis
    from eigcodec.format.lookup import find_basis

    is_id = re.fullmatch("[0-9a-fA-F]{6}", name) and not Path(name).is_file()
    return find_basis(name.lower(), near=name) if is_id else load_basis(name)


def parse_size(ctx: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = re.fullmatch(r"([1-9][0-9]*)[xX]([1-9][0-9]*)", text)
    if not sides:
        raise click.BadParameter(f"{text!r} is not a width and a height, such as 92x112.")
    return int(sides[1]), int(sides[2])


basis = click.option(
    "-b",
    "--basis",
    metavar="FILE|ID",
    callback=lambda ctx, parameter, name: None if name is None else open_basis(name),
    help="A basis, as a file or by its ID.",
)
converted_output = click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A file, or - for standard output; for a folder, a folder. [default: beside each input]",
)
effort = click.option(
    "--effort",
    type=click.Choice(["fast", "default", "max"]),
    default="default",
    help="More time, for smaller files.",
)
force = click.option("-f", "--force", is_flag=True, help="Replace existing output.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
resize = click.option(
    "--resize", metavar="WxH", callback=parse_size, help="Stretch every image to this size first."
)
strip = click.option(
    "--strip", is_flag=True, help="Drop EXIF, XMP and DPI. Colour information and orientation stay."
)
frame = click.option(
    "--frame",
    type=click.IntRange(min=0),
    metavar="N",
    help="Take this frame or page, counting from 0. Without it, files with several are refused.",
)
threads = click.option(
    "-j",
    "--threads",
    type=click.IntRange(min=1),
    default=usable_cores,
    metavar="N",
    help="[default: all cores]",
)
