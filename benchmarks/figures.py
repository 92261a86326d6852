"""Make the README's plot and side-by-side picture, from the comparison harness on the orl test faces."""

import argparse
import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import corpus
from benchmarks.bases import add_bases_flag, trained_basis
from benchmarks.curves import set_samples
from eigcodec.files import write_atomically
from eigcodec.report.comparison import drawing
from eigcodec.report.comparison.cache import user_cache
from eigcodec.report.comparison.examples import DIFFERENCE_GAIN, Example, choose_cases, make_example
from eigcodec.report.comparison.results import BasisFacts, Sweep, mean_points
from eigcodec.report.comparison.standings import lossy_standings
from eigcodec.report.comparison.sweep import sweep
from eigcodec.report.contender import Contender
from eigcodec.report.curves import DEFAULT_PSNR
from eigcodec.report.ours import Ours
from eigcodec.report.plots import plot_style
from eigcodec.report.rivals import find_rivals

_CREDIT = f"The ORL Database of Faces, by {corpus.SETS['orl']['credit'].split(';')[0]}"
_DPI = 100
_ZOOM = 2
_GAP, _CAPTION, _FOOTER = 8, 48, 22


@plot_style()
def side_by_side(example: Example) -> Figure:
    """Pixel for pixel: each decoded face under its figures, and above its difference from the original."""
    height, width = (_ZOOM * side for side in example.original.shape[:2])
    size = ((len(example.tiles) + 1) * (width + _GAP) + _GAP, _CAPTION + 2 * (height + _GAP) + _FOOTER)
    figure = Figure((size[0] / _DPI, size[1] / _DPI), _DPI)
    figure.set_layout_engine("none")
    columns = [("Original", "", [example.original])] + [
        (tile.codec, f"{tile.bytes:,} B, {tile.distortion.psnr:.1f} dB", [tile.pixels, tile.difference])
        for tile in example.tiles
    ]
    for index, (title, detail, pictures) in enumerate(columns):
        left = _GAP + index * (width + _GAP)
        figure.text(left, size[1] - 22, title, transform=None, weight="bold")
        figure.text(left, size[1] - 40, detail, transform=None)
        for row, pixels in enumerate(pictures):
            enlarged = pixels[..., 0].repeat(_ZOOM, 0).repeat(_ZOOM, 1)
            bottom = size[1] - _CAPTION - height - row * (height + _GAP)
            figure.figimage(enlarged, left, bottom, cmap="gray", vmin=0, vmax=255)
    figure.text(_GAP, _FOOTER + _GAP + height / 2, f"difference × {DIFFERENCE_GAIN}:", transform=None)  # noqa: RUF001
    footer = f"The median test face, in at most {example.case.budget:,} bytes. {_CREDIT}."
    figure.text(_GAP, _GAP, footer, transform=None, color="#59636e")
    return figure


def _write(figure: Figure, path: Path, mode: str) -> None:
    drawn, small = io.BytesIO(), io.BytesIO()
    with plot_style():
        figure.savefig(drawn, format="png", dpi=_DPI)
    image = Image.open(drawn).convert("RGB")
    (image.quantize() if mode == "P" else image.convert(mode)).save(small, "PNG", optimize=True)
    write_atomically(path, small.getvalue(), overwrite=True)
    print(f"{path}: {len(small.getvalue()):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images"), metavar="DIR")
    parser.add_argument("--transform", default="auto")
    add_bases_flag(parser)
    arguments = parser.parse_args()

    samples, basis = set_samples("orl"), trained_basis(arguments.bases, "orl", arguments.transform)
    rivals = [rival for rival in find_rivals() if not rival.lossless]
    everyone: list[Contender] = [Ours("eigcodec", basis), *rivals]
    contenders = {it.name: it for it in everyone}
    outcomes = sweep(samples, everyone, user_cache())
    facts = {"eigcodec": BasisFacts.of(basis)}
    sweeps = [Sweep(name, mean_points(outcome.rows), facts.get(name)) for name, outcome in outcomes.items()]
    standings = lossy_standings(sweeps, len(corpus.files("orl")), DEFAULT_PSNR)

    plot = drawing.psnr_plot(standings, Sweep.file_curve, "bytes per file, without the basis", DEFAULT_PSNR)
    plot.axes[0].set_title(
        f"{len(samples)} faces of 10 people that the basis has not seen (ORL, 92x112)", loc="left", size=11
    )
    _write(plot, arguments.output / "orl-curves.png", "P")

    rows = [row for outcome in outcomes.values() for row in outcome.rows]
    median = choose_cases(samples, rows, "eigcodec", [rival.name for rival in rivals], DEFAULT_PSNR)[0]
    example = make_example(median, [contenders[standing.name] for standing in standings], user_cache())
    _write(side_by_side(example), arguments.output / "orl-side-by-side.png", "L")


if __name__ == "__main__":
    main()
