"""Measurements turned into plots and pages. Everything here needs the `report` extra."""

from importlib.util import find_spec

from eigcodec.errors import MissingExtraError

_DISTRIBUTIONS = {"jinja2": "jinja2", "matplotlib": "matplotlib", "skimage": "scikit-image"}

if _missing := [name for module, name in _DISTRIBUTIONS.items() if find_spec(module) is None]:
    raise MissingExtraError(
        f"reports need {', '.join(_missing)}: "
        'install the report extra, with pip install ".[report]" in a clone of eigcodec'
    )
