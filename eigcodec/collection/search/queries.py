"""The two questions that an index answers: what looks like this, and what is its label?"""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from eigcodec.collection.search.index import Index, Progress, index_of, stored_projection
from eigcodec.collection.search.settings import Measure, Settings, check_k, check_threshold
from eigcodec.errors import OptionError
from eigcodec.images.picture import Picture
from eigcodec.images.reading import ImageSource, read_picture

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive

Query: TypeAlias = "ImageSource | int"
"""Any image, or a member's number or name. A file of that name comes first."""


class Match(NamedTuple):
    name: str
    label: str | None
    distance: float


class Identity(NamedTuple):
    label: str | None
    """None is "unknown": no member is within the threshold."""
    distance: float
    name: str
    """The nearest member with that label, or the nearest of all if the answer is "unknown"."""
    votes: int


def search(archive: Archive, query: Query, k: int = 10, measure: Measure | None = None) -> list[Match]:
    """The `k` members that look most like the query, the likest first."""
    check_k(k)
    resolved = resolve(archive, query)
    index = index_for(archive, measure)
    members, distances = index.nearest(resolved, k, measure or index.projection.settings.search_measure)
    return _matches(archive, members.tolist(), distances.tolist())


def identify(archive: Archive, query: Query, k: int = 1, threshold: float | None = None) -> Identity:
    """The commonest label among the `k` nearest members within the threshold (default: the index's own)."""
    check_k(k)
    check_threshold(threshold)
    resolved = resolve(archive, query)
    index = index_of(archive)
    if threshold is None:
        threshold = index.projection.settings.threshold
    members, distances = index.nearest(resolved, k, index.projection.settings.identify_measure, by_label=True)
    matches = _matches(archive, members.tolist(), distances.tolist())
    voters = [match.label for match in matches if threshold is None or match.distance <= threshold]
    if not voters:
        return Identity(None, matches[0].distance, matches[0].name, 0)
    winner = matches[vote(voters)]
    return Identity(winner.label, winner.distance, winner.name, voters.count(winner.label))


def vote(labels: Sequence[Hashable]) -> int:
    """Where the commonest label first occurs. With the nearest first, a tie goes to the nearer label."""
    return labels.index(Counter(labels).most_common(1)[0][0])


def index_for(archive: Archive, measure: Measure | None, progress: Progress | None = None) -> Index:
    """One index serves every measure but LSI, whose components are fitted without centring."""
    stored = stored_projection(archive)
    settings = stored.settings if stored else Settings()
    if measure is not None:
        wanted = dataclasses.replace(settings, measure=measure)
        if wanted.centred != settings.centred:
            settings = wanted
    return index_of(archive, settings, progress)


def resolve(archive: Archive, query: Query) -> int | Picture:
    """A member's number, which needs no decoding, or else the picture."""
    if isinstance(query, int | np.integer):
        if not -len(archive) <= query < len(archive):
            raise OptionError(f"there is no member {query}: the archive has {len(archive)}")
        return int(query)
    if isinstance(query, str | os.PathLike) and not Path(query).exists():
        try:
            return archive.names.index(Path(query).as_posix())
        except ValueError:
            raise OptionError(f"{query} is neither a file nor a member of {archive.path}") from None
    return read_picture(query)


def _matches(archive: Archive, members: list[int], distances: list[float]) -> list[Match]:
    return [
        Match(archive.names[member], archive.labels[member], distance)
        for member, distance in zip(members, distances, strict=True)
    ]
