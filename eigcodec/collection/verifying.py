"""Checking every byte of an archive, and checking an archive against the folder that it was packed from."""

import contextlib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eigcodec.collection.archive import Archive
from eigcodec.collection.likeness import Likeness, MismatchError, likeness
from eigcodec.collection.records import picture_digests
from eigcodec.collection.shard import Shard
from eigcodec.errors import EigError
from eigcodec.format.eiga import layout as container
from eigcodec.format.eiga.layout import Extent
from eigcodec.format.eiga.parity import seal, unseal
from eigcodec.format.eiga.reader import Page, Reader
from eigcodec.format.eigb import short_id
from eigcodec.images.finding import Skipped, Source, find_images, is_image
from eigcodec.images.reading import read_picture

_REPAIR = "nothing is lost, and `eigcodec merge` to a new file repairs it"
_NAMES_TO_TRY = 100


def check_structure(shard: Shard) -> Iterator[str]:
    """Problems with anything but the members' own bytes, including damage that parity has made good."""
    reader = shard.reader
    if reader.storage.head != container.build_header(reader.catalogue_extent):
        yield f"{shard.name}: the two copies of the header differ; {_REPAIR}"
    pages: list[Page] = []
    for segment in range(len(reader.catalogue.segments)):
        with contextlib.suppress(EigError):  # Reported with the directory, and with each member.
            pages += reader.segment_pages(segment)
    for what, extent in _sections(reader, pages):
        try:
            raw = reader.raw(extent, what)
            if seal(unseal(raw, what)) != raw:
                yield f"{shard.name}: {what} is damaged; {_REPAIR}"
        except EigError as error:
            yield f"{shard.name}: {error}"
    for page in pages:
        if _has_unnamed_damage(reader, page):
            yield f"{shard.name}: one of {page} is damaged in a way that its own checksum misses"


def _sections(reader: Reader, pages: Sequence[Page]) -> Iterator[tuple[str, Extent]]:
    catalogue = reader.catalogue
    yield "the catalogue", reader.catalogue_extent
    yield from ((f"basis {short_id(digest)}", extent) for digest, extent in catalogue.bases if extent.size)
    yield from ((f"directory {number}", each.directory) for number, each in enumerate(catalogue.segments))
    for column in catalogue.columns:
        for extent in (column.settings, *(chunk.extent for chunk in column.chunks)):
            yield f"the column {column.name!r}", extent
    profiles = set()
    for page in pages:
        yield f"the index of {page}", page.index_extent
        yield f"the name list of {page}", page.names_extent
        with contextlib.suppress(EigError):
            profiles |= {container.parse_form(form).profile for form in reader.index(page).forms}
    yield from (("an ICC profile", extent) for extent in sorted(profiles) if extent.size)


def _has_unnamed_damage(reader: Reader, page: Page) -> bool:
    """Members have short checksums, which a page's longer one backs up."""
    try:
        index = reader.index(page)
        if zlib.crc32(reader.storage.read(index.record_starts[0], page.offset)) == index.records_checksum:
            return False
        for number in range(page.first, page.first + page.members):
            reader.record(number)
    except EigError:
        return False
    return True


class Originals(NamedTuple):
    sources: list[Source]
    """Named as the archive would name them."""
    others: list[Skipped]
    """Files that are not images, and so are in no archive."""


def find_originals(archive: Archive, folder: Path) -> Originals:
    """Everything that deleting `folder` would delete, hidden images included."""
    sources, others = [], []
    pending = [(folder, "")]
    for root, prefix in pending:
        found = find_images(root)
        sources += [source._replace(name=prefix + source.name) for source in found.sources]
        for entry in found.skipped:
            path, name = entry.path, prefix + entry.path.relative_to(root).as_posix()
            hidden = entry.reason == "hidden" and not path.is_symlink() and not path.name.startswith("._")
            if hidden and path.is_dir():
                pending.append((path, f"{name}/"))
            elif hidden and path.is_file() and is_image(path):
                sources.append(Source(path, name, ""))
            else:
                others.append(entry)
    # The folder may have been packed as a part of a larger one.
    parts = folder.resolve().parts[1:]
    prefixes = ["".join(f"{part}/" for part in parts[start:]) for start in range(len(parts), -1, -1)]
    tried = sources[:: len(sources) // _NAMES_TO_TRY + 1]
    prefix = max(prefixes, key=lambda prefix: sum(prefix + source.name in archive for source in tried))
    return Originals([source._replace(name=prefix + source.name) for source in sources], others)


def compare(archive: Archive, source: Source) -> Likeness:
    """Raise MismatchError unless the member came from this very image, and is as close as its rate says."""
    if source.name not in archive:
        raise MismatchError(f"{source.path}: it is not in the archive")
    shard, number = archive.locate(source.name)
    original = read_picture(source.path)
    try:
        if picture_digests(original)[0] != shard.reader.fingerprint(number):
            raise MismatchError("it is not the image that was packed under its name")
        return likeness(shard, number, original)
    except MismatchError as error:
        raise MismatchError(f"{source.path}: {error}") from None
