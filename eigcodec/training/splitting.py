"""Which images belong together, and which to hold out so that the rest cannot give them away."""

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Sequence

_FEWEST_GROUPS = 10
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 32
_SHORTEST_RUN = 8
_MANY_GROUPS = 25
"""With this many subjects, training can spare whole ones."""


def group_numbers(labels: Sequence[Hashable]) -> list[int]:
    """A group for each image: its label or, where labels are few, a run of neighbours within its label."""
    members = _members(labels)
    runs = math.ceil(_FEWEST_GROUPS / max(len(members), 1))
    numbers: dict[tuple[int, int], int] = {}
    groups = [0] * len(labels)
    for label_number, indices in enumerate(members):
        for place, index in enumerate(indices):
            groups[index] = numbers.setdefault((label_number, place * runs // len(indices)), len(numbers))
    return groups


def choose_held_out(groups: Sequence[int], seed: int) -> set[int]:
    """A few images to measure on: whole groups where there are many, else the first images of some."""
    members = _members(groups)
    if len(members) < 2:
        return set()
    random.Random(seed).shuffle(members)
    wanted = min(math.ceil(len(groups) * _HELD_OUT_SHARE), _MOST_HELD_OUT)
    held: set[int] = set()
    for indices in members[:-1]:
        if len(held) >= wanted:
            break
        is_spare = len(members) >= _MANY_GROUPS and len(indices) <= wanted
        held.update(indices if is_spare else indices[: min(_SHORTEST_RUN, wanted - len(held))])
    return held


def _members(keys: Sequence[Hashable]) -> list[list[int]]:
    members = defaultdict(list)
    for index, key in enumerate(keys):
        members[key].append(index)
    return list(members.values())
