"""The plugin protocol, and the registry that finds transforms by entry point."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias, cast, runtime_checkable

from eigcodec.errors import TransformError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    import numpy as np
    from numpy.typing import NDArray

ENTRY_POINT_GROUP = "eigcodec.transforms"

Effort: TypeAlias = Literal["fast", "default", "max"]
Shape: TypeAlias = tuple[int, int, int]
"""Height, width and channels: 1 for grey, 3 for RGB."""
Pixels: TypeAlias = "NDArray[np.uint8]"
"""A C-contiguous (height, width, channels) image. It may be read-only."""
Tables: TypeAlias = "Mapping[str, NDArray[Any]]"
"""All that a basis holds: named integer arrays."""


class Encoded(NamedTuple):
    layers: Sequence[bytes]
    pixels: Pixels
    """Exactly what decoding all the layers gives."""


class Coder(Protocol):
    """A transform bound to one basis. It is shared between threads."""

    def encode(self, pixels: Pixels, step: int, effort: Effort) -> Encoded:
        """Code an image. `step` runs from 0 (finest) to 255: see `eigcodec.coding.quantiser`."""

    def decode(self, layers: Sequence[bytes], shape: Shape, step: int) -> Pixels:
        """Give the same pixels on every machine. For any other bytes, give pixels or raise DamagedFileError.

        Each layer left off the end halves the result's height and width, rounding up.
        """

    def decode_many(
        self,
        streams: Sequence[Sequence[bytes]],
        steps: Sequence[int],
        references: Sequence[Sequence[Pixels]],
        out: NDArray[np.uint8],
    ) -> None:
        """Fill (images, height, width, channels) from each image's layers, step and references, if any.

        Override this to decode a whole batch without the GIL.
        """
        for index, (layers, step, guides) in enumerate(zip(streams, steps, references, strict=True)):
            if guides:
                out[index] = cast(ReferenceCoder, self).decode_from(guides, layers, step)
            else:
                out[index] = self.decode(layers, out[index].shape, step)

    def for_batches(self) -> Coder:
        """The coder that encodes an archive's members. It may give a little size for speed of decoding."""
        return self

    def layer_count(self, shape: Shape) -> int:
        """How many layers an image has. More than one makes the transform progressive."""
        return 1

    def may_tile(self, shape: Shape) -> bool:
        """Whether a large image may be cut up, and each tile coded as an image of its own."""
        return True


@runtime_checkable
class ReferenceCoder(Protocol):
    """A coder that can use other decoded images of the same shape as its guide, as archives want."""

    max_references: int

    def encode_from(self, references: Sequence[Pixels], pixels: Pixels, step: int, effort: Effort) -> Encoded:
        """Code an image, given from one to `max_references` images like it, the likest first."""

    def decode_from(self, references: Sequence[Pixels], layers: Sequence[bytes], step: int) -> Pixels: ...


class Atoms(NamedTuple):
    """One set of learned directions, for people to look at."""

    title: str
    images: NDArray[np.floating]
    """(count, height, width, channels), each of unit length, the strongest first."""
    variances: NDArray[np.floating]
    """(count,), in squared grey levels."""
    mean: NDArray[np.floating] | None = None
    """(height, width, channels) where the atoms span whole images, None where they span blocks."""


@runtime_checkable
class Inspectable(Protocol):
    """A coder that `eigcodec show` can draw."""

    def atoms(self) -> Sequence[Atoms]: ...


@dataclass(frozen=True)
class Training:
    """What a transform learns from."""

    images: Sequence[Pixels]
    """A bounded sample of the collection, in its order. Sizes and channels may differ."""
    groups: Sequence[int]
    """One number for each image. Images of one subject or one run share theirs: cross-fit between groups."""
    builtin: Tables
    """The built-in basis, to start from."""
    effort: Effort = "default"
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    """Only those of `Transform.options` that the user set."""
    trial: bool = False
    """The result only ranks this transform against others, so take a few seconds at most."""
    progress: Callable[[float], None] = lambda fraction: None

    def during(self, start: float, end: float) -> Training:
        """The same training, reporting its progress as this part of the whole."""
        return replace(self, progress=lambda done: self.progress(start + (end - start) * done))


class Option(NamedTuple):
    """A training option: a keyword of `eigcodec.train` and a flag of the CLI."""

    type: type[bool] | type[int] | type[float]
    help: str


class Transform(Protocol):
    """What an entry point in the group `eigcodec.transforms` refers to. Importing it should be cheap."""

    summary: str
    reaches_any_quality: bool
    options: Mapping[str, Option]

    def train(self, training: Training) -> Tables:
        """Learn a basis. The same training gives the same tables.

        A basis with a table whose name starts with "exemplars" is treated as holding its training images.
        """

    def load(self, tables: Tables) -> Coder:
        """Check the tables, which come from a file, and raise DamagedBasisError if they are unusable.

        The built-in basis's tables show through wherever the basis has none of that name.
        """


@functools.cache
def _entry_points() -> dict[str, list[EntryPoint]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found


def transform_names() -> list[str]:
    """The installed transforms. None of them is imported."""
    return sorted(_entry_points())


@functools.cache
def load_transform(name: str) -> Transform:
    """Import an installed transform. The name only ever selects among entry points."""
    entries = _entry_points().get(name)
    if not entries:
        installed = ", ".join(transform_names()) or "none"
        raise TransformError(f"the transform {name!r} is not installed (installed: {installed})")
    if len(entries) > 1:
        owners = " and ".join(sorted(entry.dist.name if entry.dist else entry.value for entry in entries))
        raise TransformError(f"{owners} each provide a transform named {name!r}: uninstall all but one")
    try:
        return entries[0].load()
    except (ImportError, AttributeError) as error:
        raise TransformError(f"the transform {name!r} is installed but fails to load: {error}") from error
