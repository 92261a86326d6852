"""spec/eigb.md: the container of a basis, and its parent."""

import numpy as np

import eigcodec
from tests.pictures import scene
from tests.spec.forgery import Table, basis_file, flipped
from tests.spec.make_golden.parts import child, with_basis


def make(folder):
    _valid(folder)
    _invalid(folder)


def _valid(folder):
    tables = {"no dimensions": np.array(7, np.int16), "no elements": np.zeros((3, 0), np.uint8)}
    tables["eight dimensions, größer"] = np.arange(6, dtype=np.uint8).reshape(1, 2, 1, 1, 1, 3, 1, 1)
    for kind in (f"{sign}{width}" for sign in "iu" for width in (1, 2, 4, 8)):
        limits = np.iinfo(kind)
        tables[f"extremes/{kind}"] = np.array([limits.min, limits.max, 0, 1, limits.max, limits.min], kind)
        # A ramp is stored differenced, and this one wraps around.
        tables[f"ramps/{kind}"] = np.full(99, limits.max - 50, kind) + np.arange(99, dtype=kind)
    basis = folder.basis("tables-of-every-type", child(tables))
    folder.valid("basis-with-unknown-tables.eig", eigcodec.encode(scene(13, 11), basis))
    folder.valid("no-tables-no-parent.eigb", basis_file())

    basis = folder.basis("unknown-transform", child({}, "never a transform"))
    folder.valid("lossless-needs-no-transform.eig", eigcodec.encode(scene(13, 11), basis, lossless=True))
    cause = "The basis names a transform that no reader has."
    folder.invalid("unknown-transform.eig", with_basis(basis, layers=1), cause, "missing transform")
    orphan = eigcodec.Basis("block", {}, bytes(32))
    cause = "The basis's parent is no built-in basis."
    folder.invalid("unknown-parent.eig", with_basis(orphan, layers=1), cause, "missing basis")


def _invalid(folder):
    sound = basis_file(Table())
    later = basis_file(Table(), version=255)
    folder.invalid("later-version.eigb", later, "The version is 255.", "later version")
    for name, data, cause in [
        ("wrong-magic", flipped(sound, 1), "The magic is wrong."),
        ("version-0", basis_file(Table(), version=0), "The version is 0."),
        ("damaged-version", flipped(sound, 8), "The version seems later, but the check fails."),
        ("wrong-check", flipped(sound, -1), "The check fails."),
        ("cut-in-header", sound[:30], "The file ends within the digest."),
        ("cut-in-frame", sound[:-9], "The file ends within the frame."),
        ("byte-after-check", sound + b"\0", "The file is too long."),
        ("short-parent", basis_file(Table(), parent=bytes(3)), "The parent has 3 bytes."),
        ("wrong-digest", basis_file(Table(), hashed=[Table(b"other")]), "The digest is of other tables."),
        ("packed-size-too-large", basis_file(Table(), overstated=1), "The frame expands to less."),
        ("packed-size-too-small", basis_file(Table(), overstated=-1), "The frame expands to more."),
        ("not-a-frame", basis_file(Table(), frame=b"not Zstandard"), "The frame has no magic."),
        ("falling-names", basis_file(Table(b"b"), Table(b"a")), "The names do not rise."),
        ("repeated-name", basis_file(Table(), Table()), "Two tables have one name."),
        ("name-not-utf-8", basis_file(Table(b"\xff")), "A table's name is not UTF-8."),
        ("signed-2", basis_file(Table(signed=2), hashed=[Table(signed=1)]), "`signed` is 2."),
        ("width-3", basis_file(Table(width=3, content=bytes(6))), "An element has 3 bytes."),
        ("nine-dimensions", basis_file(Table(shape=(1,) * 8 + (2,))), "A table has 9 dimensions."),
        ("table-cut-short", basis_file(Table(shape=(3,))), "The content ends within a table."),
        ("byte-after-tables", basis_file(Table(), surplus=b"\0"), "A byte follows the last table."),
    ]:
        folder.invalid(f"{name}.eigb", data, cause)
