"""All that the makers know of the block coder's tables and bit stream (spec/blocks.md, transforms.md)."""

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


def hybrid_layer(kind, count=1, exemplar=0):
    """The start of a layer: the kind of guide, how many exemplars, and the first of three."""
    return bytes([kind << 6 | count << 4 | exemplar << 2 | 1])
