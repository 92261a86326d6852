"""Learn one block size of one model: which classes there are, what each is, and their odds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import BAND_STARTS, BANDS
from eigcodec.coding.learning.classes import class_tables, read_classes
from eigcodec.coding.learning.odds import OddsNetwork
from eigcodec.transform import Tables

_FIELDS = ("features", "context", "target", "split", "class_index", "count", "step_size")

# A class is split only if it has this many coded blocks in a round.
_ENOUGH_TO_SPLIT = 200


class Phase(NamedTuple):
    rate: float
    regroups: bool
    """Whether classes may be dropped and split."""
    refits: bool
    memory: float
    """What a class keeps of its evidence from earlier rounds."""


def _band_means(values: NDArray[Any]) -> NDArray[Any]:
    return np.add.reduceat(values, BAND_STARTS[:-1], axis=-1) / np.diff(BAND_STARTS)


class LevelLearner:
    def __init__(self, tables: Tables, name: str, level: int, features: int) -> None:
        self._level, self._features = level, features
        self.classes = read_classes(tables, name)
        self._network = OddsNetwork(tables, name, features)

    def learn(
        self, records: NDArray[Any], most_classes: int, width: int, phase: Phase, rng: np.random.Generator
    ) -> None:
        """Fit to the blocks of one round."""
        mine = np.flatnonzero(records["level"] == self._level)
        blocks = {field: records[field][mine] for field in _FIELDS}
        blocks["features"] = blocks["features"][:, : self._features]
        leaves = np.flatnonzero(blocks["split"] == 0)
        to_steps = ((16 << self._level) / blocks["step_size"][leaves, None]).astype(np.float32)
        contexts = blocks["context"][leaves, : len(self.classes[0].predictor)] * to_steps
        targets = blocks["target"][leaves] * to_steps
        chosen = blocks["class_index"][leaves]
        if phase.regroups:
            self._network.narrow(width, blocks["features"])
            chosen = self._regroup(chosen, blocks["count"][leaves], contexts, targets, most_classes)
            blocks["class_index"][leaves] = chosen

        sizes = np.zeros((len(mine), BANDS), np.float32)
        for index, each in enumerate(self.classes):
            members = np.flatnonzero(chosen == index)
            if phase.refits and len(members):
                each.refit(contexts[members], targets[members], phase.memory)
            coefficients = each.coefficients(contexts[members], targets[members])
            sizes[leaves[members]] = _band_means(np.abs(coefficients) / np.sqrt(each.variances))
        spreads = _band_means(np.sqrt([each.variances for each in self.classes])).astype(np.float32)
        kept = np.flatnonzero((blocks["split"] == 1) | (blocks["class_index"] >= 0))
        self._network.fit(
            {name: values[kept] for name, values in blocks.items()}, sizes[kept], spreads, phase.rate, rng
        )

    def _regroup(
        self,
        chosen: NDArray[Any],
        counts: NDArray[Any],
        contexts: NDArray[Any],
        targets: NDArray[Any],
        most: int,
    ) -> NDArray[Any]:
        """Drop the least used classes and split the busiest. Return each block's new class, or -1."""
        uses = np.bincount(chosen, np.sqrt(1 + counts), len(self.classes))
        coded = np.bincount(chosen[counts > 0], minlength=len(self.classes))
        busiest = [
            index for index in np.argsort(-uses, kind="stable").tolist() if coded[index] >= _ENOUGH_TO_SPLIT
        ]
        is_dct = np.array([each.is_dct for each in self.classes])
        parents = np.lexsort((-uses, ~is_dct))[: max(most, is_dct.sum())].tolist()
        # Never shrink for want of data: a class gives way only to the offshoot of a much busier one.
        splits: list[int] = []
        for index in (index for index in busiest if index in parents):
            if len(parents) + len(splits) >= most:
                if is_dct[parents[-1]] or uses[parents[-1]] * 12 > uses[index]:
                    break
                parents.pop()
            splits.append(index)
        renumbered = np.full(len(self.classes), -1)
        renumbered[parents] = range(len(parents))
        result, classes = renumbered[chosen], [self.classes[index] for index in parents]
        for index in splits:
            members = np.flatnonzero(chosen == index)
            result[members[self.classes[index].halves(contexts[members], targets[members])]] = len(classes)
            classes[renumbered[index]] = self.classes[index].offshoot(is_dct[index])
            classes.append(self.classes[index].offshoot(False))
        self.classes = classes
        self._network.inherit(np.array(parents + splits))
        return result

    def tables(self, name: str) -> dict[str, NDArray[Any]]:
        return class_tables(self.classes, name) | self._network.tables(name)
