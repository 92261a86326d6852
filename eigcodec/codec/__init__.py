"""Encoding and decoding whole .eig files. `encoder` and `decoder` do the same without the container."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

from numpy.typing import NDArray

from eigcodec.codec.decoder import check_request, decode_streams, reduction_for
from eigcodec.codec.encoder import Coded, code_picture
from eigcodec.codec.rate import DEFAULT_RATE, Rate
from eigcodec.errors import EigError, OptionError
from eigcodec.files import StrPath
from eigcodec.format import store
from eigcodec.format.basis import Basis, as_basis
from eigcodec.format.eig import Header, build_file
from eigcodec.format.naming import named
from eigcodec.format.reader import choose_basis, open_reader
from eigcodec.images.picture import Picture, as_array
from eigcodec.images.reading import ImageSource, read_picture
from eigcodec.transform import Effort

__all__ = ["Rate", "decode", "decode_picture", "decode_samples", "encode", "encode_picture"]

EigSource: TypeAlias = "bytes | bytearray | memoryview | StrPath | IO[bytes]"


def encode(
    image: ImageSource,
    basis: Basis | StrPath | None = None,
    *,
    quality: float | None = None,
    psnr: float | None = None,
    max_bytes: int | None = None,
    max_error: int | None = None,
    lossless: bool = False,
    effort: Effort = "default",
    embed: bool = False,
    strip: bool = False,
    frame: int | None = None,
    threads: int | None = None,
) -> bytes:
    """Encode a Pillow image, an array or an image file, and return the content of an .eig file.

    At most one of these sets the rate: `quality` from 0 to 100, `psnr` (a floor in dB), `max_bytes`
    (a ceiling on the file), `max_error` (on any sample) and `lossless`. With none, bilevel, palette and
    16-bit images are lossless, and others get the default quality.

    `basis` defaults to the built-in one. Any other is copied to the user's store, unless `embed` puts it in
    the file. `strip` drops the metadata that doesn't change how the image displays.
    """
    rate = Rate(quality, psnr, max_bytes, max_error, lossless)
    picture = read_picture(image, frame)
    return encode_picture(picture.stripped() if strip else picture, basis, rate, effort, embed, threads)


def encode_picture(
    picture: Picture,
    basis: Basis | StrPath | None = None,
    rate: Rate = DEFAULT_RATE,
    effort: Effort = "default",
    embed: bool = False,
    threads: int | None = None,
    keep: bool = True,
) -> bytes:
    """`keep=False` leaves the basis out of the store, for files that are measured and thrown away."""
    chosen = as_basis(basis)
    embed = embed and not chosen.is_builtin

    def wrap(coded: Coded) -> bytes:
        return build_file(coded.layout, coded.streams, chosen, picture.metadata, embed)

    data = wrap(code_picture(picture, chosen, rate, effort, (), threads, lambda coded: len(wrap(coded))))
    if keep and not embed:
        store.keep(chosen)
    return data


def decode(
    data: EigSource,
    basis: Basis | StrPath | None = None,
    *,
    reduce: int = 1,
    region: Sequence[int] | None = None,
    partial: bool = False,
    threads: int | None = None,
) -> NDArray[Any]:
    """Decode an .eig file, given as bytes, a path or a binary file.

    The array is what `np.asarray` gives for the Pillow image: (height, width), or (height, width, channels).
    Without `basis`, the file's is looked up by its ID.

    `reduce` (2, 4, 8, ...) divides both sides, rounding up. `region` is (left, top, right, bottom) in the
    full image. `partial` accepts the first bytes of a progressive file, and reduces further as they require.
    """
    samples, header, _ = decode_samples(data, basis, None, reduce, region, partial, threads)
    return as_array(samples, header.layout.mode)


def decode_picture(
    source: EigSource,
    basis: Basis | StrPath | None = None,
    near: StrPath | None = None,
    reduce: int = 1,
    region: Sequence[int] | None = None,
    partial: bool = False,
    threads: int | None = None,
) -> Picture:
    """`near` is the path that `source` came from: errors name it, and its basis is looked for beside it."""
    samples, header, found = decode_samples(source, basis, near, reduce, region, partial, threads)
    layout, metadata = header.layout, header.metadata
    if header.profile_in_basis:
        metadata = metadata._replace(icc=found.profile)
    return Picture(samples, layout.mode, layout.palette, layout.transparency, metadata)


def decode_samples(
    source: EigSource,
    basis: Basis | StrPath | None,
    near: StrPath | None,
    reduce: int,
    region: Sequence[int] | None = None,
    partial: bool = False,
    threads: int | None = None,
    header: Header | None = None,
) -> tuple[NDArray[Any], Header, Basis]:
    """What `decode_picture` is made of. Pass the `header` if it has been read, from a file that can seek."""
    if header is None and not isinstance(source, bytes):
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                return decode_samples(file, basis, near or source, reduce, region, partial, threads)
        source, near = _readable(source), near or _path_of(source)
    passed = None if basis is None else as_basis(basis)
    try:
        reader = open_reader(cast("bytes | IO[bytes]", source), partial, header)
        layout = reader.header.layout
        found = choose_basis(reader, passed, near)
        box = check_request(layout, reduce, region)
        if partial:
            reduce = max(reduce, reduction_for(layout, box, reader.streams_present))
        return decode_streams(layout, reader.stream, found, reduce, box, threads), reader.header, found
    except EigError as error:
        raise named(error, near) from error.__cause__


def _readable(source: Any) -> bytes | IO[bytes]:
    """Bytes, or a file that can seek."""
    if isinstance(source, io.TextIOBase):
        raise OptionError("the file must be opened in binary mode")
    if hasattr(source, "read"):
        return source if getattr(source, "seekable", bool)() else source.read()
    try:
        return memoryview(source).tobytes()
    except TypeError:
        raise OptionError(f"expected bytes, a path or a binary file, not {type(source).__name__}") from None


def _path_of(source: Any) -> str | None:
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else None
