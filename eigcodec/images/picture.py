"""A picture as the codec sees it: samples, their meaning and their metadata."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.images.metadata import NO_METADATA, Metadata
from eigcodec.images.modes import CHANNELS, GREY_MODES, RAW_MODES, Transparency, transparency_info

_STRIP_PIXELS = 1 << 20
# For each EXIF orientation: whether to swap the axes, then the direction of rows and of columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class Picture(NamedTuple):
    samples: NDArray[Any]
    """(height, width, channels), C-contiguous, perhaps read-only. uint16 for "I;16", 0 or 1 for "1"."""
    mode: str
    palette: bytes | None = None
    """RGB triples, for mode "P"."""
    transparency: Transparency = None
    metadata: Metadata = NO_METADATA
    depth_reduced: bool = False
    """The source had more bits a sample than Pillow reads, so no coding of this is lossless."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, as in Pillow."""
        return self.samples.shape[1], self.samples.shape[0]

    def to_image(self) -> Image.Image:
        raw_mode = RAW_MODES.get(self.mode, self.mode)
        image = Image.frombytes(self.mode, self.size, self.samples.data, "raw", raw_mode)
        if self.palette is not None:
            image.putpalette(self.palette)
        image.info.update(self.metadata.to_info(), **transparency_info(self.mode, self.transparency))
        return image

    def to_array(self) -> NDArray[Any]:
        """As `np.asarray` gives a Pillow image: 2-D for one channel, indices for "P", bool for "1"."""
        return as_array(self.samples, self.mode)

    def to_pixels(self, channels: int | None = None) -> NDArray[np.uint8]:
        """8-bit grey (H, W, 1) or RGB (H, W, 3) without alpha, for training and analysis.

        16-bit samples keep the top eight of the bits in use.
        """
        natural = 1 if self.mode in GREY_MODES else 3
        if self.mode == "I;16":
            spare_bits = max(int(self.samples.max()).bit_length() - 8, 0)
            return Picture((self.samples >> spare_bits).astype(np.uint8), "L").to_pixels(channels)
        mode = "L" if (channels or natural) == 1 else "RGB"
        if mode == self.mode:
            return self.samples
        return samples_of(Picture(self.samples, self.mode, self.palette).to_image().convert(mode))

    def expanded(self) -> Picture:
        """The same look with intensities for samples and alpha for transparency, as lossy coding needs.

        "I;16" has no form with alpha, and stays as it is.
        """
        if self.mode == "I;16" or (self.mode not in ("1", "P") and self.transparency is None):
            return self
        mode = ("L" if self.mode in GREY_MODES else "RGB") + ("" if self.transparency is None else "A")
        samples = samples_of(self.to_image().convert(mode))
        return self._replace(samples=samples, mode=mode, palette=None, transparency=None)

    def stripped(self) -> Picture:
        """Without the metadata that doesn't change how it displays."""
        return self._replace(metadata=self.metadata.stripped())

    def upright(self) -> Picture:
        """Turned as a viewer would turn it."""
        if self.metadata.orientation == 1:
            return self
        swap, rows, columns = _TURNS[self.metadata.orientation]
        samples, metadata = self.samples, self.metadata.oriented(1)
        if swap:
            samples = samples.swapaxes(0, 1)
            metadata = metadata._replace(dpi=metadata.dpi and (metadata.dpi[1], metadata.dpi[0]))
        return self._replace(samples=np.ascontiguousarray(samples[::rows, ::columns]), metadata=metadata)

    def resized(self, size: tuple[int, int]) -> Picture:
        """Upright, and stretched to (width, height). Masks and labels gain no new values."""
        if min(size) < 1:
            raise OptionError(f"cannot resize to {size[0]}x{size[1]}: both sides must be at least 1")
        picture = self.upright()
        if picture.size == tuple(size):
            return picture
        if Image.MAX_IMAGE_PIXELS and size[0] * size[1] > 2 * Image.MAX_IMAGE_PIXELS:
            raise UnsupportedImageError(f"{size[0]}x{size[1]} is past Pillow's Image.MAX_IMAGE_PIXELS")
        exact_values = picture.mode in ("1", "P") or picture.transparency is not None
        method = Image.Resampling.NEAREST if exact_values else Image.Resampling.LANCZOS
        return picture._replace(samples=samples_of(picture.to_image().resize(size, method)))


def as_array(samples: NDArray[Any], mode: str) -> NDArray[Any]:
    """`Picture.to_array` of bare samples."""
    if samples.shape[2] > 1:
        return samples
    plane = samples[:, :, 0]
    return plane.astype(np.bool_) if mode == "1" else plane


def samples_of(image: Image.Image) -> NDArray[Any]:
    """The samples of a Pillow image in one of our modes."""
    width, height = image.size
    rows = max(_STRIP_PIXELS // width, 1)
    if height <= rows:
        return _strip_samples(image, height, width)
    # Pillow holds two copies of what it exports, so a large image leaves in strips.
    samples = np.empty((height, width, CHANNELS[image.mode]), _dtype(image.mode))
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        samples[top : top + rows] = _strip_samples(strip, strip.height, width)
    return samples


def _strip_samples(image: Image.Image, height: int, width: int) -> NDArray[Any]:
    mode = image.mode
    data = image.tobytes("raw", "L" if mode == "1" else RAW_MODES.get(mode, mode))
    samples: NDArray[Any] = np.ndarray((height, width, CHANNELS[mode]), _dtype(mode), data)
    return np.minimum(samples, 1) if mode == "1" else samples


def _dtype(mode: str) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if mode == "I;16" else np.uint8
