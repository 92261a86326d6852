"""Choose a guide for an image, say which, and leave the rest to the block coder."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.picture_coder import (
    PictureCoder,
    class_atoms,
    cost_in_bits,
    models_of,
    picture_guides,
    writer_for,
)
from eigcodec.coding.rangecoder import finish, new_reader
from eigcodec.errors import DamagedBasisError, DamagedFileError
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables
from eigcodec_hybrid.eigenguide import Eigenguide
from eigcodec_hybrid.exemplars import Exemplars

_KIND_BITS = 2
# The share of the bits that default effort saves over a quick trial is seldom more than this.
_MOST_EFFORT_SAVES = 0.3


class Kind(IntEnum):
    NO_GUIDE = 0
    COMPONENTS = 1
    EXEMPLARS = 2


class HybridCoder(PictureCoder):
    def __init__(self, tables: Tables) -> None:
        super().__init__(models_of(tables))
        self._eigenguide = Eigenguide(tables) if Eigenguide.is_in(tables) else None
        self._exemplars = Exemplars(tables, super().decode) if Exemplars.is_in(tables) else None
        shapes = {source.shape for source in (self._eigenguide, self._exemplars) if source}
        if len(shapes) > 1:
            raise DamagedBasisError("the basis's components and exemplars differ in size")
        self._guide_shape = shapes.pop() if shapes else None

    def may_tile(self, shape: Shape) -> bool:
        return shape != self._guide_shape

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        if pixels.shape != self._guide_shape:
            return super().encode(pixels, step, effort)
        fits = self._eigenguide is not None and self._eigenguide.suits(pixels)
        kinds = [Kind.EXEMPLARS] if self._exemplars else []
        kinds += [Kind.COMPONENTS] if self._eigenguide else []
        # A guide that fits badly may still have the background right, so only a trial can rule it out.
        kinds += [Kind.NO_GUIDE] if not fits or self._exemplars or effort == "max" else []
        best = self._encode_as(kinds[0], pixels, step, effort)
        for kind in kinds[1:]:
            if effort == "default":
                rough = self._encode_as(kind, pixels, step, "fast")
                hope = cost_in_bits(rough, pixels, step) - _MOST_EFFORT_SAVES * 8 * len(rough.layers[0])
                if hope > cost_in_bits(best, pixels, step):
                    continue
            other = self._encode_as(kind, pixels, step, effort)
            best = min(best, other, key=lambda each: cost_in_bits(each, pixels, step))
        return best

    def _encode_as(self, kind: Kind, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        writer, guides = writer_for(pixels), None
        put_bits(writer, _KIND_BITS, int(kind))
        if kind == Kind.COMPONENTS and self._eigenguide:
            guides = picture_guides(self._eigenguide.write(writer, pixels, step))
        elif kind == Kind.EXEMPLARS and self._exemplars:
            guides = self.write_mixture(writer, self._exemplars.write(writer, pixels), pixels, step)
        decoded = self.write(writer, pixels, step, effort, guides)
        return Encoded([finish(writer)], decoded)

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        reader = new_reader(layers[0])
        kind = take_bits(reader, _KIND_BITS) if shape == self._guide_shape else Kind.NO_GUIDE
        if kind == Kind.NO_GUIDE:
            return self.read(reader, shape, step)
        if kind == Kind.COMPONENTS and self._eigenguide:
            return self.read(reader, shape, step, picture_guides(self._eigenguide.read(reader, step)))
        if kind == Kind.EXEMPLARS and self._exemplars:
            return self.read_from(self._exemplars.read(reader), reader, step)
        raise DamagedFileError("the image asks for a kind of guide that its basis does not have")

    def decode_many(
        self,
        streams: Sequence[Sequence[bytes]],
        steps: Sequence[int],
        references: Sequence[Sequence[Pixels]],
        out: NDArray[np.uint8],
    ) -> None:
        # The block coder's batches know no guides but references.
        names_guides = out.shape[1:] == self._guide_shape and not all(references)
        (Coder if names_guides else PictureCoder).decode_many(self, streams, steps, references, out)

    def atoms(self) -> Sequence[Atoms]:
        if self._eigenguide is None:
            return super().atoms()
        return [self._eigenguide.components.atoms("Guide"), *class_atoms(self.guided, "Guided")]
