"""Check a model's tables and lay them out for the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks import layout
from eigcodec.coding.blocks.layout import ACTIVITIES, BANDS, CELLS, HEAD, SCALES
from eigcodec.coding.blocks.postfilter import fill_passes
from eigcodec.coding.magnitudes import cumulative_of
from eigcodec.coding.network import (
    ONE,
    aligned_records,
    fill_layers,
    read_dense,
    read_hidden,
)
from eigcodec.coding.simd import (
    MAX_BYTE_WEIGHT,
    interleave,
)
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


def load_model(tables: Tables, name: str) -> NDArray[Any]:
    """An array of one MODEL record."""
    records, guided, first_class = aligned_records(1, layout.MODEL), is_guided(tables, name), 0
    model = records[0]
    context = layout.GUIDED_CONTEXT if guided else layout.PLAIN_CONTEXT
    features = layout.GUIDED_FEATURES if guided else layout.PLAIN_FEATURES
    model["levels"]["context"] = context
    model["levels"]["usual_slope"] = checked_table(tables, f"{name}/usual_slope", (1,), -MAX_GAIN, MAX_GAIN)
    for index, level in enumerate(model["levels"]):
        _fill_network(level, tables, f"{name}/{index}", features)
        level["first_class"] = first_class
        classes = model["classes"][first_class : (first_class := first_class + level["class_count"])]
        _fill_classes(classes, tables, f"{name}/{index}", context, int(level["hidden"]))
    _fill_entropy(model["entropy"], tables, name)
    fill_passes(model, tables, name, guided)
    return records


def atoms_of(model: Any, levels: int = layout.LEVELS) -> NDArray[np.int16]:
    """(classes, atoms, cells) for the first so many levels."""
    stored = model["classes"]["atoms"][: model["levels"]["class_count"][:levels].sum()]
    return stored.reshape(-1, CELLS // 2, CELLS, 2).mT.reshape(-1, CELLS, CELLS)


def _fill_network(level: Any, tables: Tables, name: str, features: int) -> None:
    layers = read_hidden(tables, f"{name}/hidden", features)
    level["depth"], level["hidden"] = len(layers), (hidden := len(layers[-1].bias))
    layers.append(read_dense(tables, f"{name}/class", hidden, range(1, layout.MAX_CLASSES + 1)))
    level["class_count"] = len(layers[-1].bias)
    fill_layers(level["layers"], [*layers, read_dense(tables, f"{name}/split", hidden, 1)])


def _fill_classes(records: NDArray[Any], tables: Tables, name: str, context: int, hidden: int) -> None:
    count = len(records)
    predictors = checked_table(tables, f"{name}/predictors", (count, context, CELLS), -128, 127)
    records["predictor"][:, : context * CELLS] = interleave(predictors, CELLS)
    records["atoms"] = interleave(read_atoms(tables, name, count), CELLS)
    records["spreads"] = checked_table(tables, f"{name}/spreads", (count, CELLS))
    gains = checked_table(tables, f"{name}/gains", (count, 2), -ONE, ONE)
    records["gain"], records["slope_gain"] = gains.T
    heads = checked_table(
        tables, f"{name}/head/weights", (count, hidden, HEAD), -MAX_BYTE_WEIGHT, MAX_BYTE_WEIGHT
    )
    records["head"][:, : hidden * HEAD] = interleave(heads, HEAD, 4)
    records["head_bias"] = checked_table(tables, f"{name}/head/bias", (count, HEAD))


def _fill_entropy(entropy: Any, tables: Tables, name: str) -> None:
    shape = (range(1, layout.MAX_DISTRIBUTIONS + 1), layout.TOKENS)
    cumulative = cumulative_of(checked_table(tables, f"{name}/token_weights", shape, 0))
    entropy["cumulative"][: len(cumulative), : cumulative.shape[1]] = cumulative
    entropy["distribution"] = checked_table(
        tables, f"{name}/distributions", (BANDS, SCALES, 2, ACTIVITIES), 0, len(cumulative) - 1
    )
