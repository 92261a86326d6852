"""From coded streams to samples: all of an image, a region of it, or a smaller copy."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.samples import from_pixels, joined, sample_type, shrunk
from eigcodec.codec.threads import map_on_threads
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.format.basis import Basis
from eigcodec.format.eig import split_streams
from eigcodec.format.layout import MAX_TILE_PIXELS, Box, Layout
from eigcodec.format.limits import check_pixels
from eigcodec.images.modes import CHANNELS
from eigcodec.transform import Pixels, ReferenceCoder

REDUCTIONS = (1, 2, 4, 8, 16, 32)


def decode_body(layout: Layout, body: bytes, basis: Basis, references: Sequence[Pixels] = ()) -> NDArray[Any]:
    """The (height, width, channels) samples of a `Coded.body`. Checking it first is the caller's job."""
    check_pixels(layout.width, layout.height)
    streams = split_streams(body, layout.stream_count)
    return decode_streams(layout, streams.__getitem__, basis, references=references)


def decode_streams(
    layout: Layout,
    stream: Callable[[int], bytes],
    basis: Basis,
    reduce: int = 1,
    region: Box | None = None,
    threads: int | None = None,
    references: Sequence[Pixels] = (),
) -> NDArray[Any]:
    """Ask `stream` only for those streams that the result needs. `check_request` must have passed."""
    if layout.tile_size is None and region is None:
        return _decode_tile(layout, 0, layout.height, layout.width, stream, basis, reduce, references)
    wanted = _reduced(region or Box(0, 0, layout.width, layout.height), reduce)
    shape = (wanted.bottom - wanted.top, wanted.right - wanted.left, CHANNELS[layout.mode])
    result = np.empty(shape, sample_type(layout))

    def paste(tile: tuple[int, Box]) -> None:
        number, box = tile
        samples = _decode_tile(
            layout, number, box.bottom - box.top, box.right - box.left, stream, basis, reduce
        )
        place = _reduced(box, reduce)
        result[_overlap(wanted, place)] = samples[_overlap(place, wanted)]

    map_on_threads(paste, layout.tiles(region), threads)
    return result


def check_request(layout: Layout, reduce: int, region: Sequence[int] | None) -> Box | None:
    """Check the options against the image, and what they would allocate against the limits."""
    if reduce not in REDUCTIONS or not isinstance(reduce, (int, numbers.Integral)):
        raise OptionError(f"reduce must be one of {', '.join(map(str, REDUCTIONS))}, not {reduce!r}")
    if region is None:
        check_pixels(layout.width, layout.height)
        return None
    if len(region) != 4 or not all(isinstance(edge, numbers.Integral) for edge in region):
        raise OptionError(f"region must be four whole numbers (left, top, right, bottom), not {region!r}")
    box = Box(*map(int, region))
    if not (0 <= box.left < box.right <= layout.width and 0 <= box.top < box.bottom <= layout.height):
        raise OptionError(
            f"region {tuple(box)} must be (left, top, right, bottom), not empty, "
            f"and inside the image of {layout.width}x{layout.height}"
        )
    check_pixels(box.right - box.left, box.bottom - box.top)
    tile_width, tile_height = layout.tile_size or (layout.width, layout.height)
    check_pixels(min(tile_width, layout.width), min(tile_height, layout.height))
    return box


def reduction_for(layout: Layout, region: Box | None, streams_present: int) -> int:
    """The least reduction that the first streams of a file can give."""
    last_tile, _ = layout.tiles(region)[-1]
    for missing, layer in enumerate(reversed(range(max(layout.layers, 1)))):
        if layout.stream_number(last_tile + 1, 0, layer) <= streams_present:
            return 1 << missing
    if layout.layers <= 1:
        raise DamagedFileError(
            "the file is truncated, and has no preview: that needs a progressive transform, like multiscale"
        )
    raise DamagedFileError("the file is truncated: too little of it is there even for a preview")


def _decode_tile(
    layout: Layout,
    number: int,
    height: int,
    width: int,
    stream: Callable[[int], bytes],
    basis: Basis,
    reduce: int,
    references: Sequence[Pixels] = (),
) -> NDArray[Any]:
    planes = layout.planes
    if height * width > MAX_TILE_PIXELS and not references:
        _check_untiled(layout, basis, (height, width, planes[0].stop))
    decoded = []
    for plane, (start, stop, is_alpha) in enumerate(planes):
        shape = (height, width, stop - start)
        layers, left_off = [stream(layout.stream_number(number, plane, 0))], 0
        if is_alpha or not layout.layers:
            level = 0 if is_alpha else layout.level
            samples = basis.lossless_coder.decode(layers[0], shape, layout.bits, level)
            samples = samples.astype(sample_type(layout), copy=False)
        else:
            coder = basis.coder
            count = coder.layer_count(shape)
            if count > layout.layers:
                raise DamagedFileError(
                    f"the file is damaged: it has {layout.layers} layers where {count} belong"
                )
            if count > 1:
                left_off = min(int(reduce).bit_length(), count) - 1
                layers += [stream(layout.stream_number(number, plane, n)) for n in range(1, count - left_off)]
            if references and start == 0:
                pixels = cast(ReferenceCoder, coder).decode_from(references, layers, layout.level)
            else:
                pixels = coder.decode(layers, shape, layout.level)
            samples = from_pixels(pixels, layout)
        decoded.append(shrunk(samples, reduce >> left_off, layout))
    return joined(decoded)


def _check_untiled(layout: Layout, basis: Basis, shape: tuple[int, int, int]) -> None:
    """A coder's scratch space is several times its image, so a huge piece is refused before it is taken."""
    if not layout.layers or basis.coder.may_tile(shape):
        raise DamagedFileError(f"the file is damaged: it claims {shape[1]}x{shape[0]} pixels in one tile")


def _reduced(box: Box, factor: int) -> Box:
    return Box(box.left // factor, box.top // factor, -(-box.right // factor), -(-box.bottom // factor))


def _overlap(box: Box, other: Box) -> tuple[slice, slice]:
    """The rows and columns of `box` that `other` covers."""
    return (
        slice(max(other.top - box.top, 0), other.bottom - box.top),
        slice(max(other.left - box.left, 0), other.right - box.left),
    )
