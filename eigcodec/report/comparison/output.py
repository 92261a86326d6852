"""The files of a report: results.json, rows.csv and index.html."""

import csv
import dataclasses
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from eigcodec.report import curves, metrics
from eigcodec.report.comparison import drawing
from eigcodec.report.comparison.examples import DIFFERENCE_GAIN, Example
from eigcodec.report.comparison.results import Results, Row, Sweep
from eigcodec.report.page import render_page

FILE_NAMES = ("results.json", "rows.csv", "index.html")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def report_files(results: Results, examples: Sequence[Example]) -> dict[str, bytes]:
    contents = (json.dumps(as_json(results), indent=1).encode(), _csv(results), _page(results, examples))
    return dict(zip(FILE_NAMES, contents, strict=True))


def as_json(results: Results) -> dict[str, Any]:
    content = dataclasses.asdict(dataclasses.replace(results, rows=[]))
    del content["rows"]
    return content


def _csv(results: Results) -> bytes:
    shares = {codec: results.basis_share(codec) for codec in results.settings}
    times = {(it.image, it.codec, it.setting): (it.encode_ms, it.decode_ms) for it in results.timings}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*Row._fields, "bytes_with_basis", "encode_ms", "decode_ms"])
    for row in results.rows:
        cells = (*row, row.bytes + shares[row.codec], *times.get(row[:3], (None, None)))
        writer.writerow(map(_cell, cells))
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: object) -> object:
    """A spreadsheet would run a file name that starts like a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return round(value, 6) if isinstance(value, float) else value


def _page(results: Results, examples: Sequence[Example]) -> bytes:
    return render_page(
        "compare.html",
        results=results,
        levels=curves.psnr_range(results.psnr),
        plots=list(_plots(results)) if results.lossy else [],
        examples=examples,
        difference_gain=DIFFERENCE_GAIN,
        min_overlap=curves.MIN_OVERLAP_DB,
        max_psnr=metrics.MAX_PSNR,
    )


def _plots(results: Results) -> Iterator[tuple[Figure, str]]:
    sweeps, psnr, count = results.lossy, results.psnr, results.image_count
    yield (
        drawing.psnr_plot(sweeps, Sweep.file_curve, "bytes per file", psnr),
        "Whole files. Up and to the left is better. The size ratio is taken over the shaded band.",
    )
    if any(sweep.size_ratio for sweep in sweeps):
        yield drawing.ratio_plot(sweeps, psnr), "The same files, against the smallest rival. Lower is better."
    yield (
        drawing.psnr_plot(sweeps, Sweep.payload_curve, "bytes per image, without headers", psnr),
        "Without containers and headers: what the coding itself achieves.",
    )
    if any(sweep.ssim_curve() for sweep in sweeps):
        yield drawing.ssim_plot(sweeps), "SSIM. Every codec is tuned for PSNR where it has the choice."
    if any(sweep.basis_share(count) for sweep in sweeps):
        yield (
            drawing.psnr_plot(
                sweeps,
                lambda it: it.file_curve(it.basis_share(count)),
                "bytes per image, basis included",
                psnr,
            ),
            f"Whole files, with each basis spread over the {count:,} images given.",
        )
        yield (
            drawing.break_even_plot(sweeps, psnr, count),
            f"At {psnr:g} dB. A basis has paid for itself where its line drops below the rival's.",
        )
