"""The plot that goes with an interpolated sequence."""

import io

import numpy as np

from eigcodec.collection.interpolation import Sweep
from eigcodec.report.plots import new_plot, plot_style

_CURVES = 6
_POINTS = 600


@plot_style()
def coefficient_curves(sweep: Sweep) -> bytes:
    """An SVG of the strongest coefficients: a dot for each image, and the curve that new views lie on."""
    figure, axes = new_plot("position", "coefficient", (8.0, 4.0))
    knots = sweep.curve.knots(sweep.positions)
    at = np.union1d(np.linspace(knots[0], knots[-1], _POINTS), knots)
    for index, curve in enumerate(sweep.coefficients_at(at).T[:_CURVES]):
        (line,) = axes.plot(at, curve, label=f"component {index + 1}")
        axes.plot(sweep.positions, sweep.coefficients[:, index], "o", color=line.get_color())
    axes.set_title(f"The strongest of {len(sweep.pca)} coefficients, and the {sweep.curve.method} curves")
    if len(sweep.pca):
        figure.legend(loc="outside right center")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
