"""Which of an append's images the archive has already, under their own names or under others."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.rate import Rate
from eigcodec.coding.quantiser import step_for_quality
from eigcodec.collection.archive import Archive
from eigcodec.collection.likeness import Likeness, likeness
from eigcodec.collection.packing.choice import Work
from eigcodec.collection.packing.groups import Job, code_member
from eigcodec.collection.packing.survey import Loaded
from eigcodec.collection.records import layout_of
from eigcodec.collection.shard import Shard
from eigcodec.errors import DamagedFileError
from eigcodec.format.eiga.layout import SOURCE
from eigcodec.format.eiga.reader import Reader

_MOST_SUSPECTS = 32
"""Of one fingerprint, which bounds the work on an image. Chance gives 15 among a million members."""
_DECIBELS_OF_ROUNDING = 1e-9


class Copy(NamedTuple):
    position: int
    holder: int
    """The member that holds its bytes."""
    is_kept_file: bool


def find_namesakes(earlier: Archive, work: Work) -> Iterator[tuple[int, str | None]]:
    """The position of each image whose name is taken, and why that member cannot stand for it, if so."""
    positions = {item.name: position for position, item in enumerate(work.items)}
    for shard, page in earlier.pages():
        for number, name in enumerate(shard.ask(Reader.names, page).names, page.first):
            if (position := positions.get(name)) is not None:
                yield position, _difference(shard, number, work, position)


def _difference(shard: Shard, number: int, work: Work, position: int) -> str | None:
    if shard.reader.fingerprint(number) != work.rows["fingerprint"][position]:
        return "its samples differ"
    try:
        found = likeness(shard, number, _load(work, position).picture)
    except OSError as error:
        return work.reading.reason(error, work.items[position].image)
    step = layout_of(shard.reader.record(number).form.description).step
    return None if _meets(work.rate, found, step) else "its member has more loss than this rate allows"


def _meets(rate: Rate, found: Likeness, step: int | None) -> bool:
    if rate.lossless or rate.max_error is not None:
        return found.largest_error <= (rate.max_error or 0)
    if rate.psnr is not None:
        return found.psnr + _DECIBELS_OF_ROUNDING >= rate.psnr
    coarsest = rate.step if rate.quality is None else step_for_quality(rate.quality)
    return step is None or coarsest is None or step <= coarsest


def find_copies(earlier: Archive, work: Work) -> Iterator[Copy]:
    """An archive keeps only a short fingerprint of each source.

    So an image is a copy of a member if coding it with that member's basis and guides gives its very bytes.
    """
    shard, fingerprints = earlier.files[0], work.rows["fingerprint"]
    suspects = _suspects(earlier, fingerprints)
    for position in np.flatnonzero(np.isin(fingerprints, list(suspects))).tolist():
        try:
            loaded = _load(work, position)
        except OSError:
            continue  # Coding it will tell why.
        for number in reversed(suspects[loaded.fingerprint]):
            with contextlib.suppress(OSError):
                # Decoding rules out a chance match far sooner than coding does.
                found = likeness(shard, number, loaded.picture)
                image = work.items[position].image
                if not (found.resized or found.stripped) and _codes_alike(shard, number, image, loaded, work):
                    yield Copy(position, number, shard.reader.record(number).form.storage == SOURCE)
                    break


def _load(work: Work, position: int) -> Loaded:
    return work.reading.load_again(work.items[position].image, bytes(work.rows["digest"][position]))


def _suspects(earlier: Archive, fingerprints: NDArray[np.uint16]) -> dict[int, list[int]]:
    """The latest members that hold the bytes of an image with each of these fingerprints."""
    wanted = np.zeros(1 << 16, np.bool_)
    wanted[fingerprints] = True
    holders: dict[int, dict[int, None]] = defaultdict(dict)
    for shard, page in earlier.pages():
        known = shard.ask(Reader.names, page).fingerprints & 0xFFFF
        for row in np.flatnonzero(wanted[known]).tolist():
            with contextlib.suppress(DamagedFileError):
                holders[int(known[row])][shard.reader.record(page.first + row).number] = None
    return {fingerprint: list(numbers)[-_MOST_SUSPECTS:] for fingerprint, numbers in holders.items()}


def _codes_alike(shard: Shard, number: int, image: Any, loaded: Loaded, work: Work) -> bool:
    _, form, _, guides = shard.reader.record(number)
    job = Job([image], [loaded.digest], work.reading, shard.basis_for(form), work.rate, work.effort)
    references = [shard.picture(guide).samples for guide in guides]
    content, _ = code_member(job, image, loaded, references, layout_of(form.description).step, 1)
    return content == shard.content(number)
