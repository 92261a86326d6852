"""From a picture to coded streams, at the rate asked for. No container, and nothing is stored."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from numpy.typing import NDArray

from eigcodec.codec.rate import DEFAULT_RATE, Rate, check_effort, search_level
from eigcodec.codec.samples import from_pixels, joined, sample_type, squared_error, to_pixels
from eigcodec.codec.threads import map_on_threads
from eigcodec.codec.tiles import choose_tile_size
from eigcodec.coding.quantiser import DEFAULT_QUALITY, step_for_quality
from eigcodec.errors import RateError, TransformError, UnsupportedImageError
from eigcodec.format.basis import Basis
from eigcodec.format.eig import join_streams
from eigcodec.format.layout import MAX_LAYERS, Box, Layout
from eigcodec.format.limits import check_pixels
from eigcodec.images.picture import Picture
from eigcodec.transform import Effort, Pixels, ReferenceCoder, load_transform

LOSSLESS_BY_DEFAULT = frozenset({"1", "P", "I;16"})
"""These are usually masks, labels or measurements."""

_NEAR_LOSSLESS_PSNR = 48
"""From here up, bounding the error can beat a transform, so both are tried."""

# How photos respond to the step and to the maximum error. These only start the searches.
_DECIBELS_A_STEP = -25 / (step_for_quality(0) - step_for_quality(100))
_LOG_BYTES_A_STEP = -0.025
_DECIBELS_A_LOG_ERROR = -20 / math.log(10)
_LOG_BYTES_A_LOG_ERROR = -0.4
_USUAL_BITS_A_PIXEL = 1.2
_MARGIN_WHEN_EXACT = 6.0


class Coded(NamedTuple):
    layout: Layout
    streams: Sequence[bytes]
    samples: NDArray[Any] | None
    """Exactly what decoding gives. None for a tiled image, whose copy would double the memory."""
    squared_error: int
    """Summed over all channels but alpha. Measured for `psnr` and `max_bytes` or on request, else -1."""

    @property
    def psnr(self) -> float:
        layout = self.layout
        channels = max(plane.stop for plane in layout.planes if not plane.is_alpha)
        worst = layout.width * layout.height * channels * ((1 << layout.bits) - 1) ** 2
        return 10 * math.log10(worst / self.squared_error) if self.squared_error else math.inf

    @property
    def body(self) -> bytes:
        return join_streams(self.streams)


def code_picture(
    picture: Picture,
    basis: Basis,
    rate: Rate = DEFAULT_RATE,
    effort: Effort = "default",
    references: Sequence[Pixels] = (),
    threads: int | None = None,
    size_of: Callable[[Coded], int] = lambda coded: len(coded.body),
    measure: bool = False,
    likely_step: int | None = None,
    for_batches: bool = False,
) -> Coded:
    """Code a picture's samples.

    `references` are decoded images of its shape, for a `ReferenceCoder`; the decoder needs the same ones.
    `size_of` gives the size that `max_bytes` limits. `measure` asks for the squared error.
    `likely_step` is where the search for `psnr` or `max_bytes` starts.
    `for_batches` is for an archive's members: see `Coder.for_batches`.
    """
    check_effort(effort)
    check_pixels(*picture.size)
    if picture.depth_reduced and (rate.lossless or rate.max_error is not None):
        raise UnsupportedImageError(
            "the source has more than 8 bits a sample and Pillow reads only 8 of them, so a lossless or "
            "bounded-error copy is impossible: keep the source, or ask for a quality"
        )
    exact = (
        rate.lossless or rate.max_error == 0 or (picture.mode in LOSSLESS_BY_DEFAULT and rate == DEFAULT_RATE)
    )
    if not exact:
        picture = picture.expanded()
    measure = measure or rate.psnr is not None or rate.max_bytes is not None
    encoder = _Encoder(picture, basis, effort, references, threads, measure, for_batches)
    # A 16-bit image has no alpha to turn its colour key into, and a key needs exact samples.
    if exact or picture.transparency is not None:
        coded = encoder.within_error(0)
        if rate.max_bytes is not None and size_of(coded) > rate.max_bytes:
            raise _too_large(size_of(coded), rate.max_bytes)
        return coded
    if rate.max_error is not None:
        return encoder.within_error(int(rate.max_error))
    if rate.psnr is not None:
        return _above_psnr(encoder, rate.psnr, likely_step)
    if rate.max_bytes is not None:
        return _within_bytes(encoder, rate.max_bytes, size_of, likely_step)
    quality = DEFAULT_QUALITY if rate.quality is None else rate.quality
    return encoder.at_step(step_for_quality(quality) if rate.step is None else int(rate.step))


class _Tile(NamedTuple):
    planes: list[Sequence[bytes]]
    """The layers of each plane."""
    samples: NDArray[Any] | None
    squared_error: int


class _Encoder:
    """One picture, coded as often as a search needs."""

    def __init__(
        self,
        picture: Picture,
        basis: Basis,
        effort: Effort,
        references: Sequence[Pixels],
        threads: int | None,
        measure: bool,
        for_batches: bool,
    ) -> None:
        self.picture, self.basis = picture, basis
        self._effort: Effort = effort
        self._for_batches = for_batches
        self._references, self._threads, self._measure = references, threads, measure
        self._bits = 1 if picture.mode == "1" else 8
        if picture.mode == "I;16":
            self._bits = max(int(picture.samples.max()).bit_length(), 8)
        self.peak = (1 << self._bits) - 1
        self._alpha_streams: dict[Box, bytes] = {}

    def at_step(self, step: int) -> Coded:
        layout = self._layout(1, step)
        shape = (layout.height, layout.width, layout.planes[0].stop)
        if layout.tile_size is not None and (self._references or not self.basis.coder.may_tile(shape)):
            layout = layout._replace(tile_size=None)
        return self._code(layout)

    def within_error(self, max_error: int) -> Coded:
        return self._code(self._layout(0, min(max_error, self.peak)))

    def _layout(self, layers: int, level: int) -> Layout:
        picture, size = self.picture, self.picture.size
        tile_size = choose_tile_size(*size)
        return Layout(
            *size, picture.mode, layers, level, self._bits, tile_size, picture.palette, picture.transparency
        )

    def _code(self, layout: Layout) -> Coded:
        tiles = map_on_threads(lambda tile: self._code_tile(layout, tile[1]), layout.tiles(), self._threads)
        layers = max(len(plane) for tile in tiles for plane in tile.planes)
        if layers > MAX_LAYERS:
            raise TransformError(
                f"{self.basis.transform} gave {layers} layers, but a file holds {MAX_LAYERS}"
            )
        if layers > 1:
            layout = layout._replace(layers=layers)
        streams = [b""] * layout.stream_count
        for tile_number, tile in enumerate(tiles):
            for plane_number, plane in enumerate(tile.planes):
                for layer, stream in enumerate(plane):
                    streams[layout.stream_number(tile_number, plane_number, layer)] = stream
        error = sum(tile.squared_error for tile in tiles) if self._measure else -1
        return Coded(layout, streams, tiles[0].samples, error)

    def _code_tile(self, layout: Layout, box: Box) -> _Tile:
        planes: list[Sequence[bytes]] = []
        decoded = []
        error = 0
        for plane in layout.planes:
            samples = self.picture.samples[
                box.top : box.bottom, box.left : box.right, plane.start : plane.stop
            ]
            if plane.is_alpha:
                layers, result = [self._code_alpha(samples, box)], samples
            else:
                layers, result = self._code_colour(samples, layout, () if plane.start else self._references)
                error += squared_error(samples, result) if self._measure else 0
            planes.append(layers)
            decoded.append(result)
        return _Tile(planes, joined(decoded) if layout.tile_size is None else None, error)

    def _code_alpha(self, samples: NDArray[Any], box: Box) -> bytes:
        if box not in self._alpha_streams:
            self._alpha_streams[box] = self.basis.lossless_coder.encode(samples, 8, 0, self._effort)[0]
        return self._alpha_streams[box]

    def _code_colour(
        self, samples: NDArray[Any], layout: Layout, references: Sequence[Pixels]
    ) -> tuple[list[bytes], NDArray[Any]]:
        if not layout.layers:
            stream, result = self.basis.lossless_coder.encode(
                samples, layout.bits, layout.level, self._effort
            )
            return [stream], result.astype(sample_type(layout), copy=False)
        coder = self.basis.coder.for_batches() if self._for_batches else self.basis.coder
        pixels = to_pixels(samples, layout)
        if references:
            encoded = cast(ReferenceCoder, coder).encode_from(references, pixels, layout.level, self._effort)
        else:
            encoded = coder.encode(pixels, layout.level, self._effort)
        return list(encoded.layers), from_pixels(encoded.pixels, layout)


def _above_psnr(encoder: _Encoder, floor: float, likely_step: int | None) -> Coded:
    def judged(coded: Coded) -> tuple[float, Coded]:
        return coded.psnr - floor if coded.squared_error else _MARGIN_WHEN_EXACT, coded

    guess = likely_step or step_for_quality(100) + (floor - 50) / _DECIBELS_A_STEP
    met, coded = search_level(lambda step: judged(encoder.at_step(step)), guess, _DECIBELS_A_STEP)
    if not load_transform(encoder.basis.transform).reaches_any_quality:
        if not met:
            raise RateError(
                f"this {encoder.basis.transform} basis reaches only {coded.psnr:.1f} dB on the image, not "
                f"{floor:g}: train with the hybrid transform, which reaches any quality"
            )
    elif not met or floor >= _NEAR_LOSSLESS_PSNR:
        _, bounded = _search_error(encoder, judged, floor, _DECIBELS_A_LOG_ERROR)
        if not met or len(bounded.body) < len(coded.body):
            return bounded
    return coded


def _within_bytes(
    encoder: _Encoder, ceiling: int, size_of: Callable[[Coded], int], likely_step: int | None
) -> Coded:
    def judged(coded: Coded) -> tuple[float, Coded]:
        return math.log((ceiling + 0.5) / max(size_of(coded), 1)), coded

    usual_size = math.prod(encoder.picture.size) * _USUAL_BITS_A_PIXEL / 8
    guess = (
        likely_step or step_for_quality(DEFAULT_QUALITY) + math.log(ceiling / usual_size) / _LOG_BYTES_A_STEP
    )
    met, coded = search_level(lambda step: judged(encoder.at_step(step)), guess, -_LOG_BYTES_A_STEP)
    if not met:
        raise _too_large(size_of(coded), ceiling)
    if coded.psnr >= _NEAR_LOSSLESS_PSNR:
        met, bounded = _search_error(encoder, judged, coded.psnr, -_LOG_BYTES_A_LOG_ERROR)
        if met and (bounded.psnr, -len(bounded.body)) > (coded.psnr, -len(coded.body)):
            return bounded
    return coded


def _search_error(
    encoder: _Encoder, judged: Callable[[Coded], tuple[float, Coded]], psnr: float, slope_a_log_error: float
) -> tuple[bool, Coded]:
    """Start from the maximum error that gives this PSNR when errors are spread evenly."""
    spread = math.sqrt(3) * encoder.peak * 10 ** (-psnr / 20)
    slope = slope_a_log_error / max(spread, 1)
    return search_level(lambda error: judged(encoder.within_error(error)), spread - 0.5, slope, encoder.peak)


def _too_large(size: int, ceiling: int) -> RateError:
    return RateError(
        f"the image does not fit in {ceiling:,} bytes: it takes at least {size:,}, "
        "counting any alpha, metadata and embedded basis"
    )
