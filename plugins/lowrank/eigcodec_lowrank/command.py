"""eig-pca: PCA over one picture's rows, in floating point, with the size of each matrix."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from eigcodec.errors import OptionError, OutputExistsError, UnsupportedImageError
from eigcodec.linalg.pca import PCA
from eigcodec_lowrank.layout import Layout, fit


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="eig-pca",
        description="Recover a PGM or PPM picture on standard input from K principal components.",
    )
    parser.add_argument("count", metavar="K", type=int, help="components over rows; over columns if negative")
    parser.add_argument("-o", "--output", type=Path, help="the recovered picture (default: z.pgm or z.ppm)")
    parser.add_argument("--matrix", type=Path, metavar="CSV", help="also write the R x K encoded matrix")
    parser.add_argument("--uncentred", action="store_true", help="do not subtract the mean")
    parser.add_argument("--per-channel", action="store_true", help="fit red, green and blue separately")
    parser.add_argument("-f", "--force", action="store_true", help="overwrite files that exist")
    options = parser.parse_args(arguments)
    if sys.stdin.isatty():
        parser.error("the picture comes on standard input: eig-pca K < picture.pgm")
    try:
        _run(options)
    except OSError as error:
        sys.exit(f"eig-pca: {error}")


def _run(options: argparse.Namespace) -> None:
    pixels = _read_picture(sys.stdin.buffer.read())
    output = options.output or Path("z.pgm" if pixels.shape[2] == 1 else "z.ppm")
    if options.matrix and options.matrix.resolve() == output.resolve():
        raise OptionError(f"the picture and the matrix would both be written to {output}")
    for path in (output, options.matrix):
        if path and path.exists() and not options.force:
            raise OutputExistsError(f"{path} exists: pass --force to overwrite it")

    layout = Layout(by_columns=options.count < 0, per_channel=options.per_channel)
    pcas = fit([pixels], layout, abs(options.count), centred=not options.uncentred)
    encoded = [pca.project(lines) for pca, lines in zip(pcas, layout.split(pixels), strict=True)]
    decoded = layout.join([pca.reconstruct(matrix) for pca, matrix in zip(pcas, encoded, strict=True)])
    rounded = decoded.round().clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)

    Image.fromarray(rounded[..., 0] if rounded.shape[2] == 1 else rounded).save(output, "PPM")
    if options.matrix:
        np.savetxt(options.matrix, np.hstack(encoded), "%.9g", ",")
    if (kept := min(map(len, pcas))) < abs(options.count):
        print(f"eig-pca: the picture has only {kept} components", file=sys.stderr)
    discarded = sum(max(0.0, pca.total_variance - pca.eigenvalues.sum()) for pca in pcas)
    facts = _sizes(pixels, pcas, lines=len(encoded[0])) | {
        "mean squared error per element": f"{np.mean((decoded - pixels) ** 2):.6f}",
        "from the discarded eigenvalues": f"{discarded / sum(pca.mean.size for pca in pcas):.6f}",
        "after rounding to pixels": f"{np.mean((rounded - pixels.astype(float)) ** 2):.6f}",
    }
    for name, value in facts.items():
        print(f"{name + ':':32}{value}")


def _read_picture(data: bytes) -> NDArray[Any]:
    """(height, width, channels) samples of 8 bits, or of 16 for a deep PGM."""
    if data[:2] not in (b"P2", b"P3", b"P5", b"P6"):
        raise UnsupportedImageError("standard input is not a PGM or PPM picture")
    try:
        image = Image.open(io.BytesIO(data), formats=["PPM"])
        decoder_arguments = image.tile[0].args
        image.load()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnsupportedImageError(f"the picture on standard input cannot be read: {error}") from error
    if image.mode == "RGB" and isinstance(decoder_arguments, tuple) and decoder_arguments[-1] > 255:
        raise UnsupportedImageError("a PPM with more than 8 bits a sample would lose its depth")
    return np.atleast_3d(np.asarray(image, np.uint16 if image.mode == "I" else np.uint8))


def _sizes(pixels: NDArray[Any], pcas: Sequence[PCA], lines: int) -> dict[str, str]:
    height, width, channels = pixels.shape
    length = pcas[0].mean.size
    shapes = {
        "picture": [(height, width * channels)],
        "mean": [(1, length) for _ in pcas],
        "eigenvectors": [(len(pca), length) for pca in pcas],
        "eigenvalues": [(1, len(pca)) for pca in pcas],
        "encoded": [(lines, len(pca)) for pca in pcas],
        "decoded": [(lines, length) for _ in pcas],
    }
    return {name: ", ".join(f"{rows} x {columns}" for rows, columns in each) for name, each in shapes.items()}
