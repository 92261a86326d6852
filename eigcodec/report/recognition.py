"""The page of `eigcodec evaluate`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter
from scipy.special import ndtr, ndtri

from eigcodec.collection.search.error_rates import ErrorRates
from eigcodec.collection.search.evaluation import Evaluation
from eigcodec.images.reading import read_picture
from eigcodec.report.contact_sheet import thumbnail
from eigcodec.report.page import render_page
from eigcodec.report.plots import COLOURS, new_plot, plot_style

_MISTAKES_SHOWN = 30
_DET_PERCENTAGES = (0.1, 0.5, 2, 5, 10, 20, 40, 60, 80, 95)


@plot_style()
def recognition_page(evaluation: Evaluation) -> bytes:
    return render_page(
        "recognition.html",
        evaluation=evaluation,
        facts=evaluation.to_json(),
        by_components=_by_components(evaluation),
        by_k=_by_k(evaluation),
        by_threshold=_by_threshold(evaluation.rates, evaluation.threshold),
        det_curve=_det_curve(evaluation.rates, evaluation.threshold),
        mistakes=[
            (mistake, *(thumbnail(read_picture(source.path)) for source in (mistake.query, mistake.match)))
            for mistake in evaluation.mistakes[:_MISTAKES_SHOWN]
        ],
    )


def _by_components(evaluation: Evaluation) -> Figure:
    figure, axes = new_plot("Components", "Accuracy")
    counts, accuracies = zip(*evaluation.accuracy_by_components.items(), strict=True)
    axes.semilogx(counts, accuracies, marker="o", label="coefficients")
    axes.axhline(evaluation.pixel_accuracy, color=COLOURS[-1], linestyle="--", label="pixels alone")
    ticks = [count for count in counts if count * 1.3 < counts[-1]] + [counts[-1]]
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, 1.02)
    axes.legend()
    return figure


def _by_k(evaluation: Evaluation) -> Figure:
    figure, axes = new_plot("Neighbours that vote (k)", "Accuracy")
    ks, accuracies = zip(*evaluation.accuracy_by_k.items(), strict=True)
    axes.plot(ks, accuracies, marker="o", clip_on=False)
    axes.set_xticks(ks)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(max(0, min(accuracies) - 0.02), min(1, max(accuracies) + 0.02))
    return figure


def _by_threshold(rates: ErrorRates, threshold: float) -> Figure:
    figure, axes = new_plot("Threshold", "Rate")
    thresholds = rates.thresholds
    axes.step(thresholds, rates.false_accept(thresholds), where="post", label="false accepts")
    axes.step(thresholds, rates.false_reject(thresholds), where="post", label="false rejects")
    axes.axvline(threshold, color=COLOURS[-1], linestyle="--", label=f"threshold {threshold:.4g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _det_curve(rates: ErrorRates, threshold: float) -> Figure:
    """On normal-deviate axes, which have no place for 0 or 1, so the curve is held at their edges."""
    figure, axes = new_plot("False accept rate", "False reject rate")
    ticks = np.array(_DET_PERCENTAGES) / 100
    edges = ticks[0], ticks[-1]
    curve = rates.false_accept(rates.thresholds), rates.false_reject(rates.thresholds)
    axes.plot(*np.clip(curve, *edges), clip_on=False, zorder=3)
    axes.plot(edges, edges, color=COLOURS[-1], linewidth=0.8)
    marks: dict[str, tuple[str, list[Any]]] = {
        f"equal-error rate {rates.equal_error_rate:.2%}": ("o", [rates.equal_error_rate] * 2),
        f"threshold {threshold:.4g}": ("s", [rates.false_accept(threshold), rates.false_reject(threshold)]),
    }
    for label, (marker, point) in marks.items():
        axes.plot(*np.clip(point, *edges), marker, markersize=7, label=label, clip_on=False, zorder=4)
    axes.set(xlim=edges, ylim=edges)
    axes.set_xscale("function", functions=(ndtri, ndtr))
    axes.set_yscale("function", functions=(ndtri, ndtr))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{percentage:g}%" for percentage in _DET_PERCENTAGES])
    axes.legend()
    return figure
