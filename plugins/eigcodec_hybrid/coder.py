"""Choose a guide for an image, say which, and leave the rest to the block coder."""

from collections.abc import Sequence
from enum import IntEnum

from eigcodec.coding.fields import put_bits, take_bits
from eigcodec.coding.picture_coder import (
    Guides,
    PictureCoder,
    class_atoms,
    cost_in_bits,
    models_of,
    picture_guides,
    writer_for,
)
from eigcodec.coding.rangecoder import Stream, finish, new_reader
from eigcodec.errors import DamagedBasisError, DamagedFileError
from eigcodec.transform import Atoms, Effort, Encoded, Pixels, Shape, Tables
from eigcodec_hybrid.eigenguide import Eigenguide
from eigcodec_hybrid.exemplars import Exemplars

_KIND_BITS = 2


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
        attempts = [self._encode_as(kind, pixels, step, effort) for kind in kinds]
        return (
            attempts[0]
            if len(attempts) == 1
            else min(attempts, key=lambda each: cost_in_bits(each, pixels, step))
        )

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
        return self.read(
            reader, shape, step, self._read_guides(reader, step) if shape == self._guide_shape else None
        )

    def _read_guides(self, reader: Stream, step: int) -> Guides | None:
        kind = take_bits(reader, _KIND_BITS)
        if kind == Kind.NO_GUIDE:
            return None
        if kind == Kind.COMPONENTS and self._eigenguide:
            return picture_guides(self._eigenguide.read(reader, step))
        if kind == Kind.EXEMPLARS and self._exemplars:
            return self.read_mixture(reader, self._exemplars.read(reader))
        raise DamagedFileError("the image asks for a kind of guide that its basis does not have")

    def atoms(self) -> Sequence[Atoms]:
        if self._eigenguide is None:
            return super().atoms()
        return [self._eigenguide.components.atoms("Guide"), *class_atoms(self.guided, "Guided")]
