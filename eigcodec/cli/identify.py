"""`eigcodec identify`"""

from pathlib import Path

import click

from eigcodec.cli import _options, _search
from eigcodec.cli._console import print_json, print_table


@click.command("identify")
@_search.archive_path
@_search.queries
@_search.votes
@_search.threshold
@_options.as_json
def command(
    archive_path: Path, queries: tuple[str, ...], k: int, threshold: float | None, as_json: bool
) -> None:
    """Name images by the labels of their nearest members.

    A QUERY is an image, an .eig file, a folder of them, or a member's name. Without a threshold, here or in
    the index, even a stranger gets a label: `evaluate` suggests one. Options such as --lighting belong to
    `index`. This is not fit for security decisions.
    """
    from eigcodec.collection.archive import Archive
    from eigcodec.collection.search.queries import identify

    archive = Archive(archive_path)
    asked = _search.Queries(archive, queries)
    results = list(asked.answers(lambda query: identify(archive, query, k, threshold)))
    if as_json:
        print_json([{"query": query, **identity._asdict()} for query, identity in results])
    else:
        rows = (
            (query, "unknown" if label is None else label, f"{distance:.4f}", votes, name)
            for query, (label, distance, name, votes) in results
        )
        print_table(rows, ("query", "label", "distance", "votes", "nearest"))
    asked.finish()
