"""One layer for each scale. Each but the coarsest has the one before, doubled, as its guide."""

from __future__ import annotations

from collections.abc import Sequence

from eigcodec.coding.picture_coder import Guides, Models, PictureCoder, class_atoms, writer_for
from eigcodec.coding.planes import to_planes
from eigcodec.coding.quantiser import MAX_STEP
from eigcodec.coding.rangecoder import finish, new_reader
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Atoms, Coder, Effort, Encoded, Pixels, Shape, Tables
from eigcodec_multiscale.resampling import doubled, halved

MAX_HALVINGS = 3
OFFSETS_TABLE = "multiscale/step_offsets"

# The shorter side from which an image is halved once, twice and three times.
_SIDES = (32, 64, 256)


def model_name(halvings: int) -> str:
    return f"scale{halvings}"


def halvings_of(shape: Sequence[int]) -> int:
    return sum(min(shape[:2]) >= side for side in _SIDES)


class MultiscaleCoder(Coder):
    def __init__(self, models: Models, tables: Tables) -> None:
        offsets = checked_table(tables, OFFSETS_TABLE, (MAX_HALVINGS,), -MAX_STEP, MAX_STEP)
        self._step_offsets = [0, *offsets.tolist()]
        self._scales = [PictureCoder(models, model_name(halvings)) for halvings in range(MAX_HALVINGS)]

    def layer_count(self, shape: Shape) -> int:
        return 1 + halvings_of(shape)

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        pyramid = [pixels]
        for _ in range(halvings_of(pixels.shape)):
            pyramid.append(halved(pyramid[-1]))
        layers, decoded = [], None
        for halvings, source in reversed(list(enumerate(pyramid))):
            writer, guides = writer_for(source), _guides(decoded, *source.shape[:2])
            decoded = self._coder(halvings).write(writer, source, self._step(step, halvings), effort, guides)
            layers.append(finish(writer))
        assert decoded is not None
        return Encoded(layers, decoded)

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        decoded = None
        for halvings, layer in zip(range(halvings_of(shape), -1, -1), layers, strict=False):
            height, width = -(-shape[0] >> halvings), -(-shape[1] >> halvings)
            guides = _guides(decoded, height, width)
            decoded = self._coder(halvings).read(
                new_reader(layer), (height, width, shape[2]), self._step(step, halvings), guides
            )
        assert decoded is not None
        return decoded

    def _step(self, step: int, halvings: int) -> int:
        return min(max(step + self._step_offsets[halvings], 0), MAX_STEP)

    def _coder(self, halvings: int) -> PictureCoder:
        # The coarsest layer has no guide, and there all the coders are alike.
        return self._scales[min(halvings, MAX_HALVINGS - 1)]

    def atoms(self) -> Sequence[Atoms]:
        return [
            atoms
            for halvings, coder in enumerate(self._scales)
            for atoms in class_atoms(coder.guided, f"Scale 1/{1 << halvings}")
        ]


def _guides(coarser: Pixels | None, height: int, width: int) -> Guides | None:
    if coarser is None:
        return None
    return lambda hue: doubled(to_planes(coarser, hue), height, width)
