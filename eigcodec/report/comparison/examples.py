"""Images coded by every codec at equal bytes, for people to look at."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import uniform_filter

from eigcodec.report import metrics
from eigcodec.report.comparison.cache import Cache
from eigcodec.report.comparison.results import Row
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.comparison.sweep import cached, on_all_cores
from eigcodec.report.contender import Contender
from eigcodec.report.curves import Curve, smallest_size
from eigcodec.report.plots import COLOURS
from eigcodec.report.rivals import peak

DIFFERENCE_GAIN = 4
DB_BELOW_REPORT = 4
"""The examples are coarser than the rest of the report, so that artefacts show."""

_MAX_WHOLE_SIDE = 256
_CROP_SIDE = 128


class Case(NamedTuple):
    title: str
    sample: Sample
    budget: int
    size_ratio: float | None
    """Ours over the smallest rival's on this image."""
    swept: Sequence[Row] = ()


class Tile(NamedTuple):
    codec: str
    bytes: int
    distortion: metrics.Distortion
    pixels: NDArray[Any]
    """In grey levels from 0 to 255, whatever the depth."""
    difference: NDArray[Any]


class Example(NamedTuple):
    case: Case
    original: NDArray[Any]
    overview: Image.Image | None
    """Where the tiles are crops, the whole image with the crop marked."""
    tiles: list[Tile]


def choose_cases(
    samples: Sequence[Sample], rows: Sequence[Row], ours: str, rivals: Sequence[str], psnr: float
) -> list[Case]:
    """The median image, the two worst and the best, by our size over the smallest rival's."""
    by_image = defaultdict(list)
    for row in rows:
        by_image[row.image].append(row)
    cases = []
    for sample in samples:
        swept = by_image[sample.name]
        own, *theirs = (
            Curve((row.bytes, row.psnr or 0) for row in swept if row.codec == name)
            for name in (ours, *rivals)
        )
        size, smallest = own.size_at(psnr), smallest_size(theirs, psnr)
        budget = smallest_size(theirs or [own], psnr - DB_BELOW_REPORT) or own.sizes[-1]
        cases.append(Case("", sample, round(budget), size / smallest if size and smallest else None, swept))
    cases.sort(key=lambda case: -(case.size_ratio or np.inf))
    last = len(cases) - 1
    titles = {min(1, last): "Second worst", last: "Best case", 0: "Worst case", len(cases) // 2: "Typical"}
    if len(cases) == 2:
        titles[1] = "Best case"
    order = dict.fromkeys([len(cases) // 2, *sorted(titles)])
    return [cases[index]._replace(title=titles[index]) for index in order]


def make_example(case: Case, contenders: Sequence[Contender], cache: Cache) -> Example:
    """A large image is cropped to where the first contender's error is greatest."""
    picture = case.sample.picture
    source, to_levels = picture.samples, 255 / peak(picture)

    def code(contender: Contender) -> tuple[int, NDArray[Any], metrics.Distortion]:
        search = functools.partial(_largest_within, contender, case)
        data = cached(contender, case.sample, cache, ("within", case.budget), search)
        decoded = contender.decode(data, picture)
        return len(data), decoded, metrics.distortion(source, decoded, peak(picture))

    coded = on_all_cores(code, contenders, case.sample.pixel_count)
    window = _window(source, coded[0][1])
    original = source[window] * to_levels
    tiles = []
    for contender, (size, decoded, distortion) in zip(contenders, coded, strict=True):
        pixels = decoded[window] * to_levels
        tiles.append(
            Tile(contender.name, size, distortion, pixels, 128 + DIFFERENCE_GAIN * (pixels - original))
        )
    overview = None if original.shape == source.shape else _overview(case.sample, window)
    return Example(case, original, overview, tiles)


def _largest_within(contender: Contender, case: Case) -> bytes:
    """The file at the finest setting that fits the budget, or at the coarsest if none does."""
    encode = functools.cache(functools.partial(contender.encode, case.sample.picture))
    settings = contender.settings
    known = [(row.setting or 0, row.bytes) for row in case.swept if row.codec == contender.name]
    low = max((bisect.bisect(settings, it) for it, size in known if size <= case.budget), default=0)
    high = min(
        (bisect.bisect_left(settings, it) for it, size in known if size > case.budget), default=len(settings)
    )
    fitting = bisect.bisect(settings, case.budget, low, high, key=lambda setting: len(encode(setting)))
    return encode(settings[max(fitting - 1, 0)])


def _window(source: NDArray[Any], decoded: NDArray[Any]) -> tuple[slice, slice]:
    height, width = source.shape[:2]
    if max(height, width) <= _MAX_WHOLE_SIDE:
        return slice(0, height), slice(0, width)
    errors = np.square(source.astype(np.float32) - decoded).sum(axis=2)
    row, column = np.unravel_index(uniform_filter(errors, _CROP_SIDE, mode="constant").argmax(), errors.shape)
    return _span(int(row), height), _span(int(column), width)


def _span(centre: int, length: int) -> slice:
    start = max(min(centre - _CROP_SIDE // 2, length - _CROP_SIDE), 0)
    return slice(start, min(start + _CROP_SIDE, length))


def _overview(sample: Sample, window: tuple[slice, slice]) -> Image.Image:
    image = Image.fromarray(sample.picture.to_pixels(3))
    scale = _MAX_WHOLE_SIDE / max(image.size)
    image.thumbnail((_MAX_WHOLE_SIDE, _MAX_WHOLE_SIDE))
    rows, columns = window
    corners = [scale * edge for edge in (columns.start, rows.start, columns.stop, rows.stop)]
    ImageDraw.Draw(image).rectangle(corners, outline=COLOURS[0], width=2)
    return image
