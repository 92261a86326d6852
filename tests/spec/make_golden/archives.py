"""spec/eiga.md: archives as eigcodec writes them, damaged ones, and ones that only the format allows."""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import eigcodec
from eigcodec.format.basis import builtin_basis
from eigcodec.format.eiga.layout import DUPLICATE, RECODED, SOURCE
from eigcodec.format.eiga.reader import Reader
from eigcodec.format.eiga.storage import open_storage
from eigcodec.format.records import Tag
from tests.archives import busiest_anchor, frames, pack, save_all
from tests.pictures import MODES, image_in, noise, scene
from tests.spec.forgery import STORED, Member, archive_file, description, flipped
from tests.spec.make_golden import parts
from tests.spec.make_golden.parts import EFFORTS, PROFILE, SIZE, child, only, trained

_GUIDED = Member(noise(40).tobytes(), description(layers=1, level=90), links=(0,))


def make(folder):
    with tempfile.TemporaryDirectory() as scratch:
        packed = {name: path.read_bytes() for name, path in _packed(Path(scratch))}
    for name, data in [*packed.items(), *_mended(packed["appended-three-bases-indexed"]), *_unusual()]:
        folder.valid(f"{name}.eiga", data)
    for name, data, *why in [*_unknown(), *_damaged(), *_bad_pages(), *_bad_members()]:
        folder.invalid(f"{name}.eiga", data, *why)


def _packed(scratch):
    builtin, hybrid = builtin_basis(), only(trained("hybrid", 3, components=2, classes=0), "guide/")
    moving = {f"{n}.png": np.roll(scene(*SIZE, 3, seed=5), n % 4, axis=1) for n in range(5)}
    for effort in EFFORTS:
        path = scratch / f"{effort}.eiga"
        pack(moving, path, basis=builtin, quality=80, effort=effort)
        yield f"guides-and-duplicate-{effort}", path
    pack(moving, path := scratch / "hybrid.eiga", basis=hybrid, quality=80)
    yield "guides-with-hybrid", path

    pack(frames(4), path := scratch / "recoded.eiga", basis=builtin, quality=70)
    eigcodec.remove(path, [busiest_anchor(path)[0]])
    yield "recoded-after-removal", path

    pack(_mixed_folder(scratch / "mixed"), path := scratch / "mixed.eiga", basis=builtin, lossless=True)
    yield "every-mode-metadata-kept-files", path

    path, images = scratch / "appended.eiga", parts.learned(3)
    for n, basis in enumerate([builtin, hybrid, trained("global", 3, components=2)]):
        some = {f"visite {n}/é{i}.png": images[2 * n + i] for i in range(2)}
        labels = dict(zip(some, ["même", None], strict=True))
        pack(some, path, basis=basis, quality=50, labels=labels, append=True)
        if n == 1:
            eigcodec.index_archive(path, components=3, size=(6, 5))
    yield "appended-three-bases-indexed", path


def _mixed_folder(folder):
    save_all({f"modes/{mode.replace(';', '')}.tif": image_in(mode, 13, 11) for mode in MODES}, folder)
    small, large = (Image.fromarray(scene(*size, 3)) for size in ((13, 11), (69, 67)))
    small.save(folder / "profile-and-dpi.tif", icc_profile=PROFILE, dpi=(300, 150))
    small.rotate(180).save(folder / "long-metadata.tif", description=noise(400).tobytes().hex())
    large.save(folder / "kept.jpg", quality=30)
    large.save(folder / "kept.webp", quality=30)
    return folder


def _reader(data):
    return Reader(open_storage(io.BytesIO(data)))


