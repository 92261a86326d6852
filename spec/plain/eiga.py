"""eiga.md: the members of an archive. Columns are skipped, since no member needs one."""

import binascii
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import zstandard

from . import eig
from .conventions import (
    Array,
    Fields,
    InvalidError,
    ceil_divide,
    crc32,
    expand_frame,
    require,
    require_version_1,
)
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
    fingerprint: int
    form: Form
    links: list[int]
    record: bytes

    def body(self) -> bytes:
        payload, check = Fields(self.record[:-2]), int.from_bytes(self.record[-2:], "big")
        require(binascii.crc_hqx(payload.data, 0xFFFF) == check, "a record fails its check")
        if not self.form.has_metadata:
            payload.take(payload.number())
        return payload.rest()


@dataclass(frozen=True)
class Page:
    members: int
    offset: int
    index_size: int
    names_size: int


class Archive:
    """`builtin` holds the built-in bases."""

    def __init__(self, data: bytes, builtin: Sequence[Basis]) -> None:
        self.data, self.builtin = data, builtin
        catalogue_extent = read_header(data)
        catalogue = self.section(catalogue_extent)
        self.bases = [self.read_basis(catalogue) for _ in range(catalogue.unsigned(4))]
        segments = [(catalogue.unsigned(4), read_extent(catalogue)) for _ in range(catalogue.unsigned(4))]
        for _ in range(catalogue.unsigned(4)):
            skip_column(catalogue)
        catalogue.take(catalogue.unsigned(2))  # The recipe.
        catalogue.take(8)  # The dead bytes.

        require(sum(count for count, _ in segments) < 1 << 31, "the archive has too many members")
        extents = [*(directory for _, directory in segments), catalogue_extent]
        for (offset, size), (following, _) in pairwise(extents):
            require(size, "a segment has no pages")
            require(offset + size <= following, "a directory overlaps or follows what must come after it")
        self.members: list[Member] = []
        for count, directory in segments:
            for page in read_directory(self.section(directory), count):
                self.read_page(page)
        for member in self.members:
            self.check_links(member)

    def section(self, extent: tuple[int, int]) -> Fields:
        offset, size = extent
        return Fields(mend(Fields(self.data[offset:]).take(size)))

    def read_basis(self, catalogue: Fields) -> Basis:
        digest, extent = catalogue.take(32), read_extent(catalogue)
        candidates = [read_basis(self.section(extent).rest())] if extent[1] else list(self.builtin)
        return with_parent(eig.find_basis(candidates, lambda other: other == digest), self.builtin)

    def read_page(self, page: Page) -> None:
        vectors, tail = read_vectors(self.section((page.offset, page.index_size)).rest(), 6)
        form, label, size, link_count, link, form_size = vectors
        tail.take(4)  # The CRC-32 of the page's records.
        require(len(form_size) <= page.members, "a page has more forms than members")
        require(all(length <= 4096 for length in form_size), "a form is too long")
        forms = [read_form(Fields(tail.take(length))) for length in form_size]
        labels = split_at_zeros(tail.rest())
        require(len(labels) <= 1024, "a page has too many labels")
        names_extent = (page.offset + page.index_size, page.names_size)
        (fingerprints,), tail = read_vectors(self.section(names_extent).rest(), 1)
        names = split_at_zeros(tail.rest())

        for values in (form, label, size, link_count, fingerprints, names):
            require(len(values) == page.members, "a page does not have one value for each member")
        require(max(form) < len(forms), "a member's form does not exist")
        require(max(label) <= len(labels), "a member's label does not exist")
        require(max(link_count) <= 8, "a member has too many links")
        require(sum(link_count) == len(link), "a page's links do not add up")
        require(sum(size) <= page.offset, "a record starts before the file")

        records = Fields(self.data[page.offset - sum(size) : page.offset])
        distances = (value // 2 if value % 2 == 0 else -(value + 1) // 2 for value in link)
        for i in range(page.members):
            links = [len(self.members) + next(distances) for _ in range(link_count[i])]
            own_label = labels[label[i] - 1] if label[i] else None
            record = records.take(size[i])
            self.members.append(Member(names[i], own_label, fingerprints[i], forms[form[i]], links, record))

    def check_links(self, member: Member) -> None:
        """The rules of the member's storage. Those of guides are checked when it is decoded."""
        require(all(0 <= link < len(self.members) for link in member.links), "a link leads to no member")
        if member.form.storage == DUPLICATE:
            require(not member.record, "a duplicate has a record")
            require(len(member.links) == 1, "a duplicate does not have one link")
            require(self.members[member.links[0]].form.storage != DUPLICATE, "a duplicate leads to another")
        elif member.form.storage != CODED:
            require(not member.links, "a kept file or a recoded member has links")

    def original(self, number: int) -> Member:
        """A member, or the one that it duplicates."""
        require(0 <= number < len(self.members), "a member does not exist")
        member = self.members[number]
        return self.members[member.links[0]] if member.form.storage == DUPLICATE else member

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
            require_version_1(copy[4], "archive")
            return read_extent(Fields(copy[5:]))
    raise InvalidError("not an .eiga file, or both copies of its header are damaged")


def skip_column(catalogue: Fields) -> None:
    catalogue.take(catalogue.unsigned(1))  # The name.
    catalogue.take(catalogue.unsigned(1))  # The type.
    catalogue.take(4 + 12)  # The width and the settings.
    catalogue.take((4 + 12) * catalogue.unsigned(4))  # The chunks.


def read_directory(directory: Fields, members: int) -> list[Page]:
    pages = []
    while directory.left():
        pages.append(Page(*(directory.unsigned(size) for size in (2, 8, 4, 4))))
    require(1 <= len(pages) <= 1024, "a segment has no pages, or too many")
    require(all(1 <= page.members <= 1024 for page in pages), "a page has no members, or too many")
    require(all(a.offset < b.offset for a, b in pairwise(pages)), "the pages' offsets do not rise")
    require(sum(page.members for page in pages) == members, "a segment's pages do not add up")
    return pages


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


def split_at_zeros(data: bytes) -> list[bytes]:
    *ended, rest = data.split(b"\0")
    require(not rest, "a name or a label lacks its zero byte")
    return ended


def read_form(form: Fields) -> Form:
    storage, basis = form.unsigned(1), form.unsigned(2)
    require(storage <= RECODED, "a member's storage is unknown")
    description = Fields(form.take(form.unsigned(2)))
    read_extent(form)  # The ICC profile.
    has_metadata = form.left() > 0
    if has_metadata:
        form.take(form.unsigned(1))
    image = None if storage == DUPLICATE else eig.read_description(description)
    return Form(storage, basis, image, has_metadata)
