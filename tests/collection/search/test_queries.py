import numpy as np
import pytest
from PIL import Image

import eigcodec
from eigcodec import Archive, index_archive
from eigcodec.collection.packing import pack
from eigcodec.collection.search.queries import vote
from eigcodec.collection.shard import Shard
from eigcodec.errors import OptionError
from eigcodec.format.basis import builtin_basis


@pytest.fixture
def archive(packed):
    return Archive(packed(range(5), range(4), index=True))


def test_every_kind_of_query_finds_its_member_without_decoding_one(archive, portrait, tmp_path, monkeypatch):
    image = Image.fromarray(portrait(2, 1))
    image.save(tmp_path / "query.png")
    coded = eigcodec.encode(image, lossless=True)
    (tmp_path / "query.eig").write_bytes(coded)
    for decoder in ("picture", "array"):
        monkeypatch.delattr(Shard, decoder)
    forms = [image, portrait(2, 1), image.convert("RGBA"), image.resize((60, 48), Image.Resampling.NEAREST)]
    for query in [*forms, tmp_path / "query.png", str(tmp_path / "query.eig"), coded, "p2/1.png", 9, -11]:
        matches = archive.search(query, k=4)
        assert matches[0] == ("p2/1.png", "p2", pytest.approx(0, abs=0.1))
        assert {match.label for match in matches} == {"p2"}
        assert archive.identify(query).label == "p2"


def test_euclidean_distance_is_the_rmse_when_no_component_is_left_out(archive):
    for name, _, distance in archive.search(0, k=99):
        assert distance == pytest.approx(
            np.sqrt(np.mean((archive[name] - archive[0].astype(float)) ** 2)), rel=0.02
        )


@pytest.mark.filterwarnings("error")
def test_one_index_serves_every_measure_but_lsi(archive, portrait):
    distances = {
        measure: archive.search(0, 2, measure=measure)[1].distance for measure in ("cosine", "whitened", None)
    }
    assert distances["cosine"] < 1 < distances["whitened"] < distances[None]
    with pytest.warns(UserWarning, match="built in memory"):
        found = archive.search(portrait(3, 9), 3, measure="lsi")
    lsi = eigcodec.fit_lsi(archive.batch(range(20)).reshape(20, -1), 96)
    _, similarities = lsi.search(portrait(3, 9).ravel(), 3)
    np.testing.assert_allclose([1 - match.distance for match in found], similarities, atol=0.03)


def test_mixed_sizes_and_modes_share_an_index(portrait, tmp_path):
    modes = ["L", "RGB", "P", "RGBA", "CMYK", "LA", "RGB", "RGB"]
    images = {
        str(subject): Image.fromarray(portrait(subject, 0)).resize((20 + 9 * subject, 30)).convert(mode)
        for subject, mode in enumerate(modes)
    }
    pack(
        images | {"deep": portrait(8, 0).astype(np.uint16) * 257},
        tmp_path / "a.eiga",
        lossless=True,
        index=True,
        basis=builtin_basis(),
    )
    found = [Archive(tmp_path / "a.eiga").search(portrait(subject, 1), 1)[0].name for subject in range(9)]
    assert found == [*images, "deep"]
    with pytest.raises(OptionError, match="no member has a label"):
        Archive(tmp_path / "a.eiga").identify(0)


def test_a_grey_query_ignores_the_members_colours(portrait, tmp_path):
    face = portrait(0, 0)
    tinted = np.clip(face[:, :, None] + np.array([40, -28, 40]), 0, 255).astype(np.uint8)
    images = {"tinted": tinted, "sibling": np.dstack([portrait(0, 1)] * 3)}
    images |= {
        f"other{n}": np.dstack([portrait(1, n), portrait(1, n), portrait(1, n) // 2]) for n in range(3)
    }
    labels = {name: name.rstrip("012") for name in images}
    pack(images, tmp_path / "a.eiga", builtin_basis(), lossless=True, index=True, labels=labels)
    archive = Archive(tmp_path / "a.eiga")
    assert archive.search(face, 1)[0].name == archive.identify(face).label == "tinted"
    assert archive.search(np.dstack([face] * 3), 1)[0].name == "sibling"


def test_one_member_is_enough(packed, portrait):
    archive = Archive(packed([0], [0], index=True))
    assert [match.name for match in archive.search(portrait(1, 1))] == ["p0/0.png"]
    assert archive.identify(portrait(1, 1)).label == "p0"


def test_a_vote_outweighs_a_mislabelled_member_and_a_threshold_limits_the_voters(packed, portrait):
    labels = {f"p{subject}/{view}.png": f"p{subject}" for subject in range(3) for view in range(4)}
    path = packed(range(3), range(4), labels=labels | {"p0/0.png": "wrong"})
    index_archive(path, measure="euclidean", threshold=30)
    archive = Archive(path)
    assert archive.identify(portrait(0, 0)) == ("wrong", 0, "p0/0.png", 1)
    assert archive.identify(portrait(0, 0), k=12)[::3] == ("p0", 3)
    assert archive.identify(portrait(0, 0), k=3, threshold=0).label == "wrong"
    assert archive.identify(255 - portrait(0, 0))[::3] == (None, 0)
    assert archive.identify(255 - portrait(0, 0), threshold=999).label is not None


def test_a_tied_vote_goes_to_the_nearer_label():
    assert (vote(list("abba")), vote(list("cbaab"))) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["p9/9.png"], "neither a file nor a member"), ([20], "no member 20"), ([0, 0], "k is 0")],
)
def test_bad_queries_are_named(archive, arguments, message):
    for ask in (archive.search, archive.identify):
        with pytest.raises(OptionError, match=message):
            ask(*arguments)
