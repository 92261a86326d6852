"""A fork waits while other threads load what is first used.

Its child would otherwise inherit the locks of half-done imports, compilations and cached properties,
and wait on them for ever.
"""

import functools
import importlib
import logging  # noqa: F401  Loading takes logging's lock, so that module's fork hook must be older than ours.
import os
import threading
from contextlib import AbstractContextManager, ExitStack
from types import ModuleType
from typing import TYPE_CHECKING, Any

loading = threading.RLock()

awaited_locks: list[AbstractContextManager[Any]] = [loading]
"""In the order in which they nest. It may grow while a fork waits."""

_held = ExitStack()


def _wait_for_loading() -> None:
    for lock in awaited_locks:
        _held.enter_context(lock)


def _go_on() -> None:
    _held.pop_all().close()  # Another thread's fork may fill it again as soon as `loading` is free.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_loading, after_in_parent=_go_on, after_in_child=_go_on)


@functools.cache
def module(name: str) -> ModuleType:
    """Import on first use. After that it is quicker than an import statement, which a tiny image notices."""
    with loading:
        return importlib.import_module(name)


if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: Any = None) -> Any:
            with loading:
                return super().__get__(instance, owner)
