"""Near-duplicates. The index rules out nearly every pair, and the decoded pixels decide the rest."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from eigcodec.collection.search.index import Index, Progress, index_of, stored_projection
from eigcodec.collection.search.measures import Integers
from eigcodec.collection.search.preparation import LUMA, as_displayed
from eigcodec.collection.search.projection import row_scales
from eigcodec.collection.search.queries import Match
from eigcodec.collection.search.settings import DUPLICATE_RMSE, Settings, check_threshold
from eigcodec.errors import DamagedFileError
from eigcodec.images.picture import Picture

if TYPE_CHECKING:
    from eigcodec.collection.archive import Archive

_TREE_COMPONENTS = 16
_LEAF_MEMBERS = 128
"""In so many dimensions, reading a long leaf is quicker than ruling parts of it out."""
_BLOCK_MEMBERS = 256
_KEPT_PICTURES = 16
_ROUNDING = 1e-3


def find_duplicates(
    archive: Archive, threshold: float = DUPLICATE_RMSE, *, progress: Progress | None = None
) -> list[list[Match]]:
    """Groups in which each member is within `threshold` of the first, with its RMSE from that one.

    Groups do not chain, so a slow pan is not one group, and keeping each group's first loses nothing
    beyond the threshold.
    """
    check_threshold(threshold)
    index = _index_of_pixels(archive)
    picture = functools.lru_cache(_KEPT_PICTURES)(functools.partial(_picture_or_warning, archive))
    free = index.present.copy()
    groups = []
    for first, others in _candidates(index, threshold, free, progress):
        errors = {
            other: rmse(one, twin)
            for other in others.tolist()
            if (one := picture(first)) and (twin := picture(other))
        }
        group = {first: 0.0} | {other: error for other, error in errors.items() if error <= threshold}
        if len(group) > 1:
            free[list(group)] = False
            groups.append(
                [Match(archive.names[at], archive.labels[at], error) for at, error in group.items()]
            )
    return groups


def rmse(one: Picture, other: Picture) -> float:
    """As displayed, at the smaller size. Two 16-bit pictures are compared in their own levels."""
    if not one.mode == other.mode == "I;16":
        one, other = as_displayed(one), as_displayed(other)
    size = min(one.upright().size, other.upright().size, key=math.prod)
    difference = np.subtract(one.resized(size).samples, other.resized(size).samples, dtype=np.float32)
    return math.sqrt(np.mean(np.square(difference, out=difference), dtype=np.float64))


def _picture_or_warning(archive: Archive, member: int) -> Picture | None:
    try:
        return archive.picture(member)
    except DamagedFileError as error:
        warnings.warn(f"not compared: {error}", stacklevel=2)
        return None


def _index_of_pixels(archive: Archive) -> Index:
    """Only an index of plain thumbnails bounds the RMSE."""
    stored = stored_projection(archive)
    settings = stored.settings if stored else Settings()
    plain = settings.crop == 1 and settings.lighting == "none" and not settings.unit_length
    return index_of(archive, settings if plain else Settings())


def _candidates(
    index: Index, threshold: float, free: NDArray[np.bool], progress: Progress | None
) -> Iterator[tuple[int, Integers]]:
    """Each member that is still free when its turn comes, with the later ones that might be its twins."""
    projection, rows = index.projection, index.rows
    reach = threshold * _stretch(index) + _ROUNDING
    rounding = row_scales(rows) * np.linalg.norm(projection.steps) / 2
    leading = np.zeros((len(rows), _TREE_COMPONENTS))
    for start in range(0, len(rows), _BLOCK_MEMBERS):
        block = projection.coefficients(rows[start : start + _BLOCK_MEMBERS])[:, :_TREE_COMPONENTS]
        leading[start : start + len(block), : block.shape[1]] = block
    leading_rounding = row_scales(rows) * np.linalg.norm(projection.steps[:_TREE_COMPONENTS]) / 2
    radii = reach + leading_rounding + leading_rounding.max(initial=0)
    # Built twice, so that each leaf's points lie together in memory.
    order = KDTree(leading, _LEAF_MEMBERS, balanced_tree=False).indices
    tree = KDTree(leading[order], _LEAF_MEMBERS, balanced_tree=False)
    for member in range(len(rows)):
        if progress:
            progress(member / len(rows))
        if not free[member]:
            continue
        places = tree.query_ball_point(leading[member], radii[member])
        if len(places) == 1:
            continue
        near = np.sort(order[places])
        near = near[(near > member) & free[near]]
        if len(near):
            apart = projection.coefficients(rows[near]) - projection.coefficients(rows[member][None])
            yield member, near[np.linalg.norm(apart, axis=1) <= reach + rounding[near] + rounding[member]]


def _stretch(index: Index) -> float:
    """The most that a distance between coefficients can be, over the RMSE between their images."""
    components = index.projection.components
    rounded_components = np.linalg.norm(components, 2) if len(components) else 1
    colour_to_grey = math.sqrt(3) * np.linalg.norm(LUMA) if index.projection.preparation.shape[2] == 1 else 1
    return float(rounded_components * colour_to_grey)
