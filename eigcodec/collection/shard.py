"""Decoding the members of one .eiga file."""

from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray

from eigcodec.codec.decoder import decode_body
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
from eigcodec.format.eiga.cache import Cache
from eigcodec.format.eiga.layout import SOURCE, Form
from eigcodec.format.eiga.reader import Reader, Record
from eigcodec.format.layout import Layout
from eigcodec.format.limits import check_metadata_size
from eigcodec.format.naming import named
from eigcodec.images.picture import Picture
from eigcodec.transform import Pixels, ReferenceCoder

Result = TypeVar("Result")

_ANCHOR_CACHE_BYTES = 128 << 20
_ARRAY_BYTES = 256


class Shard:
    """Errors from `array`, `picture` and `content` name the file and the member."""

    def __init__(self, reader: Reader, name: str) -> None:
        self.reader = reader
        self.name = name
        self._bases: dict[int, Basis | EigError] = {}
        self._guide_limits: dict[int, int] = {}
        self._anchors: Cache[int, Pixels] = Cache(_ANCHOR_CACHE_BYTES)

    def array(self, number: int) -> NDArray[Any]:
        """As `Picture.to_array` gives it, but without reading any metadata. It may be read-only."""
        try:
            record = self.reader.record(number)
            layout = layout_of(record.form.description)
            return Picture(self._samples(record, layout), layout.mode).to_array()
        except EigError as error:
            raise self._naming(error, number) from None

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
            return decode_body(layout, body, basis, self._references(record, layout, basis))
        anchor = self._anchors.get(record.number)
        return decode_body(layout, body, basis) if anchor is None else anchor

    def _references(self, record: Record, layout: Layout, basis: Basis) -> list[Pixels]:
        if record.form.basis not in self._guide_limits:  # Checking a protocol is as slow as a small decode.
            self._guide_limits[record.form.basis] = most_guides(basis)
        if len(record.guides) > self._guide_limits[record.form.basis] or not may_be_guided(layout):
            raise DamagedFileError("it has guides that it cannot use")
        references = [self._anchor(guide) for guide in record.guides]
        shape = (layout.height, layout.width, len(layout.mode))
        if any(reference.shape != shape for reference in references):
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
                pixels = self._samples(record, layout)
            except DamagedFileError as error:
                raise type(error)(f"its guide {self.member_name(number)} is damaged: {error}") from None
            pixels.flags.writeable = False
            self._anchors.put(number, pixels, pixels.nbytes + _ARRAY_BYTES)
        return pixels

    def member_name(self, number: int) -> str:
        """Its number stands in if its name is lost."""
        try:
            return self.reader.name(number)
        except DamagedFileError:
            return f"member-{number}"

    def _naming(self, error: EigError, number: int) -> EigError:
        return named(error, f"{self.name}: {self.member_name(number)}")


def most_guides(basis: Basis) -> int:
    coder = basis.coder
    return coder.max_references if isinstance(coder, ReferenceCoder) else 0


def may_be_guided(layout: Layout) -> bool:
    return layout.mode in GUIDED_MODES and layout.layers > 0 and layout.tile_size is None
