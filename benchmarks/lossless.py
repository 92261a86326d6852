"""Lossless and bounded-error sizes and speeds, against PNG, WebP and JPEG XL."""

import argparse
import functools
import io
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import corpus
import eigcodec
from benchmarks.bases import add_bases_flag, scratch_store, trained_basis
from benchmarks.tables import figure, machine, print_table
from benchmarks.timing import one_thread, race
from eigcodec.codec import decode_picture
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.images.metadata import Metadata
from eigcodec.images.picture import Picture
from eigcodec.images.reading import read_picture
from eigcodec.report.rivals import Rival, find_rivals

_QUICK_PIXELS = 400_000
_MOST_QUICK_IMAGES = 40
_TIMED_PIXELS = 200_000
_MAX_ERRORS = (0, 1, 2, 4, 8)
_RIVALS = ("png", "webp-lossless", "jxl-lossless")


class Codec(NamedTuple):
    name: str
    encode: Callable[[Picture], bytes]
    decode: Callable[[bytes, Picture], Any]
    """Gives the samples of the picture with its palette expanded."""
    holds: Callable[[Picture], bool] = lambda picture: True


def ours(name: str, basis: Basis, max_error: int = 0) -> Codec:
    def encode(picture: Picture) -> bytes:
        return eigcodec.encode(picture, basis=basis, max_error=max_error, threads=1)

    def decode(data: bytes, source: Picture) -> Any:
        return decode_picture(data, basis, threads=1).expanded().samples

    return Codec(name, encode, decode)


def theirs(rival: Rival) -> Codec:
    return Codec(rival.name, rival.encode, rival.decode, rival.holds)


def default_png_size(picture: Picture) -> int:
    file = io.BytesIO()
    picture.to_image().save(file, "PNG")
    return file.tell()


def spread(items: Sequence[Any], count: int) -> Sequence[Any]:
    return items[:: -(-len(items) // max(count, 1))]


def pictures_of(name: str, full: bool) -> Sequence[Picture]:
    if name == "noise":
        return [read_picture(np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8))]
    paths = corpus.files(name, "test")
    if not full:
        with Image.open(paths[0]) as image:
            count = _QUICK_PIXELS // (image.width * image.height)
        paths = spread(paths, min(max(count, 2), _MOST_QUICK_IMAGES))
    return [read_picture(path)._replace(metadata=Metadata()) for path in paths]


def sizes(codec: Codec, pictures: Sequence[Picture], max_error: int = 0) -> list[int] | None:
    """Whole files, each decoded and compared with its source."""
    if not all(map(codec.holds, pictures)):
        return None
    lengths = []
    for picture in pictures:
        data = codec.encode(picture)
        error = np.abs(codec.decode(data, picture).astype(np.int32) - picture.expanded().samples).max()
        if error > max_error:
            raise RuntimeError(f"{codec.name} is off by {error}, not by {max_error} at most")
        lengths.append(len(data))
    return lengths


def mean(lengths: Sequence[int] | None) -> str:
    return figure(float(np.mean(lengths)) if lengths else None, ",.0f")


def size_row(name: str, pictures: Sequence[Picture], basis: Basis, rivals: Sequence[Codec]) -> list[object]:
    built_in = sizes(ours("built-in", builtin_basis()), pictures)
    own = built_in if basis.is_builtin else sizes(ours("trained", basis), pictures)
    assert own
    others = [sizes(rival, pictures) for rival in rivals]
    worst = max(size / default_png_size(picture) for size, picture in zip(own, pictures, strict=True))
    return [
        *(name, len(pictures), mean([picture.samples.nbytes for picture in pictures])),
        *(mean(None if basis.is_builtin else own), mean(built_in)),
        *(f"{mean(other)} ({sum(own) / sum(other):.3f})" if other else "n/a" for other in others),
        figure(worst),
    ]


def speed_row(name: str, pictures: Sequence[Picture], codecs: Sequence[Codec]) -> Iterator[str]:
    pictures = spread(pictures, _TIMED_PIXELS // pictures[0].samples[..., 0].size)
    pixels = sum(picture.samples[..., 0].size for picture in pictures)
    yield name
    for codec in codecs:
        if not all(map(codec.holds, pictures)):
            yield "n/a"
            continue
        start = time.process_time()
        files = [(codec.encode(picture), picture) for picture in pictures]
        encoding = time.process_time() - start
        job = functools.partial(decode_all, codec, files)
        decoding = race({"decode": job}, rounds=3, budget=1, clock=time.process_time)["decode"]
        yield f"{decoding / pixels * 1e9:,.0f} / {encoding / pixels * 1e9:,.0f}"


def decode_all(codec: Codec, files: Sequence[tuple[bytes, Picture]]) -> None:
    for data, picture in files:
        codec.decode(data, picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="measure every test image, not a sample")
    add_bases_flag(parser)
    arguments = parser.parse_args()

    names = [*corpus.COLLECTIONS, "kodak", "ct16", "screens", "noise"]
    sets = {name: pictures_of(name, arguments.full) for name in names}
    installed = {rival.key: rival for rival in find_rivals()}
    rivals = [theirs(installed[key]) for key in _RIVALS if key in installed]
    rival_names = [rival.name for rival in rivals]
    print(machine())
    with scratch_store(), one_thread():
        bases = dict.fromkeys(names, builtin_basis())
        bases |= {name: trained_basis(arguments.bases, name) for name in corpus.COLLECTIONS}
        print_table(
            "Lossless: mean bytes a file (ours over theirs)",
            [
                "Set",
                "Images",
                "Raw",
                "Trained basis",
                "Built-in basis",
                *rival_names,
                "Worst over default PNG",
            ],
            (size_row(name, sets[name], bases[name], rivals) for name in names),
        )
        print_table(
            "Lossless: CPU nanoseconds a pixel, to decode / to encode",
            ["Set", "eigcodec", *rival_names],
            (list(speed_row(name, sets[name], [ours("eigcodec", bases[name]), *rivals])) for name in names),
        )
        print_table(
            "Bounded error: mean bytes a file",
            ["Set", *(f"max_error={error}" for error in _MAX_ERRORS)],
            (
                [
                    name,
                    *(
                        mean(sizes(ours(name, bases[name], error), sets[name], error))
                        for error in _MAX_ERRORS
                    ),
                ]
                for name in (*corpus.COLLECTIONS, "kodak", "ct16")
            ),
        )


if __name__ == "__main__":
    main()