def _mended(data):
    reader = _reader(data)
    catalogue, page = reader.catalogue, reader.page_of(0)
    sections = [
        reader.catalogue_extent,
        catalogue.segments[0].directory,
        page.index_extent,
        page.names_extent,
    ]
    sections += [catalogue.columns[0].settings, catalogue.columns[0].chunks[0].extent]
    basis = catalogue.bases[1].extent
    run = range(basis.offset + 100, basis.offset + 100 + basis.size // 130)
    yield "mended-by-parity", flipped(data, *(section.offset + 3 for section in sections), *run)


def _unusual():
    sound = archive_file([Member()])
    yield "first-header-damaged", flipped(sound, 7)
    yield "parity-damaged", flipped(sound, -1)
    yield "bytes-after-catalogue", sound + b"an append that never finished"
    yield "bytes-after-fields", archive_file([Member(metadata=b"\0more")], surplus=b"more")
    yield "unknown-even-record", archive_file([Member(metadata=b"\5\xc8\2ab\0")])
    yield "unknown-column", archive_file([Member()], column=b"never a column")
    texts = {"names": b"caf\xe9.png\0", "labels": b"\xff\0", "vectors": {"label": [1]}}
    yield "name-and-label-not-utf-8", archive_file([Member()], **texts)
    yield "no-members", archive_file(repeats=0)
    tiles = description((65, 1), records={Tag.TILES: b"\1\1"})
    yield "member-with-tiles", archive_file([Member(b"\x41\0" + bytes(range(64)) + b"\0\7", tiles)])
    anchors = [Member(b"\0" + noise(4, seed=seed).tobytes()) for seed in range(3)]
    first = [_GUIDED._replace(links=(1, 4, 5)), _duplicate(3), _GUIDED._replace(links=(5, 3))]
    yield "guides-later-and-through-duplicate", archive_file(first, anchors)


def _duplicate(*links):
    return Member(None, b"", links, DUPLICATE)


def _kept_file():
    Image.new("L", (2, 2)).save(file := io.BytesIO(), "PNG")
    return Member(file.getvalue(), storage=SOURCE)


def _unknown():
    later = "later version"
    yield "later-version", archive_file([Member()], version=255), "The version is 255.", later
    yield "unknown-storage", archive_file([Member(storage=255)]), "The storage is 255.", later
    mode = Member(described=description(records={Tag.MODE: b"\xff"}))
    yield "unknown-mode", archive_file([mode]), "The mode is 255.", later
    data = archive_file([Member()], bases=[(bytes(32), None)])
    yield "unknown-built-in-basis", data, "No built-in basis has that digest.", "missing basis"


def _damaged():
    sound = archive_file([Member()])
    reader = _reader(sound)
    yield "wrong-magic", flipped(sound, 0, 21), "Neither copy of the header has the magic."
    yield "both-headers-damaged", flipped(sound, 7, 28), "Both checksums fail."
    yield "cut-in-header", sound[:15], "The file ends within the first header."
    yield "cut-in-catalogue", sound[:-9], "The file ends within the catalogue."
    start = reader.catalogue_extent.offset
    yield "beyond-parity", flipped(sound, *range(start, start + 20)), "20 bytes of the catalogue are changed."
    yield "damaged-record", flipped(sound, reader.entry(0)[2] + 1), "The record fails its check."
    data = archive_file([Member()], bases=[(bytes(32), child({}).to_bytes())])
    yield "basis-with-other-digest", data, "The stored basis is not the one listed."


def _bad_pages():
    for name, options, cause in [
        ("counts-do-not-add-up", {"overstated": 1}, "The segment has more members than its pages."),
        ("frame-without-size", {"states_size": False}, "The index does not state its expanded size."),
        ("vector-of-width-5", {"width": 5}, "The index's vectors have five planes."),
        ("vector-too-short", {"vectors": {"label": []}}, "The member has no label number."),
        ("form-past-last", {"vectors": {"form": [1]}}, "The page has one form."),
        ("label-past-last", {"vectors": {"label": [1]}}, "The page has no labels."),
        ("link-too-many", {"vectors": {"link": [0]}}, "The link counts add up to 0."),
        ("record-before-start", {"vectors": {"size": [999]}}, "The record would start before the file."),
        ("name-too-many", {"names": b"a\0b\0"}, "There are two names for one member."),
        ("fingerprint-too-many", {"fingerprints": [0, 0]}, "There are two fingerprints for one member."),
        ("label-without-end", {"labels": b"a"}, "No zero byte ends the last label."),
        ("directories-overlap", {"repeats": 2}, "Two segments have one directory."),
    ]:
        yield name, archive_file([Member()], **options), cause
    yield "segment-without-pages", archive_file(), "A segment has at least one."
    yield "page-of-1025", archive_file([Member()] + [_duplicate(0)] * 1024), "A page has 1,025 members."
    form = Member().form()
    data = archive_file([Member(metadata=bytes(1 + 4097 - len(form)))])
    yield "form-of-4097-bytes", data, "The form is too long."
    data = archive_file([Member(metadata=b"\0" + form)], vectors={"form size": [len(form)] * 2})
    yield "form-too-many", data, "There are two forms for one member."


def _bad_members():
    tiles = {Tag.TILES: b"\1\1"}
    alpha = description(records={Tag.MODE: b"\2"})
    for name, members, cause in [
        ("basis-past-last", [Member(basis=1)], "The catalogue lists one basis."),
        ("stream-past-end", [Member(b"\x40" + STORED, alpha)], "The first stream is longer than the body."),
        ("form-cut-in-metadata", [Member(metadata=b"\5a")], "The form ends within it."),
        ("form-cut-and-metadata-in-record", [Member(b"\0" + STORED, metadata=b"\5a")], "The form is cut."),
        ("duplicate-without-link", [Member(), _duplicate()], "A duplicate has one link."),
        ("duplicate-of-duplicate", [Member(), _duplicate(0), _duplicate(1)], "It leads to a duplicate."),
        ("duplicate-with-record", [Member(), _duplicate(0)._replace(body=b"")], "A duplicate has none."),
        ("recoded-with-link", [Member(), _GUIDED._replace(storage=RECODED)], "Storage 3 has no links."),
        ("kept-file-with-link", [Member(), _kept_file()._replace(links=(0,))], "Storage 2 has no links."),
        ("link-past-last", [Member(), _duplicate(2)], "There is no member 2."),
        ("link-before-first", [Member(), _duplicate(-1)], "There is no member -1."),
        ("guided-by-itself", [_GUIDED], "An anchor has no links."),
        ("guide-recoded", [Member(storage=RECODED), _GUIDED], "An anchor has storage 1."),
        ("guide-with-tiles", [Member(described=description(records=tiles)), _GUIDED], "An anchor has none."),
        ("guide-of-other-size", [Member(described=description((4, 1))), _GUIDED], "It is 4x1, for 2x2."),
        ("guided-without-layers", [Member(), Member(links=(0,))], "A lossless member has a guide."),
        ("four-guides", [Member(), _GUIDED._replace(links=(0,) * 4)], "`block` takes three references."),
    ]:
        yield name, archive_file(members), cause
    basis = trained("global", 1, components=1)
    whole = Member(b"", description(SIZE, layers=1))
    data = archive_file([whole, whole._replace(links=(0,))], bases=[(basis.digest, basis.to_bytes())])
    yield "guides-with-global", data, "`global` takes no references."
