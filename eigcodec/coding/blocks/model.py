"""Check a model's tables and lay them out for the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks import layout
from eigcodec.coding.blocks.layout import ACTIVITIES, BANDS, CELLS, HEAD, SCALES, Model
from eigcodec.coding.blocks.syntax import ODDS
from eigcodec.coding.magnitudes import SYMBOLS, cumulative_of
from eigcodec.coding.network import (
    FRACTION_BITS,
    ONE,
    Dense,
    aligned_records,
    pack_layers,
    read_dense,
    read_hidden,
)
from eigcodec.coding.simd import interleave
from eigcodec.coding.tables import checked_table
from eigcodec.transform import Tables

MAX_GAIN = 2 * ONE


def is_guided(tables: Tables, name: str) -> bool:
    return bool(checked_table(tables, f"{name}/guided", (1,), 0, 1)[0])


def read_atoms(tables: Tables, level_name: str, classes: int) -> NDArray[np.int16]:
    """(classes, atoms, cells). Weak atoms are stored with fewer bits."""
    shifts = checked_table(tables, f"{level_name}/atom_shifts", (CELLS,), 0, 4)
    atoms = checked_table(tables, f"{level_name}/atoms", (classes, CELLS, CELLS), -ONE, ONE)
    return atoms.astype(np.int16) << shifts.astype(np.int16)[:, None]


def load_model(tables: Tables, name: str) -> Model:
    guided = is_guided(tables, name)
    context = layout.GUIDED_CONTEXT if guided else layout.PLAIN_CONTEXT
    features = layout.GUIDED_FEATURES if guided else layout.PLAIN_FEATURES
    levels = aligned_records(layout.LEVELS, layout.LEVEL)
    levels["context"] = context
    levels["usual_slope"] = checked_table(tables, f"{name}/usual_slope", (1,), -MAX_GAIN, MAX_GAIN)
    layers: list[Dense] = []
    for index, level in enumerate(levels):
        level["first_layer"] = len(layers)
        layers += read_hidden(tables, f"{name}/{index}/hidden", features)
        level["class_layer"] = len(layers)
        level["hidden"] = hidden = len(layers[-1].bias)
        layers.append(read_dense(tables, f"{name}/{index}/class", hidden))
        level["first_class"] = levels["classes"].sum()
        level["classes"] = len(layers[-1].bias)
        split = np.zeros((hidden, HEAD), np.int16)
        split[:, :1] = checked_table(tables, f"{name}/{index}/split/weights", (hidden, 1))
        level["split_weights"][: split.size] = interleave(split, HEAD)
        level["split_bias"] = (
            int(checked_table(tables, f"{name}/{index}/split/bias", (1,))[0]) << FRACTION_BITS
        )
    classes = aligned_records(levels["classes"].sum(), layout.CLASS)
    for index, level in enumerate(levels):
        records = classes[level["first_class"] :][: level["classes"]]
        _fill_classes(records, tables, f"{name}/{index}", context, int(level["hidden"]))
    return Model(levels, pack_layers(layers), classes, _load_entropy(tables, name))


def _fill_classes(records: NDArray[Any], tables: Tables, name: str, context: int, hidden: int) -> None:
    count = len(records)
    predictors = checked_table(tables, f"{name}/predictors", (count, context, CELLS))
    records["predictor"][:, : context * CELLS] = interleave(predictors, CELLS)
    records["atoms"] = read_atoms(tables, name, count).reshape(count, -1)
    records["spreads"] = checked_table(tables, f"{name}/spreads", (count, CELLS))
    gains = checked_table(tables, f"{name}/gains", (count, 2), -ONE, ONE)
    records["gain"], records["slope_gain"] = gains.T
    heads = checked_table(tables, f"{name}/head/weights", (count, hidden, HEAD))
    records["head"][:, : hidden * HEAD] = interleave(heads, HEAD)
    records["head_bias"] = checked_table(tables, f"{name}/head/bias", (count, HEAD))
    records["head_bias"] <<= FRACTION_BITS


def _load_entropy(tables: Tables, name: str) -> NDArray[Any]:
    entropy = np.zeros(1, layout.ENTROPY)
    weights = checked_table(
        tables, f"{name}/symbol_weights", (range(1, layout.MAX_DISTRIBUTIONS + 1), SYMBOLS), 0
    )
    entropy["cumulative"][0, : len(weights)] = cumulative_of(weights)
    entropy["distribution"] = checked_table(
        tables, f"{name}/distributions", (BANDS, SCALES, 2, ACTIVITIES), 0, len(weights) - 1
    )
    entropy["more_odds"] = checked_table(
        tables, f"{name}/more_odds", (BANDS, SCALES, ACTIVITIES), 0, ODDS - 1
    )
    return entropy
