"""Self-contained HTML pages: autoescaping templates, with every plot and picture embedded."""

import base64
import functools
import io
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from eigcodec.report.plots import plot_style


def render_page(template: str, **context: Any) -> bytes:
    """Fill in a file of `templates/`. A file name that is not valid Unicode shows its bytes as escapes."""
    return _environment().get_template(template).render(context).encode(errors="backslashreplace")


def figure_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    with plot_style():
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _data_uri("image/svg+xml", buffer.getvalue())


def picture_uri(pixels: NDArray[Any] | Image.Image) -> str:
    """Embed without loss. An array is (height, width[, channels]) in grey levels, clipped to 0..255."""
    if isinstance(pixels, np.ndarray):
        levels = np.rint(pixels).clip(0, 255).astype(np.uint8)
        pixels = Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels)
    buffer = io.BytesIO()
    pixels.save(buffer, "PNG")
    return _data_uri("image/png", buffer.getvalue())


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _number(value: float | None, specification: str = ",.0f") -> str:
    return "n/a" if value is None else format(value, specification).replace("inf", "∞")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eigcodec.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure_uri=figure_uri, picture_uri=picture_uri, number=_number)
    return environment
