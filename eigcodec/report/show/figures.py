"""The plots on the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from eigcodec.linalg.pca import Floats
from eigcodec.report.plots import COLOURS, literal, new_plot, plot_style
from eigcodec.report.show.experiments import ENERGIES, RatePoint, Spectrum, Truncation, envelope

_INK, _GREY = COLOURS[-2:]
_SPECTRUM_COLOURS = {"images": _INK, "red": COLOURS[0], "green": COLOURS[2], "blue": COLOURS[1]}
_MARKS = [(colour, marker) for marker in "osD^vP" for colour in COLOURS[:-1]]
_LONGEST_LABEL = 24


@plot_style()
def scree(spectra: Sequence[Spectrum]) -> Figure:
    figure, axes = new_plot("component", "eigenvalue (grey levels²)")
    _draw_spectra(axes, spectra, [each.eigenvalues for each in spectra])
    axes.set_yscale("log")
    return figure


@plot_style()
def cumulative_energy(spectra: Sequence[Spectrum]) -> Figure:
    figure, axes = new_plot("components", "share of the variance")
    _draw_spectra(axes, spectra, [each.eigenvalues.cumsum() / each.eigenvalues.sum() for each in spectra])
    if len(spectra) == 1 or spectra[0].name == "images":
        for energy, count in zip(ENERGIES, spectra[0].counts, strict=True):
            point = count, spectra[0].eigenvalues[:count].sum() / spectra[0].eigenvalues.sum()
            axes.plot(*point, "o", color=_INK)
            axes.annotate(f"{energy:.0%}: {count}", point, (5, -12), textcoords="offset points")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, 1.02)
    return figure


def _draw_spectra(axes: Axes, spectra: Sequence[Spectrum], curves: Sequence[Floats]) -> None:
    many = len(spectra) > len(COLOURS)
    for (name, _), curve in zip(spectra, curves, strict=True):
        style: dict[str, Any] = {
            "color": _SPECTRUM_COLOURS.get(name),
            "marker": "o" if len(curve) < 30 else "",
        }
        if name == "uniform noise":
            style |= {"color": _GREY, "linestyle": "--"}
        if many:
            style = {"color": COLOURS[1], "linewidth": 0.6, "alpha": 0.4}
        axes.plot(np.arange(1, len(curve) + 1), curve, label=literal(name), **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if not many:
        axes.legend()


def label_marks(labels: Sequence[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each of the commonest labels, in the order in which they come."""
    commonest = dict(Counter(labels).most_common(len(_MARKS)))
    return dict(zip((label for label in dict.fromkeys(labels) if label in commonest), _MARKS, strict=False))


@plot_style()
def scatter(
    coefficients: Floats, labels: Sequence[str], query: Floats | None, shown: Sequence[int]
) -> Figure:
    """Two or three of the (images, K) coefficients, numbered from 0."""
    figure = Figure(figsize=(6.0, 4.6))
    names = {f"{axis}label": f"coefficient {index + 1}" for axis, index in zip("xyz", shown, strict=False)}
    axes: Any = figure.add_subplot(projection="3d" if len(shown) == 3 else None, **names)
    marks = label_marks(labels)
    styles = [marks.get(label, (_GREY, ".")) for label in labels]
    for colour, marker in sorted(set(styles), key=lambda style: (style[0] != _GREY, style)):
        points = coefficients[[style == (colour, marker) for style in styles]][:, shown]
        axes.plot(*points.T, marker, color=colour, alpha=0.8, markeredgewidth=0, markersize=5)
    if query is not None:
        axes.plot(*query[shown, None], "*", color="#ffd400", markeredgecolor=_INK, markersize=18)
    if len(shown) == 3:
        axes.set_box_aspect(None, zoom=0.88)
    axes.locator_params(nbins=6 if len(shown) == 2 else 4)
    return figure


@plot_style()
def label_legend(labels: Sequence[str]) -> Figure:
    marks = label_marks(labels)
    texts = [label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…" for label in marks]
    entries = list(zip(texts, marks.values(), strict=True))
    if len(marks) < len(set(labels)):
        entries.append(("all others", (_GREY, ".")))
    columns = min(14, 130 // (max(len(text) for text, _ in entries) + 6))
    figure = Figure(figsize=(11.5, 0.15 + 0.21 * -(-len(entries) // columns)))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    for text, (colour, marker) in entries:
        axes.plot([], [], marker, color=colour, markersize=6, label=literal(text))
    axes.set_axis_off()
    axes.legend(loc="upper left", ncols=columns, handletextpad=0, columnspacing=1, borderaxespad=0)
    return figure


@plot_style()
def error_against_count(
    counts: Sequence[int], groups: Mapping[str, Sequence[Truncation]], measure: str, y_label: str, stored: int
) -> Figure:
    """Each group of images has a truncation by PCA and one by DCT. `measure` names a field of theirs."""
    figure, axes = new_plot("coefficients kept, K", y_label, (6.0, 4.4))
    for colour, (name, (pca, dct)) in zip(COLOURS, groups.items(), strict=False):
        axes.plot(counts, getattr(pca, measure), "o-", color=colour, label=f"{name}, PCA")
        axes.plot(counts, getattr(dct, measure), "--", color=colour, label=f"{name}, DCT")
    if 0 < stored < counts[-1]:
        axes.axvline(stored, color=_GREY, linestyle=":")
    _plain_log_scale(axes)
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=len(groups))
    return figure


@plot_style()
def rate_curves(points: Sequence[RatePoint]) -> Figure:
    figure, axes = new_plot("bytes of coefficients an image", "PSNR (dB)")
    best = envelope(points)
    sizes, qualities = [point.bytes for point in best], [point.psnr for point in best]
    axes.plot(sizes, qualities, color=_GREY, linewidth=7, alpha=0.35, label="envelope")
    for count in dict.fromkeys(point.components for point in points):
        curve = [(point.bytes, point.psnr) for point in points if point.components == count]
        axes.plot(*np.transpose(curve), "o-", linewidth=1, markersize=3, label=f"K = {count}")
    if max(sizes) > 0:
        _plain_log_scale(axes)
    axes.legend()
    return figure


def _plain_log_scale(axes: Axes) -> None:
    axes.set_xscale("log", nonpositive="mask")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    low, high = axes.get_xlim()
    axes.xaxis.set_minor_formatter(NullFormatter() if high > 12 * low else StrMethodFormatter("{x:g}"))
