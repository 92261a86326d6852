"""Fit one level's network: the odds of a split, of each class and of an empty block, and the scales."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import BAND_STARTS, HEAD, HEAD_BITS, MAX_CLASSES
from eigcodec.coding.learning.descent import MAX_WEIGHT, ByteHidden, Floats, Layer, Parameter, batches
from eigcodec.coding.network import ONE, read_dense, read_hidden
from eigcodec.coding.simd import MAX_BYTE_WEIGHT
from eigcodec.coding.tables import rounded
from eigcodec.transform import Tables

_NARROWING_BLOCKS = 4000
_MAX_HEAD_WEIGHT = MAX_BYTE_WEIGHT / 2**HEAD_BITS
_BAND_SIZES = np.diff(BAND_STARTS).astype(np.float32)


def _probability(log2_odds: Floats) -> Floats:
    return 1 / (1 + np.exp2(-log2_odds.clip(-30, 30)))


class OddsNetwork:
    def __init__(self, tables: Tables, name: str, features: int) -> None:
        hidden = read_hidden(tables, f"{name}/hidden", features)
        width = len(hidden[-1].bias)
        self.hidden = ByteHidden(map(Layer.of, hidden))
        self.split = Layer.of(read_dense(tables, f"{name}/split", width, 1))
        self.classes = Layer.of(read_dense(tables, f"{name}/class", width, range(1, MAX_CLASSES + 1)))
        # A head is a shared part, which learns from every block, plus the class's own.
        heads = tables[f"{name}/head/weights"] / 2**HEAD_BITS
        self.shared_head = Layer(heads.mean(0), np.zeros(HEAD))
        self.heads = Parameter(heads - heads.mean(0))
        self.head_bias = Parameter(tables[f"{name}/head/bias"] / ONE)

    def narrow(self, width: int, features: NDArray[np.uint8]) -> None:
        """Keep the last hidden layer's most telling units, and have them stand in for the others."""
        from scipy.linalg import qr

        last, layers = self.hidden.layers[-1], (self.split, self.classes, self.shared_head)
        if len(last.bias.value) <= width:
            return
        values = self.hidden.forward(features[:_NARROWING_BLOCKS])
        # Rows of a slight noise in each unit keep this well posed where blocks are few.
        values = np.vstack([values, np.eye(values.shape[1])])
        influence = sum(np.square(layer.weights.value).mean(1) for layer in layers) ** 0.5
        kept = qr((values - values.mean(0)) * influence, mode="r", pivoting=True)[1][:width]
        fit = np.linalg.lstsq(np.column_stack([values[:, kept], np.ones(len(values))]), values)[0]
        self.hidden.layers[-1] = Layer(last.weights.value[:, kept], last.bias.value[kept])
        self.split, self.classes, self.shared_head = (
            Layer(fit[:-1] @ layer.weights.value, layer.forward(fit[-1])) for layer in layers
        )
        self.head_bias = Parameter(self.head_bias.value + fit[-1] @ self.heads.value)
        self.heads = Parameter(fit[:-1] @ self.heads.value)

    def inherit(self, parents: NDArray[np.intp]) -> None:
        """Renumber the classes. Those with one parent share its probability."""
        bias = self.classes.bias.value[parents] - np.log2(np.bincount(parents)[parents])
        self.classes = Layer(self.classes.weights.value[:, parents], bias)
        self.heads = Parameter(self.heads.value[parents])
        self.head_bias = Parameter(self.head_bias.value[parents])

    def fit(
        self,
        blocks: dict[str, NDArray[Any]],
        sizes: Floats,
        spreads: Floats,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        """By band: each block's mean magnitude over its spreads (`sizes`), and each class's mean spread."""
        from scipy.sparse import csc_array

        for batch in batches(len(sizes), rng):
            hidden = self.hidden.forward(blocks["features"][batch])
            split = blocks["split"][batch] == 1
            gradient = self.split.backward(
                hidden, _probability(self.split.forward(hidden)) - split[:, None], rate
            )
            leaves = batch[~split]
            if len(leaves):
                inputs, chosen, rows = hidden[~split], blocks["class_index"][leaves], np.arange(len(leaves))
                logits = self.classes.forward(inputs)
                errors = np.exp2(np.maximum(logits - logits.max(1, keepdims=True), -30))
                errors /= errors.sum(1, keepdims=True)
                errors[rows, chosen] -= 1
                from_leaves = self.classes.backward(inputs, errors, rate)

                heads = self.heads.value[chosen]
                outputs = self.shared_head.forward(inputs) + (inputs[:, None] @ heads)[:, 0]
                outputs += self.head_bias.value[chosen]
                errors = _head_errors(outputs, blocks["count"][leaves] == 0, sizes[leaves], spreads[chosen])
                from_leaves += (
                    self.shared_head.backward(inputs, errors, rate) + (heads @ errors[:, :, None])[..., 0]
                )
                members = csc_array(
                    (np.ones(len(rows), np.float32), chosen, np.arange(len(rows) + 1)),
                    shape=(len(self.heads.value), len(rows)),
                )
                products = (errors[:, :, None] * inputs[:, None]).reshape(len(rows), -1)
                self.heads.descend((members @ products).reshape(-1, HEAD, inputs.shape[1]).mT, rate / 4)
                self.head_bias.descend(members @ errors, 2 * rate)
                gradient[~split] += from_leaves
            self.hidden.backward(gradient, rate)
            self._keep_within_tables()

    def _keep_within_tables(self) -> None:
        """Near-certain choices drive these weights up. Clipped early, others can make up for it."""
        for layer in (self.split, self.classes):
            layer.weights.value.clip(-MAX_WEIGHT, MAX_WEIGHT, layer.weights.value)
        shared, empty_weights = self.shared_head.weights.value[:, 0], self.heads.value[..., 0]
        empty_weights.clip(-_MAX_HEAD_WEIGHT - shared, _MAX_HEAD_WEIGHT - shared, empty_weights)

    def tables(self, name: str) -> dict[str, NDArray[np.int16]]:
        heads = rounded(self.heads.value + self.shared_head.weights.value, 2**HEAD_BITS)
        return {
            **self.hidden.tables(f"{name}/hidden"),
            **self.split.tables(f"{name}/split"),
            **self.classes.tables(f"{name}/class"),
            f"{name}/head/weights": heads.clip(-MAX_BYTE_WEIGHT, MAX_BYTE_WEIGHT),
            f"{name}/head/bias": rounded(self.head_bias.value + self.shared_head.bias.value, ONE),
        }


def _head_errors(outputs: Floats, empty: NDArray[np.bool_], sizes: Floats, spreads: Floats) -> Floats:
    """Gradients of the empty flag's length and of a Laplace likelihood, in the bands that may get levels."""
    gains = np.exp2(outputs[:, 1:].clip(-12, 12))
    squares = np.square(gains * spreads)
    weights = (0.02 + squares / (squares + 0.1)) * np.sqrt(_BAND_SIZES) * ~empty[:, None]
    errors = weights * (1 - np.minimum(sizes / gains, 6))
    return np.hstack([_probability(outputs[:, :1]) - empty[:, None], errors]).astype(np.float32)
