"""A fuzzer for .eig and .eigb files. It repairs checksums and hashes, so that mutations reach the kernels.

    python -m tests.fuzz --cases 1000000

A case depends only on its number: `--start N --cases 1` repeats it. Anything but pixels or an EigError fails.
"""

import argparse
import contextlib
import faulthandler
import io
import os
import random
import sys
import time
import traceback
import zlib
from collections import Counter

import numpy as np
from PIL import Image

import eigcodec
from eigcodec.codec import Rate, decode_picture
from eigcodec.codec.encoder import code_picture
from eigcodec.format import eig, eigb
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.compression import compress, decompress
from eigcodec.format.layout import MAX_LAYERS
from eigcodec.images.metadata import NO_METADATA, Metadata
from eigcodec.images.modes import CHANNELS
from eigcodec.images.reading import read_picture
from eigcodec.transform import transform_names
from tests.pictures import MODES, image_in, lookalikes, scene

MAX_PIXELS = 1 << 15
HANG_SECONDS = 300
SIZES = [(32, 32), (1, 1), (13, 7), (67, 41)]
RATES = [Rate(quality=0), Rate(quality=55), Rate(quality=100), Rate(lossless=True), Rate(max_error=2)]
METADATA = Metadata(b"icc" * 30, b"MM\0*", b"<x/>", (72.0, 96.5), 0.45, (0.3,) * 8, 0, 6)
DECODES_A_BASIS = 8


def train_bases():
    """One basis of each kind, trained on images of the first of SIZES."""
    kinds = [(name, {}) for name in transform_names()] + [
        ("hybrid", {"exemplars": True}),
        ("hybrid", {"classes": 0}),
    ]
    return [builtin_basis()] + [
        eigcodec.train(lookalikes(48, channels=channels), name, effort="fast", **options)
        for name, options in kinds
        for channels in (1, 3)
    ]


