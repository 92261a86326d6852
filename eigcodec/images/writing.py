"""Pictures leave in other formats, but never in one that would drop their alpha or their depth."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import IO, Any, NamedTuple

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.files import StrPath, atomic_write
from eigcodec.images.metadata import EXIF_ERRORS, PNG_XMP_KEY, Metadata, descriptive_tags
from eigcodec.images.modes import ALPHA_MODES
from eigcodec.images.picture import Picture, samples_of


class _Format(NamedTuple):
    suffixes: str
    modes: str
    metadata: str = ""
    options: dict[str, Any] = {}  # noqa: RUF012


_FORMATS = {
    "PNG": _Format(".png", "1 L LA P RGB RGBA I;16", "icc exif xmp dpi gamma chromaticity srgb"),
    "TIFF": _Format(".tif .tiff", "1 L LA P RGB RGBA CMYK I;16", "icc exif xmp dpi"),
    "JPEG": _Format(".jpg .jpeg", "L RGB CMYK", "icc exif xmp dpi", {"quality": 95, "subsampling": 0}),
    "WEBP": _Format(".webp", "RGB RGBA", "icc exif xmp", {"lossless": True, "exact": True}),
    "AVIF": _Format(".avif", "L RGB RGBA", "icc exif xmp", {"quality": 95, "subsampling": "4:4:4"}),
    "JPEG2000": _Format(".jp2", "L LA RGB RGBA I;16"),
    "PPM": _Format(".ppm .pgm .pbm .pnm", "1 L RGB I;16"),
    "BMP": _Format(".bmp", "1 L P RGB", "dpi"),
    "GIF": _Format(".gif", "1 L P", "", {"optimize": False}),
    "TGA": _Format(".tga", "L LA RGB RGBA"),
    "QOI": _Format(".qoi", "RGB RGBA"),
}
_BY_SUFFIX = {suffix: name for name, entry in _FORMATS.items() for suffix in entry.suffixes.split()}
_TITLES = {
    "icc": "ICC profile",
    "exif": "EXIF",
    "xmp": "XMP",
    "dpi": "DPI",
    "gamma": "gamma",
    "chromaticity": "chromaticities",
}
_PNG_SCALE = 100_000


def default_suffix(mode: str) -> str:
    """Of a common format that holds all of a picture in this mode."""
    return ".tif" if mode == "CMYK" else ".png"


def format_for(suffix: str) -> str:
    """Pillow's name for the format that a file's suffix asks for."""
    if suffix.lower() not in _BY_SUFFIX:
        problem = f"cannot write {suffix} files" if suffix else "the output's name has no extension"
        raise OptionError(f"{problem}: use one of {' '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX[suffix.lower()]


def write_picture(
    picture: Picture, path: StrPath, overwrite: bool = False, format: str | None = None, *, sync: bool = True
) -> None:
    """Write atomically, in the format of the path's suffix unless one is named."""
    format = format or format_for(Path(path).suffix)
    fitted = _fitted(picture, format)
    with atomic_write(path, overwrite, sync=sync) as file:
        _save(fitted, file, format)


def picture_bytes(picture: Picture, format: str) -> bytes:
    buffer = io.BytesIO()
    _save(_fitted(picture, format), buffer, format)
    return buffer.getvalue()


def metadata_left_out(picture: Picture, format: str) -> list[str]:
    """In words, the metadata that the format has no place for."""
    kept, fields = _FORMATS[format].metadata.split(), picture.metadata._asdict()
    return [title for name, title in _TITLES.items() if fields[name] is not None and name not in kept]


def _fitted(picture: Picture, format: str) -> Picture:
    """The picture in a mode that the format holds, looking exactly the same."""
    original = picture
    if "exif" not in _FORMATS[format].metadata:
        picture = picture.upright()
    if not _holds(format, picture):
        picture = picture.expanded()
    if not _holds(format, picture) and picture.mode in ("L", "LA"):
        mode = picture.mode.replace("L", "RGB")
        samples = samples_of(picture.to_image().convert(mode))
        picture = Picture(samples, mode, metadata=picture.metadata.suited_to(mode))
    if not _holds(format, picture):
        raise UnsupportedImageError(
            f"{format} cannot hold the image's {_beyond(format, original)}: "
            f"write {default_suffix(original.mode)} instead"
        )
    return picture


def _holds(format: str, picture: Picture) -> bool:
    if picture.mode not in _FORMATS[format].modes.split():
        return False
    if picture.transparency is None or format == "PNG":
        return True
    one_clear_entry = isinstance(picture.transparency, bytes) and picture.transparency.strip(b"\xff") == b"\0"
    return format == "GIF" and one_clear_entry


def _beyond(format: str, picture: Picture) -> str:
    if picture.mode == "I;16" and "I;16" not in _FORMATS[format].modes:
        return "16-bit depth"
    if picture.mode in ALPHA_MODES or picture.transparency is not None:
        return "alpha (transparency)"
    return f"{picture.mode} colours"


def _save(picture: Picture, file: IO[bytes], format: str) -> None:
    image, metadata = picture.to_image(), picture.metadata
    options = metadata.to_info()
    try:
        if format == "PNG":
            options["pnginfo"] = _png_chunks(metadata)
        elif format == "TIFF":
            options["exif"] = _tiff_tags(image).tobytes()
        image.save(file, format, **options, **_FORMATS[format].options)
    except (*EXIF_ERRORS, RuntimeError) as error:
        if getattr(error, "errno", None):
            raise
        hint = (
            " (if its EXIF or XMP is the cause, --strip drops them)" if metadata.exif or metadata.xmp else ""
        )
        raise UnsupportedImageError(f"Pillow cannot write this image as {format}: {error}{hint}") from error


def _png_chunks(metadata: Metadata) -> PngInfo:
    """Pillow reads these chunks into `info`, but writes them only when handed them ready made."""
    chunks = PngInfo()
    if metadata.gamma is not None:
        chunks.add(b"gAMA", struct.pack(">I", round(metadata.gamma * _PNG_SCALE)))
    if metadata.chromaticity is not None:
        chunks.add(b"cHRM", struct.pack(">8I", *(round(x * _PNG_SCALE) for x in metadata.chromaticity)))
    if metadata.srgb is not None:
        chunks.add(b"sRGB", bytes([metadata.srgb]))
    if metadata.xmp is not None:
        uncompressed_and_untranslated = bytes(5)
        chunks.add(b"iTXt", PNG_XMP_KEY.encode() + uncompressed_and_untranslated + metadata.xmp)
    return chunks


def _tiff_tags(image: Image.Image) -> Image.Exif:
    """The EXIF and XMP, less any tags that describe the pixel layout of an earlier file."""
    tags = descriptive_tags(image.getexif())
    if "xmp" in image.info:
        tags[ExifTags.Base.XMLPacket] = image.info["xmp"]
    return tags
