"""The images that are to be added, in order, and which of them need coding."""

import filecmp
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigcodec.collection.packing.choice import Choice, Work
from eigcodec.collection.packing.earlier import Copy
from eigcodec.collection.packing.groups import NO_GUIDES, Packed, code_group, group_bounds
from eigcodec.format.eiga.layout import SOURCE

_PARTS_WITHOUT_GUIDES = 8


class Queue:
    def __init__(self, work: Work) -> None:
        self._work = work
        self.items, self.rows = work.items, work.rows
        _, firsts, kinds = np.unique(self.rows["digest"], return_index=True, return_inverse=True)
        self.originals = firsts[kinds]
        """The position of each image's first exact duplicate, which may be itself."""
        self.distinct = np.sort(firsts)
        """The originals that no earlier member holds."""
        self.holders = np.empty(len(self.items), np.int64)
        """The member that holds each image's bytes, once it is added."""
        self.failures: dict[int, str] = {}
        self._kept = np.zeros(len(self.items), np.bool_)

    def distinct_work(self) -> Work:
        return self._work.only(self.distinct)

    def hold(self, copies: Sequence[Copy]) -> None:
        """Earlier members hold these of the distinct images, so they need no coding."""
        for copy in copies:
            position = self.distinct[copy.position]
            self.holders[position], self._kept[position] = copy.holder, copy.is_kept_file
        self.distinct = np.delete(self.distinct, [copy.position for copy in copies])

    def coded_runs(self, choice: Choice) -> Iterator[tuple[range, dict[int, Packed]]]:
        """Stretches of the queue, duplicates included, each with its coded images by their positions."""
        start = 0
        for count, packed in self._code(self.distinct, choice) if len(self.distinct) else [(0, {})]:
            run = range(start, self.distinct[count] if count < len(self.distinct) else len(self.items))
            if len(others := self._unlike_their_kept_files(run)):
                self.originals[others] = others
                for _, more in self._code(others, choice._replace(spacing=NO_GUIDES)):
                    packed |= more
            yield run, packed
            start = run.stop

    def _code(self, chosen: NDArray[np.intp], choice: Choice) -> Iterator[tuple[int, dict[int, Packed]]]:
        """Group by group: how many of these positions are done, and the group's coded images."""
        work = self._work.only(chosen)
        groups = group_bounds(work.samples, _PARTS_WITHOUT_GUIDES if choice.spacing == NO_GUIDES else 1)
        tasks = ((job, choice.spacing) for job in work.jobs(groups, choice.basis))
        for group, results in zip(groups, work.workers.map(code_group, tasks), strict=True):
            positions = chosen[group.start : group.stop].tolist()
            packed = {}
            for position, result in zip(positions, results, strict=True):
                if isinstance(result, str):
                    self.failures[position] = result
                else:
                    packed[position] = result._replace(guides=tuple(positions[at] for at in result.guides))
                    self._kept[position] = result.content.storage == SOURCE
            yield group.stop, packed

    def _unlike_their_kept_files(self, run: range) -> NDArray[np.intp]:
        """A kept file comes back byte for byte, comments and all, so only equal files may share one."""
        sharing = run.start + np.flatnonzero(self._kept[self.originals[run.start : run.stop]])
        return np.array([at for at in sharing.tolist() if not self._is_its_originals_file(at)], np.intp)

    def _is_its_originals_file(self, position: int) -> bool:
        folder = self._work.reading.folder
        image, original = self.items[position].image, self.items[self.originals[position]].image
        try:
            return isinstance(image, Path) and (
                image is original or filecmp.cmp(folder / image, folder / original, shallow=False)
            )
        except OSError:
            return False
