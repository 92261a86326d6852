"""A short run of the fuzzer. Bounds checks need a process of their own: `python -m tests.fuzz`."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eigcodec
from eigcodec.format import EIG_MAGIC
from eigcodec.format.basis import builtin_basis
from tests.fuzz import MAX_PIXELS, Fuzzer, repaired

SEEDED = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture(autouse=True)
def _small_images(monkeypatch):
    monkeypatch.setattr(eigcodec.limits, "max_pixels", MAX_PIXELS)


def test_mutated_files_give_pixels_or_a_typed_error(small_basis):
    fuzzer = Fuzzer([builtin_basis(), small_basis("hybrid"), small_basis("multiscale")])

    @settings(SEEDED, max_examples=600)
    @given(st.integers(0, 1 << 32))
    def run(number):
        fuzzer.run(number)

    run()
    assert fuzzer.outcomes["streams", "accepted"] > 100, "mutations should get past the checksums"


@settings(SEEDED, max_examples=300)
@given(st.binary(min_size=6, max_size=60))
def test_any_bytes_with_a_sound_checksum_give_pixels_or_a_typed_error(content):
    data = repaired(EIG_MAGIC + bytes.fromhex(builtin_basis().id) + content, builtin_basis())
    with contextlib.suppress(eigcodec.EigError):
        assert eigcodec.decode(data).size > 0
