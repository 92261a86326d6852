import functools
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import eigcodec
from eigcodec.errors import DamagedBasisError, MissingBasisError, OptionError, WrongBasisError
from eigcodec.format import store as user_store
from eigcodec.format.basis import Basis, builtin_basis, forget_bases
from eigcodec.format.lookup import locate_basis
from tests.pictures import scene

PIXELS = scene(16, 16)


def numbered(number):
    return Basis("block", {"number": np.array(number)}, builtin_basis().digest)


@functools.cache
def twins():
    """Two bases with one ID."""
    seen = {}
    for number in itertools.count():
        basis = numbered(number)
        if basis.id in seen:
            return numbered(seen[basis.id]), basis
        seen[basis.id] = number


def encoded(basis, **options):
    return eigcodec.encode(PIXELS, basis, lossless=True, **options)


@pytest.fixture
def orphan(tmp_path, store):
    """A file whose basis, numbered(1), is nowhere."""
    path = tmp_path / "out" / "deep" / "a.eig"
    path.parent.mkdir(parents=True)
    path.write_bytes(encoded(numbered(1)))
    shutil.rmtree(store)
    forget_bases()
    return path


def test_encoding_stores_the_basis_for_a_new_process(tmp_path):
    (tmp_path / "a.eig").write_bytes(encoded(numbered(1)))
    code = "import eigcodec, sys; print(eigcodec.decode(sys.argv[1]).sum())"
    assert int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.eig"])) == PIXELS.sum()


@pytest.mark.parametrize("place", ["out/deep", "out", "listed"])
def test_a_basis_is_found_beside_above_or_on_the_path(orphan, tmp_path, monkeypatch, place):
    monkeypatch.setenv("EIGCODEC_PATH", os.pathsep.join(["", "absent", str(tmp_path / "listed")]))
    with pytest.raises(MissingBasisError):
        eigcodec.decode(orphan)
    copy = tmp_path / place / "Any name.EIGB"
    numbered(1).save(copy)
    forget_bases()
    assert locate_basis(numbered(1).id, orphan) == copy
    np.testing.assert_array_equal(eigcodec.decode(orphan), PIXELS)


def test_a_loaded_basis_is_found_though_nothing_holds_it(orphan, tmp_path):
    numbered(1).save(tmp_path / "elsewhere" / "a.eigb")
    eigcodec.load_basis(tmp_path / "elsewhere" / "a.eigb")
    np.testing.assert_array_equal(eigcodec.decode(orphan.read_bytes()), PIXELS)


def test_a_folder_is_listed_once_for_many_files(orphan, monkeypatch):
    os.utime(orphan.parent, (0, 0))
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    for _ in range(3):
        with pytest.raises(MissingBasisError):
            eigcodec.decode(orphan)
    assert listed.count(orphan.parent) == 1


def test_a_missing_basis_gives_the_id_the_places_and_the_fix(orphan, store):
    with pytest.raises(MissingBasisError) as caught:
        eigcodec.decode(orphan)
    for part in (f"{orphan}: ", numbered(1).id, f"{orphan.parent},", str(store), "eigcodec basis add"):
        assert part in str(caught.value)


def test_a_wrong_basis_gives_both_ids():
    data = encoded(numbered(1))
    with pytest.raises(WrongBasisError, match=f"{numbered(1).id}.*{numbered(2).id}"):
        eigcodec.decode(data, numbered(2))


def test_a_file_that_needs_no_basis_ignores_the_one_passed():
    for data in (encoded(None), encoded(numbered(1), embed=True)):
        np.testing.assert_array_equal(eigcodec.decode(data, numbered(2)), PIXELS)


def test_a_damaged_copy_is_named_and_a_sound_one_is_preferred(orphan):
    (orphan.parent / "faces.eigb").write_bytes(numbered(1).to_bytes()[:-9])
    with pytest.raises(
        DamagedBasisError, match=rf"a\.eig: it needs basis {numbered(1).id}.*faces.eigb.*truncated"
    ):
        eigcodec.decode(orphan)
    user_store.add(numbered(1))
    np.testing.assert_array_equal(eigcodec.decode(orphan), PIXELS)


def test_two_bases_with_one_id_are_never_confused(store):
    first, second = twins()
    files = [encoded(first), encoded(second)]
    with pytest.raises(WrongBasisError, match="same ID"):
        eigcodec.decode(files[0], second)
    with pytest.raises(OptionError, match="several"):
        user_store.remove(first.id)
    user_store.remove(first.file_name)
    forget_bases()
    np.testing.assert_array_equal(eigcodec.decode(files[1]), PIXELS)
    with pytest.raises(eigcodec.EigError, match="two bases share the ID"):
        eigcodec.decode(files[0])


def test_embedded_and_built_in_bases_stay_out_of_the_store(store):
    data = encoded(numbered(1), embed=True)
    assert encoded(None, embed=True) == encoded(None)
    forget_bases()
    np.testing.assert_array_equal(eigcodec.decode(data), PIXELS)
    assert not store.exists()


def test_a_removed_or_damaged_copy_in_the_store_is_restored():
    basis = numbered(1)
    encoded(basis)
    path = user_store.remove(basis.id, erase=True)
    encoded(basis)
    path.write_bytes(b"ruined")
    encoded(basis)
    assert path.read_bytes() == basis.to_bytes()


def test_removing_keeps_a_copy_until_it_is_erased(store):
    data = encoded(numbered(1))
    copy = user_store.remove(numbered(1).id)
    forget_bases()
    with pytest.raises(MissingBasisError, match=f"removed copy is at .*{copy.name}"):
        eigcodec.decode(data)
    np.testing.assert_array_equal(eigcodec.decode(data, copy), PIXELS)
    user_store.remove(numbered(1).id, erase=True)
    assert not list(store.iterdir())


def test_without_a_store_a_basis_must_be_in_a_file(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EIGCODEC_STORE", str(tmp_path / "file" / "store"))
    basis = numbered(1)
    with pytest.raises(MissingBasisError, match="save it first"):
        encoded(basis)
    basis.save(tmp_path / "a.eigb")
    np.testing.assert_array_equal(eigcodec.decode(encoded(basis)), PIXELS)
    (tmp_path / "a.eigb").unlink()
    with pytest.raises(MissingBasisError):
        encoded(basis)


def test_a_user_without_a_home_can_use_a_basis_beside_the_file(orphan, monkeypatch):
    def homeless(*args, **kwargs):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.delenv("EIGCODEC_STORE")
    monkeypatch.setenv("HOME", "")
    monkeypatch.setattr("platformdirs.user_data_path", homeless)
    with pytest.raises(MissingBasisError, match="is missing"):
        eigcodec.decode(orphan)
    with pytest.raises(MissingBasisError, match="no home folder"):
        encoded(numbered(1))
    numbered(1).save(orphan.with_suffix(".eigb"))
    forget_bases()
    assert encoded(orphan.with_suffix(".eigb")) == orphan.read_bytes()
    forget_bases()
    np.testing.assert_array_equal(eigcodec.decode(orphan), PIXELS)
