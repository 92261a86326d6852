import pytest

from eigcodec.report.comparison.results import BasisFacts, Point, Row, Sweep
from eigcodec.report.comparison.standings import lossless_standings, lossy_standings
from eigcodec.report.comparison.verdict import lossless_verdict, lossy_verdict

BASIS = BasisFacts("abcdef", "block", 10_100)


def sweep(name, size_at_35, basis=None, ssim_lag=0, header=0):
    points = [
        Point(psnr, size, size - header, psnr, 1 - 10 ** ((20 + ssim_lag - psnr) / 10))
        for psnr in range(23, 51, 3)
        for size in [size_at_35 * 2 ** ((psnr - 35) / 6)]
    ]
    return Sweep(name, points, basis)


def test_sizes_are_given_three_ways_with_the_break_even_count():
    sweeps = [sweep("JPEG", 2000), sweep("AVIF", 1000), sweep("ours", 600, BASIS, header=12)]
    ours, *rivals = standings = lossy_standings(sweeps, 50, 35)
    assert [rival.name for rival in rivals] == ["AVIF", "JPEG"]
    assert (ours.bytes, ours.payload_bytes, ours.bytes_with_basis) == pytest.approx((600, 588, 802))
    assert ours.break_even == 26
    assert ours.bd_rates["JPEG"].change == pytest.approx(-0.7)
    assert lossy_verdict(standings, 35, 50) == (
        "At equal PSNR from 30 to 40 dB, the files of ours are 40% smaller than the smallest rival's "
        "(AVIF at 35 dB), and 70% smaller than JPEG's. That leaves out its basis of 10,100 bytes, "
        "which pays for itself after 26 images (you gave 50)."
    )


def test_the_verdict_says_what_no_training_would_give():
    builtin = sweep("built-in", 650, BasisFacts("012345", "block", 0))
    standings = lossy_standings([sweep("AVIF", 1000), builtin, sweep("ours", 600, BASIS)], 50, 35)
    assert "With the built-in basis, files are 35% smaller" in lossy_verdict(standings, 35, 50)


def test_a_loss_is_called_a_loss():
    verdict = lossy_verdict(
        lossy_standings([sweep("AVIF", 1000), sweep("ours", 1100, BASIS)], 50, 35), 35, 50
    )
    assert "10% larger" in verdict and "never pays" in verdict


def test_a_win_in_psnr_alone_vanishes_at_equal_ssim():
    ours, _ = lossy_standings([sweep("AVIF", 1000), sweep("ours", 500, BASIS, ssim_lag=6)], 50, 35)
    assert (ours.size_ratio, ours.size_ratio_at_equal_ssim) == pytest.approx((0.5, 1))


def test_lossless_codecs_are_compared_on_the_images_that_both_hold():
    def rows(**sizes):
        return [Row(image, "", None, size, size, 0, 0, 0, None, 1) for image, size in sizes.items()]

    measured = {"ours": rows(a=90, b=5000), "PNG": rows(a=200, b=9000), "WebP": rows(a=100)}
    standings = lossless_standings(measured, {"ours": BasisFacts("abcdef", "block", 0)}, 2)
    assert [(it.name, it.images) for it in standings] == [("ours", 2), ("PNG", 2), ("WebP", 1)]
    assert "10% smaller than the smallest lossless rival's (WebP)" in lossless_verdict(standings, 2)
