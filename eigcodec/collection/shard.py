"""Decoding the members of one .eiga file."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigcodec.codec.decoder import decode_body
from eigcodec.codec.samples import sample_type
from eigcodec.collection.records import (
    GUIDED_MODES,
    Content,
    layout_of,
    metadata_of,
    read_source,
    split_record,
)
from eigcodec.errors import DamagedBasisError, DamagedFileError, EigError, MissingBasisError
from eigcodec.format import eigb
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.eig import split_streams
from eigcodec.format.eiga.cache import Cache
from eigcodec.format.eiga.layout import SOURCE, Form
from eigcodec.format.eiga.reader import Reader, Record
from eigcodec.format.layout import MAX_TILE_PIXELS, Layout
from eigcodec.format.limits import check_metadata_size, check_pixels
from eigcodec.format.naming import named
from eigcodec.images.modes import CHANNELS
from eigcodec.images.picture import Picture, as_array
from eigcodec.transform import Pixels, ReferenceCoder, Shape

Result = TypeVar("Result")

_ANCHOR_CACHE_BYTES = 128 << 20
_ARRAY_BYTES = 256
_CACHED_FORMS = 1024


class Shard:
    """Errors from `array`, `blank`, `picture` and `content` name the file and the member."""

    def __init__(self, reader: Reader, name: str) -> None:
        self.reader = reader
        self.name = name
        self._bases: dict[int, Basis | EigError] = {}
        self._guide_limits: dict[int, int] = {}
        self._anchors: Cache[int, Pixels] = Cache(_ANCHOR_CACHE_BYTES)
        self._whole = functools.lru_cache(_CACHED_FORMS)(self._coded_whole)

    def array(self, number: int) -> NDArray[Any]:
        """As `Picture.to_array` gives it, but without reading any metadata. It may be read-only."""
        try:
            record = self.reader.record(number)
            layout = layout_of(record.form.description)
            return as_array(self._samples(record, layout), layout.mode)
        except EigError as error:
            raise self._naming(error, number) from None

    def blank(self, number: int) -> NDArray[Any]:
        """An unfilled array of the shape and type that `array` would give."""
        try:
            layout = layout_of(self.reader.record(number).form.description)
            check_pixels(layout.width, layout.height)
        except EigError as error:
            raise self._naming(error, number) from None
        return as_array(np.empty(_shape(layout), sample_type(layout)), layout.mode)

    def fill(self, out: NDArray[Any], members: Mapping[int, int]) -> Iterable[int]:
        """Decode members together, given the number of each by its row of a batch.

        Returns the rows that are left for `array`: those of another shape or kind, or all if one is
        damaged, since a coder that fails on many members does not say on which.
        """
        if out.dtype != np.uint8:
            return members
        out = out.reshape(*out.shape[:3], -1)
        try:
            records = list(map(self.reader.record, members.values()))
            anchors = self._gather({guide for record in records for guide in record.guides}, out.shape[1:])
            return self._decode_together(zip(members, records, strict=True), anchors, out)
        except EigError:
            return members

    def picture(self, number: int) -> Picture:
        content = self.content(number)
        try:
            layout = layout_of(content.description)
            if content.storage == SOURCE:
                return read_source(layout, content.body)
            samples = self._samples(self.reader.record(number), layout)
            return Picture(samples, layout.mode, layout.palette, layout.transparency, metadata_of(content))
        except EigError as error:
            raise self._naming(error, number) from None

    def content(self, number: int) -> Content:
        try:
            _, form, record, _ = self.reader.record(number)
            metadata, body = split_record(form, record)
            check_metadata_size(form.profile.size)
            profile = bytes(self.reader.section(form.profile, "its profile")) if form.profile.size else None
        except EigError as error:
            raise self._naming(error, number) from None
        return Content(form.storage, form.description, body, metadata, profile)

    def ask(self, question: Callable[..., Result], *arguments: Any) -> Result:
        """Call on the reader, with the file's name on any error."""
        try:
            return question(self.reader, *arguments)
        except EigError as error:
            raise named(error, self.name) from None

    def basis(self, number: int) -> Basis:
        if number not in self._bases:
            try:
                self._bases[number] = self._load_basis(number)
            except DamagedFileError as error:
                self._bases[number] = error  # Trying to mend it again for every member would take hours.
        basis = self._bases[number]
        if isinstance(basis, EigError):
            raise DamagedBasisError(str(basis))
        return basis

    def basis_for(self, form: Form) -> Basis:
        """A kept file has none of its own, so the built-in one would code it."""
        return builtin_basis() if form.storage == SOURCE else self.basis(form.basis)

    def _load_basis(self, number: int) -> Basis:
        digest, content = self.reader.stored_basis(number).digest, self.reader.basis_file(number)
        basis = builtin_basis() if content is None else Basis.from_bytes(bytes(content))
        if basis.digest == digest:
            return basis
        if content is None:
            raise MissingBasisError(
                f"it needs the built-in basis {eigb.short_id(digest)}, but this eigcodec has {basis.id}: "
                "use the release that packed it, or a later one"
            )
        raise DamagedBasisError(f"basis {eigb.short_id(digest)} is not the one that the archive holds")

    def _samples(self, record: Record, layout: Layout) -> NDArray[Any]:
        _, body = split_record(record.form, record.body)
        if record.form.storage == SOURCE:
            return read_source(layout, body).samples
        basis = self.basis(record.form.basis)
        if record.guides:
            return decode_body(layout, body, basis, self._references(record, layout, self._anchor))
        anchor = self._anchors.get(record.number)
        return decode_body(layout, body, basis) if anchor is None else anchor

    def _coded_whole(self, form: Form) -> tuple[Layout, Shape | None]:
        """The shape is None unless one call of the transform's coder gives the member as it is."""
        layout = layout_of(form.description)
        whole = (
            form.storage != SOURCE
            and may_be_guided(layout)
            and layout.width * layout.height <= MAX_TILE_PIXELS
            and self.basis(form.basis).coder.layer_count(_shape(layout)) == layout.layers
        )
        return layout, _shape(layout) if whole else None

    def _decode_together(
        self, records: Iterable[tuple[int, Record]], anchors: Mapping[int, Pixels], out: NDArray[np.uint8]
    ) -> list[int]:
        """Fill rows of (N, height, width, channels) with one call for each basis. Returns those left."""
        runs, left, shape = defaultdict(list), [], out.shape[1:]
        for row, record in records:
            number, form, body, guides = record
            layout, own_shape = self._whole(form)
            if own_shape != shape:
                left.append(row)
            elif not guides and (anchor := self._anchors.get(number)) is not None:
                out[row] = anchor
            else:
                layers = split_streams(split_record(form, body)[1], layout.layers)
                references = self._references(record, layout, anchors.__getitem__) if guides else ()
                runs[form.basis].append((row, layers, layout.level, references))
        for basis, run in runs.items():
            rows, streams, steps, all_references = zip(*run, strict=True)
            decoded = np.empty((len(run), *shape), np.uint8)
            self.basis(basis).coder.decode_many(streams, steps, all_references, decoded)
            out[list(rows)] = decoded
        return left

    def _gather(self, numbers: Iterable[int], shape: Sequence[int]) -> dict[int, Pixels]:
        """Anchors by number. Those that are not in the cache are decoded together."""
        anchors, missing = {}, []
        for number in sorted(numbers):
            if (pixels := self._anchors.get(number)) is None:
                missing.append(number)
            else:
                anchors[number] = pixels
        if missing:
            decoded = np.empty((len(missing), *shape), np.uint8)
            left = set(self._decode_together(enumerate(map(self.reader.guide, missing)), {}, decoded))
            for row, number in enumerate(missing):
                # A view would keep all the others in memory.
                anchors[number] = (
                    self._anchor(number) if row in left else self._keep(number, decoded[row].copy())
                )
        return anchors

    def _references(self, record: Record, layout: Layout, anchor: Callable[[int], Pixels]) -> list[Pixels]:
        basis = record.form.basis
        if basis not in self._guide_limits:  # Checking a protocol is as slow as a small decode.
            self._guide_limits[basis] = most_guides(self.basis(basis))
        if len(record.guides) > self._guide_limits[basis] or not may_be_guided(layout):
            raise DamagedFileError("it has guides that it cannot use")
        references, shape = list(map(anchor, record.guides)), _shape(layout)
        for reference in references:
            if reference.shape != shape:
                raise DamagedFileError("it has a guide of another size or mode")
        return references

    def _anchor(self, number: int) -> Pixels:
        pixels = self._anchors.get(number)
        if pixels is None:
            try:
                record = self.reader.guide(number)
                layout = layout_of(record.form.description)
                if layout.mode not in GUIDED_MODES or layout.tile_size is not None:
                    raise DamagedFileError("it is not a member that may guide others")
                pixels = self._keep(number, self._samples(record, layout))
            except DamagedFileError as error:
                raise type(error)(f"its guide {self.member_name(number)} is damaged: {error}") from None
        return pixels

    def _keep(self, number: int, anchor: Pixels) -> Pixels:
        anchor.flags.writeable = False
        return self._anchors.put(number, anchor, anchor.nbytes + _ARRAY_BYTES)

    def member_name(self, number: int) -> str:
        """Its number stands in if its name is lost."""
        try:
            return self.reader.name(number)
        except DamagedFileError:
            return f"member-{number}"

    def _naming(self, error: EigError, number: int) -> EigError:
        return named(error, f"{self.name}: {self.member_name(number)}")


def _shape(layout: Layout) -> Shape:
    return layout.height, layout.width, CHANNELS[layout.mode]


def most_guides(basis: Basis) -> int:
    coder = basis.coder
    return coder.max_references if isinstance(coder, ReferenceCoder) else 0


def may_be_guided(layout: Layout) -> bool:
    return layout.mode in GUIDED_MODES and layout.layers > 0 and layout.tile_size is None
