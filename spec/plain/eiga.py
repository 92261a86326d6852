"""eiga.md: the members of an archive. Columns are left unread, since no member needs one."""

import binascii
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zstandard

from . import eig
from .conventions import Array, Fields, InvalidError, ceil_divide, crc32, expand_frame, require
from .eigb import Basis, read_basis, with_parent

MAGIC = bytes.fromhex("89 45 47 41")
DUPLICATE, CODED, KEPT_FILE, RECODED = range(4)


@dataclass(frozen=True)
class Form:
    storage: int
    basis: int
    description: eig.Description | None
    has_metadata: bool


@dataclass(frozen=True)
class Member:
    name: bytes
    label: bytes | None
    form: Form
    links: list[int]
    record: bytes

    def body(self) -> bytes:
        payload, check = Fields(self.record[:-2]), int.from_bytes(self.record[-2:], "big")
        require(binascii.crc_hqx(payload.data, 0xFFFF) == check, "a record fails its check")
        if not self.form.has_metadata:
            payload.take(payload.number())
        return payload.rest()


class Archive:
    """`builtin` holds the built-in bases."""

    def __init__(self, data: bytes, builtin: Sequence[Basis]) -> None:
        self.data, self.builtin = data, builtin
        catalogue = self.section(read_header(data))
        self.bases = [self.read_basis(catalogue) for _ in range(catalogue.unsigned(4))]
        self.members: list[Member] = []
        for _ in range(catalogue.unsigned(4)):
            end = len(self.members) + catalogue.unsigned(4)
            directory = self.section(read_extent(catalogue))
            while directory.left():
                self.read_page(*(directory.unsigned(size) for size in (2, 8, 4, 4)))
            require(len(self.members) == end, "a segment's pages do not add up")

    def section(self, extent: tuple[int, int]) -> Fields:
        offset, size = extent
        return Fields(mend(Fields(self.data[offset:]).take(size)))

    def read_basis(self, catalogue: Fields) -> Basis:
        digest, extent = catalogue.take(32), read_extent(catalogue)
        candidates = [read_basis(self.section(extent).rest())] if extent[1] else list(self.builtin)
        return with_parent(eig.find_basis(candidates, lambda other: other == digest), self.builtin)

    def read_page(self, count: int, offset: int, index_size: int, names_size: int) -> None:
        vectors, tail = read_vectors(self.section((offset, index_size)).rest(), 6)
        form, label, size, link_count, link, form_size = vectors
        tail.take(4)  # The CRC-32 of the page's records.
        forms = [read_form(Fields(tail.take(length))) for length in form_size]
        labels = [None, *tail.rest().split(b"\0")[:-1]]
        _, tail = read_vectors(self.section((offset + index_size, names_size)).rest(), 1)
        names = tail.rest().split(b"\0")[:-1]
        require(all(len(v) == count for v in (form, label, size, link_count, names)), "a page has gaps")
        require(sum(link_count) == len(link) and sum(size) <= offset, "a page does not add up")
        require(all(f < len(forms) for f in form) and all(n < len(labels) for n in label), "a page has gaps")

        records = Fields(self.data[offset - sum(size) : offset])
        distances = (value // 2 if value % 2 == 0 else -(value + 1) // 2 for value in link)
        for i in range(count):
            links = [len(self.members) + next(distances) for _ in range(link_count[i])]
            self.members.append(
                Member(names[i], labels[label[i]], forms[form[i]], links, records.take(size[i]))
            )

    def original(self, number: int) -> Member:
        """A member, or the one that it duplicates."""
        require(0 <= number < len(self.members), "a member does not exist")
        member = self.members[number]
        if member.form.storage == DUPLICATE:
            require(len(member.links) == 1 and 0 <= member.links[0] < len(self.members), "a link is invalid")
            member = self.members[member.links[0]]
        return member

    def decode(self, number: int) -> Array | bytes:
        """A member's samples, or the bytes of a kept file."""
        member = self.original(number)
        return member.body() if member.form.storage == KEPT_FILE else self.samples(member)

    def samples(self, member: Member) -> Array:
        image = member.form.description
        if image is None or member.form.basis >= len(self.bases):
            raise InvalidError("a member has no description or no basis")
        references = [self.anchor(link, image) for link in member.links]
        body = Fields(member.body())
        lengths = [body.number() for _ in eig.stream_order(image)[:-1]]
        streams = [*(body.take(length) for length in lengths), body.rest()]
        return eig.decode_image(image, self.bases[member.form.basis], streams, references)

    def anchor(self, link: int, guided: eig.Description) -> Array:
        require(guided.mode in ("L", "RGB") and guided.layers, "this member cannot have guides")
        anchor = self.original(link)
        require(anchor.form.storage == CODED and not anchor.links, "a guide is not an anchor")
        for image in (guided, anchor.form.description):
            require(image and eig.TILES not in image.records, "guides and tiles do not go together")
            alike = image and (image.width, image.height, image.mode) == (
                guided.width,
                guided.height,
                guided.mode,
            )
            require(alike, "a guide has another size or mode")
        return np.atleast_3d(self.samples(anchor)).astype(np.int64)


def read_extent(fields: Fields) -> tuple[int, int]:
    return fields.unsigned(8), fields.unsigned(4)


def read_header(data: bytes) -> tuple[int, int]:
    """The catalogue's extent."""
    for copy in (data[:21], data[21:42]):
        if copy[:4] == MAGIC and crc32(copy[:17]) == int.from_bytes(copy[17:], "little"):
            require(copy[4] == 1, "the archive is of another version")
            return read_extent(Fields(copy[5:]))
    raise InvalidError("not an .eiga file, or both copies of its header are damaged")


def mend(section: bytes) -> bytes:
    """A section's content."""

    def is_right(b: Array) -> bool:
        return crc32(b[:-4].tobytes()) == int.from_bytes(b[-4:].tobytes(), "little")

    require(len(section) >= 5, "a section is too short")
    w = ceil_divide(len(section), 65)
    b, parity = np.frombuffer(section[:-w], np.uint8), np.frombuffer(section[-w:], np.uint8)
    if is_right(b):
        return b[:-4].tobytes()
    e = parity ^ np.array([np.bitwise_xor.reduce(b[j::w]) for j in range(w)])
    for start in range(0, len(b), ceil_divide(w, 2)):
        copy, i = b.copy(), np.arange(start, min(start + w, len(b)))
        copy[i] ^= e[i % w]
        if is_right(copy):
            return copy[:-4].tobytes()
    raise InvalidError("a section is damaged beyond mending")


def read_vectors(frame: bytes, number: int) -> tuple[list[list[int]], Fields]:
    """The vectors and the tail."""
    try:
        size = zstandard.frame_content_size(frame)
    except zstandard.ZstdError as error:
        raise InvalidError("a Zstandard frame is damaged") from error
    require(0 <= size <= 8_519_680, "a page is too large, or does not state its size")
    content = Fields(expand_frame(frame, size))
    vectors = []
    for count, width in [(content.unsigned(2), content.unsigned(1)) for _ in range(number)]:
        require(width <= 4, "a vector is too wide")
        planes = [content.take(count) for _ in range(width)]
        vectors.append([sum(plane[i] << (8 * p) for p, plane in enumerate(planes)) for i in range(count)])
    return vectors, content


def read_form(form: Fields) -> Form:
    storage, basis = form.unsigned(1), form.unsigned(2)
    require(storage <= RECODED, "a member's storage is unknown")
    description = Fields(form.take(form.unsigned(2)))
    read_extent(form)  # The ICC profile.
    image = None if storage == DUPLICATE else eig.read_description(description)
    return Form(storage, basis, image, has_metadata=form.left() > 0)
