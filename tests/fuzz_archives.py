"""A fuzzer for .eiga files. It repairs checksums and parity, so that mutations reach the parsers and kernels.

    python -m tests.fuzz_archives --cases 100000

A case depends only on its number: `--start N --cases 1` repeats it. Only results and EigErrors pass.
"""

import argparse
import contextlib
import faulthandler
import io
import os
import random
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import zstandard
from PIL import Image

import eigcodec
from eigcodec.collection.contents import contents
from eigcodec.collection.unpacking import Unpacker
from eigcodec.collection.verifying import check_structure
from eigcodec.format.eiga import HEADER_SIZE, layout, pages
from eigcodec.format.eiga.layout import Extent, Segment
from eigcodec.format.eiga.parity import seal
from tests.archives import frames, pack
from tests.fuzz import MAX_PIXELS, METADATA, mutate
from tests.pictures import MODES, image_in, lookalikes


def seed_archives(folder):
    """One with guides, a basis and an index, and one with every other kind of member."""
    pack(frames(6, 16), folder / "guided.eiga", index=True)
    basis = eigcodec.train(lookalikes(), "global", components=2).without("lossless/")
    pack({"own": lookalikes(1)[0]}, folder / "guided.eiga", basis=basis, append=True)
    eigcodec.merge([folder / "guided.eiga"], folder / "guided.eiga", overwrite=True)
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    Image.fromarray(noise).save(folder / "kept.jpg", quality=5, optimize=True)
    images = {mode: image_in(mode, 9, 7) for mode in MODES} | {
        "kept": folder / "kept.jpg",
        "twin": image_in("L", 9, 7),
    }
    for name, xmp in (("short", b"<x/>"), ("long", noise.tobytes()[:300])):
        images[name] = (
            eigcodec.Archive(folder / "guided.eiga").picture(0)._replace(metadata=METADATA._replace(xmp=xmp))
        )
    pack(images, folder / "mixed.eiga")
    return [(folder / name).read_bytes() for name in ("guided.eiga", "mixed.eiga")]


def mutated(data, chance):
    """The archive, followed by a changed copy of its page, directory and catalogue."""
    reader = eigcodec.Archive(io.BytesIO(data)).files[0].reader
    target = chance.choice(["member"] * 6 + ["index", "index", "names", "directory", "catalogue", "section"])
    members = [member_of(reader, number) for number in range(reader.count)]
    if target == "member":
        number = chance.randrange(len(members))
        members[number] = mutated_member(members[number], members, chance)
    records, index, names = pages.build_page(members, 0)
    out = bytearray(data + records)

    def add(part, content, compressed=False):
        if part == target and compressed and chance.random() < 0.9:
            content = zstandard.compress(mutate(zstandard.decompress(content), chance))
        elif part == target:
            content = mutate(content, chance)
        out.extend(section := seal(content))
        return Extent(len(out) - len(section), len(section))

    catalogue = reader.catalogue
    extents = [basis.extent for basis in catalogue.bases if basis.extent.size]
    extents += [extent for each in catalogue.columns for extent in (each.settings, each.chunks[0].extent)]
    if target == "section" and extents:
        extent = chance.choice(extents)
        content = bytes(reader.section(extent, "a section"))
        out[extent.offset : sum(extent)] = seal(mutate(content, chance).ljust(len(content))[: len(content)])
    entry = (len(members), *add("index", index, True), add("names", names, True).size)
    segment = Segment(len(members), add("directory", np.array([entry], layout.PAGE_ENTRY).tobytes()))
    extent = add("catalogue", layout.build_catalogue(catalogue._replace(segments=(segment,))))
    return layout.build_header(extent) + out[HEADER_SIZE:]


def member_of(reader, number):
    form, links, _, _ = reader.entry(number)
    body = bytes(reader.record(number).body)
    return pages.Member(
        reader.name(number), reader.label(number), reader.fingerprint(number), form, body, links
    )


def mutated_member(member, members, chance):
    form, other = member.form, chance.choice(members)
    changes = [
        {"body": mutate(member.body, chance)},
        {"body": mutate(member.body, chance)},
        {
            "links": tuple(
                chance.randint(-1, len(members)) for _ in range(chance.choice([0, 1, 1, 2, 3, 4, 9]))
            )
        },
        {"form": other.form},
        {"form": form._replace(storage=chance.randrange(4), basis=chance.randrange(3))},
        {"form": form._replace(description=mutate(form.description, chance))},
        {"form": form._replace(metadata=chance.choice([None, mutate(form.metadata or b"", chance)[:255]]))},
        {"form": form._replace(profile=Extent(chance.randrange(5000), chance.randrange(300)))},
        {"name": chance.choice(["", "..", "/", "a/../..", other.name, "a", "a/0.png/b", "\udcff"])},
    ]
    for change in chance.sample(changes, chance.choice([1, 1, 2])):
        member = member._replace(**change)
    return member


def run(number, seeds, folder, outcomes):
    chance = random.Random(number)
    path = folder / "case.eiga"
    path.unlink(missing_ok=True)
    path.write_bytes(mutated(chance.choice(seeds), chance))

    def attempt(action, *arguments):
        try:
            result = action(*arguments)
        except eigcodec.EigError as error:
            outcomes[type(error).__name__] += 1
        else:
            outcomes["accepted"] += 1
            return result

    attempt(contents, path)
    if (archive := attempt(eigcodec.Archive, path)) is None:
        return
    for member in range(min(len(archive), 20)):
        attempt(chance.choice([archive.picture, archive.__getitem__]), member)
    attempt(lambda: (list(archive.names), list(archive.labels), archive.label_numbers()))
    attempt(lambda: ("a/1.png" in archive, list(check_structure(archive.files[0]))))
    match chance.randrange(20) if len(archive) else None:
        case 0:
            attempt(eigcodec.remove, path, [archive.files[0].member_name(0)])
        case 1:
            attempt(archive.search, lookalikes(1)[0])
        case 2:
            attempt(lambda: pack({"new": lookalikes(1)[0]}, path, append=True))
        case 3:
            unpacker = Unpacker(archive, folder / "out", chance.choice([None, ".eig"]), overwrite=True)
            with contextlib.suppress(
                FileExistsError, NotADirectoryError
            ):  # One member's name is another's folder.
                attempt(unpacker.write, chance.randrange(len(archive)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=5_000)
    parser.add_argument("--start", type=int, default=0)
    arguments = parser.parse_args()
    assert "numba" not in sys.modules
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    eigcodec.limits.max_pixels = MAX_PIXELS
    faulthandler.enable()
    warnings.simplefilter("ignore")
    outcomes, failures = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EIGCODEC_STORE"] = folder
        seeds = seed_archives(Path(folder))
        for number in range(arguments.start, arguments.start + arguments.cases):
            try:
                run(number, seeds, Path(folder), outcomes)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                failures[key := (type(error).__name__, place.filename, place.lineno)] += 1
                if failures[key] == 1:
                    print(f"case {number} failed\n{traceback.format_exc()}", flush=True)
    print(f"{arguments.cases:,} cases, {failures.total()} failures; calls: {dict(outcomes)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
