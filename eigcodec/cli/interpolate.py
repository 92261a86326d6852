"""`eigcodec interpolate`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eigcodec.cli import _options
from eigcodec.cli._console import counted, note, print_json, print_table, report_skipped, track
from eigcodec.errors import MissingExtraError, OptionError, UnsupportedImageError

if TYPE_CHECKING:
    from eigcodec.collection.interpolation import Sweep
    from eigcodec.images.finding import Found


def _parse_numbers(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers, such as -10,0,12.5.") from None


@click.command("interpolate")
@_options.inputs
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A .gif file, or a folder for frames.")
@click.option("--factor", type=int, help="How many times denser than the images. [default: 4]")
@click.option("--at", metavar="X,Y,...", callback=_parse_numbers, help="Render only these positions.")
@click.option(
    "--positions",
    metavar="X,Y,...",
    callback=_parse_numbers,
    help="Where each image lies. [default: 0, 1, 2 ... in natural order]",
)
@click.option(
    "--method",
    type=click.Choice(["nearest", "linear", "cubic", "periodic", "polynomial"]),
    help="The curve through each coefficient. periodic is a cubic spline that closes. [default: linear]",
)
@click.option("--degree", type=int, help="Fit a polynomial of this degree.")
@click.option("--period", type=float, help="Close the loop: the length of a full turn, such as 360.")
@click.option("--components", type=int, metavar="K", help="[default: all]")
@click.option("--svd", is_flag=True, help="A plain SVD, with no mean subtracted, in place of centred PCA.")
@click.option("--validate", is_flag=True, help="Leave out frames, then components, and report the error.")
@click.option("--fps", type=click.FloatRange(0.1, 50), default=25, help="Frames a second in a GIF.")
@_options.resize
@_options.as_json
@_options.force
def command(
    found: Found,
    output: Path | None,
    factor: int | None,
    at: list[float] | None,
    svd: bool,
    validate: bool,
    fps: float,
    as_json: bool,
    force: bool,
    **options: Any,
) -> None:
    """Render new views between images that change along one parameter.

    A plot of the coefficient curves goes beside the GIF, or into the folder.
    """
    from eigcodec.collection import animation
    from eigcodec.collection.interpolation import Sweep
    from eigcodec.files import refuse_existing

    if output is None and not validate:
        raise click.UsageError("Give -o, --validate or both.")
    if factor is not None and at is not None:
        raise click.UsageError("--factor and --at each choose the frames: give only one.")
    report_skipped(found.skipped)
    if any(entry.unreadable for entry in found.skipped):
        raise UnsupportedImageError("a missing image would shift all those after it")
    if output:
        animation.check_output(output, force)
        plot = output.with_suffix(".curves.svg") if animation.is_gif(output) else output / "curves.svg"
        refuse_existing(plot, force)
        if any(output.resolve() in (path := source.path.resolve(), path.parent) for source in found.sources):
            raise OptionError(f"the output {output} would replace or mix with the inputs")

    sweep = Sweep([source.path for source in found.sources], centred=not svd, **options)
    facts: dict[str, Any] = {"images": sweep.sources, "positions": sweep.positions.tolist()}
    facts |= {"components": len(sweep.pca), **sweep.curve._asdict()}
    if validate:
        facts["validation"] = [score._asdict() for score in sweep.validate()]
    if output:
        places = sweep.denser(4 if factor is None else factor).tolist() if at is None else at
        animation.write_frames(
            iter(track(sweep.pictures(places), "rendering", len(places))), output, fps, force
        )
        facts |= {"output": output, "at": places, "plot": _write_plot(sweep, plot, force)}
    if as_json:
        print_json(facts)
    else:
        _print(facts)


def _write_plot(sweep: Sweep, path: Path, force: bool) -> Path | None:
    from eigcodec.files import write_atomically

    try:
        from eigcodec.report.sweep import coefficient_curves
    except MissingExtraError as error:
        note(f"no plot of the coefficient curves: {error}")
        return None
    write_atomically(path, coefficient_curves(sweep), force)
    return path


def _print(facts: dict[str, Any]) -> None:
    images, positions = facts["images"], facts["positions"]
    ends = f"from {images[0].name} at {positions[0]:g} to {images[-1].name} at {positions[-1]:g}"
    rows = [
        ("images", f"{len(images)}, {ends}"),
        ("curves", f"{facts['method']}, through {counted(facts['components'], 'component')}"),
    ]
    if "output" in facts:
        rows += [("output", f"{facts['output']}, {counted(len(facts['at']), 'frame')}")]
        rows += [("plot", str(facts["plot"] or "none"))]
    print_table(rows)
    if "validation" in facts:
        click.echo()
        print_table(
            map(_score_row, facts["validation"]), ("left out", "method", "components", "RMSE", "PSNR")
        )


def _score_row(score: dict[str, Any]) -> tuple[object, ...]:
    errors = f"{score['rmse']:.2f}", f"{score['psnr']:.2f} dB" if score["rmse"] else "exact"
    return score["left_out"], score["method"] or "", score["components"], *errors
