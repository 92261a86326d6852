import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from eigcodec import Archive, EigError
from eigcodec.collection import batches, shard
from eigcodec.errors import DamagedFileError, LimitError, MissingBasisError, OptionError
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.limits import limits
from tests.archives import busiest_anchor, flip, frames, guides_by_name, pack, record_range
from tests.pictures import psnr, scene
from tests.toys import Toy


@pytest.fixture
def small_parts(monkeypatch):
    """Batches of these few, tiny members would otherwise be one thread's work."""
    monkeypatch.setattr(batches, "_LEAST_SAMPLES_A_PART", 1)
    monkeypatch.setattr(batches, "_MOST_SAMPLES_A_PART", 7 * 32 * 32)


def test_members_come_by_number_and_by_name(guided):
    archive, images = Archive(guided), frames()
    assert len(archive) == 12
    assert archive.names == list(images)
    assert archive.labels == ["a"] * 6 + ["b"] * 6
    assert archive.label_numbers().tolist() == [0] * 6 + [1] * 6
    for number, (name, image) in enumerate(images.items()):
        assert psnr(archive[number], image) > 30
        assert np.array_equal(archive[name], archive[np.int64(number - 12)])


def test_a_missing_member_is_the_usual_error(guided):
    archive = Archive(guided)
    with pytest.raises(IndexError, match="no member 12"):
        archive[12]
    with pytest.raises(KeyError, match=r"nope\.png"):
        archive["nope.png"]
    assert "nope.png" not in archive


def test_mistaken_batches_are_refused(guided):
    archive = Archive(guided)
    for mask in ([True, False], np.array([True, False])):
        with pytest.raises(TypeError, match="mask"):
            archive.batch(mask)
    with pytest.raises(IndexError, match="no member 12"):
        archive.batch([0, 12])
    assert np.array_equal(archive.batch([-12, 11]), archive.batch([0, -1]))
    with pytest.raises(OptionError, match="a list of members"):
        archive.batch("a/0.png")
    with pytest.raises(OptionError, match="whole number"):
        archive.batch([0], threads=2.0)
    archive.close()
    with pytest.raises(ValueError, match="has been closed"):
        archive.batch([0])


def test_names_in_any_order_are_found(tmp_path):
    names = [f"{number}.png" for number in np.random.default_rng(0).permutation(100)]
    pack(dict.fromkeys(names, scene(8, 8)), tmp_path / "a.eiga")
    archive = Archive(tmp_path / "a.eiga")
    assert [archive.names.index(name) for name in names] == list(range(100))


def test_changing_a_result_does_not_change_the_next(guided):
    archive = Archive(guided)
    before = archive.batch(range(12))
    for array in archive:
        array[:] = 0
    assert np.array_equal(archive.batch(range(12)), before)


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_a_batch_is_its_members_stacked(guided, threads, small_parts):
    keys = [7, "a/0.png", 7, 11, -1, 3]
    assert np.array_equal(Archive(guided).batch(keys, threads), [Archive(guided)[key] for key in keys])
    assert Archive(guided).batch([], threads).shape == (0, 32, 32)


def test_a_batch_is_decoded_in_runs_and_each_member_once(guided, monkeypatch):
    archive, runs = Archive(guided), []
    coder = archive.files[0].basis(0).coder
    decode_many = coder.decode_many
    monkeypatch.setattr(coder, "decode_many", lambda *run: runs.append(len(run[0])) or decode_many(*run))
    archive.batch(np.random.default_rng(0).permutation(12), threads=1)
    assert (len(runs), sum(runs)) == (2, 12)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_batch_spans_shards_bases_and_kinds_of_member(
    guided, basis, install, tmp_path, threads, small_parts
):
    install(layered=Toy(layers=2))
    kinds = [{"lossless": True}, {"basis": basis}, {"basis": Basis("layered", {}, builtin_basis().digest)}]
    for seed, options in enumerate(kinds):
        image = scene(32, 32, seed=seed)
        pack({f"{seed}": image, f"{seed} again": image}, tmp_path / "other.eiga", append=True, **options)
    sources = [guided, tmp_path / "other.eiga", guided]
    keys = np.random.default_rng(0).permutation(30)
    assert np.array_equal(Archive(sources).batch(keys, threads), np.array(list(Archive(sources)))[keys])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_names_its_damaged_member_or_guide(guided, threads, small_parts):
    anchor, followers = busiest_anchor(guided)
    sound = next(name for name, guides in guides_by_name(guided).items() if name != anchor and not guides)
    flip(guided, record_range(guided, anchor)[0])
    with pytest.raises(DamagedFileError, match=f"eiga: {anchor}: its bytes fail"):
        Archive(guided).batch([sound, anchor], threads)
    with pytest.raises(DamagedFileError, match=f"eiga: {min(followers)}: its guide {anchor} is damaged"):
        Archive(guided).batch([sound, min(followers)], threads)


