"""The golden files hold what their names say, though the encoder chose it, and making more harms none."""

import pytest

from spec import plain
from spec.plain import blocks, eig, eiga, global_, lossless, transforms
from tests.spec.facts import GOLDEN, MANIFEST, read_manifest
from tests.spec.forgery import large_file
from tests.spec.make_golden.folder import Folder
from tests.spec.plain_facts import bases, builtin, read_facts

VALID = GOLDEN / "valid"


def parsed(name):
    return eig.read_file((VALID / name).read_bytes(), bases())


def members(name):
    return plain.Archive((VALID / name).read_bytes(), [builtin()]).members


@pytest.fixture
def calls(monkeypatch):
    """Decodes a file, and gives one argument of each call that the plain decoder makes to a function."""

    def decode(name, owner, function_name, argument=0):
        seen, function = [], getattr(owner, function_name)

        def watched(*arguments):
            seen.append(arguments[argument])
            return function(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(owner, function_name, watched)
            read_facts(VALID / name)
        return seen

    return decode


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("stored", lossless.STORED),
        ("predicted", lossless.PREDICTED),
        ("ranks", lossless.PREDICTED_RANKS),
        ("repeats", lossless.REPEATS),
        ("labels", lossless.REPEATED_LABELS),
    ],
)
def test_lossless_methods(name, method):
    methods = {path.name: parsed(path.name).streams[0][0] for path in VALID.glob(f"lossless-{name}*.eig")}
    assert set(methods.values()) == {method}, methods


@pytest.mark.parametrize(("name", "is_tuned"), [("own-weights-2500x16", False), ("tuned-16-bit", True)])
def test_tuning(name, is_tuned):
    assert bool(parsed(f"lossless-predicted-{name}.eig").streams[0][41]) == is_tuned


def test_every_size_of_block(calls):
    names = ("block-grey-default-quality-20.eig", "block-smooth.eig")
    assert {level for name in names for level in calls(name, blocks.Blocks, "paint", 1)} == {0, 1, 2}


@pytest.mark.parametrize(("effort", "passes"), [("fast", []), ("default", [0]), ("max", [0, 1, 2])])
def test_filter_passes(calls, effort, passes):
    assert calls(f"block-grey-{effort}-quality-20.eig", blocks, "filter_pass", 1) == passes


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("multiscale-1-layer", ["luma"]),
        ("multiscale-4-layers", ["luma", "scale2", "scale1", "scale0"]),
        ("hybrid-0-classes", ["guided"]),
        ("hybrid-guide-declined", ["luma", "chroma", "chroma"]),
        ("hybrid-other-size", ["luma", "chroma", "chroma"]),
    ],
)
def test_models(calls, name, models):
    assert calls(f"{name}.eig", transforms, "load_model", 1) == models


@pytest.mark.parametrize(
    "name", ["components-grey-default", "components-rgb-default", "cmyk-guides-cmy-alone"]
)
def test_guides_from_components(calls, name):
    assert len(calls(f"hybrid-{name}.eig", global_.Components, "read_picture")) == 1


@pytest.mark.parametrize(
    ("name", "counts"),
    [("exemplar-shifted-default", {1, 2, 3}), *((f"exemplars-{n}-from-noise", {n}) for n in (1, 2, 3))],
)
def test_guides_from_exemplars(calls, name, counts):
    (references,) = calls(f"hybrid-{name}.eig", transforms, "read_reference_guides", 1)
    assert len(references) in counts


def test_tiles():
    assert len(parsed("tiles-cmyk-lossy.eig").streams) == 4 * 2
    assert parsed("multiscale-tiles-with-fewer-layers.eig").streams[-1] == b""


@pytest.mark.parametrize(
    ("name", "storage", "is_linked"),
    [
        ("guides-and-duplicate-default", eiga.DUPLICATE, True),
        ("guides-and-duplicate-default", eiga.CODED, True),
        ("guides-with-hybrid", eiga.CODED, True),
        ("every-mode-metadata-kept-files", eiga.KEPT_FILE, False),
        ("recoded-after-removal", eiga.RECODED, False),
    ],
)
def test_kinds_of_member(name, storage, is_linked):
    assert (storage, is_linked) in {(each.form.storage, bool(each.links)) for each in members(f"{name}.eiga")}


def test_metadata_in_a_record():
    assert not all(each.form.has_metadata for each in members("every-mode-metadata-kept-files.eiga"))


def make(root, force=False, **files):
    folder = Folder(root, force)
    for name, data in files.items():
        folder.valid(f"{name}.eig", data)
    folder.save_manifest()
    return read_manifest(root)[1]


def test_a_file_is_replaced_only_by_force(tmp_path):
    old, new = large_file(), large_file(level=1)
    before, after = make(tmp_path, a=old), make(tmp_path, a=new, b=new)
    assert after["valid/a.eig"] == before["valid/a.eig"] != after["valid/b.eig"]
    assert (tmp_path / "valid" / "a.eig").read_bytes() == old
    assert make(tmp_path, force=True, a=new) == {"valid/a.eig": after["valid/b.eig"]}


def test_a_lost_file_is_not_made_again(tmp_path):
    make(tmp_path, a=large_file())
    (tmp_path / "valid" / "a.eig").unlink()
    with pytest.raises(SystemExit, match="restore"):
        make(tmp_path, a=large_file())


def test_nothing_is_added_with_another_built_in_basis(tmp_path):
    make(tmp_path, a=large_file())
    manifest = tmp_path / MANIFEST
    manifest.write_text(manifest.read_text().replace(builtin().digest.hex(), "00" * 32))
    with pytest.raises(SystemExit, match="another built-in basis"):
        make(tmp_path, b=large_file())
