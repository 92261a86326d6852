"""Checking every byte of an archive, and checking an archive against the folder that it was packed from."""

import contextlib
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigcodec.codec.samples import squared_error
from eigcodec.coding.quantiser import STEP_SIZE_BITS, step_size
from eigcodec.collection.archive import Archive
from eigcodec.collection.records import layout_of, picture_digests
from eigcodec.collection.shard import Shard
from eigcodec.errors import EigError
from eigcodec.format.eiga import layout as container
from eigcodec.format.eiga.layout import RECODED, Extent
from eigcodec.format.eiga.parity import seal, unseal
from eigcodec.format.eiga.reader import Page, Reader
from eigcodec.format.eigb import short_id
from eigcodec.images.finding import Skipped, Source, find_images, is_image
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture
from eigcodec.transform import load_transform

_REPAIR = "nothing is lost, and `eigcodec merge` to a new file repairs it"
_NAMES_TO_TRY = 100


class MismatchError(EigError):
    """A file is not what the archive holds under its name."""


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


class Likeness(NamedTuple):
    psnr: float
    resized: bool
    stripped: bool


def compare(archive: Archive, source: Source) -> Likeness:
    """Raise MismatchError unless the member came from this very image, and is as close as its rate says."""
    if source.name not in archive:
        raise MismatchError(f"{source.path}: it is not in the archive")
    shard, number = archive.locate(source.name)
    member, original = shard.picture(number), read_picture(source.path)

    def mismatch(what: str) -> MismatchError:
        return MismatchError(f"{source.path}: {what}")

    if picture_digests(original)[0] != shard.reader.fingerprint(number):
        raise mismatch("it is not the image that was packed under its name")
    resized = original.size != member.size or original.metadata.orientation != member.metadata.orientation
    original = original.resized(member.size) if resized and member.metadata.orientation == 1 else original
    original = original if original.mode == member.mode else original.expanded()
    if original.samples.shape != member.samples.shape or original[1:4] != member[1:4]:
        raise mismatch("its size, mode, palette or transparency differs from its member's")
    if member.metadata not in (original.metadata, original.metadata.stripped()):
        raise mismatch("its metadata differs from its member's")
    psnr = psnr_within_rate(shard, number, original, member)
    if psnr is None:
        raise mismatch("it differs from its member by more than the rate allows")
    return Likeness(psnr, resized, member.metadata != original.metadata)


def psnr_within_rate(shard: Shard, number: int, original: Picture, member: Picture) -> float | None:
    """None if the member is too far from this picture, which is of its shape, to have come from it."""
    form = shard.reader.record(number).form
    layout = layout_of(form.description)
    peak = (1 << layout.bits) - 1
    colours = max(plane.stop for plane in layout.planes if not plane.is_alpha)
    ours, theirs = member.samples[:, :, :colours], original.samples[:, :, :colours]
    error = math.sqrt(squared_error(ours, theirs) / ours.size)
    if form.storage == RECODED:
        close = True
    elif layout.max_error is not None:
        close = int((np.maximum(ours, theirs) - np.minimum(ours, theirs)).max()) <= layout.max_error
    else:
        allowed = (step_size(layout.level) / (1 << STEP_SIZE_BITS) + 1) * peak / 255
        close = error <= allowed or not load_transform(shard.basis(form.basis).transform).reaches_any_quality
    if not close or not np.array_equal(member.samples[:, :, colours:], original.samples[:, :, colours:]):
        return None
    return 20 * math.log10(peak / error) if error else math.inf
