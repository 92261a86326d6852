"""`eigcodec index`"""

from pathlib import Path
from typing import Any

import click

from eigcodec.cli import _options, _search
from eigcodec.cli._console import print_facts, print_json, progress


@click.command("index")
@_search.archive_path
@_search.settings
@_options.as_json
def command(archive_path: Path, settings: dict[str, Any], as_json: bool) -> None:
    """Add a search index to an archive, or replace its index.

    The options are stored with it, and apply to every later query and appended member.
    """
    from eigcodec.collection.search.index import index_archive

    with progress("indexing") as update:
        projection = index_archive(archive_path, progress=update, **settings)
    (print_json if as_json else print_facts)(projection.facts())
