"""Training images stored, compressed, in the basis, and the choice of those that guide an image."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.mixing import MAX_REFERENCES
from eigcodec.coding.quantiser import MAX_STEP, STEPS_PER_OCTAVE
from eigcodec.coding.rangecoder import Stream
from eigcodec.coding.tables import checked_table
from eigcodec.errors import DamagedBasisError, DamagedFileError
from eigcodec.transform import Coder, Pixels, Shape, Tables

MAX_EXEMPLARS = 4096
MAX_PIXELS = 1 << 23

_FINEST_STEP = 100
_BUDGET_BYTES = 1_800_000
_CACHE_BYTES = 1 << 28
_THUMBNAIL_SIDE = 48
_CANDIDATES = 12
_COUNT_BITS = 2
# A further exemplar must leave less than this share of the error, to pay for its number and its shifts.
_WORTHWHILE = 0.9


def store_exemplars(images: Sequence[Pixels], coder: Coder) -> dict[str, NDArray[Any]]:
    """Code images of one shape as finely as the budget allows."""
    step, sample = _FINEST_STEP, images[:: -(-len(images) // 16)]
    while step < MAX_STEP - STEPS_PER_OCTAVE:
        if (
            np.mean([len(coder.encode(image, step, "fast").layers[0]) for image in sample]) * len(images)
            < _BUDGET_BYTES
        ):
            break
        step += STEPS_PER_OCTAVE // 4
    streams = [coder.encode(image, step, "default").layers[0] for image in images]
    return {
        "exemplars/form": np.array([*images[0].shape, step], np.int32),
        "exemplars/lengths": np.array([len(stream) for stream in streams], np.int32),
        "exemplars/streams": np.frombuffer(b"".join(streams), np.uint8),
    }


class Exemplars:
    @staticmethod
    def is_in(tables: Tables) -> bool:
        return "exemplars/form" in tables

    def __init__(self, tables: Tables, decode: Callable[[Sequence[bytes], Shape, int], Pixels]) -> None:
        height, width, channels, step = checked_table(tables, "exemplars/form", (4,), 0, MAX_PIXELS).tolist()
        if not (0 < height * width <= MAX_PIXELS and channels in (1, 3) and step <= MAX_STEP):
            raise DamagedBasisError("the basis's exemplars have an impossible size or step")
        lengths = checked_table(tables, "exemplars/lengths", (range(1, MAX_EXEMPLARS + 1),), 0, 2**31 - 1)
        edges = np.cumsum([0, *lengths.tolist()])
        streams = checked_table(tables, "exemplars/streams", (int(edges[-1]),), 0, 255).astype(np.uint8)
        self.shape: Shape = (height, width, channels)
        self.count = len(lengths)
        self._number_bits = (self.count - 1).bit_length()

        @functools.lru_cache(max(_CACHE_BYTES // (height * width * channels), MAX_REFERENCES))
        def picture(number: int) -> Pixels:
            return decode([streams[edges[number] : edges[number + 1]].tobytes()], self.shape, step)

        self.picture = picture

    @functools.cached_property
    def _thumbnails(self) -> NDArray[np.float32]:
        return np.array([_thumbnail(self.picture(number)) for number in range(self.count)])

    def choose(self, pixels: Pixels, barred: NDArray[np.bool_] | bool = False) -> list[int]:
        """The nearest exemplar, then those among the next nearest that best mend what is left."""
        wanted = _thumbnail(pixels)
        distances = np.einsum("ij,ij->i", self._thumbnails, self._thumbnails) - 2 * self._thumbnails @ wanted
        nearest = np.argsort(np.where(barred, np.inf, distances), kind="stable")[:_CANDIDATES]
        directions = self._thumbnails[nearest] - self._thumbnails[nearest[0]]
        error, chosen = wanted - self._thumbnails[nearest[0]], [int(nearest[0])]
        while len(chosen) < MAX_REFERENCES:
            units = directions / (np.linalg.norm(directions, axis=1, keepdims=True) + 1)
            overlaps = units @ error
            best = np.abs(overlaps).argmax()
            if overlaps[best] ** 2 <= (1 - _WORTHWHILE) * (error @ error):
                break
            chosen.append(int(nearest[best]))
            error = error - overlaps[best] * units[best]
            directions -= np.outer(directions @ units[best], units[best])
        return chosen

    def write(self, writer: Stream, pixels: Pixels) -> list[Pixels]:
        chosen = self.choose(pixels)
        put_bits(writer, _COUNT_BITS, len(chosen))
        for number in chosen:
            put_bits(writer, self._number_bits, number)
        return [self.picture(number) for number in chosen]

    def read(self, reader: Stream) -> list[Pixels]:
        chosen = [take_bits(reader, self._number_bits) for _ in range(take_bits(reader, _COUNT_BITS))]
        if not chosen or max(chosen) >= self.count:
            raise DamagedFileError("the image asks for exemplars that its basis does not have")
        return [self.picture(number) for number in chosen]


def _thumbnail(pixels: Pixels) -> NDArray[np.float32]:
    rows, columns = (np.arange(0, side, -(-side // _THUMBNAIL_SIDE)) for side in pixels.shape[:2])
    sums = np.add.reduceat(np.add.reduceat(pixels, rows, 0, np.float32), columns, 1).sum(2).ravel()
    return sums - sums.mean()
