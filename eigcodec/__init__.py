"""An image codec for collections of similar images. Importing it registers "EIG" with Pillow.

basis = eigcodec.train("faces/")
data = eigcodec.encode(image, basis=basis, quality=60)
pixels = eigcodec.decode(data)
"""

from typing import TYPE_CHECKING, Any

from eigcodec import forking
from eigcodec import pillow_plugin as pillow_plugin
from eigcodec.errors import EigError

if TYPE_CHECKING:  # So that editors and type checkers see the main names.
    from eigcodec.codec import decode as decode
    from eigcodec.codec import encode as encode
    from eigcodec.collection.archive import Archive as Archive
    from eigcodec.format.basis import Basis as Basis
    from eigcodec.format.basis import load_basis as load_basis
    from eigcodec.training import train as train

# Each public name, and the module that is imported when it is first used: NumPy and numba are slow to load.
_EXPORTS = {
    "Archive": "eigcodec.collection.archive",
    "Basis": "eigcodec.format.basis",
    "Sweep": "eigcodec.collection.interpolation",
    "compare": "eigcodec.report.comparison.run",
    "decode": "eigcodec.codec",
    "eigenimages": "eigcodec.collection.eigenimages",
    "encode": "eigcodec.codec",
    "evaluate": "eigcodec.collection.search.evaluation",
    "find_duplicates": "eigcodec.collection.search.duplicates",
    "fit_lsi": "eigcodec.collection.search.lsi",
    "index_archive": "eigcodec.collection.search.index",
    "limits": "eigcodec.format.limits",
    "fit_pca": "eigcodec.linalg.pca",
    "interpolate": "eigcodec.collection.interpolation",
    "load_basis": "eigcodec.format.basis",
    "merge": "eigcodec.collection.rewriting",
    "pack": "eigcodec.collection.packing",
    "remove": "eigcodec.collection.rewriting",
    "train": "eigcodec.training",
}

__all__ = ["EigError", *_EXPORTS]


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(forking.module(_EXPORTS[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
