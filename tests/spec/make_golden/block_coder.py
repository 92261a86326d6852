"""All that the makers know of the block coder's tables and bit stream (spec/blocks.md, transforms.md)."""

import numpy as np

OUT_OF_RANGE = {
    "luma/guided": 1,
    "luma/usual_slope": 513,
    "luma/token_weights": -1,
    "luma/distributions": 256,
    "luma/0/hidden/0/weights": 65,
    "luma/1/class/scales": 256,
    "luma/2/head/weights": -65,
    "luma/filter_flatness": -1,
    "luma/0/hidden/depth": 5,
    "luma/0/gains": 257,
    "luma/1/atoms": -257,
    "luma/2/atom_shifts": 5,
    "luma/2/predictors": 128,
}
"""Tables of the built-in basis that a grey image needs, each with a value that it may not hold."""

MATRIX = "luma/0/spreads"
"""One such table that has several dimensions."""


def chequered_predictors(tables):
    """At a coarse step these saturate a large block's cells in turn, which `expand` takes past 16 bits."""
    predictors = np.zeros_like(tables["luma/2/predictors"])
    predictors[:, 51] = np.where(np.indices((8, 8)).sum(0) % 2, 127, -128).ravel()
    return {"luma/2/predictors": predictors}


def at_their_limits(tables):
    """Luma's and chroma's weights, each as large as it may be, with the signs of the first class."""
    limits = {"weights": 64, "scales": 255, "predictors": 127, "atoms": 256, "atom_shifts": 4, "gains": 256}
    return {
        name: np.broadcast_to(
            np.where((table[0] if table.ndim == 3 else table) < 0, -limit, limit), table.shape
        )
        for name, table in tables.items()
        if name.startswith(("luma/0/", "luma/filter/0/", "chroma/"))
        and (limit := limits.get(name.split("/")[-1]))
    }


def hybrid_layer(kind, count=1, exemplar=0):
    """The start of a layer: the kind of guide, how many exemplars, and the first of three."""
    return bytes([kind << 6 | count << 4 | exemplar << 2 | 1])
