"""Both decoders read the files of spec/golden as its manifest says."""

import pytest

from eigcodec.format.basis import builtin_basis
from eigcodec.format.lookup import PATH_VARIABLE
from spec import plain
from tests.spec import plain_facts
from tests.spec.facts import GOLDEN, MANIFEST, REFUSALS, read_facts, read_manifest, sha256

BUILTIN_DIGEST, ENTRIES = read_manifest()
VALID, INVALID = ([name for name in ENTRIES if name.startswith(part)] for part in ("valid/", "invalid/"))
MOST_BYTES = 1_500_000


@pytest.fixture(autouse=True)
def store(monkeypatch):
    """These tests store nothing, and loading the bases afresh for each would take longer than decoding."""
    monkeypatch.setenv(PATH_VARIABLE, str(GOLDEN / "valid"))


def facts_of(name):
    """With the lengths that give previews."""
    facts = {key: value for key, value in ENTRIES[name].items() if key != "file"}
    return facts, [preview["bytes"] for preview in facts.get("previews", [])]


def test_the_built_in_basis_never_changes():
    assert builtin_basis().digest.hex() == plain_facts.builtin().digest.hex() == BUILTIN_DIGEST


def test_the_files_are_those_listed():
    assert ENTRIES, "there are no golden files: see spec/golden/README.md"
    files = {path.relative_to(GOLDEN).as_posix(): path for path in GOLDEN.rglob("*") if path.is_file()}
    found = {name: sha256(files[name].read_bytes()) for name in files.keys() - {MANIFEST, "README.md"}}
    assert found == {name: ENTRIES[name]["file"] for name in VALID + INVALID}
    assert sum(path.stat().st_size for path in files.values()) < MOST_BYTES


@pytest.mark.parametrize("name", VALID)
def test_eigcodec_reads(name):
    facts, prefixes = facts_of(name)
    assert read_facts(GOLDEN / name, prefixes) == facts


@pytest.mark.parametrize("name", VALID)
def test_plain_reads(name):
    facts, prefixes = facts_of(name)
    assert plain_facts.read_facts(GOLDEN / name, prefixes) == plain_facts.expected_of(facts)


@pytest.mark.parametrize("name", INVALID)
def test_eigcodec_refuses(name):
    with pytest.raises(REFUSALS[ENTRIES[name]["refusal"]]):
        read_facts(GOLDEN / name)


@pytest.mark.parametrize("name", INVALID)
def test_plain_refuses(name):
    with pytest.raises(plain.InvalidError):
        plain_facts.read_facts(GOLDEN / name)
