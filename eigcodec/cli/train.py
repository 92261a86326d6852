"""`eigcodec train`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _options
from eigcodec.cli._batch import require_some
from eigcodec.cli._console import counted, human_bytes, print_facts, print_json, progress, report_skipped
from eigcodec.files import refuse_existing, refuse_unwritable
from eigcodec.images.finding import IMAGE_SUFFIXES, Found

if TYPE_CHECKING:
    from eigcodec.training import Summary
    from eigcodec.transform import Effort


@click.command("train")
@_options.inputs
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The .eigb to write.",
)
@_options.training
@_options.effort
@_options.resize
@_options.force
@_options.as_json
def command(
    found: Found,
    output: Path,
    transform: str,
    seed: int,
    options: dict[str, Any],
    effort: Effort,
    resize: tuple[int, int] | None,
    force: bool,
    as_json: bool,
) -> None:
    """Learn a basis from a collection of similar images.

    INPUTS are files and folders. A large collection is sampled, and what cannot be read is named and skipped.
    """
    from eigcodec.training import train_with_summary

    if output == _options.STANDARD_STREAM or output.suffix.lower() in IMAGE_SUFFIXES:
        raise click.UsageError(f"A basis needs a file of its own, such as basis.eigb, not {output}.")
    refuse_existing(output, force)
    refuse_unwritable(output)
    report_skipped(found.skipped)
    require_some(found.sources, "images")
    with progress("training") as update:
        summary = train_with_summary(
            Found(found.sources, []),
            transform,
            effort=effort,
            seed=seed,
            resize=resize,
            progress=update,
            **options,
        )
    report_skipped(summary.skipped)
    summary = summary._replace(skipped=found.skipped + summary.skipped)
    summary.basis.save(output, overwrite=force)
    if as_json:
        print_json(_facts(summary, output))
    else:
        print_facts(_in_words(summary, output))


def _facts(summary: Summary, output: Path) -> dict[str, object]:
    basis = summary.basis
    return {
        "path": output,
        "id": basis.id,
        "transform": basis.transform,
        "bytes": len(basis.to_bytes()),
        "holds_exemplars": basis.holds_exemplars,
        "images": summary.sampled,
        "found": summary.found,
        "skipped": [{"path": entry.path, "reason": entry.reason} for entry in summary.skipped],
        "held_out": summary.held_out,
        "gain": summary.gain,
        "psnr": summary.psnr,
        "break_even": summary.break_even,
        "trials": summary.trials,
    }


def _in_words(summary: Summary, output: Path) -> dict[str, object]:
    basis = summary.basis
    trials = ", ".join(f"{name} {ratio:.2f}" for name, ratio in summary.trials.items())
    return {
        "basis": output,
        "ID": basis.id,
        "size": human_bytes(len(basis.to_bytes())),
        "transform": basis.transform
        + (f" (trial sizes against the built-in basis: {trials})" if trials else ""),
        "images": f"{summary.sampled:,}"
        + (f" of {summary.found:,}" if summary.sampled < summary.found else ""),
        "skipped": counted(len(summary.skipped), "file") if summary.skipped else None,
        "gain": _gain(summary),
        "break-even": _break_even(summary),
        "privacy": "it holds training images: share it only as you would them"
        if basis.holds_exemplars
        else None,
    }


def _gain(summary: Summary) -> str:
    if summary.gain is None:
        return "not measured: no images could be held out"
    size = f"{abs(summary.gain):.1%} {'smaller' if summary.gain >= 0 else 'larger'}"
    images = counted(summary.held_out, "held-out image")
    return f"files {size} than with the built-in basis at {summary.psnr:.1f} dB, on {images}"


def _break_even(summary: Summary) -> str:
    if summary.break_even is not None:
        return f"it has paid for its own bytes after {counted(summary.break_even, 'image')}"
    return "unknown" if summary.gain is None else "never: use the built-in basis"
