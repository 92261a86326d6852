"""`eigcodec show`"""

from __future__ import annotations

from pathlib import Path

import click

from eigcodec.cli import _options
from eigcodec.cli._console import note, print_json, print_table, progress, report_skipped
from eigcodec.errors import OptionError


@click.command("show")
@click.argument("basis", metavar="BASIS")
@click.argument("images", nargs=-1, type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="DIR")
@click.option("--query", type=click.Path(path_type=Path), help="An image to mark in the scatter plots.")
@click.option(
    "--unrelated",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A file or folder of images of something else. [default: five everyday photos]",
)
@_options.resize
@_options.as_json
@_options.force
def command(
    basis: str,
    images: tuple[Path, ...],
    output: Path,
    query: Path | None,
    unrelated: tuple[Path, ...],
    resize: tuple[int, int] | None,
    as_json: bool,
    force: bool,
) -> None:
    """Draw what a basis holds, and how it treats some images, in DIR/index.html.

    BASIS is a file or an ID. Give training images and others together: the basis knows which are which.
    """
    from eigcodec.images.finding import find_images
    from eigcodec.report.show.experiments import ENERGIES
    from eigcodec.report.show.page import show

    found, strangers = find_images(images), find_images(unrelated)
    report_skipped(found.skipped + strangers.skipped)
    if (images and not found.sources) or (unrelated and not strangers.sources):
        raise OptionError(
            f"no images were found in {(unrelated if found.sources else images or unrelated)[0]}"
        )
    with progress("drawing") as update:
        shown = show(
            _options.open_basis(basis),
            found.sources,
            output,
            query=query,
            unrelated=[source.path for source in strangers.sources],
            resize=resize,
            overwrite=force,
            progress=update,
        )
    for line in shown.notes:
        note(line)
    shares = [f"{energy:.0%}" for energy in ENERGIES]
    if as_json:
        counts = {each.name: dict(zip(shares, each.counts, strict=True)) for each in shown.spectra}
        print_json({"page": shown.page, "components": counts})
        return
    if shown.spectra:
        print_table(([each.name, *each.counts] for each in shown.spectra), ["components for", *shares])
    print_table([[shown.page]])