def test_a_batch_of_mixed_sizes_names_both(tmp_path):
    pack({"a": scene(8, 8, 3), "b": scene(9, 8, 3)}, tmp_path / "a.eiga")
    assert Archive(tmp_path / "a.eiga").batch([0, 0]).shape == (2, 8, 8, 3)
    with pytest.raises(OptionError, match=r"a is uint8 \(8, 8, 3\) and b is .*--resize"):
        Archive(tmp_path / "a.eiga").batch([0, 1])


def test_guides_that_fall_out_of_the_cache_are_decoded_again(guided, monkeypatch, small_parts):
    expected = Archive(guided).batch(range(12))
    monkeypatch.setattr(shard, "_ANCHOR_CACHE_BYTES", 1)
    assert np.array_equal(Archive(guided).batch(range(12), threads=2), expected)


def test_shards_and_file_objects_read_as_one(guided, tmp_path):
    pack({"c/new.png": scene(32, 32)}, tmp_path / "other.eiga", lossless=True)
    with guided.open("rb") as file:
        archive = Archive([file, io.BytesIO((tmp_path / "other.eiga").read_bytes())])
        assert (len(archive), archive.names[12], archive.labels[-1]) == (13, "c/new.png", "c")
        assert np.array_equal(archive["c/new.png"], scene(32, 32))
        assert np.array_equal(archive.batch(range(13))[:12], Archive(guided).batch(range(12)))


def test_threads_share_a_file_object(guided):
    archive, expected = Archive(io.BytesIO(guided.read_bytes())), Archive(guided).batch(range(12))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(archive.__getitem__, list(range(12)) * 20)), [*expected] * 20)


def test_it_pickles_as_an_absolute_path(guided, monkeypatch):
    monkeypatch.chdir(guided.parent)
    archive = Archive(guided.name)
    first = archive[5]
    data = pickle.dumps((archive, archive.labels))
    monkeypatch.chdir("/")
    copy, labels = pickle.loads(data)
    assert len(data) < 400 + len(str(guided))
    assert np.array_equal(copy[5], first)
    assert labels[11] == "b"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_it_works_in_other_processes(guided, method, small_parts):
    archive = Archive(guided)
    expected = archive.batch(range(12), threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert np.array_equal(pool.submit(archive.batch, range(12), 2).result(), expected)


def test_it_feeds_a_data_loader_with_workers(guided):
    torch = pytest.importorskip("torch")
    archive = Archive(guided)
    dataset = torch.utils.data.StackDataset(archive, archive.label_numbers(), range(12))
    loader = torch.utils.data.DataLoader(dataset, batch_size=5, shuffle=True, num_workers=2)
    seen = []
    for images, labels, numbers in loader:
        assert np.array_equal(images.numpy(), archive.batch(numbers))
        assert torch.equal(labels, numbers // 6)
        seen += numbers.tolist()
    assert sorted(seen) == list(range(12))


def test_limits_apply_to_members_and_bases(basis, tmp_path, monkeypatch):
    pack({"a.png": scene(32, 32)}, tmp_path / "a.eiga", basis=basis)
    for limit in ("max_pixels", "max_basis_bytes"):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 100)
            with pytest.raises(LimitError, match=rf"a\.eiga: a\.png: .*{limit}"):
                Archive(tmp_path / "a.eiga")[0]


def test_another_built_in_basis_is_never_substituted(guided, monkeypatch):
    monkeypatch.setattr(shard, "builtin_basis", lambda: Basis("block", {}))
    with pytest.raises(MissingBasisError, match="needs the built-in basis"):
        Archive(guided)[0]


def test_another_kind_of_file_is_named(tmp_path):
    (tmp_path / "empty.eiga").touch()
    with pytest.raises(EigError, match=r"empty\.eiga: not an \.eiga archive"):
        Archive(tmp_path / "empty.eiga")
