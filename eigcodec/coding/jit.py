"""How kernels are compiled and cached.

Kernels are serial and release the GIL, which is safe under threads and after a fork. They cannot
allocate: that spares every array access its reference counting, so callers pass scratch space in.

Before it compiles, a kernel tells the logger "eigcodec.jit", at level INFO, in words fit for users.
"""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.ma  # numba would import it on a first call, which no fork waits for.
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from eigcodec.coding.jit_cache import KernelCache, sources_digest
from eigcodec.forking import awaited_locks

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

awaited_locks.append(global_compiler_lock)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, _cached(function))


def brief(function: Function) -> Function:
    """Like `kernel`, but keep the GIL: to get it back from another thread takes longer than the call."""
    return cast(Function, _cached(function, nogil=False))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compile(function, **_NO_WRAPPERS))


def inline(function: Function) -> Function:
    """Like `routine`, for a small function that should melt into its callers."""
    return cast(Function, _compile(function, forceinline=True, **_NO_WRAPPERS))


def unfolded(function: Function) -> Function:
    """Like `inline`, for a large function with one caller. It is not compiled by itself, which saves time."""
    return cast(Function, _compile(function, inline="always", **_NO_WRAPPERS))


def _cached(function: Callable[..., Any], **options: bool) -> Any:
    compiled = _compile(function, no_cfunc_wrapper=True, **options)
    if is_jitted(compiled):  # It is not under NUMBA_DISABLE_JIT.
        compiled._cache = KernelCache(function)
    return compiled


def _compile(function: Callable[..., Any], **options: bool | str) -> Any:
    sources_digest(function.__module__)
    if function.__closure__:
        # The functions that one factory makes need names of their own, in the cache and for the linker.
        captured = [_identity(cell.cell_contents) for cell in function.__closure__]
        function.__qualname__ += "_" + hashlib.sha256(b"".join(captured)).hexdigest()[:16]
    return numba.njit(**{**_OPTIONS, **options})(function)


def _identity(captured: Any) -> bytes:
    """Bytes that stand for a captured value in every process."""
    if hasattr(captured, "__qualname__"):
        return captured.__qualname__.encode() + sources_digest(captured.__module__)
    return pickle.dumps(captured)


wide: Callable[[Any], int] = cast(Any, np.int64)
"""Widen an integer in a kernel. Each narrower type would get its own copy of a routine compiled."""


@inline
def quotient(dividend: int, divisor: int) -> int:
    """`//` for numbers that are not negative, without the work of rounding those that are."""
    return wide(np.uint64(dividend) // np.uint64(divisor))
