"""What an index learns, and how it turns a picture into a row of bytes. See spec/index.md."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import construct as c
import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.search.grey_view import GreyView
from eigcodec.collection.search.lsi import fit_lsi
from eigcodec.collection.search.measures import Integers
from eigcodec.collection.search.preparation import Preparation, Singles
from eigcodec.collection.search.settings import LIGHTINGS, MEASURES, Settings, check_size
from eigcodec.errors import DamagedFileError, OptionError
from eigcodec.forking import cached_property
from eigcodec.linalg.pca import Floats, fit_pca

Rows: TypeAlias = NDArray[np.int8]
"""(N, K + 1): each member's codes, then the exponent of their common scale."""

FIT_SAMPLE = 2048
"""The most images that components are fitted on."""
MAX_CODE = 127
ABSENT = -128
"""The exponent of a member that could not be read."""

_EXPONENTS_PER_OCTAVE = 4
_VERSION = 1


def _choice(values: Iterable[str | None]) -> c.Construct:
    return c.Mapping(c.Byte, {value: number for number, value in enumerate(values)})


def _optional(field: c.Construct) -> c.Construct:
    return c.FocusedSeq(
        "value",
        "present" / c.Rebuild(c.Flag, lambda this: this.value is not None),
        "value" / c.If(c.this.present, field),
    )


_SETTINGS = c.Struct(
    "components" / c.Int16ul,
    "drop" / c.Int16ul,
    "measure" / _choice((None, *MEASURES)),
    "size" / _optional(c.ExprAdapter(c.Int16ul[2], lambda sides, _: tuple(sides), lambda sides, _: sides)),
    "crop" / c.Float64l,
    "lighting" / _choice(LIGHTINGS),
    "grey" / c.Flag,
    "unit_length" / c.Flag,
    "discriminant" / _optional(c.Flag),
    "threshold" / _optional(c.Float64l),
)
_LAYOUT = c.Struct(
    c.Const(_VERSION, c.Byte),
    "settings" / _SETTINGS,
    "height" / c.Int16ul,
    "width" / c.Int16ul,
    "channels" / c.OneOf(c.Byte, (1, 3)),
    "count" / c.Int16ul,
    "fitted_on" / c.Int32ul,
    "spreads" / c.Bytes(4 * c.this["count"]),
    "mean" / c.Bytes(4 * c.this.height * c.this.width * c.this.channels),
    "directions" / c.Bytes(c.this["count"] * c.this.height * c.this.width * c.this.channels),
    c.Terminated,
)


@dataclass(frozen=True, eq=False)
class Projection:
    preparation: Preparation
    mean: Singles
    """(D,)."""
    directions: NDArray[np.int8]
    """(K, D): the components, each scaled to fill 8 bits."""
    spreads: Floats
    """(K,): the root mean square of each coefficient."""
    fitted_on: int

    @classmethod
    def fit(cls, preparation: Preparation, vectors: Sequence[Singles]) -> Self:
        """With no vectors to learn from, there are no components."""
        matrix = np.array(vectors or [np.zeros(math.prod(preparation.shape), np.float32)], np.float32)
        mean, components, spreads = fit_components(matrix, preparation.settings)
        directions = np.rint(components * (MAX_CODE / np.abs(components).max(axis=1, keepdims=True)))
        stored_spreads = spreads.astype(np.float32).astype(np.float64)
        return cls(
            preparation, mean.astype(np.float32), directions.astype(np.int8), stored_spreads, len(vectors)
        )

    @property
    def settings(self) -> Settings:
        return self.preparation.settings

    @cached_property
    def components(self) -> Floats:
        return self.directions / np.linalg.norm(self.directions, axis=1, keepdims=True)

    @cached_property
    def steps(self) -> Floats:
        """(K,). Halfway to whitening, so that 8 bits serve the Euclidean and the whitened measures alike."""
        return np.sqrt(self.spreads)

    def rows(self, vectors: Singles) -> Rows:
        """Each row has its own scale, so no later member, however unusual, is clipped."""
        values = (vectors - self.mean) @ self.components.T / self.steps
        largest = np.abs(values).max(axis=1, initial=np.finfo(float).tiny)
        rows = np.empty((len(values), len(self.spreads) + 1), np.int8)
        rows[:, -1] = np.ceil(_EXPONENTS_PER_OCTAVE * np.log2(largest / MAX_CODE)).clip(-127, 127)
        rows[:, :-1] = np.rint(values / row_scales(rows)[:, None]).clip(-MAX_CODE, MAX_CODE)
        return rows

    def coefficients(self, rows: Rows) -> Floats:
        return rows[:, :-1] * self.steps * row_scales(rows)[:, None]

    @cached_property
    def in_grey(self) -> GreyView:
        return GreyView(self.mean, self.components, self.spreads)

    def facts(self) -> dict[str, Any]:
        return self.preparation.facts() | {
            "components": len(self.spreads),
            "measure": self.settings.measure or "euclidean to search, cosine to identify",
            "fitted_on": self.fitted_on,
            "bytes_per_member": len(self.spreads) + 1,
            "projection_bytes": len(self.to_bytes()),
        }

    def to_bytes(self) -> bytes:
        fields = dict(zip(("height", "width", "channels"), self.preparation.shape, strict=True))
        return _LAYOUT.build(
            fields
            | {
                "settings": dataclasses.asdict(self.settings),
                "count": len(self.spreads),
                "fitted_on": self.fitted_on,
                "spreads": self.spreads.astype("<f4").tobytes(),
                "mean": self.mean.astype("<f4").tobytes(),
                "directions": self.directions.tobytes(),
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            stored = _LAYOUT.parse(data)
            settings = Settings(**{field.name: stored.settings[field.name] for field in _SETTINGS.subcons})
            check_size(stored.width, stored.height)
        except (c.ConstructError, OptionError) as error:
            raise DamagedFileError("its settings break the format, or are of a newer version") from error
        shape = (stored.height, stored.width, stored.channels)
        mean, spreads = np.frombuffer(stored.mean, "<f4"), np.frombuffer(stored.spreads, "<f4")
        directions = np.frombuffer(stored.directions, np.int8).reshape(len(spreads), math.prod(shape))
        if not (
            len(spreads) <= settings.components
            and (np.abs(mean) <= 256).all()
            and ((spreads > 0) & (spreads <= 256)).all()
            and directions.any(axis=1).all()
        ):
            raise DamagedFileError("its projection holds impossible values")
        return cls(Preparation(settings, shape), mean, directions, spreads.astype(float), stored.fitted_on)


def fit_components(vectors: Singles, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """The (D,) origin, (K, D) components and (K,) root mean square coefficients."""
    if settings.centred:
        pca = fit_pca(vectors, settings.components)
        return pca.mean, pca.components, np.sqrt(pca.eigenvalues)
    lsi = fit_lsi(vectors, settings.components)
    return np.zeros(vectors.shape[1]), lsi.components, lsi.singular_values / math.sqrt(len(vectors))


def row_scales(rows: Rows) -> Floats:
    return np.exp2(rows[:, -1] / _EXPONENTS_PER_OCTAVE)


def sample_of(total: int, most: int) -> Integers:
    """Up to `most` numbers below `total`, shuffled. Even spacing could lock on to a period."""
    return np.random.default_rng(0).choice(total, min(total, most), replace=False)
