import numpy as np

from eigcodec.images.reading import read_picture
from eigcodec.report.comparison.cache import Cache
from eigcodec.report.comparison.examples import Case, choose_cases, make_example
from eigcodec.report.comparison.results import Row
from eigcodec.report.comparison.selection import Sample
from eigcodec.report.comparison.sweep import sweep
from eigcodec.report.rivals import find_rivals
from tests.pictures import scene

(JPEG,) = find_rivals(["jpeg"])


def test_the_worst_cases_are_shown_after_the_typical_one():
    sizes = {"a": 50, "b": 130, "c": 70, "d": 90, "e": 60, "f": 80}
    rows = [
        Row(image, codec, 0, scale * size, 0, 0, 0, 0, psnr, None)
        for image in sizes
        for codec, size in (("ours", sizes[image]), ("JPEG", 100))
        for scale, psnr in ((1, 30), (4, 40))
    ]
    cases = choose_cases([Sample(name, read_picture(scene())) for name in sizes], rows, "ours", ["JPEG"], 35)
    assert [(case.title, case.sample.name) for case in cases] == [
        ("Typical", "c"),
        ("Worst case", "b"),
        ("Second worst", "d"),
        ("Best case", "a"),
    ]


def test_a_codec_gets_its_finest_setting_within_the_budget_or_else_its_coarsest():
    sample = Sample("a", read_picture(scene()))
    sizes = [len(JPEG.encode(sample.picture, quality)) for quality in (0, 90)]
    for budget, expected in ((10, sizes[0]), (sizes[1], sizes[1])):
        for swept in ([], sweep([sample], [JPEG], Cache(None))["JPEG"].rows):
            (tile,) = make_example(Case("", sample, budget, None, swept), [JPEG], Cache(None)).tiles
            assert tile.bytes == expected


def test_a_large_image_is_cropped_to_where_the_error_is():
    pixels = np.zeros((300, 400), np.uint8)
    pixels[240:, 340:] = np.random.default_rng(0).integers(1, 256, (60, 60))
    example = make_example(Case("", Sample("a", read_picture(pixels)), 1500, None), [JPEG], Cache(None))
    assert example.original.shape == (128, 128, 1)
    assert np.count_nonzero(example.original) == 60 * 60
    assert example.overview.size == (256, 192)
