"""What travels with a picture's samples, and how Pillow spells it."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from eigcodec.images.modes import GREY_MODES

EXIF_PREFIX = b"Exif\0\0"
PNG_XMP_KEY = "XML:com.adobe.xmp"
_PNG_EXIF_KEY = "Raw profile type exif"
_ORIENTATION = ExifTags.Base.Orientation
_INFO_KEYS = frozenset(
    {"icc_profile", "exif", "xmp", "dpi", "gamma", "chromaticity", "srgb", PNG_XMP_KEY, _PNG_EXIF_KEY}
)
_DESCRIPTIVE_TIFF_TAGS = frozenset(
    ExifTags.Base[name]
    for name in (
        *("DocumentName", "ImageDescription", "Make", "Model", "PageName", "Orientation", "Software"),
        *("DateTime", "Artist", "HostComputer", "Copyright", "Rating", "ExifOffset", "GPSInfo"),
        *("XPTitle", "XPComment", "XPAuthor", "XPKeywords", "XPSubject"),
    )
)
# What Pillow's EXIF parser and writer raise on the malformed blocks that cameras and editors leave.
EXIF_ERRORS = (SyntaxError, ValueError, TypeError, KeyError, OverflowError, OSError, struct.error)


class Metadata(NamedTuple):
    icc: bytes | None = None
    exif: bytes | None = None
    """A TIFF structure, without JPEG's prefix."""
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    gamma: float | None = None
    chromaticity: tuple[float, ...] | None = None
    """x and y of white, red, green and blue."""
    srgb: int | None = None
    """PNG's rendering intent, which declares the samples to be sRGB."""
    orientation: int = 1
    """EXIF's number, 1 to 8. Samples are kept as they were stored; viewers turn them."""

    def stripped(self) -> Metadata:
        """Only what changes how the picture displays. A DPI does when its pixels aren't square."""
        oblong = self.dpi is not None and not math.isclose(*self.dpi, rel_tol=0.01)
        return self._replace(exif=None, xmp=None, dpi=self.dpi if oblong else None)

    def oriented(self, orientation: int) -> Metadata:
        """With another orientation, in the EXIF and XMP too, so that none is applied twice."""
        xmp = self.xmp and re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>%d" % orientation, self.xmp)
        exif = self.exif and _with_orientation(self.exif, orientation)
        return self._replace(exif=exif, xmp=xmp, orientation=orientation)

    def suited_to(self, mode: str) -> Metadata:
        """Without a profile for another colour space, such as `convert` leaves behind."""
        space = self.icc[16:20] if self.icc else None
        wrong_grey = space == b"GRAY" and mode not in GREY_MODES
        wrong_ink = space in (b"CMYK", b"RGB ") and (space == b"CMYK") != (mode == "CMYK")
        return self._replace(icc=None) if wrong_grey or wrong_ink else self

    def to_info(self) -> dict[str, Any]:
        """As the entries of a Pillow image's `info`."""
        if self == NO_METADATA:
            return {}
        exif = self.exif
        if exif is None and self.orientation != 1:
            exif = _with_orientation(b"", self.orientation)
        info = {
            "icc_profile": self.icc,
            "exif": exif and EXIF_PREFIX + exif,
            "xmp": self.xmp,
            "dpi": self.dpi,
            "gamma": self.gamma,
            "chromaticity": self.chromaticity,
            "srgb": self.srgb,
        }
        return {key: value for key, value in info.items() if value is not None}


NO_METADATA = Metadata()


def read_metadata(image: Image.Image, mode: str) -> Metadata:
    """All that a loaded Pillow image carries, and that suits its samples once they are in `mode`."""
    if image.format != "TIFF" and _INFO_KEYS.isdisjoint(image.info) and not image._exif:
        return NO_METADATA
    metadata = metadata_from_info(image.info).suited_to(mode)
    try:
        tags = image.getexif()
        if metadata.exif is None and image.format == "TIFF":
            metadata = metadata._replace(exif=_serialised(descriptive_tags(tags)))
        elif metadata.exif is None and _PNG_EXIF_KEY in image.info:
            metadata = metadata._replace(exif=_serialised(tags))
    except EXIF_ERRORS:
        return metadata  # Viewers show such a picture unturned. Its bytes are kept all the same.
    orientation = _valid_orientation(tags) or 1
    if metadata.exif and exif_orientation(metadata.exif) not in (None, orientation):
        return metadata.oriented(orientation)  # The tag was edited through `getexif`.
    return metadata._replace(orientation=orientation)


def metadata_from_info(info: Mapping[Any, Any]) -> Metadata:
    """Read an image's `info`, or the options of its `save`. The orientation is left at 1."""
    exif, xmp = info.get("exif"), info.get("xmp") or info.get(PNG_XMP_KEY)
    if isinstance(exif, Image.Exif):
        exif = exif.tobytes()
    chromaticity = tuple(info.get("chromaticity") or ())
    return Metadata(
        icc=info.get("icc_profile") or None,
        exif=exif.removeprefix(EXIF_PREFIX) if exif else None,
        xmp=(xmp.encode() if isinstance(xmp, str) else xmp) or None,
        dpi=_real_dpi(info.get("dpi")),
        gamma=info.get("gamma") or None,
        chromaticity=chromaticity if len(chromaticity) == 8 else None,
        srgb=info.get("srgb"),
    )


def exif_orientation(exif: bytes) -> int | None:
    """The orientation that a block of EXIF states, if any."""
    return _valid_orientation(_parse(exif))


def _valid_orientation(tags: Image.Exif) -> int | None:
    orientation = tags.get(_ORIENTATION, 0)
    return int(orientation) if orientation in range(1, 9) else None


def _real_dpi(dpi: tuple[Any, Any] | None) -> tuple[float, float] | None:
    """Files that state no resolution reach us as 0, 1 or 0/0 dots per inch."""
    if dpi is None:
        return None
    across, down = map(float, dpi)
    return (across, down) if 1 < across < math.inf and 1 < down < math.inf else None


def _parse(exif: bytes) -> Image.Exif:
    tags = Image.Exif()
    try:
        tags.load(exif)
    except EXIF_ERRORS:
        return Image.Exif()
    return tags


def _with_orientation(exif: bytes, orientation: int) -> bytes:
    tags = _parse(exif)
    if tags.get(_ORIENTATION, 1) == orientation:
        return exif
    tags[_ORIENTATION] = orientation
    try:
        return tags.tobytes().removeprefix(EXIF_PREFIX)
    except EXIF_ERRORS:  # The right way up matters more than tags too damaged to write.
        return _with_orientation(b"", orientation)


def descriptive_tags(tags: Image.Exif) -> Image.Exif:
    """The tags that are about the picture, not about how some file lays out its pixels."""
    kept = Image.Exif()
    for tag in _DESCRIPTIVE_TIFF_TAGS.intersection(tags):
        kept[tag] = dict(tags.get_ifd(tag)) if tag in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo) else tags[tag]
    if ExifTags.IFD.Interop in kept.get(ExifTags.IFD.Exif, ()):
        kept[ExifTags.IFD.Exif][ExifTags.IFD.Interop] = tags.get_ifd(ExifTags.IFD.Interop)
    return kept


def _serialised(tags: Image.Exif) -> bytes | None:
    return tags.tobytes().removeprefix(EXIF_PREFIX) if tags else None
