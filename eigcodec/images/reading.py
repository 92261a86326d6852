"""Files, Pillow images and arrays become pictures, or are refused with the reason."""

from __future__ import annotations

import contextlib
import io
import os
import struct
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from eigcodec.errors import EigError, LimitError, UnsupportedImageError
from eigcodec.images.depth import source_depth
from eigcodec.images.metadata import read_metadata
from eigcodec.images.modes import CHANNELS, Transparency
from eigcodec.images.picture import Picture, samples_of

ImageSource: TypeAlias = "str | os.PathLike[str] | IO[bytes] | bytes | Image.Image | NDArray[Any] | Picture"

_INTEGER_MODES = frozenset({"I", "I;16B", "I;16L", "I;16N"})
_ARRAY_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_MP_ENTRIES = 0xB002
_SIGNED = 2
# What Pillow's readers raise on a damaged file.
_READ_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError, RuntimeError, struct.error)


def read_picture(source: ImageSource, frame: int | None = None) -> Picture:
    """Read an image with all its metadata. `frame`, from 0, chooses among frames or pages."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, Image.Image):
        return _from_image(source, frame)
    if isinstance(source, bytes):
        return _from_file(io.BytesIO(source), "the image data", frame)
    if isinstance(source, str | os.PathLike):
        return _from_file(source, os.fspath(source), frame)
    if hasattr(source, "read"):
        return _from_file(source, str(getattr(source, "name", "the image data")), frame)
    if hasattr(source, "__array__") or hasattr(source, "__array_interface__"):
        return _from_array(np.asarray(source))
    raise UnsupportedImageError(
        f"expected a path, a file, a Pillow image or an array, not {type(source).__name__}"
    )


@contextlib.contextmanager
def open_image(file: Any, name: str, formats: list[str] | None = None) -> Iterator[Image.Image]:
    """`Image.open`, with whatever goes wrong until the block ends as an error that names the file."""
    try:
        with Image.open(file, formats=formats) as image:
            yield image
    except UnidentifiedImageError:
        raise UnsupportedImageError(
            f"{name}: not an image that Pillow and its installed plugins can read"
        ) from None
    except Image.DecompressionBombError:
        raise LimitError(
            f"{name}: the image is over Pillow's decompression-bomb limit: if you trust it, "
            "raise PIL.Image.MAX_IMAGE_PIXELS, or EIGCODEC_MAX_PIXELS for the command line"
        ) from None
    except UnsupportedImageError as error:
        raise UnsupportedImageError(f"{name}: {error}") from None
    except _READ_ERRORS as error:
        if isinstance(error, EigError) or getattr(error, "filename", None):
            raise
        raise UnsupportedImageError(f"{name}: the image is damaged: {error}") from error


def _from_file(file: Any, name: str, frame: int | None) -> Picture:
    if name.lower().endswith((".heic", ".heif")):
        _register_heif()
    with open_image(file, name) as image:
        return _from_image(image, frame)


def _register_heif() -> None:
    """Phones save HEIC, which Pillow reads only through a plugin that nothing on a command line imports."""
    with contextlib.suppress(ImportError):
        from pillow_heif import register_heif_opener

        register_heif_opener()


def _from_image(image: Image.Image, frame: int | None) -> Picture:
    _choose_frame(image, frame)
    if image.format == "TIFF":
        _refuse_misread_tiff(image)
    # Loading lets go of the file, so ask first. Grey only needs its depth to place a colour key.
    plain_grey = image.mode == "L" and image.format in ("PNG", "PPM") and "transparency" not in image.info
    depth = (source_depth(image) if image.format and not plain_grey else None) or 8
    image.load()
    if 0 in image.size:
        raise UnsupportedImageError(f"the image is empty: {image.width}x{image.height}")
    mode = image.mode
    if mode in CHANNELS:
        samples = samples_of(image)
    elif mode in _INTEGER_MODES:
        mode, samples = "I;16", _as_uint16(np.asarray(image), f"mode {mode}")
    elif mode == "RGBX":
        mode, samples = "RGB", samples_of(image.convert("RGB"))
    else:
        raise UnsupportedImageError(
            f"mode {mode} cannot be stored without loss: convert the image to one of {', '.join(CHANNELS)}"
        )
    palette, transparency = _palette(image, samples) if mode == "P" else (None, _key(image, mode, depth))
    metadata = read_metadata(image, mode)
    return Picture(samples, mode, palette, transparency, metadata, depth > 8 * samples.itemsize)


def _choose_frame(image: Image.Image, frame: int | None) -> None:
    if frame is None:
        # Seeking, or copying a frame, is how a Pillow user chooses.
        if getattr(image, "is_animated", False) and _at_first_frame(image) and not _only_previews(image):
            raise UnsupportedImageError(
                f"the file has {getattr(image, 'n_frames', 'several')} frames or pages and only one can be "
                "stored: choose it with --frame (frame= in Python), counting from 0"
            )
        return
    count = getattr(image, "n_frames", 1) if frame else 1
    if not 0 <= frame < count:
        raise UnsupportedImageError(f"there is no frame {frame}: the frames run from 0 to {count - 1}")
    if frame or not _at_first_frame(image):
        image.seek(frame + getattr(image, "_min_frame", 0))


def _at_first_frame(image: Image.Image) -> bool:
    return image.tell() == getattr(image, "_min_frame", 0)


def _only_previews(image: Image.Image) -> bool:
    """Cameras append smaller copies to their JPEGs, which Pillow counts as frames."""
    extras = getattr(image, "mpinfo", {}).get(_MP_ENTRIES, [])[1:]
    return bool(extras) and all("Thumbnail" in entry["Attribute"]["MPType"] for entry in extras)


def _refuse_misread_tiff(image: Image.Image) -> None:
    """Pillow passes over channels that it has no name for, and takes signed bytes for unsigned."""
    tags = getattr(image, "tag_v2", {})
    if (channels := tags.get(ExifTags.Base.SamplesPerPixel, 1)) > len(image.getbands()):
        raise UnsupportedImageError(f"the file has {channels} channels, and Pillow reads only {image.mode}")
    if image.mode == "L" and _SIGNED in tags.get(ExifTags.Base.SampleFormat, ()):
        raise UnsupportedImageError("the file has signed 8-bit samples, which cannot be stored")


def _palette(image: Image.Image, indices: NDArray[Any]) -> tuple[bytes, Transparency]:
    """The colours, padded with black so that every index has one, and their alpha."""
    entries = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
    table = np.full((max(len(entries), int(indices.max()) + 1), 4), (0, 0, 0, 255), np.uint8)
    table[: len(entries)] = entries
    stated = image.info.get("transparency")
    if isinstance(stated, bytes):
        table[: len(stated), 3] = list(stated[: len(table)])
    elif isinstance(stated, int) and 0 <= stated < len(table):
        table[stated, 3] = 0
    return table[:, :3].tobytes(), table[:, 3].tobytes().rstrip(b"\xff") or None


def _key(image: Image.Image, mode: str, depth: int) -> Transparency:
    """The transparent colour, on the scale of the samples. Pillow leaves it on the scale of the file."""
    stated = image.info.get("transparency")
    if stated is None or mode not in ("1", "L", "RGB", "I;16"):
        return None
    key = (stated,) if isinstance(stated, int) else tuple(stated)
    if len(key) != CHANNELS[mode]:
        return None
    if mode == "1":
        return (min(key[0], 1),)
    largest = 65535 if mode == "I;16" else 255
    if depth == 16 and largest == 255:
        key = tuple(sample >> 8 for sample in key)
    elif depth < 8 and max(key) < 1 << depth:
        key = tuple(sample * 255 // ((1 << depth) - 1) for sample in key)
    return key if min(key) >= 0 and max(key) <= largest else None


def _from_array(array: NDArray[Any]) -> Picture:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in _ARRAY_MODES or array.size == 0:
        raise UnsupportedImageError(
            f"an image has the shape (height, width) or (height, width, 1 to 4), not {array.shape}"
        )
    shape = (*array.shape[:2], channels)
    if array.dtype == np.uint8:
        return Picture(np.ascontiguousarray(array).reshape(shape), _ARRAY_MODES[channels])
    if channels == 1 and array.dtype == np.bool_:
        return Picture(np.not_equal(array, False, order="C").view(np.uint8).reshape(shape), "1")
    if channels == 1 and array.dtype.name in ("uint16", "int32"):  # Pillow gives int32 for a 16-bit PGM.
        return Picture(_as_uint16(array, f"an array of {array.dtype.name}"), "I;16")
    raise UnsupportedImageError(
        f"an array of {array.dtype.name} with the shape {array.shape} cannot be stored: "
        "use uint8, or for one channel also bool or uint16"
    )


def _as_uint16(array: NDArray[Any], what: str) -> NDArray[np.uint16]:
    if array.dtype.kind == "i" and not 0 <= array.min() <= array.max() <= 65535:
        raise UnsupportedImageError(
            f"{what} is stored as 16-bit grey, from 0 to 65535, "
            f"but these values run from {array.min()} to {array.max()}"
        )
    return np.ascontiguousarray(array, np.uint16).reshape(*array.shape[:2], 1)
