from pathlib import Path

import click

from eigcodec.cli import _console, _options


@click.command("demo")
@click.option(
    "-o", "--output", type=Path, default="eigcodec-demo", metavar="DIR", help="[default: eigcodec-demo]"
)
@_options.force
def command(output: Path, force: bool) -> None:
    """Train, encode and compare, on sample images.

    It needs no network: the images come with scikit-image.
    """
    from eigcodec.report.demo import run_demo

    for line in run_demo(output, force, _console.progress):
        click.echo(_console.printable(line))
