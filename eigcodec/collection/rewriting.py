"""Merging and removing: members are copied to a new file as they are, and only those that stay."""

import functools
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.encoder import code_picture
from eigcodec.codec.rate import Rate
from eigcodec.collection.archive import Archive
from eigcodec.collection.editing import Filler, create_archive, drafted, locked
from eigcodec.collection.recipes import common_recipe
from eigcodec.collection.records import Content, coded_content
from eigcodec.collection.search.index import COLUMN, build_columns
from eigcodec.collection.shard import Shard
from eigcodec.errors import OptionError
from eigcodec.files import StrPath
from eigcodec.format.eiga.layout import DUPLICATE, RECODED, SOURCE
from eigcodec.format.eiga.reader import Reader
from eigcodec.format.eiga.writer import Writer

Progress = Callable[[float], None]


class Removal(NamedTuple):
    removed: int
    recoded: int
    """Members that lost a guide, and were coded again without loss."""
    left: int


def merge(
    archives: Sequence[StrPath],
    path: StrPath,
    *,
    prefix: bool = False,
    overwrite: bool = False,
    progress: Progress = lambda fraction: None,
) -> int:
    """Join archives without re-encoding, and give the number of members. The result is indexed if any was.

    `prefix` puts each archive's members in a folder named after it, for names that would clash.
    """
    with create_archive(path, overwrite) as writer, Archive(archives) as joined:
        prefixes = [f"{Path(each).stem}/" if prefix else "" for each in archives]
        _refuse_clashes(joined, prefixes)
        filler = Filler(writer)
        for shard, start in zip(joined.files, prefixes, strict=True):
            stays = np.ones(shard.reader.count, np.bool_)
            _copy(shard, stays, start, filler, lambda: progress(writer.count / len(joined)))
        _carry_over(joined, writer, path)
        return writer.count


def remove(path: StrPath, names: Iterable[str], *, progress: Progress = lambda fraction: None) -> Removal:
    """Erase members, or folders of them. All others keep their pixels, but move up in number."""
    Archive(path).close()  # A mistaken path should leave no lock file.
    with locked(path), create_archive(path, overwrite=True) as writer, Archive(path) as archive:
        stays = np.ones(len(archive), np.bool_)
        stays[archive.names.select([names] if isinstance(names, str) else names)] = False
        left, shard = int(stays.sum()), archive.files[0]
        recoded = _copy(shard, stays, "", Filler(writer), lambda: progress(writer.count / left))
        _carry_over(archive, writer, path)
        if left < len(archive):
            _warn_of_exemplars(drafted(writer, path).files[0])
        return Removal(len(archive) - left, recoded, left)


def without_guides(shard: Shard, number: int) -> Content:
    """The same pixels, coded so that they need no other member."""
    picture = shard.picture(number)
    basis = shard.basis_for(shard.reader.record(number).form)
    coded = code_picture(picture, basis, Rate(lossless=True))
    return coded_content(coded.layout, coded.body, picture.metadata)._replace(storage=RECODED)


def _identity(shard: Shard, number: int) -> bytes:
    content = shard.content(number)
    _, form, _, guides = shard.reader.record(number)
    return content.identity(
        _digest(shard, form.storage, form.basis), (_plain_identity(shard, g) for g in guides)
    )


def _plain_identity(shard: Shard, number: int) -> bytes:
    content = shard.content(number)
    return content.identity(_digest(shard, content.storage, shard.ask(Reader.guide, number).form.basis))


def _digest(shard: Shard, storage: int, basis: int) -> bytes:
    return b"" if storage == SOURCE else shard.ask(Reader.stored_basis, basis).digest


def _copy(
    shard: Shard, stays: NDArray[np.bool_], prefix: str, filler: Filler, tick: Callable[[], None]
) -> int:
    """Gives the number of members that had to be coded again."""
    places = _new_places(shard, stays, filler.writer.count)
    basis_file = functools.cache(functools.partial(shard.ask, Reader.basis_file))
    recoded = 0
    for number in np.flatnonzero(stays).tolist():
        content, identity = shard.content(number), _identity(shard, number)
        _, form, _, links = shard.reader.record(number)
        digest = _digest(shard, form.storage, form.basis)
        guides = tuple(int(places[shard.reader.guide(link).number]) for link in links)
        if -1 in guides:
            content, guides = without_guides(shard, number), ()
            identity = content.identity(digest)
            recoded += 1
        name, label = shard.ask(Reader.name, number), shard.reader.label(number)
        basis = digest, basis_file(form.basis) if digest else None
        filler.add((prefix + name, label, shard.reader.fingerprint(number)), content, identity, basis, guides)
        tick()
    return recoded


def _new_places(shard: Shard, stays: NDArray[np.bool_], first: int) -> NDArray[np.int64]:
    """Where each member's bytes will be found, or -1. Those of a removed member live on in its duplicate."""
    places = np.where(stays, first + np.cumsum(stays) - 1, -1)
    for number in () if stays.all() else np.flatnonzero(stays).tolist():
        form, links, _, _ = shard.ask(Reader.entry, number)
        if form.storage == DUPLICATE and links and 0 <= links[0] < len(places) and places[links[0]] < 0:
            places[links[0]] = places[number]
    return places


def _carry_over(old: Archive, writer: Writer, path: StrPath) -> None:
    """The index is fitted afresh, so that it keeps no trace of a removed member."""
    catalogues = [shard.reader.catalogue for shard in old.files]
    writer.recipe = common_recipe(catalogue.recipe for catalogue in catalogues)
    if writer.count and any(
        column.name == COLUMN for catalogue in catalogues for column in catalogue.columns
    ):
        with drafted(writer, path) as draft:
            columns = build_columns(draft, like=old)
        for name, (settings, rows) in columns.items():
            writer.set_column(name, settings, rows)


def _refuse_clashes(joined: Archive, prefixes: Sequence[str]) -> None:
    owners: dict[str, Archive] = {}
    for shard, prefix in zip(joined.shards, prefixes, strict=True):
        for name in shard.names:
            owner = owners.setdefault(prefix + name, shard)
            if owner is not shard:
                advice = "rename one of the files" if prefix else "--prefix puts each in a folder of its own"
                raise OptionError(
                    f"{owner.path} and {shard.path} both have a member named {name!r}: {advice}"
                )


def _warn_of_exemplars(shard: Shard) -> None:
    for number, stored in enumerate(shard.reader.catalogue.bases):
        if stored.extent.size and (basis := shard.basis(number)).holds_exemplars:
            warnings.warn(
                f"basis {basis.id} holds its training images, which may include what was removed: "
                "to erase those too, pack again without exemplars",
                stacklevel=3,
            )
