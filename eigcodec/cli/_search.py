"""What the search and recognition commands share."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from eigcodec.cli import _options
from eigcodec.cli._console import describe, note, progress, report_skipped, track
from eigcodec.collection.search.settings import LIGHTINGS, MEASURES, Measure, Settings
from eigcodec.errors import OptionError

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive
    from eigcodec.collection.search.queries import Match
    from eigcodec.images.picture import Picture

Answer = TypeVar("Answer")

archive_path = click.argument("archive_path", metavar="ARCHIVE", type=click.Path(path_type=Path))
queries = click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
votes = click.option(
    "-k",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Let the N nearest images vote. [default: 1]",
)
threshold = click.option(
    "--threshold", type=float, metavar="DISTANCE", help='Answer "unknown" beyond this distance.'
)
measure = click.option(
    "--measure", type=click.Choice(MEASURES), help="[default: euclidean to search, cosine to identify]"
)

_SETTINGS = (
    click.option(
        "--components", type=int, metavar="N", help=f"How many to fit. [default: {Settings.components}]"
    ),
    click.option("--drop", type=int, metavar="N", help="Ignore the first N components."),
    measure,
    click.option(
        "--size",
        metavar="WxH",
        callback=_options.parse_size,
        help="Compare images at this size. [default: a thumbnail of about 1,024 pixels]",
    ),
    click.option("--crop", type=float, metavar="0..1", help="Keep this central share of each side."),
    click.option(
        "--lighting",
        type=click.Choice(LIGHTINGS),
        help="Normalise by histogram equalisation, or by gamma and a difference of Gaussians.",
    ),
    click.option("--grey", is_flag=True, help="Ignore colour."),
    click.option("--unit-length", is_flag=True, help="Scale each image to length 1."),
    click.option(
        "--discriminant/--no-discriminant",
        default=None,
        help="Identify through a projection learned from the labels. [default: unless --measure is given]",
    ),
    threshold,
)


def settings(function: _options.Command) -> _options.Command:
    """Gives `settings`: the fields of `Settings` that the user set."""

    @functools.wraps(function)
    def with_settings(*args: Any, **given: Any) -> Any:
        values = {field.name: given.pop(field.name) for field in dataclasses.fields(Settings)}
        chosen = {name: value for name, value in values.items() if value is not None}
        return function(*args, settings=chosen, **given)

    return functools.reduce(lambda command, option: option(command), reversed(_SETTINGS), with_settings)


def html_output(what: str) -> Callable[[_options.Command], _options.Command]:
    return click.option(
        "-o", "--output", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE.html", help=what
    )


class Queries:
    """Files, folders of them and members' names. One that cannot be read is named, and the rest go on."""

    def __init__(self, archive: Archive, arguments: Sequence[str], measure: Measure | None = None) -> None:
        from eigcodec.images.finding import find_images

        self._archive, self._measure, self._failed = archive, measure, False
        self._names: list[str] = []
        for argument in arguments:
            if Path(argument).is_dir():
                found = find_images(argument)
                report_skipped(found.skipped)
                self._failed |= any(skipped.unreadable for skipped in found.skipped)
                self._names += [str(source.path) for source in found.sources]
            else:
                self._names.append(argument)
        if not self._names:
            raise OptionError(f"found no images in {', '.join(arguments)}")

    def answers(self, ask: Callable[[int | Picture], Answer]) -> Iterator[tuple[str, Answer]]:
        from eigcodec.collection.search.queries import index_for, resolve

        index = None
        for name in track(self._names, "queries"):
            try:
                query = resolve(self._archive, name)
            except OSError as error:
                if len(self._names) == 1:
                    raise
                note(f"error: {describe(error, name)}")
                self._failed = True
                continue
            if index is None:
                with progress("indexing") as update:
                    index = index_for(self._archive, self._measure, update)
            yield name, ask(query)

    def finish(self) -> None:
        if self._failed:
            click.get_current_context().exit(1)


def match_cells(match: Match) -> tuple[str, str, str]:
    return match.name, match.label or "", f"{match.distance:.4f}"
