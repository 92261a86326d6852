"""What a member's form and record hold, both ways: a coded picture with its metadata, or a source file."""

import functools
import hashlib
import io
from collections.abc import Iterable
from typing import NamedTuple

from PIL import Image

from eigcodec.errors import DamagedFileError, UnsupportedImageError
from eigcodec.forking import loading
from eigcodec.format.eig import join_streams, split_streams
from eigcodec.format.eiga.layout import CODED, SOURCE, Extent, Form
from eigcodec.format.eiga.parity import Buffer
from eigcodec.format.layout import Layout
from eigcodec.format.limits import check_pixels
from eigcodec.format.records import metadata_from_bytes, metadata_to_bytes
from eigcodec.images.metadata import Metadata
from eigcodec.images.picture import Picture
from eigcodec.images.reading import open_image, read_picture

SOURCE_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "JPEG2000", "TIFF"]
"""The only decoders of Pillow's that an archive can reach."""
GUIDED_MODES = ("L", "RGB")

_MOST_METADATA_IN_A_FORM = 255


class Content(NamedTuple):
    """A member's picture as it is stored, but not yet tied to a place in any archive."""

    storage: int
    description: bytes
    body: bytes
    metadata: bytes = b""
    profile: bytes | None = None

    @property
    def size(self) -> int:
        """Without the profile, which members share."""
        return len(self.body) + len(self.metadata)

    def identity(self, basis_digest: bytes, guides: Iterable[bytes] = ()) -> bytes:
        """Equal for members that decode alike from the same bytes, given their guides' identities."""
        parts = [self.description, self.body, self.metadata, self.profile or b"", *guides]
        parts += [] if self.storage == SOURCE else [basis_digest]
        digest = hashlib.blake2b(repr((self.storage, *map(len, parts))).encode(), digest_size=16)
        for part in parts:
            digest.update(part)
        return digest.digest()

    def placed(self, basis: int, profile: Extent) -> tuple[Form, bytes]:
        """Short metadata, such as a DPI, goes in the form, so that a page stores it once."""
        if len(self.metadata) <= _MOST_METADATA_IN_A_FORM:
            return Form(self.storage, basis, self.description, profile, self.metadata), self.body
        form = Form(self.storage, basis, self.description, profile, None)
        return form, join_streams([self.metadata, self.body])


def coded_content(layout: Layout, body: bytes, metadata: Metadata) -> Content:
    return Content(CODED, _describe(layout), body, _metadata_bytes(metadata._replace(icc=None)), metadata.icc)


def source_content(layout: Layout, data: bytes) -> Content:
    """`layout` is that of the coded form which the file's own bytes have beaten."""
    return Content(
        SOURCE, _describe(Layout(layout.width, layout.height, layout.mode, 0, 0, layout.bits)), data
    )


def picture_digests(picture: Picture) -> tuple[int, bytes]:
    """The fingerprint of its samples, and a digest of everything, which is equal for exact duplicates."""
    samples = picture.samples
    digest = hashlib.sha256(samples.astype(samples.dtype.newbyteorder("<"), copy=False).data)
    fingerprint = int.from_bytes(digest.digest()[:2], "little")
    digest.update(repr((samples.shape, *picture[1:])).encode())
    return fingerprint, digest.digest()[:16]


def split_record(form: Form, record: Buffer) -> tuple[bytes, bytes]:
    """The metadata and the body."""
    if form.metadata is not None:
        return form.metadata, bytes(record)
    metadata, body = split_streams(bytes(record), 2)
    return metadata, body


def metadata_of(content: Content) -> Metadata:
    metadata = metadata_from_bytes(content.metadata)
    return metadata._replace(icc=content.profile) if content.profile else metadata


def read_source(layout: Layout, data: bytes) -> Picture:
    """Decode a kept file, to the mode that it would have had if it had been coded."""
    check_pixels(layout.width, layout.height)
    _load_pillow_plugins()
    try:
        with open_image(io.BytesIO(data), "its kept file", SOURCE_FORMATS) as image:
            if image.width * image.height != layout.width * layout.height:
                raise DamagedFileError("its kept file is not of the size that the index gives")
            picture = read_picture(image)
    except UnsupportedImageError as error:
        raise DamagedFileError(str(error)) from error
    picture = picture if picture.mode == layout.mode else picture.expanded()
    if (*picture.size, picture.mode) != layout[:3]:
        raise DamagedFileError("its kept file is not of the size and mode that the index gives")
    return picture


@functools.cache
def _load_pillow_plugins() -> None:
    with loading:
        Image.init()


# A collection has few of each, and construct takes longer over one than decoding a member does.
layout_of = functools.lru_cache(maxsize=4096)(Layout.from_bytes)
_describe = functools.lru_cache(maxsize=4096)(Layout.to_bytes)
_metadata_bytes = functools.lru_cache(maxsize=4)(metadata_to_bytes)