def drawings():
    """Repeats and sparse levels, which the lossless coder has other methods for."""
    motifs = [scene(9, 7, channels) // 40 * 37 for channels in (1, 3)]
    tiled = [np.tile(motif, (6, 7, 1)[: motif.ndim]) for motif in motifs]
    return [*tiled, tiled[0] * np.uint16(200), scene() // 8 * 8, scene() * np.uint16(257)]


def mutate(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at, length = chance.randint(0, len(data)), chance.choice([1, 1, 2, 5, 40, 400])
        match chance.randrange(7):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << chance.randrange(8)
            case 2:
                data[at : at + length] = chance.randbytes(length)
            case 3:
                data[at : at + length] = chance.choice([b"\0", b"\xff", b"\x7f", b"\x80"]) * length
            case 4:
                data[at:at] = chance.randbytes(length)
            case 5:
                del data[at : at + length]
            case 6:
                del data[at:]
    return bytes(data)


def mutate_table(table, chance):
    table = table.copy()
    limits = np.iinfo(table.dtype)
    value = chance.choice(
        [0, 1, limits.min, limits.max, chance.randint(0, 70), chance.randint(limits.min, limits.max)]
    )
    match chance.randrange(10):
        case 0:
            table[...] = value
        case 1:
            return table.astype(chance.choice(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]))
        case 2 if table.ndim:
            axis = chance.randrange(table.ndim)
            size = table.shape[axis]
            new_size = chance.choice([0, 1, max(size - 1, 0), size + 1, size // 2, 2 * size])
            return table.take(range(new_size if size else 0), axis, mode="wrap")
        case 3:
            return chance.choice([table.T, table.reshape(-1), table[None], np.flip(table)])
        case 4:
            return table * table.dtype.type(chance.choice([2, 3, 16]))
        case 5 if table.size:
            table.flat[chance.randrange(table.size)] ^= 1 << chance.randrange(7)
        case _ if table.size:
            table.flat[[chance.randrange(table.size) for _ in range(chance.choice([1, 1, 20]))]] = value
    return table


def repaired(data, basis):
    """With the checksum that its header would need, if that header can be parsed at all."""
    file = io.BytesIO(data)
    with contextlib.suppress(Exception):
        if not eig._PREAMBLE.parse_stream(file).description.flags.large:
            preamble, rest = data[: file.tell()], data[file.tell() : -eig.SMALL_CHECK_BYTES]
            return preamble + rest + eig.file_check(basis.digest, preamble, rest)
        eig._LARGE_INDEX.parse_stream(file)
        header = data[: file.tell()]
        return header + zlib.crc32(header).to_bytes(4, "little") + data[len(header) + 4 :]
    return data


class Fuzzer:
    def __init__(self, bases):
        self.bases = bases
        self.seeds = {basis: list(self._seeds(basis)) for basis in bases}
        self.outcomes = Counter()

    @staticmethod
    def _seeds(basis):
        own = [lookalikes(1, channels=channels)[0] for channels in (1, 3)]
        others = [image_in(mode, *size) for mode in MODES for size in SIZES] + drawings()
        others = others if basis.is_builtin else []
        for image in [*own, *own, image_in("L", *SIZES[-1]), image_in("RGB", *SIZES[-1]), *others]:
            picture = read_picture(image)
            for rate in RATES:
                with contextlib.suppress(eigcodec.EigError):
                    yield picture, code_picture(picture, basis, rate)

    def run(self, number):
        chance = random.Random(number)
        basis = chance.choice([builtin_basis(), *self.bases])
        attacks = [self.streams, self.layout, self.header, self.tables, self.basis_file]
        [attack] = chance.choices(attacks, [65, 19, 14, 1.5, 0.5])
        try:
            attack(basis, chance.choice(self.seeds[basis])[1], chance)
        except eigcodec.EigError as error:
            self.outcomes[attack.__name__, type(error).__name__] += 1
        else:
            self.outcomes[attack.__name__, "accepted"] += 1

    def streams(self, basis, coded, chance):
        streams = list(coded.streams)
        which = chance.randrange(len(streams))
        streams[which] = mutate(streams[which], chance)
        self.decode(eig.build_file(coded.layout, streams, basis), basis, chance)

    def layout(self, basis, coded, chance):
        """Sound streams, read as those of another image."""
        changes = {
            "width": chance.randint(1, 140),
            "height": chance.randint(1, 140),
            "level": chance.choice([0, 255, chance.randrange(256)]),
            "layers": chance.randint(0, MAX_LAYERS),
            "mode": chance.choice(MODES),
            "bits": chance.randint(8, 16),
            "tile_size": (64, 64),
        }
        layout = coded.layout._replace(**dict(chance.sample(list(changes.items()), chance.randint(1, 3))))
        streams = [coded.streams[n % len(coded.streams)] for n in range(layout.stream_count)]
        self.decode(eig.build_file(layout, streams, basis), basis, chance)

    def header(self, basis, coded, chance):
        layout = coded.layout._replace(tile_size=chance.choice([None, (128, 128)]))
        data = eig.build_file(layout, coded.streams, basis, chance.choice([METADATA, NO_METADATA]))
        split = len(data) - sum(map(len, coded.streams))
        data = repaired(data[:5] + mutate(data[5:split], chance) + data[split:], basis)
        if chance.random() < 0.7:
            self.decode(data, basis, chance)
        else:
            with (
                contextlib.suppress(Image.DecompressionBombError),
                Image.open(io.BytesIO(data), formats=["EIG"]) as image,
            ):
                image.load()

    def tables(self, basis, coded, chance):
        """A basis that is intact but hostile, embedded, and used both ways."""
        tables = {} if basis.is_builtin else dict(basis.tables)
        for _ in range(chance.choice([1, 1, 1, 3])):
            source = chance.choice([basis.tables, basis.tables, builtin_basis().tables])
            name = chance.choice(list(source))
            tables[name] = mutate_table(source[name], chance)
            if chance.random() < 0.03:
                del tables[name]
        hostile = Basis(basis.transform, tables, builtin_basis().digest if chance.random() < 0.97 else None)
        seeds = chance.choices(self.seeds[basis], k=DECODES_A_BASIS)
        self.decode(eig.build_file(coded.layout, coded.streams, hostile, embed=True), hostile, chance)
        for _, other in seeds:
            self.decode(eig.build_file(other.layout, other.streams, hostile), hostile, chance)
        code_picture(seeds[0][0], hostile, chance.choice(RATES))

    def basis_file(self, basis, coded, chance):
        """The container itself: its header, its compressed frame and its list of tables."""
        few = {name: table[:2] if table.ndim else table for name, table in list(basis.tables.items())[:3]}
        data = Basis(basis.transform, few, basis.parent).to_bytes()
        if chance.random() < 0.5:
            content = mutate(data[:150], chance) + data[150:-4]
            Basis.from_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
        else:
            header, frame = eigb.parse(data)
            packed = decompress(frame, header.packed_size)
            packed = mutate(packed[:100], chance) + packed[100:]
            Basis.from_bytes(eigb.build(header._replace(packed_size=len(packed)), compress(packed)))

    @staticmethod
    def decode(data, basis, chance):
        reduce, partial = chance.choice([1, 1, 1, 1, 2, 8]), chance.random() < 0.05
        given = data[: chance.randint(1, len(data))] if partial else data
        picture = decode_picture(given, basis, reduce=reduce, partial=partial, threads=1)
        layout = eig.read_header(data).layout
        shape = (-(-layout.height // reduce), -(-layout.width // reduce), CHANNELS[layout.mode])
        assert partial or picture.samples.shape == shape
        assert picture.samples.max() < 1 << layout.bits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--start", type=int, default=0)
    arguments = parser.parse_args()
    assert "numba" not in sys.modules
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    eigcodec.limits.max_pixels = MAX_PIXELS
    faulthandler.enable()
    fuzzer, failures, slowest = Fuzzer(train_bases()), Counter(), 0.0
    for number in range(arguments.start, arguments.start + arguments.cases):
        if number % 100 == 0:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            print(f"case {number}", end="\r", file=sys.stderr)
        start = time.process_time()
        try:
            fuzzer.run(number)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            failures[key := (type(error).__name__, place.filename, place.lineno)] += 1
            if failures[key] == 1:
                print(f"case {number} failed\n{traceback.format_exc()}", flush=True)
        slowest = max(slowest, time.process_time() - start)
    for (attack, outcome), count in sorted(fuzzer.outcomes.items()):
        print(f"{attack:12}{outcome:24}{count:9,}")
    print(f"{arguments.cases:,} cases, {failures.total()} failures; the slowest took {slowest:.2f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
