"""`eigcodec evaluate`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _options, _search
from eigcodec.cli._console import print_facts, print_json, progress, report_skipped

if TYPE_CHECKING:
    from eigcodec.collection.search.evaluation import Evaluation
    from eigcodec.images.finding import Found

_CONFUSIONS_SHOWN = 5


@click.command("evaluate")
@_options.inputs
@click.option(
    "--test",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FOLDER",
    help="Enrol the inputs and identify these, in place of leave-one-out. May be repeated.",
)
@_search.votes
@_search.settings
@_search.html_output("Also write a report with plots.")
@_options.force
@_options.as_json
def command(
    found: Found,
    test: tuple[Path, ...],
    k: int,
    settings: dict[str, Any],
    output: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Measure how well labelled images can be identified.

    An image's label is the name of its folder. Each image is identified among the others, with nothing
    fitted on it. The options are those of `index` and `identify`.
    """
    from eigcodec.collection.search.evaluation import evaluate
    from eigcodec.files import refuse_existing, write_atomically

    if output:
        from eigcodec.report.recognition import recognition_page

        refuse_existing(output, force)
    with progress("evaluating") as update:
        evaluation = evaluate(found, test or None, k=k, progress=update, **settings)
    report_skipped(evaluation.skipped)
    if output:
        write_atomically(output, recognition_page(evaluation), force)
    if as_json:
        print_json(evaluation.to_json())
    else:
        print_facts(_summary(evaluation))


def _summary(evaluation: Evaluation) -> dict[str, object]:
    facts = evaluation.to_json()
    right, asked = len(evaluation.answers) - len(evaluation.mistakes), len(evaluation.answers)
    confusions = [
        f"{label} as {answer or 'unknown'} ({count})" for (label, answer), count in evaluation.confusions
    ]
    if (more := len(confusions) - _CONFUSIONS_SHOWN) > 0:
        confusions[_CONFUSIONS_SHOWN:] = [f"and {more} more"]
    return {
        "accuracy": f"{evaluation.accuracy:.2%} ({right} of {asked}, {facts['method']})",
        "strangers": f"{evaluation.strangers} more have no enrolled label" if evaluation.strangers else None,
        "pixels alone": f"{evaluation.pixel_accuracy:.2%} at {facts['settings']['size']}",
        "by components": {n: f"({share:.2%})" for n, share in evaluation.accuracy_by_components.items()},
        "by k": {k: f"({share:.2%})" for k, share in evaluation.accuracy_by_k.items()},
        "confusions": confusions,
        "equal-error rate": f"{facts['equal_error_rate']:.2%}",
        "best threshold": facts["best_threshold"],
        "given threshold": facts["settings"]["threshold"],
        **{name: f"{facts[name]:.2%}" for name in ("false_accept_rate", "false_reject_rate")},
        **evaluation.rates.outcomes(evaluation.threshold)._asdict(),
    }
