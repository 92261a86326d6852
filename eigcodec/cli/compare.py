from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eigcodec.cli import _console, _options

if TYPE_CHECKING:
    from eigcodec.images.finding import Found
    from eigcodec.transform import Effort


@click.command("compare")
@_options.inputs
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="The folder for the report.")
@click.option("-b", "--basis", "bases", multiple=True, metavar="FILE|ID", help="A basis to test. Repeatable.")
@click.option(
    "--train", is_flag=True, help="Train each transform on most of the images, and test on the rest."
)
@click.option(
    "--transform", "transforms", multiple=True, metavar="NAME", help="Train only this one. Repeatable."
)
@click.option(
    "--rival",
    "rivals",
    multiple=True,
    metavar="NAME",
    help="Only this rival: jpeg, jpeg2000, webp, avif, jxl, heic, png, webp-lossless or jxl-lossless. "
    "Repeatable.",
)
@click.option(
    "--psnr",
    type=click.FloatRange(10, 100),
    default=35,
    metavar="DB",
    help="Compare sizes within 5 dB of this. [default: 35]",
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Test at most N images, chosen at random. [default: 200, or fewer if they are large]",
)
@click.option("--no-cache", is_flag=True, help="Neither read nor keep the rivals' cached results.")
@_options.effort
@_options.force
@_options.as_json
def command(
    found: Found,
    output: Path,
    bases: tuple[str, ...],
    train: bool,
    transforms: tuple[str, ...],
    rivals: tuple[str, ...],
    psnr: float,
    sample: int | None,
    no_cache: bool,
    effort: Effort,
    force: bool,
    as_json: bool,
) -> None:
    """Compare with JPEG, WebP, AVIF and others on your images.

    Writes index.html, results.json and rows.csv. The built-in basis always takes part.
    """
    from eigcodec.report.comparison import output as report
    from eigcodec.report.comparison.run import compare

    results = compare(
        found,
        output,
        [_options.open_basis(name) for name in bases],
        train=transforms or train,
        rivals=rivals,
        effort=effort,
        psnr=psnr,
        sample=sample,
        cache=not no_cache,
        overwrite=force,
        progress=_console.progress,
    )
    for remark in (*results.warnings, *results.notes):
        _console.note(remark)
    if as_json:
        _console.print_json(report.as_json(results))
    else:
        click.echo(_console.printable(results.verdict))
        click.echo(_console.printable(f"The report is {output / 'index.html'}"))
