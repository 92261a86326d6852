"""Code whole pictures with the block coder. This is `block`, and what `hybrid` and `multiscale` build on."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.alignment import choose_mixture
from eigcodec.coding.blocks.costs import BIT_COST
from eigcodec.coding.blocks.decoder import NO_GUIDES, PICTURE, decode_pictures
from eigcodec.coding.blocks.layout import CELLS, SIDE
from eigcodec.coding.blocks.model import atoms_of
from eigcodec.coding.blocks.plane_coder import Frame, PlaneCoder
from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.mixing import (
    MAX_REFERENCES,
    Mixture,
    mixed_guide,
    read_guides,
    write_mixture,
)
from eigcodec.coding.network import ONE
from eigcodec.coding.planes import HUE_BITS, Plane, best_hue, to_pixels, to_planes
from eigcodec.coding.quantiser import MAX_STEP, step_size
from eigcodec.coding.rangecoder import Stream, finish, new_reader, new_writer
from eigcodec.errors import OptionError
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables

Models: TypeAlias = Callable[[str, bool], PlaneCoder]
"""Gives the coder for a model's name and whether that is guided. Training passes its own."""

Guides: TypeAlias = Callable[[int], Plane]
"""Gives a guide for each plane, (channels, rows, columns), for the picture's hue."""

# No sample costs more: a token, its sign and raw bits, and a share of its block's class.
_MOST_BYTES_PER_SAMPLE = 6
_STEP_SIZES = np.array([step_size(step) for step in range(MAX_STEP + 1)])


def models_of(tables: Tables) -> Models:
    return functools.cache(functools.partial(PlaneCoder, tables))


def writer_for(pixels: Pixels) -> Stream:
    height, width, channels = pixels.shape
    return new_writer(_MOST_BYTES_PER_SAMPLE * (height + 2 * SIDE) * (width + 2 * SIDE) * channels)


class PictureCoder(Coder):
    max_references = MAX_REFERENCES
    _filters_by_default = True

    def __init__(self, models: Models, guided_model: str = "guided") -> None:
        self.luma, self.chroma = models("luma", False), models("chroma", True)
        self.guided = models(guided_model, True)
        self._models = (self.luma.model, self.chroma.model, self.guided.model)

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
        return self.read_from(references, new_reader(layers[0]), step)

    def decode_many(
        self,
        streams: Sequence[Sequence[bytes]],
        steps: Sequence[int],
        references: Sequence[Sequence[Pixels]],
        out: NDArray[np.uint8],
    ) -> None:
        if not len(streams) == len(steps) == len(references) == len(out):
            raise OptionError("each image of a batch needs its layers, step and references")
        self._read_many(new_reader(*[layers[0] for layers in streams]), steps, references, out)

    def for_batches(self) -> Coder:
        coder = copy.copy(self)
        coder._filters_by_default = False
        return coder

    def write_mixture(
        self, writer: Stream, references: Sequence[Pixels], pixels: Pixels, step: int
    ) -> Guides:
        height, width, _ = pixels.shape
        lumas = np.array([to_planes(reference, 0)[0] for reference in references])
        mixture = choose_mixture(lumas, to_planes(pixels, 0)[0], height, width, step_size(step))
        write_mixture(writer, mixture)
        return _mixed_guides(references, mixture)

    def write(
        self, writer: Stream, pixels: Pixels, step: int, effort: Effort, guides: Guides | None = None
    ) -> Pixels:
        """Write the picture's planes, and return it as it will decode."""
        height, width, channels = pixels.shape
        frame, hue = Frame(height, width, step_size(step)), 0
        filtering: Effort = effort if self._filters_by_default or effort == "max" else "fast"
        if channels > 1:
            hue = best_hue(pixels)
            put_bits(writer, HUE_BITS, hue)
        planes, given = to_planes(pixels, hue), guides(hue) if guides else [None] * channels
        for index, (source, guide) in enumerate(zip(planes, given, strict=True)):
            if index and guide is not None:
                helps = _roughness(source - guide) < 0.8 * _roughness(source)
                put_bits(writer, 1, int(helps))
                guide = guide if helps else None
            coder = self.guided
            if guide is None:
                # Chroma that has no guide of its own takes the decoded luma.
                coder, guide = (self.chroma, planes[0]) if index else (self.luma, None)
            planes[index] = coder.encode(writer, source, guide, frame, effort, filtering)
        return to_pixels(planes, height, width, hue)

    def read(self, reader: Stream, shape: Shape, step: int, guides: Guides | None = None) -> Pixels:
        hue = take_bits(reader, HUE_BITS) if guides and shape[2] > 1 else 0
        pictures = np.array([(step_size(step), hue, 0 if guides else -1)], PICTURE)
        out = np.empty((1, *shape), np.uint8)
        decode_pictures(self._models, reader, pictures, guides(hue)[None] if guides else NO_GUIDES, out)
        return out[0]

    def read_from(self, references: Sequence[Pixels], reader: Stream, step: int) -> Pixels:
        """Read what `write_mixture` and then `write` wrote."""
        out = np.empty((1, *references[0].shape), np.uint8)
        self._read_many(reader, [step], [references], out)
        return out[0]

    def _read_many(
        self, readers: Stream, steps: Sequence[int], references: Sequence[Sequence[Pixels]], out: NDArray[Any]
    ) -> None:
        pictures = np.empty(len(out), PICTURE)
        pictures["step_size"], pictures["guide"] = _STEP_SIZES.take(steps), -1
        guides = read_guides(readers, references, pictures, out.shape[1:]) if any(references) else NO_GUIDES
        decode_pictures(self._models, readers, pictures, guides, out)

    def atoms(self) -> Sequence[Atoms]:
        return class_atoms(self.luma, "Luma")


def picture_guides(picture: Pixels) -> Guides:
    return functools.partial(to_planes, picture)


def cost_in_bits(encoded: Encoded, source: Pixels, step: int) -> float:
    """What the encoder minimises: the bits, and the error at the rate for which it would trade them."""
    squared_error = np.square(encoded.pixels - source.astype(np.float32)).sum() / source.shape[2]
    return 8 * sum(map(len, encoded.layers)) + float(squared_error) / (
        BIT_COST * (step_size(step) / 256) ** 2
    )


def class_atoms(coder: PlaneCoder, title: str) -> list[Atoms]:
    """A model's 8x8 classes. Their variances have a mean of 1, since scale comes from the context."""
    atoms = atoms_of(coder.model[0], 1).astype(np.float64)
    atoms /= np.linalg.norm(atoms, axis=2, keepdims=True).clip(1)
    variances = 4.0 ** (coder.model[0]["classes"]["spreads"][: len(atoms)] / ONE)
    # The DCT's atoms are stored in zig-zag order, which is not quite that of their strength.
    return [
        Atoms(
            f"{title} class {index}",
            atoms[index, order].reshape(CELLS, SIDE, SIDE, 1),
            variances[index, order],
        )
        for index, order in enumerate(np.argsort(-variances, kind="stable"))
    ]


def _mixed_guides(references: Sequence[Pixels], mixture: Mixture) -> Guides:
    def guides(hue: int) -> Plane:
        stacks = np.stack([to_planes(reference, hue) for reference in references], 1)
        return np.array([mixed_guide(stack, mixture, *references[0].shape[:2]) for stack in stacks])

    return guides


def _roughness(plane: Plane) -> float:
    return float(np.abs(plane[4::2, 4::2] - plane[:-4:2, :-4:2]).mean())
