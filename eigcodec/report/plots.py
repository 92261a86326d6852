"""The look that all plots share. Nothing here touches pyplot or its global state."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2128", "#8c959f")

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#8c959f",
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={[colour.lstrip('#') for colour in COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "grid.color": "#e6e9ed",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "eigcodec",
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw inside this, as a `with` block or as the decorator `@plot_style()`."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def new_plot(x_label: str, y_label: str, size: tuple[float, float] = (6.0, 4.0)) -> tuple[Figure, Axes]:
    """A figure with one pair of axes. `size` is in inches."""
    figure = Figure(figsize=size)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    return figure, axes


def literal(text: str) -> str:
    """A user's text as a label: matplotlib reads dollars as maths, and hides a leading underscore's entry."""
    printable = text.encode(errors="backslashreplace").decode().replace("$", r"\$")
    return f" {printable}" if printable.startswith("_") else printable
