"""The course of one `pack`: survey the images, choose a basis, code them in groups, and add them in order."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eigcodec.codec.rate import Rate
from eigcodec.collection.archive import Archive
from eigcodec.collection.editing import Filler
from eigcodec.collection.packing.choice import Choice, Progress, Request, Work, choose
from eigcodec.collection.packing.earlier import find_copies, find_namesakes
from eigcodec.collection.packing.groups import NO_GUIDES, Packed
from eigcodec.collection.packing.queue import Queue
from eigcodec.collection.packing.survey import Item, Reading, survey
from eigcodec.collection.workers import Workers
from eigcodec.errors import EigError, UnsupportedImageError
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.format.eiga.layout import SOURCE
from eigcodec.format.eiga.writer import Writer
from eigcodec.images.finding import Skipped
from eigcodec.transform import Effort

_SURVEYED, _CHOSEN = 0.1, 0.5
"""Shares of the progress bar."""
_LATEST_BASES = 2


@dataclasses.dataclass
class Tally:
    added: int = 0
    source_bytes: int = 0
    guided: int = 0
    duplicates: int = 0
    kept_files: int = 0
    """Stored as their source file's bytes."""
    already_there: int = 0
    """Not appended, since the archive has the same image under the same name."""
    basis: Basis | None = None


class Filling:
    def __init__(
        self, writer: Writer, earlier: Archive | None, left_out: list[Skipped], progress: Progress
    ) -> None:
        self._filler = Filler(writer)
        self._earlier = earlier
        self._left_out = left_out
        self._progress = progress
        self._tally = Tally()

    def add(
        self,
        items: Sequence[Item],
        reading: Reading,
        rate: Rate,
        effort: Effort,
        request: Request,
        workers: Workers,
    ) -> Tally:
        rows, failures = survey(items, reading, workers, self._during(0, _SURVEYED))
        for position, reason in failures.items():
            self._leave_out(items[position], reason)
        wanted = np.ones(len(items), np.bool_)
        wanted[list(failures)] = False
        work = Work(items, rows, reading, rate, effort, workers).only(np.flatnonzero(wanted))
        if self._earlier is not None:
            work = self._without_taken_names(self._earlier, work)
        if work.items:
            self._add_queue(Queue(work), request)
        if not (self._tally.added or self._tally.already_there):
            failed = [entry for entry in self._left_out if entry.unreadable]
            cause = f": {failed[0].path}: {failed[0].reason}" if failed else ""
            others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
            raise UnsupportedImageError(f"found no images that can be packed{cause}{others}")
        return self._tally

    def _add_queue(self, queue: Queue, request: Request) -> None:
        if self._earlier is not None:
            queue.hold(list(find_copies(self._earlier, queue.distinct_work())))
        choice = Choice(request.basis or builtin_basis(), NO_GUIDES)
        if len(queue.distinct):
            present, progress = list(self._present_bases()), self._during(_SURVEYED, _CHOSEN)
            choice = choose(queue.distinct_work(), request, present, progress)
            self._tally.basis = choice.basis
        for run, packed in queue.coded_runs(choice):
            self._add_run(queue, run, packed, choice.basis)
            self._during(_CHOSEN, 1)(run.stop / len(queue.items))

    def _add_run(self, queue: Queue, run: range, packed: dict[int, Packed], basis: Basis) -> None:
        stored_basis = basis.digest, None if basis.is_builtin else basis.to_bytes()
        # A guide may come after the member that it guides, so all are numbered first.
        numbers: dict[int, int] = {}
        for position in run:
            if (reason := queue.failures.get(int(queue.originals[position]))) is not None:
                self._leave_out(queue.items[position], reason)
            else:
                numbers[position] = self._filler.writer.count + len(numbers)
        for position, number in numbers.items():
            item, row = queue.items[position], queue.rows[position]
            entry = item.name, item.label, int(row["fingerprint"])
            if own := packed.get(position):
                guides = (packed[guide].content.identity(basis.digest) for guide in own.guides)
                identity = own.content.identity(basis.digest, guides)
                links = tuple(numbers[guide] for guide in own.guides)
                holder = self._filler.add(entry, own.content, identity, stored_basis, links)
            else:
                holder = int(queue.holders[queue.originals[position]])
                self._filler.add_duplicate(entry, holder)
            queue.holders[position] = holder
            self._count(own if holder == number else None, int(row["bytes"]))

    def _count(self, packed: Packed | None, source_bytes: int) -> None:
        tally = self._tally
        tally.added += 1
        tally.source_bytes += source_bytes
        if packed is None:
            tally.duplicates += 1
        else:
            tally.guided += bool(packed.guides)
            tally.kept_files += packed.content.storage == SOURCE

    def _without_taken_names(self, earlier: Archive, work: Work) -> Work:
        is_new = np.ones(len(work.items), np.bool_)
        for position, difference in find_namesakes(earlier, work):
            is_new[position], item = False, work.items[position]
            if difference:
                self._leave_out(item, f"the archive has another image named {item.name!r}: {difference}")
            else:
                self._tally.already_there += 1
        return work.only(np.flatnonzero(is_new))

    def _present_bases(self) -> Iterator[Basis]:
        if self._earlier is not None:
            shard = self._earlier.files[0]
            for number in range(len(shard.reader.catalogue.bases))[-_LATEST_BASES:]:
                with contextlib.suppress(EigError):
                    yield shard.basis(number)

    def _leave_out(self, item: Item, reason: str) -> None:
        path = item.image if isinstance(item.image, Path) else Path(item.name)
        self._left_out.append(Skipped(path, reason, unreadable=True))

    def _during(self, start: float, end: float) -> Progress:
        return lambda fraction: self._progress(start + (end - start) * fraction)
