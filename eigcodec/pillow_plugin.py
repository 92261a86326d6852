"""`Image.open` and `save` for .eig files. The codec is imported when pixels are first needed."""

from __future__ import annotations

import contextlib
import os
from typing import IO, TYPE_CHECKING, Any

from PIL import Image, ImageFile

from eigcodec.errors import EigError, UnsupportedImageError
from eigcodec.forking import cached_property, module
from eigcodec.format import EIG_MAGIC
from eigcodec.images.metadata import NO_METADATA, Metadata, exif_orientation, metadata_from_info
from eigcodec.images.modes import RAW_MODES, transparency_info

if TYPE_CHECKING:
    from eigcodec.format.eig import Header

_RATE_OPTIONS = ("quality", "psnr", "max_bytes", "max_error", "lossless")
_METADATA_OPTIONS = frozenset({"icc_profile", "exif", "xmp", "dpi"})


class EigImageFile(ImageFile.ImageFile):
    format = "EIG"
    format_description = "eigcodec image"

    _header: Header
    _reduce = 1

    def _open(self) -> None:
        name = self.filename or getattr(self.fp, "name", None)
        self._path = os.fsdecode(name) if name and not isinstance(name, int) else None
        try:
            header = self._header = module("eigcodec.format.eig").read_header(self.fp)
        except EigError as error:
            from eigcodec.format.naming import named

            raise named(error, self._path) from None
        layout = header.layout
        self._size = layout.width, layout.height
        self._mode = layout.mode
        if layout.palette is not None:
            from PIL import ImagePalette

            self.palette = ImagePalette.raw("RGB", layout.palette)
        if header.profile_in_basis:
            del self.info
        elif header.metadata is not NO_METADATA or layout.transparency is not None:
            self.info = self._header_info()

    @cached_property
    def info(self) -> dict[Any, Any]:  # type: ignore[override]
        """Only reached where the basis holds the ICC profile, so that opening needs no basis."""
        from eigcodec.format.lookup import find_basis

        info = self._header_info()
        with contextlib.suppress(EigError):  # `load` reports a missing basis.
            info["icc_profile"] = find_basis(self._header.basis_id, self._path).profile
        return info

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> tuple[str, tuple[Any, ...]] | None:
        """Decode only those layers of a progressive file that an image of at least `size` needs."""
        if size is None or self._im is not None or self._reduce > 1:
            return None
        width, height = self.size
        ratio = min(width // max(size[0], 1), height // max(size[1], 1))
        layers_to_skip = min(ratio.bit_length(), self._header.layout.layers) - 1
        if layers_to_skip < 1:
            return None
        reduce = self._reduce = 1 << layers_to_skip
        self._size = -(-width // reduce), -(-height // reduce)
        return self.mode, (0, 0, width / reduce, height / reduce)

    def load(self) -> Any:
        if self._im is None:
            self._decode()
        return Image.Image.load(self)

    def verify(self) -> None:
        """Check every checksum, and that the basis is there, without decoding."""
        from eigcodec.format.reader import verify

        file = self._rewound()
        try:
            verify(file, near=self._path)
        finally:
            self._release(file)

    def _decode(self) -> None:
        file, mode, size = self._rewound(), self._mode, self._size
        samples, header, basis = module("eigcodec.codec").decode_samples(
            file, None, self._path, self._reduce, None, False, None, self._header
        )
        self._release(file)
        if header.profile_in_basis:
            self.info["icc_profile"] = basis.profile
        # What `frombytes` does, in a third of its time.
        pixels = Image.core.new(mode, size)
        unpacker = Image.core.raw_decoder(mode, RAW_MODES.get(mode, mode))
        unpacker.setimage(pixels, (0, 0, *size))
        unpacker.decode(samples)
        self._im, self.readonly = pixels, 0

    def _header_info(self) -> dict[Any, Any]:
        layout = self._header.layout
        return self._header.metadata.to_info() | transparency_info(layout.mode, layout.transparency)

    def _rewound(self) -> IO[bytes]:
        if self.fp is None:
            raise EigError("the image's file has been closed: open it again")
        self.fp.seek(0)
        return self.fp

    def _release(self, file: IO[bytes]) -> None:
        if self._exclusive_fp:
            file.close()
        self.fp = None


def _save(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    codec, options = module("eigcodec.codec"), image.encoderinfo
    rate = codec.Rate(**{name: options[name] for name in _RATE_OPTIONS if name in options})
    read_picture = module("eigcodec.images.reading").read_picture
    picture = read_picture(image, options.get("frame"))
    if "transparency" in options:
        keyed = picture.to_image()
        keyed.info = {"transparency": options["transparency"]}
        picture = picture._replace(transparency=read_picture(keyed).transparency)
    if picture.metadata is not NO_METADATA or not _METADATA_OPTIONS.isdisjoint(options):
        picture = picture._replace(
            metadata=_metadata_to_save(picture.metadata, options).suited_to(picture.mode)
        )
    basis, effort = options.get("basis"), options.get("effort", "default")
    file.write(
        codec.encode_picture(
            picture, basis, rate, effort, options.get("embed", False), options.get("threads")
        )
    )


def _metadata_to_save(own: Metadata, options: dict[str, Any]) -> Metadata:
    """As with Pillow's other formats, EXIF and XMP are saved only when passed. The look is always kept."""
    passed, kept = metadata_from_info(options), own.stripped()
    metadata = kept._replace(
        icc=passed.icc or kept.icc, exif=passed.exif, xmp=passed.xmp, dpi=passed.dpi or kept.dpi
    )
    if passed.exif is None:
        return metadata
    stated = exif_orientation(passed.exif)
    return metadata._replace(orientation=stated) if stated else metadata.oriented(own.orientation)


def _save_all(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    if getattr(image, "n_frames", 1) > 1 or image.encoderinfo.get("append_images"):
        raise UnsupportedImageError("an .eig file holds one frame: save each by itself, or pack an archive")
    _save(image, file, filename)


Image.register_open(EigImageFile.format, EigImageFile, lambda prefix: prefix.startswith(EIG_MAGIC))
# Pillow asks its formats in turn, which takes longer than decoding a tiny image. Some have no magic number.
Image.ID.insert(0, Image.ID.pop(Image.ID.index(EigImageFile.format)))
Image.register_save(EigImageFile.format, _save)
Image.register_save_all(EigImageFile.format, _save_all)
Image.register_extension(EigImageFile.format, ".eig")
Image.register_mime(EigImageFile.format, "image/x-eig")
