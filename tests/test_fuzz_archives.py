"""A short run of the archive fuzzer. Bounds checks need a process of their own."""

from collections import Counter

import pytest

import eigcodec
from tests.fuzz import MAX_PIXELS
from tests.fuzz_archives import run, seed_archives


@pytest.mark.filterwarnings("ignore")
def test_mutated_archives_give_results_or_typed_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(eigcodec.limits, "max_pixels", MAX_PIXELS)
    seeds, outcomes = seed_archives(tmp_path), Counter()
    for number in range(300):
        run(number, seeds, tmp_path, outcomes)
    assert outcomes["accepted"] > outcomes["DamagedFileError"] > 100, (
        "mutations should get past the checksums"
    )
