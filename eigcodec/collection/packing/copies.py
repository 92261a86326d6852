"""Finding the images of an append that the archive already holds under other names.

An archive keeps only a short fingerprint of each source. So an image counts as a copy of a member
if coding it with that member's basis and guides gives that member's very bytes.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.archive import Archive
from eigcodec.collection.packing.choice import Work
from eigcodec.collection.packing.groups import Job, code_member
from eigcodec.collection.packing.survey import Loaded
from eigcodec.collection.records import layout_of
from eigcodec.collection.shard import Shard
from eigcodec.collection.verifying import psnr_within_rate
from eigcodec.errors import DamagedFileError
from eigcodec.format.eiga.reader import Reader

_MOST_SUSPECTS = 32
"""Of one fingerprint, which bounds the work on an image. Chance gives 15 among a million members."""


def find_copies(earlier: Archive, work: Work) -> Iterator[tuple[int, int]]:
    """Each copy's position in `work`, and the member that holds its bytes."""
    shard, fingerprints = earlier.files[0], work.rows["fingerprint"]
    suspects = _suspects(earlier, fingerprints)
    for position in np.flatnonzero(np.isin(fingerprints, list(suspects))).tolist():
        image, row = work.items[position].image, work.rows[position]
        try:
            loaded = work.reading.load_again(image, bytes(row["digest"]))
        except OSError:
            continue  # Coding it will tell why.
        for number in reversed(suspects[loaded.fingerprint]):
            with contextlib.suppress(OSError):
                if _is_close(shard, number, loaded) and _codes_alike(shard, number, image, loaded, work):
                    yield position, number
                    break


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


def _is_close(shard: Shard, number: int, loaded: Loaded) -> bool:
    """Decoding rules out a chance match far sooner than coding does."""
    member, picture = shard.picture(number), loaded.picture
    picture = picture if picture.mode == member.mode else picture.expanded()
    if picture.samples.shape != member.samples.shape or picture.metadata != member.metadata:
        return False
    return psnr_within_rate(shard, number, picture, member) is not None


def _codes_alike(shard: Shard, number: int, image: Any, loaded: Loaded, work: Work) -> bool:
    _, form, _, guides = shard.reader.record(number)
    job = Job([image], [loaded.digest], work.reading, shard.basis_for(form), work.rate, work.effort)
    references = [shard.picture(guide).samples for guide in guides]
    content, _ = code_member(job, image, loaded, references, layout_of(form.description).step, 1)
    return content == shard.content(number)
