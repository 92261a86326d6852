"""A model that knows nothing, for the built-in basis to grow from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks import layout
from eigcodec.coding.blocks.layout import CELLS, HEAD, SIDE
from eigcodec.coding.blocks.postfilter import PATCH_AREA, feature_count
from eigcodec.coding.learning.classes import class_tables, new_class
from eigcodec.coding.learning.counts import first_counts
from eigcodec.coding.learning.descent import Layer, random_hidden
from eigcodec.coding.network import ONE
from eigcodec.coding.tables import rounded
from eigcodec.linalg.dct import block_dct


def seed_model(
    name: str,
    gains: Sequence[tuple[int, int]],
    usual_slope: int | None,
    widths: Sequence[int],
    filters: Sequence[Sequence[int]],
    default_passes: int,
    rng: np.random.Generator,
) -> dict[str, NDArray[Any]]:
    """One DCT class for each (fixed gain, gain on the slope). Without a usual slope it is not guided."""
    guided = usual_slope is not None
    context = layout.GUIDED_CONTEXT if guided else layout.PLAIN_CONTEXT
    features = layout.GUIDED_FEATURES if guided else layout.PLAIN_FEATURES
    variances = np.arange(1.0, CELLS + 1) ** -1.3
    classes = [
        new_class(
            ONE * np.array(pair), np.zeros((context, CELLS)), block_dct(SIDE), variances / variances.mean()
        )
        for pair in gains
    ]
    tables = {
        f"{name}/guided": rounded([guided]),
        f"{name}/usual_slope": rounded([usual_slope or 0], ONE),
        f"{name}/filter_flatness": rounded([0] * len(filters)),
        f"{name}/default_passes": rounded([default_passes]),
        **first_counts(name),
    }
    for level in range(layout.LEVELS):
        prefix = f"{name}/{level}"
        tables |= class_tables(classes, prefix) | random_hidden(f"{prefix}/hidden", features, widths, rng)
        for layer, outputs in (("split", 1), ("class", len(classes))):
            tables |= Layer(np.zeros((widths[-1], outputs)), np.zeros(outputs)).tables(f"{prefix}/{layer}")
        tables[f"{prefix}/head/weights"] = rounded(np.zeros((len(classes), widths[-1], HEAD)))
        tables[f"{prefix}/head/bias"] = rounded(np.full((len(classes), HEAD), -ONE))
    for index, hidden in enumerate(filters):
        prefix = f"{name}/filter/{index}"
        tables |= random_hidden(f"{prefix}/hidden", feature_count(guided), hidden, rng)
        tables |= Layer(np.zeros((hidden[-1], PATCH_AREA)), np.zeros(PATCH_AREA)).tables(f"{prefix}/output")
    return tables
