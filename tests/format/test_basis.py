import pickle
import zlib

import numpy as np
import pytest
import zstandard

import eigcodec
from eigcodec.errors import (
    DamagedBasisError,
    LimitError,
    MissingBasisError,
    NewerVersionError,
    OutputExistsError,
    TransformError,
)
from eigcodec.format import eigb
from eigcodec.format.basis import Basis, builtin_basis, forget_bases, load_basis
from eigcodec.format.fingerprints import fingerprint, fingerprint_table
from eigcodec.format.packing import pack
from tests.pictures import scene


def tiny(value=1, transform="block"):
    return Basis(transform, {"table": np.arange(40, dtype=np.int16) * value}, builtin_basis().digest)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", ">i2", "i4", "u4", "i8", "u8"])
def test_tables_of_every_integer_type_round_trip(dtype):
    info = np.iinfo(dtype)
    tables = {
        "extremes": np.array([[info.min, info.max], [info.max, 0]], dtype),
        "rising": np.linspace(0, 120, 3000).astype(dtype),
        "strided": np.arange(60).astype(dtype).reshape(3, 4, 5).T,
        "scalar": np.array(7, dtype),
        "empty": np.zeros((0, 3), dtype),
    }
    data = Basis("any", tables).to_bytes()
    forget_bases()
    loaded = Basis.from_bytes(data).tables
    assert loaded.keys() == tables.keys()
    for name, table in tables.items():
        np.testing.assert_array_equal(loaded[name], table)
        assert (loaded[name].shape, loaded[name].dtype.name) == (table.shape, table.dtype.name)


def test_the_digest_covers_everything_but_the_order_of_tables():
    one, two = np.arange(4, dtype=np.int16), np.ones(2, np.uint8)
    assert Basis("t", {"a": one, "b": two}) == Basis("t", {"b": two, "a": one})
    variants = [
        Basis("t", {"a": one}),
        Basis("u", {"a": one}),
        Basis("t", {"b": one}),
        Basis("t", {"a": one + 1}),
        Basis("t", {"a": one.reshape(2, 2)}),
        Basis("t", {"a": one.astype(np.uint16)}),
        Basis("t", {"a": one}, bytes(32)),
    ]
    assert len({basis.digest for basis in variants}) == len(variants)


def test_small_numbers_are_stored_near_their_entropy():
    table = np.random.default_rng(0).laplace(0, 12, 300_000).round().astype(np.int16)
    counts = np.unique(table, return_counts=True)[1]
    entropy = counts @ np.log2(table.size / counts) / 8
    assert len(Basis("t", {"a": table}).to_bytes()) < 1.02 * entropy


def test_floating_point_tables_are_refused():
    with pytest.raises(TransformError, match="'weights' is float64"):
        Basis("t", {"weights": np.ones(3)})


def test_a_basis_pickles():
    data = pickle.dumps(tiny())
    forget_bases()
    assert pickle.loads(data) == tiny()


def test_every_truncation_and_bit_flip_is_named_as_damage(tmp_path):
    data = tiny().to_bytes()
    flips = [(int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for number, bad in enumerate([*(data[:size] for size in range(len(data))), data + b"\0", *flips]):
        path = tmp_path / f"{number}.eigb"
        path.write_bytes(bad)
        with pytest.raises(DamagedBasisError, match="damaged") as caught:
            load_basis(path)
        assert str(caught.value).startswith(f"{path}: ")


def test_a_newer_version_is_not_called_damage():
    content = bytearray(tiny().to_bytes()[:-4])
    content[len(eigb.MAGIC)] = 2
    with pytest.raises(NewerVersionError, match=r"version 2.*upgrade"):
        Basis.from_bytes(bytes(content) + zlib.crc32(content).to_bytes(4, "little"))


def test_a_file_cannot_pass_for_a_loaded_basis_by_claiming_its_digest():
    genuine = Basis.from_bytes(tiny(1).to_bytes())
    frame, size = pack(tiny(2).tables)
    with pytest.raises(DamagedBasisError, match="do not give its hash"):
        Basis.from_bytes(eigb.build(eigb.Header(genuine.digest, "block", genuine.parent, size), frame))


@pytest.mark.parametrize(("stated", "error"), [(1 << 40, LimitError), (100, DamagedBasisError)])
def test_a_compression_bomb_is_refused(stated, error):
    with pytest.raises(error):
        Basis.from_bytes(
            eigb.build(eigb.Header(bytes(32), "t", None, stated), zstandard.compress(bytes(1 << 20)))
        )


def test_a_missing_transform_is_named():
    with pytest.raises(
        TransformError, match=r"basis \w{6} cannot be used: the transform 'os' is not installed"
    ):
        eigcodec.encode(scene(), tiny(transform="os"))


def test_another_built_in_parent_is_never_substituted():
    with pytest.raises(MissingBasisError, match="builds on the built-in basis 000000"):
        eigcodec.encode(scene(), Basis("block", {}, bytes(32)))


def test_saving_over_a_basis_keeps_the_old_one(tmp_path, store):
    path = tmp_path / "a.eigb"
    tiny(1).save(path)
    tiny(1).save(path, overwrite=False)
    assert load_basis(path) == tiny(1)
    with pytest.raises(OutputExistsError):
        tiny(2).save(path, overwrite=False)
    tiny(2).save(path)
    assert load_basis(path) == tiny(2)
    assert load_basis(store / tiny(1).file_name) == tiny(1)


def test_a_basis_that_cannot_be_kept_is_not_saved_over(tmp_path, monkeypatch):
    path = tmp_path / "a.eigb"
    tiny(1).save(path)
    monkeypatch.setenv("EIGCODEC_STORE", str(path / "store"))
    with pytest.raises(MissingBasisError, match="move it away"):
        tiny(2).save(path)
    assert load_basis(path) == tiny(1)


def test_fingerprints_are_small_and_can_be_left_out():
    images = np.random.default_rng(0).integers(0, 256, (4000, 3, 4, 1), np.uint8)
    table = fingerprint_table([fingerprint(image) for image in images[:2000]])
    basis = Basis("t", {"collection/fingerprints": table})
    assert [basis.was_trained_on(image) for image in images] == [True] * 2000 + [False] * 2000
    assert not basis.was_trained_on(images[0].reshape(4, 3, 1))
    assert len(basis.to_bytes()) < 3 * 2000
    assert not basis.without("collection/").was_trained_on(images[0])
