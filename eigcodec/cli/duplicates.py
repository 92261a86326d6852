"""`eigcodec duplicates`"""

from pathlib import Path

import click

from eigcodec.cli import _options, _search
from eigcodec.cli._console import counted, note, print_json, print_table, progress
from eigcodec.collection.search.settings import DUPLICATE_RMSE


@click.command("duplicates")
@_search.archive_path
@click.option(
    "--threshold",
    type=float,
    default=DUPLICATE_RMSE,
    metavar="RMSE",
    help=f"In grey levels. 0 finds identical pixels. [default: {DUPLICATE_RMSE:g}]",
)
@_search.html_output("Also write a contact sheet.")
@_options.force
@_options.as_json
def command(archive_path: Path, threshold: float, output: Path | None, force: bool, as_json: bool) -> None:
    """Group an archive's near-duplicates.

    Each member of a group is within the threshold of the group's first. Nothing is removed.
    """
    from eigcodec.collection.archive import Archive
    from eigcodec.collection.search.duplicates import find_duplicates
    from eigcodec.files import refuse_existing, write_atomically

    if output:
        from eigcodec.report.contact_sheet import duplicates_sheet

        refuse_existing(output, force)
    archive = Archive(archive_path)
    with progress("comparing") as update:
        groups = find_duplicates(archive, threshold, progress=update)
    if output:
        write_atomically(output, duplicates_sheet(archive, groups, threshold), force)
    if as_json:
        print_json([[match._asdict() for match in group] for group in groups])
    elif groups:
        rows = (
            (number, *_search.match_cells(match)) for number, group in enumerate(groups, 1) for match in group
        )
        print_table(rows, ("group", "name", "label", "rmse"))
    extra = counted(sum(len(group) - 1 for group in groups), "near-duplicate")
    note(f"{extra} in {counted(len(groups), 'group')}, within an RMSE of {threshold:g}")
