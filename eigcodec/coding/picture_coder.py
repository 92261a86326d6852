"""Code whole pictures with the block coder. This is `block`, and what `hybrid` and `multiscale` build on."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from eigcodec.coding.alignment import choose_mixture
from eigcodec.coding.blocks.costs import BIT_COST
from eigcodec.coding.blocks.layout import CELLS, SIDE
from eigcodec.coding.blocks.plane_coder import Frame, PlaneCoder
from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.mixing import (
    MAX_REFERENCES,
    Mixture,
    mixed_guide,
    read_mixture,
    write_mixture,
)
from eigcodec.coding.network import ONE
from eigcodec.coding.planes import HUE_BITS, Plane, best_hue, to_pixels, to_planes
from eigcodec.coding.quantiser import step_size
from eigcodec.coding.rangecoder import Stream, finish, new_reader, new_writer
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables

Models: TypeAlias = Callable[[str, bool], PlaneCoder]
"""Gives the coder for a model's name and whether that is guided. Training passes its own."""

Guides: TypeAlias = Callable[[int, int], Plane]
"""Gives the guide for a plane's index and the picture's hue."""

# No sample costs more: a symbol, its raw bits, a sign and a flag, and a share of its block's class.
_MOST_BYTES_PER_SAMPLE = 6


def models_of(tables: Tables) -> Models:
    return functools.cache(functools.partial(PlaneCoder, tables))


def writer_for(pixels: Pixels) -> Stream:
    height, width, channels = pixels.shape
    return new_writer(_MOST_BYTES_PER_SAMPLE * (height + 2 * SIDE) * (width + 2 * SIDE) * channels)


class PictureCoder(Coder):
    max_references = MAX_REFERENCES

    def __init__(self, models: Models, guided_model: str = "guided") -> None:
        self.luma, self.chroma = models("luma", False), models("chroma", True)
        self.guided = models(guided_model, True)

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        writer = writer_for(pixels)
        decoded = self.write(writer, pixels, step, effort)
        return Encoded([finish(writer)], decoded)

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        return self.read(new_reader(layers[0]), shape, step)

    def encode_from(self, references: Sequence[Pixels], pixels: Pixels, step: int, effort: Effort) -> Encoded:
        writer = writer_for(pixels)
        decoded = self.write(
            writer, pixels, step, effort, self.write_mixture(writer, references, pixels, step)
        )
        return Encoded([finish(writer)], decoded)

    def decode_from(self, references: Sequence[Pixels], layers: Sequence[bytes], step: int) -> Pixels:
        reader = new_reader(layers[0])
        height, width, channels = references[0].shape
        return self.read(reader, (height, width, channels), step, self.read_mixture(reader, references))

    def write_mixture(
        self, writer: Stream, references: Sequence[Pixels], pixels: Pixels, step: int
    ) -> Guides:
        height, width, _ = pixels.shape
        lumas = _stack(references, 0, 0)
        mixture = choose_mixture(lumas, to_planes(pixels, 0)[0], height, width, step_size(step))
        write_mixture(writer, mixture)
        return _mixed_guides(references, mixture)

    def read_mixture(self, reader: Stream, references: Sequence[Pixels]) -> Guides:
        return _mixed_guides(references, read_mixture(reader, len(references), *references[0].shape[:2]))

    def write(
        self, writer: Stream, pixels: Pixels, step: int, effort: Effort, guides: Guides | None = None
    ) -> Pixels:
        """Write the picture's planes, and return it as it will decode."""
        height, width, channels = pixels.shape
        frame, hue = Frame(height, width, step_size(step)), 0
        if channels > 1:
            hue = best_hue(pixels)
            put_bits(writer, HUE_BITS, hue)
        planes: list[Plane] = []
        for index, source in enumerate(to_planes(pixels, hue)):
            guide = guides(index, hue) if guides else None
            if index and guide is not None:
                helps = _roughness(source - guide) < 0.8 * _roughness(source)
                put_bits(writer, 1, int(helps))
                guide = guide if helps else None
            coder, guide = self._coder_for(guide, planes)
            planes.append(coder.encode(writer, source, guide, frame, effort))
        return to_pixels(planes, height, width, hue)

    def read(self, reader: Stream, shape: Shape, step: int, guides: Guides | None = None) -> Pixels:
        height, width, channels = shape
        frame, hue = Frame(height, width, step_size(step)), take_bits(reader, HUE_BITS) if channels > 1 else 0
        planes: list[Plane] = []
        for index in range(channels):
            guide = guides(index, hue) if guides and (index == 0 or take_bits(reader, 1)) else None
            coder, guide = self._coder_for(guide, planes)
            planes.append(coder.decode(reader, guide, frame))
        return to_pixels(planes, height, width, hue)

    def _coder_for(self, guide: Plane | None, decoded: Sequence[Plane]) -> tuple[PlaneCoder, Plane | None]:
        """Chroma that has no guide of its own takes the decoded luma."""
        if guide is not None:
            return self.guided, guide
        return (self.chroma, decoded[0]) if decoded else (self.luma, None)

    def atoms(self) -> Sequence[Atoms]:
        return class_atoms(self.luma, "Luma")


def picture_guides(picture: Pixels) -> Guides:
    return lambda index, hue: to_planes(picture, hue)[index]


def cost_in_bits(encoded: Encoded, source: Pixels, step: int) -> float:
    """What the encoder minimises: the bits, and the error at the rate for which it would trade them."""
    squared_error = np.square(encoded.pixels - source.astype(np.float32)).sum() / source.shape[2]
    return 8 * sum(map(len, encoded.layers)) + float(squared_error) / (
        BIT_COST * (step_size(step) / 256) ** 2
    )


def class_atoms(coder: PlaneCoder, title: str) -> list[Atoms]:
    """A model's 8x8 classes. Their variances have a mean of 1, since scale comes from the context."""
    classes = coder.model.classes[: coder.model.levels["classes"][0]]
    atoms = classes["atoms"].reshape(-1, CELLS, CELLS).astype(np.float64)
    atoms /= np.linalg.norm(atoms, axis=2, keepdims=True).clip(1)
    variances = 4.0 ** (classes["spreads"] / ONE)
    # The DCT's atoms are stored in zig-zag order, which is not quite that of their strength.
    return [
        Atoms(
            f"{title} class {index}",
            atoms[index, order].reshape(CELLS, SIDE, SIDE, 1),
            variances[index, order],
        )
        for index, order in enumerate(np.argsort(-variances, kind="stable"))
    ]


def _stack(references: Sequence[Pixels], index: int, hue: int) -> Plane:
    return np.array([to_planes(reference, hue)[index] for reference in references])


def _mixed_guides(references: Sequence[Pixels], mixture: Mixture) -> Guides:
    height, width, _ = references[0].shape
    return lambda index, hue: mixed_guide(_stack(references, index, hue), mixture, height, width)


def _roughness(plane: Plane) -> float:
    return float(np.abs(plane[4::2, 4::2] - plane[:-4:2, :-4:2]).mean())
