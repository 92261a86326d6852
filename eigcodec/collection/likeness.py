"""Whether a member can have come from a picture."""

import math
from typing import NamedTuple

import numpy as np

from eigcodec.codec.samples import squared_error
from eigcodec.coding.quantiser import STEP_SIZE_BITS, step_size
from eigcodec.collection.records import layout_of
from eigcodec.collection.shard import Shard
from eigcodec.errors import EigError
from eigcodec.format.eiga.layout import RECODED
from eigcodec.images.picture import Picture
from eigcodec.transform import load_transform


class MismatchError(EigError):
    """A picture is not what the archive holds."""


class Likeness(NamedTuple):
    psnr: float
    largest_error: int
    resized: bool
    stripped: bool


def likeness(shard: Shard, number: int, original: Picture) -> Likeness:
    """Raise MismatchError unless the member is this picture, perhaps resized or stripped, within its rate."""
    member, form = shard.picture(number), shard.reader.record(number).form
    resized = original.size != member.size or original.metadata.orientation != member.metadata.orientation
    original = original.resized(member.size) if resized and member.metadata.orientation == 1 else original
    original = original if original.mode == member.mode else original.expanded()
    if original.samples.shape != member.samples.shape or original[1:4] != member[1:4]:
        raise MismatchError("its size, mode, palette or transparency differs from its member's")
    if member.metadata not in (original.metadata, original.metadata.stripped()):
        raise MismatchError("its metadata differs from its member's")

    layout = layout_of(form.description)
    peak = (1 << layout.bits) - 1
    colours = max(plane.stop for plane in layout.planes if not plane.is_alpha)
    ours, theirs = member.samples[:, :, :colours], original.samples[:, :, :colours]
    error = math.sqrt(squared_error(ours, theirs) / ours.size)
    largest_error = int((np.maximum(ours, theirs) - np.minimum(ours, theirs)).max())
    if form.storage == RECODED:
        close = True
    elif layout.max_error is not None:
        close = largest_error <= layout.max_error
    else:
        allowed = (step_size(layout.level) / (1 << STEP_SIZE_BITS) + 1) * peak / 255
        close = error <= allowed or not load_transform(shard.basis(form.basis).transform).reaches_any_quality
    if not close or not np.array_equal(member.samples[:, :, colours:], original.samples[:, :, colours:]):
        raise MismatchError("it differs from its member by more than the rate allows")
    psnr = 20 * math.log10(peak / error) if error else math.inf
    return Likeness(psnr, largest_error, resized, member.metadata != original.metadata)
