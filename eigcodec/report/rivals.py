"""The codecs that eigcodec is compared with, through Pillow, each at its best settings for PSNR."""

import functools
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, features

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.images.picture import Picture
from eigcodec.report import containers

_LARGE_PIXELS = 120_000
"""From here up, AVIF's and lossless WebP's slowest settings would take minutes for each photo."""

_OPAQUE = ("L", "RGB")
_EIGHT_BIT = (*_OPAQUE, "LA", "RGBA")


@dataclass(frozen=True)
class Rival:
    key: str
    name: str
    format: str
    options: Callable[[Image.Image, Any], dict[str, Any]]
    """Pillow's `save` options for an image and a setting."""
    description: str
    version: str
    payload: Callable[[bytes], int]
    modes: Sequence[str]
    sweep: Sequence[float] = (0,)
    settings: Sequence[float] = range(101)
    lossless: bool = False

    def holds(self, picture: Picture) -> bool:
        picture = self._prepared(picture)
        return picture.mode in self.modes and (picture.transparency is None or self._has_palettes)

    def encode(self, picture: Picture, setting: float = 0) -> bytes:
        """The picture should carry no metadata, or that is counted too."""
        if not self.holds(picture):
            raise UnsupportedImageError(f"{self.name} cannot hold the mode {picture.mode}")
        picture = self._prepared(picture)
        if shift := self._headroom(picture):
            picture = picture._replace(samples=picture.samples << shift)
        image, file = picture.to_image(), io.BytesIO()
        image.save(file, self.format, **self.options(image, setting))
        return file.getvalue()

    def decode(self, data: bytes, source: Picture) -> NDArray[Any]:
        mode = source.expanded().mode
        with Image.open(io.BytesIO(data), formats=[self.format]) as image:
            image.load()  # NumPy would hide some failures.
            samples = np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))
        if shift := self._headroom(source):
            samples = np.rint(samples / (1 << shift)).clip(0, peak(source)).astype(np.uint16)
        return samples

    @property
    def _has_palettes(self) -> bool:
        return "P" in self.modes

    def _prepared(self, picture: Picture) -> Picture:
        return picture if self._has_palettes else picture.expanded()

    def _headroom(self, picture: Picture) -> int:
        """A lossy rival takes 12-bit data for a dark 16-bit picture, unless it is scaled to full range."""
        return 16 - peak(picture).bit_length() if picture.mode == "I;16" and not self.lossless else 0


def peak(picture: Picture) -> int:
    """The largest value of the bit depth in use."""
    return (1 << max(8, int(picture.samples.max()).bit_length())) - 1 if picture.mode == "I;16" else 255


def find_rivals(keys: Sequence[str] = ()) -> list[Rival]:
    """The rivals with these keys, or all that are installed."""
    rivals = _installed()
    for key in keys:
        if key not in rivals:
            raise OptionError(
                f"the rival {key!r} is unknown or not installed (installed: {', '.join(rivals)}); "
                "the rivals extra adds jxl and heic"
            )
    return [rival for key, rival in rivals.items() if key in keys or not keys]


@functools.cache
def _installed() -> dict[str, Rival]:
    rivals = [
        _jpeg(),
        *(_jpeg_2000() if features.check("jpg_2000") else ()),
        *(_webp() if features.check("webp") else ()),
        *(_working(_jpeg_xl()) if find_spec("pillow_jxl") else ()),
        *(_working(_heic()) if find_spec("pillow_heif") else ()),
        *(_avif() if features.check("avif") else ()),
        _png(),
    ]
    return {rival.key: rival for rival in rivals}


def _working(rivals: list[Rival]) -> list[Rival]:
    """Those of another package's plugin, unless it is broken, as a new Pillow can leave it."""
    rival, picture = rivals[0], Picture(np.zeros((16, 16, 3), np.uint8), "RGB")
    try:
        rival.decode(rival.encode(picture, 50), picture)
    except Exception as error:
        warnings.warn(
            f"{rival.name} is left out: {rival.version} fails with Pillow {Image.__version__} ({error})",
            stacklevel=2,
        )
        return []
    return rivals


def _is_large(image: Image.Image) -> bool:
    return image.width * image.height >= _LARGE_PIXELS


def _jpeg() -> Rival:
    turbo = features.version("libjpeg_turbo")
    return Rival(
        "jpeg",
        "JPEG",
        "JPEG",
        lambda image, quality: {"quality": quality, "optimize": True},
        "optimize=True",
        f"libjpeg-turbo {turbo}" if turbo else f"libjpeg {features.version('jpg')}",
        containers.jpeg_payload,
        _OPAQUE,
        sweep=(1, 4, 10, 20, 35, 55, 75, 88, 95, 99),
    )


