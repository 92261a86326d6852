"""`eigcodec autoload`"""

from __future__ import annotations

import sys

import click


@click.command("autoload")
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
def command(state: str | None) -> None:
    """Let Pillow open .eig files without 'import eigcodec'.

    It applies to every program that runs in the Python environment where eigcodec is installed. With no
    argument, this says whether it is on.
    """
    from eigcodec import autoload

    if state == "on":
        autoload.switch_on()
    elif state == "off":
        autoload.switch_off()
    trigger = autoload.active_trigger()
    click.echo(f"autoload is {'on' if trigger else 'off'} for {sys.executable}")
    if trigger:
        click.echo(f"through {trigger}")
