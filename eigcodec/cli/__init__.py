"""The `eigcodec` program. Each public module of this package is a command, and has an attribute `command`."""

from __future__ import annotations

import contextlib
import functools
import importlib
import logging
import pkgutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from eigcodec.cli._batch import apply_pixel_limit
from eigcodec.cli._console import describe, note
from eigcodec.cli._training_options import add_transform_flags

_INTERRUPTED = 128 + signal.SIGINT


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guess = "".join(f" Did you mean {name!r}?" for name in get_close_matches(args[0], names, 1))
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            add_transform_flags(command)
        return name, command, rest

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_in_one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_in_one_line(), _notices_in_one_line(), _termination_as_interrupt():
            apply_pixel_limit()
            return super().invoke(ctx)


@contextlib.contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise  # Click prints the help for one, and ends quietly on the other.
    except click.UsageError as error:
        hint = f" (see '{error.ctx.command_path} --help')" if error.ctx else ""
        _fail(" ".join(error.format_message().split()).removesuffix(".") + hint, error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (OSError, MemoryError) as error:
        _fail(describe(error), 1)
    except KeyboardInterrupt:
        _fail("interrupted", _INTERRUPTED)


def _fail(message: str, status: int) -> NoReturn:
    note(f"error: {message}")
    sys.exit(status)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._note_once = functools.cache(note)

    def emit(self, record: logging.LogRecord) -> None:
        self._note_once(record.getMessage())


@contextlib.contextmanager
def _notices_in_one_line() -> Iterator[None]:
    """Warnings, and what the library logs: that it is compiling, above all."""
    logger, handler = logging.getLogger("eigcodec"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: note(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


@contextlib.contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """So that `kill` clears up unfinished files just as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@click.group("eigcodec", cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eigcodec")
def main() -> None:
    """An image codec for collections of similar images.

    \b
      eigcodec train faces/ -o faces.eigb
      eigcodec encode faces/ --basis faces.eigb -o small/
      eigcodec decode small/ -o restored/
    """
