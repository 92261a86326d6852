"""`eigcodec transforms`"""

from __future__ import annotations

from typing import Any

import click

from eigcodec.cli import _options
from eigcodec.cli._console import print_json, print_table
from eigcodec.errors import TransformError


@click.command("transforms")
@_options.as_json
def command(as_json: bool) -> None:
    """List the installed transforms and their training options."""
    from eigcodec.transform import transform_names

    transforms = [_facts(name) for name in transform_names()]
    if as_json:
        print_json(transforms)
    else:
        print_table(map(_row, transforms), header=("name", "any quality", "options", "summary"))


def _facts(name: str) -> dict[str, Any]:
    from eigcodec.transform import load_transform

    try:
        transform = load_transform(name)
    except TransformError as error:
        return {"name": name, "error": str(error)}
    return {
        "name": name,
        "summary": transform.summary,
        "reaches_any_quality": transform.reaches_any_quality,
        "options": {key: option.help for key, option in transform.options.items()},
    }


def _row(facts: dict[str, Any]) -> tuple[str, ...]:
    if "error" in facts:
        return facts["name"], "", "", f"unusable: {facts['error']}"
    flags = " ".join("--" + name.replace("_", "-") for name in facts["options"])
    return facts["name"], "yes" if facts["reaches_any_quality"] else "no", flags, facts["summary"]
