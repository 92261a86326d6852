"""`eigcodec search`"""

from pathlib import Path

import click

from eigcodec.cli import _options, _search
from eigcodec.cli._console import print_json, print_table
from eigcodec.collection.search.settings import Measure


@click.command("search")
@_search.archive_path
@_search.queries
@click.option(
    "-k", type=click.IntRange(min=1), default=10, metavar="N", help="Matches a query. [default: 10]"
)
@click.option("--measure", type=click.Choice(_search.MEASURES), help="[default: the index's, or euclidean]")
@_search.html_output("Also write a contact sheet.")
@_options.force
@_options.as_json
def command(
    archive_path: Path,
    queries: tuple[str, ...],
    k: int,
    measure: Measure | None,
    output: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Find the members that look most like an image.

    A QUERY is an image, an .eig file, a folder of them, or a member's name. This finds look-alikes among
    aligned images: it knows nothing of what they show.
    """
    from eigcodec.collection.archive import Archive
    from eigcodec.files import refuse_existing, write_atomically

    if output:
        from eigcodec.report.contact_sheet import search_sheet

        refuse_existing(output, force)
    archive = Archive(archive_path)
    asked = _search.Queries(archive, queries, measure)
    results = list(asked.answers(lambda query: archive.search(query, k, measure=measure)))
    if output:
        write_atomically(output, search_sheet(archive, results, measure), force)
    found = [(query, match) for query, matches in results for match in matches]
    if as_json:
        print_json([{"query": query, **match._asdict()} for query, match in found])
    elif len(results) == 1:
        print_table((_search.match_cells(match) for _, match in found), ("name", "label", "distance"))
    else:
        rows = ((query, *_search.match_cells(match)) for query, match in found)
        print_table(rows, ("query", "name", "label", "distance"))
    asked.finish()
