import dataclasses

import pytest

from eigcodec.format.basis import builtin_basis
from eigcodec.images.reading import read_picture
from eigcodec.report.comparison.cache import Cache
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.comparison.sweep import sweep
from eigcodec.report.ours import Ours
from eigcodec.report.rivals import find_rivals
from tests.pictures import scene


def sample(name="a", seed=0):
    return Sample(name, read_picture(scene(seed=seed)))


@pytest.fixture
def counting_jpeg():
    (jpeg,) = find_rivals(["jpeg"])
    calls = []

    def options(image, quality):
        calls.append(quality)
        return jpeg.options(image, quality)

    return dataclasses.replace(jpeg, options=options, sweep=(50,)), calls


def test_results_are_cached_by_content_and_not_by_name(counting_jpeg, tmp_path):
    jpeg, calls = counting_jpeg
    (first,) = sweep([sample()], [jpeg], Cache(tmp_path))["JPEG"].rows
    assert sweep([sample("renamed")], [jpeg], Cache(tmp_path))["JPEG"].rows == [
        first._replace(image="renamed")
    ]
    assert len(calls) == 1
    sweep([sample(seed=1)], [jpeg], Cache(tmp_path))
    assert len(calls) == 2


@pytest.mark.parametrize("change", [{"sweep": (51,)}, {"version": "newer"}, {"description": "other options"}])
def test_other_settings_or_versions_are_measured_again(counting_jpeg, tmp_path, change):
    jpeg, calls = counting_jpeg
    for rival in (jpeg, dataclasses.replace(jpeg, **change)):
        sweep([sample()], [rival], Cache(tmp_path))
    assert len(calls) == 2


def test_a_damaged_or_unwritable_cache_changes_no_result(counting_jpeg, tmp_path):
    jpeg, calls = counting_jpeg
    expected = sweep([sample()], [jpeg], Cache(tmp_path))
    (entry,) = tmp_path.glob("*/*")
    entry.write_bytes(entry.read_bytes().replace(b"50", b"51"))
    assert sweep([sample()], [jpeg], Cache(tmp_path)) == expected
    assert sweep([sample()], [jpeg], Cache(tmp_path)) == expected
    assert len(calls) == 2
    assert sweep([sample()], [jpeg], Cache(entry / "below a file")) == expected


def test_our_results_are_never_cached(tmp_path):
    rows = sweep([sample()], [Ours("ours", builtin_basis())], Cache(tmp_path))["ours"].rows
    assert all(0 < row.bytes - row.payload_bytes <= 14 for row in rows)
    assert rows and not any(tmp_path.iterdir())


def test_a_lossless_codec_that_changes_pixels_gets_no_row(counting_jpeg):
    impostor = dataclasses.replace(counting_jpeg[0], lossless=True)
    assert sweep([sample()], [impostor], Cache(None))["JPEG"] == (
        [],
        {"a": "it did not give back the same pixels"},
    )
