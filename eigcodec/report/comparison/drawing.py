"""The plots of a comparison. They read results and measure nothing."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from eigcodec.report.comparison.results import Sweep
from eigcodec.report.comparison.standings import smallest_sweep
from eigcodec.report.curves import Curve, psnr_range, smallest_size
from eigcodec.report.plots import literal, new_plot, plot_style

_SIZE = (6.4, 4.6)
_MARGIN_DB = 5
_OUR_COLOURS = ("#d55e00", "#8b1a4a", "#e6a700", "#cc79a7", "#7a4f1d", "#f4442e")
_RIVAL_STYLES = {
    "AVIF": ("#0072b2", "s"),
    "HEIC": ("#56b4e9", "D"),
    "WebP": ("#009e73", "^"),
    "JPEG XL": ("#6f5bd0", "v"),
    "JPEG 2000": ("#8c959f", "P"),
    "JPEG": ("#1c2128", "x"),
}


@plot_style()
def psnr_plot(sweeps: Sequence[Sweep], curve_of: Callable[[Sweep], Curve], label: str, psnr: float) -> Figure:
    figure, axes = new_plot(label, "PSNR (dB)", _SIZE)
    curves = [curve_of(sweep) for sweep in sweeps]
    for curve, style in zip(curves, _styles(sweeps), strict=True):
        axes.plot(curve.sizes, curve.qualities, **style)
    low, *_, high = psnr_range(psnr)
    axes.axhspan(low, high, color="#f3f5f7", zorder=0)
    _zoom(axes, curves, low - _MARGIN_DB, high + _MARGIN_DB)
    return _finish(figure, axes)


def _zoom(axes: Axes, curves: Sequence[Curve], low: float, high: float) -> None:
    """Show the range that matters, widened to hold part of every curve."""
    low = min(low, *(curve.highest - 1 for curve in curves))
    high = max(high, *(curve.lowest + 1 for curve in curves))
    smallest = min(curve.size_at(low) or np.inf for curve in curves)
    largest = max(curve.size_at(high) or curve.sizes[-1] for curve in curves)
    axes.set(xscale="log", xlim=(max(smallest, 1) / 1.1, max(largest, 1) * 1.1), ylim=(low, high))


@plot_style()
def ssim_plot(sweeps: Sequence[Sweep]) -> Figure:
    figure, axes = new_plot("bytes per file", "SSIM", _SIZE)
    for sweep, style in zip(sweeps, _styles(sweeps), strict=True):
        axes.plot(*np.array([(point.bytes, point.ssim) for point in sweep.points], float).T, **style)
    axes.set(xscale="log", ylim=(max(axes.get_ylim()[0], 0.6), 1.003))
    return _finish(figure, axes)


@plot_style()
def ratio_plot(sweeps: Sequence[Sweep], psnr: float) -> Figure:
    figure, axes = new_plot("PSNR (dB)", "size, against the smallest rival's", _SIZE)
    rivals = [sweep.file_curve() for sweep in sweeps if not sweep.basis]
    levels = psnr_range(psnr)
    smallest = np.array([smallest_size(rivals, level) for level in levels], float)
    for sweep, style in zip(sweeps, _styles(sweeps), strict=True):
        ratios = np.array([sweep.file_curve().size_at(level) for level in levels], float) / smallest
        if np.isfinite(ratios).any():
            axes.plot(levels, ratios, **style)
    axes.set_ylim(0, min(axes.get_ylim()[1], 3))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _finish(figure, axes)


@plot_style()
def break_even_plot(sweeps: Sequence[Sweep], psnr: float, image_count: int) -> Figure:
    figure, axes = new_plot("images in the collection", "bytes per image, basis included", _SIZE)
    counts = np.geomspace(10, max(100_000, 10 * image_count), 100)
    rival = smallest_sweep([sweep for sweep in sweeps if not sweep.basis], psnr)
    sizes = []
    for sweep, style in zip(sweeps, _styles(sweeps), strict=True):
        if (sweep.basis or sweep is rival) and (size := sweep.file_curve().size_at(psnr)):
            style["marker"] = ""
            axes.plot(counts, size + sweep.basis_share(1) / counts, **style)
            sizes.append(size)
    axes.axvline(image_count, color="#8c959f", linestyle=":", label="this collection")
    axes.set(xscale="log", ylim=(0, 2 * max(sizes, default=1)))
    return _finish(figure, axes)


def _styles(sweeps: Sequence[Sweep]) -> Iterator[dict[str, Any]]:
    """Ours are solid and warm, the rivals dashed and cool."""
    colours = itertools.cycle(_OUR_COLOURS)
    for rank, sweep in enumerate(sweeps):
        if sweep.basis:
            style = {"color": next(colours), "marker": "o", "linewidth": 2, "zorder": 4 - rank / len(sweeps)}
        else:
            colour, marker = _RIVAL_STYLES[sweep.name]
            style = {"color": colour, "marker": marker, "linewidth": 1.1, "linestyle": "--"}
        yield style | {"label": literal(sweep.name)}


def _finish(figure: Figure, axes: Axes) -> Figure:
    if axes.get_xscale() == "log":
        left, right = axes.get_xlim()
        ticks = (1,) if right > 300 * left else (1, 2, 5) if right > 6 * left else (1, 1.5, 2, 3, 4, 5, 6, 8)
        axes.xaxis.set_major_locator(LogLocator(subs=ticks))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if labels := axes.get_legend_handles_labels()[1]:
        figure.legend(loc="outside lower center", ncols=3 if len(labels) > 8 else 4)
    return figure