def _jpeg_2000() -> list[Rival]:
    def options(image: Image.Image, psnr: float) -> dict[str, Any]:
        return {
            "irreversible": True,
            "mct": int(image.mode == "RGB"),
            "no_jp2": True,
            "comment": " ",
            "num_resolutions": min(max(min(image.size).bit_length() - 3, 1), 6),
            "quality_mode": "dB",
            "quality_layers": [psnr],
        }

    return [
        Rival(
            "jpeg2000",
            "JPEG 2000",
            "JPEG2000",
            options,
            "9/7 wavelet, colour transform, bare codestream, levels to suit the size; set by target PSNR",
            f"OpenJPEG {features.version('jpg_2000')}",
            containers.jpeg_2000_payload,
            (*_OPAQUE, "I;16"),
            sweep=(18, 24, 28, 31, 34, 37, 40, 44, 49, 55),
            settings=[quarter / 4 for quarter in range(4 * 12, 4 * 60)],
        )
    ]


def _webp() -> list[Rival]:
    def lossless_options(image: Image.Image, _: float) -> dict[str, Any]:
        return {"lossless": True, "exact": True, "method": 6, "quality": 90 if _is_large(image) else 100}

    library = f"libwebp {features.version('webp')}"
    return [
        Rival(
            "webp",
            "WebP",
            "WEBP",
            lambda image, quality: {"quality": quality, "method": 6},
            "method=6",
            library,
            containers.webp_payload,
            _OPAQUE,
            sweep=(0, 3, 12, 30, 55, 75, 86, 93, 98),
        ),
        Rival(
            "webp-lossless",
            "WebP lossless",
            "WEBP",
            lossless_options,
            f"method=6, exact=True, quality=100 (90 from {_LARGE_PIXELS:,} pixels up)",
            library,
            containers.webp_payload,
            _EIGHT_BIT,
            lossless=True,
        ),
    ]


def _jpeg_xl() -> list[Rival]:
    import pillow_jxl  # noqa: F401 (it registers itself with Pillow)

    library = f"pillow-jxl-plugin {version('pillow-jxl-plugin')}"
    return [
        Rival(
            "jxl",
            "JPEG XL",
            "JXL",
            lambda image, quality: {"quality": quality, "effort": 7, "num_threads": 0},
            "effort=7",
            library,
            len,
            (*_OPAQUE, "I;16"),
            sweep=(1, 20, 45, 70, 84, 92, 97),
            settings=range(100),
        ),
        Rival(
            "jxl-lossless",
            "JPEG XL lossless",
            "JXL",
            lambda image, _: {"lossless": True, "effort": 7, "num_threads": 0},
            "effort=7",
            library,
            len,
            (*_EIGHT_BIT, "I;16"),
            lossless=True,
        ),
    ]


def _heic() -> list[Rival]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    x265 = {"tune": "psnr", "preset": "slow", "x265:pools": "1", "x265:frame-threads": "1"}
    return [
        Rival(
            "heic",
            "HEIC",
            "HEIF",
            lambda image, quality: {"quality": quality, "chroma": 444, "enc_params": x265},
            "4:4:4, x265 with tune=psnr and preset=slow",
            f"pillow-heif {version('pillow-heif')}, {pillow_heif.libheif_info()['HEIF']}",
            containers.heif_payload,
            _OPAQUE,
            sweep=(5, 16, 26, 36, 46, 56, 68),
        )
    ]


def _avif() -> list[Rival]:
    def options(image: Image.Image, quality: int) -> dict[str, Any]:
        return {
            "quality": quality,
            "advanced": {"tune": "psnr"},
            "subsampling": "4:0:0" if image.mode == "L" else "4:4:4",
            "speed": 4 if _is_large(image) else 2,
            "max_threads": 1,
        }

    return [
        Rival(
            "avif",
            "AVIF",
            "AVIF",
            options,
            f"tune=psnr, 4:4:4, speed=2 (4 from {_LARGE_PIXELS:,} pixels up)",
            f"libavif {features.version('avif')}",
            containers.heif_payload,
            _OPAQUE,
            sweep=(0, 10, 22, 38, 55, 72, 86, 94),
        )
    ]


def _png() -> Rival:
    successor = features.version("zlib_ng")
    return Rival(
        "png",
        "PNG",
        "PNG",
        lambda image, _: {"optimize": True},
        "optimize=True",
        f"zlib-ng {successor}" if successor else f"zlib {features.version('zlib')}",
        containers.png_payload,
        (*_EIGHT_BIT, "1", "P", "I;16"),
        lossless=True,
    )
