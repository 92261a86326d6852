"""`--transform`, `--seed`, and a flag for each training option of each installed transform."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from eigcodec.errors import TransformError

if TYPE_CHECKING:
    from eigcodec.transform import Option

_PREFIX = "transform_option_"


class _TransformChoice(click.Option):
    """Marks the commands that train."""


def training(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives `transform`, `seed`, and `options`: those of the transforms' options that the user set."""

    @click.option(
        "--transform",
        cls=_TransformChoice,
        default="auto",
        metavar="NAME",
        help="One of those that 'eigcodec transforms' lists. [default: auto, the best on held-out images]",
    )
    @click.option(
        "--seed", type=int, default=0, metavar="N", help="The same images and seed give the same basis."
    )
    @functools.wraps(function)
    def with_options(*args: Any, **given: Any) -> Any:
        flags = {name: given.pop(name) for name in list(given) if name.startswith(_PREFIX)}
        options = {name.removeprefix(_PREFIX): value for name, value in flags.items() if value is not None}
        return function(*args, options=options, **given)

    return with_options


def add_transform_flags(command: click.Command) -> None:
    """This imports every plugin, so it waits until a command that trains has been chosen."""
    if not any(isinstance(parameter, _TransformChoice) for parameter in command.params):
        return
    taken = {flag for parameter in command.params for flag in parameter.opts}
    for name, owners in _installed_options().items():
        flag = "--" + name.replace("_", "-")
        if flag not in taken:
            kind = next(iter(owners.values())).type
            settings: dict[str, Any] = {"is_flag": True} if kind is bool else {"type": kind}
            command.params.append(
                click.Option([flag, _PREFIX + name], default=None, help=_help(owners), **settings)
            )


def _help(owners: dict[str, Option]) -> str:
    users: dict[str, list[str]] = {}
    for transform, option in owners.items():
        users.setdefault(option.help, []).append(transform)
    return " ".join(f"[{', '.join(transforms)}] {text}" for text, transforms in users.items())


def _installed_options() -> dict[str, dict[str, Option]]:
    from eigcodec.transform import load_transform, transform_names

    options: dict[str, dict[str, Option]] = {}
    for transform in transform_names():
        with contextlib.suppress(TransformError):  # A broken plugin fails when it is asked for, not before.
            for name, option in load_transform(transform).options.items():
                options.setdefault(name, {})[transform] = option
    return options
