"""The measuring half of a comparison: from images and bases to results and examples."""

import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from typing import TypeAlias

from eigcodec.codec.encoder import LOSSLESS_BY_DEFAULT
from eigcodec.format.basis import Basis
from eigcodec.report.comparison import standings, verdict
from eigcodec.report.comparison.cache import Cache
from eigcodec.report.comparison.examples import Example, choose_cases, make_example
from eigcodec.report.comparison.remarks import Remarks
from eigcodec.report.comparison.results import BasisFacts, Results, Row, Standing, Sweep, Timing, mean_points
from eigcodec.report.comparison.selection import Sample, lossy_forms
from eigcodec.report.comparison.sweep import sweep
from eigcodec.report.comparison.timing import samples_to_time, time_codec
from eigcodec.report.contender import Contender
from eigcodec.report.ours import Ours
from eigcodec.report.rivals import Rival
from eigcodec.transform import Effort

Progress: TypeAlias = Callable[[str], AbstractContextManager[Callable[[float], None]]]
"""Given a stage's name, a context whose value takes the fraction done."""

_LIBRARIES = ("eigcodec", "pillow", "numpy", "scikit-image")


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda fraction: None)


@dataclass
class Contest:
    samples: Sequence[Sample]
    image_count: int
    bases: Mapping[str, Basis]
    rivals: Sequence[Rival]
    effort: Effort
    psnr: float
    cache: Cache
    remarks: Remarks
    progress: Progress = no_progress

    def run(self) -> tuple[Results, list[Example]]:
        ours = [Ours(name, basis, self.effort) for name, basis in self.bases.items()]
        ours += [Ours(f"{name}, lossless", basis, self.effort, True) for name, basis in self.bases.items()]
        everyone: list[Contender] = [*ours, *self.rivals]
        contenders = {it.name: it for it in everyone}
        facts = {it.name: BasisFacts.of(it.basis) for it in ours}
        forms = lossy_forms(self.samples)
        self.remarks.on_training_overlap(self.bases, self.samples)
        self.remarks.on_modes(self.samples, forms)

        forms, lossy_rows = self._sweep_lossy(forms, [it for it in everyone if not it.lossless])
        lossless_rows = self._sweep_lossless([it for it in everyone if it.lossless])
        sweeps = [Sweep(name, mean_points(rows), facts.get(name)) for name, rows in lossy_rows.items()]
        lossy = standings.lossy_standings(sweeps, self.image_count, self.psnr)
        lossless = standings.lossless_standings(lossless_rows, facts, self.image_count)

        verdicts = [
            verdict.lossy_verdict(lossy, self.psnr, self.image_count),
            verdict.lossless_verdict(lossless, self.image_count),
        ]
        if all(sample.picture.mode in LOSSLESS_BY_DEFAULT for sample in self.samples):
            verdicts.reverse()
        rows_by_codec = lossy_rows | lossless_rows
        results = Results(
            verdict=next(
                filter(None, verdicts), "There is no verdict, as eigcodec coded none of the images."
            ),
            warnings=self.remarks.warnings,
            notes=self.remarks.notes,
            image_count=self.image_count,
            tested=[sample.name for sample in self.samples],
            psnr=self.psnr,
            lossy=lossy,
            lossless=lossless,
            timings=self._time(contenders, forms, lossy, lossless_rows),
            settings={name: _settings(contenders[name]) for name in rows_by_codec},
            versions={"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
            rows=[row for rows in rows_by_codec.values() for row in rows],
        )
        return results, self._examples(contenders, forms, results)

    def _sweep_lossy(
        self, forms: list[Sample], contenders: Sequence[Contender]
    ) -> tuple[list[Sample], dict[str, list[Row]]]:
        """Curves compare only over the same images. An image is dropped sooner than a rival."""
        able = [it for it in contenders if not isinstance(it, Rival) or it.holds(forms[0].picture)]
        with self.progress("lossy codecs") as update:
            outcomes = sweep(forms, able, self.cache, update)
        dropped: set[str] = set()
        for contender in able:
            rows, refusals = outcomes[contender.name]
            if refusals and rows and isinstance(contender, Rival):
                self.remarks.on_refusal(contender.name, refusals, "no lossy codec is measured on those")
                dropped |= refusals.keys()
            elif refusals:
                self.remarks.on_refusal(contender.name, refusals, "it is left out")
                del outcomes[contender.name]
        kept = {name: [row for row in it.rows if row.image not in dropped] for name, it in outcomes.items()}
        return [it for it in forms if it.name not in dropped], {name: it for name, it in kept.items() if it}

    def _sweep_lossless(self, contenders: Sequence[Contender]) -> dict[str, list[Row]]:
        samples = [sample for sample in self.samples if not sample.picture.depth_reduced]
        with self.progress("lossless codecs") as update:
            outcomes = sweep(samples, contenders, self.cache, update)
        for contender in contenders:
            if isinstance(contender, Ours) and (refusals := outcomes[contender.name].refusals):
                self.remarks.on_refusal(contender.name, refusals, "its sizes are of the others")
        return {name: outcome.rows for name, outcome in outcomes.items() if outcome.rows}

    def _time(
        self,
        contenders: Mapping[str, Contender],
        forms: Sequence[Sample],
        lossy: Sequence[Standing],
        lossless_rows: Mapping[str, Sequence[Row]],
    ) -> list[Timing]:
        jobs: list[tuple[str, Sequence[Sample], float]] = [
            (it.name, forms, min(it.points, key=lambda point: abs(point.psnr - self.psnr)).setting)
            for it in lossy
        ]
        for name, rows in lossless_rows.items():
            held = {row.image for row in rows}
            jobs.append((name, [sample for sample in self.samples if sample.name in held], 0))
        timings = []
        with self.progress("timing") as update:
            for count, (name, samples, setting) in enumerate(jobs, 1):
                timings += time_codec(contenders[name], samples_to_time(samples), setting)
                update(count / len(jobs))
        return timings

    def _examples(
        self, contenders: Mapping[str, Contender], forms: Sequence[Sample], results: Results
    ) -> list[Example]:
        if not results.lossy or not results.lossy[0].basis:
            return []
        rivals = [it.name for it in results.lossy if not it.basis]
        cases = choose_cases(forms, results.rows, results.lossy[0].name, rivals, self.psnr)
        shown = [contenders[it.name] for it in results.lossy]
        examples = []
        with self.progress("side by side") as update:
            for count, case in enumerate(cases, 1):
                examples.append(make_example(case, shown, self.cache))
                update(count / len(cases))
        return examples


def _settings(contender: Contender) -> dict[str, str]:
    swept = "lossless" if contender.lossless else ", ".join(map(str, contender.sweep))
    return {"options": contender.description, "sweep": swept, "version": contender.version}
