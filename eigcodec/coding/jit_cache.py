"""Machine code kept on disk, in place of numba's own cache.

numba's overlooks edits to a callee in another file, and raises when it is damaged or has nowhere to
write. Here each compiled signature is one file, which starts with a hash of its content and of every
source that went into it. A file that is stale, damaged or half written just fails that hash.
"""

import ast
import contextlib
import functools
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, config, serialize
from numba.core.types.containers import BaseTuple

_log = logging.getLogger("eigcodec.jit")

_HASH_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._qualified_name = function.__qualname__
        self._source = Path(function.__code__.co_filename)
        self._sources = sources_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would load all its implementations here, and scipy with them. Finished code needs none.
        for path in self._paths(signature, context.codegen()):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                code = content[_HASH_BYTES:]
                if content[:_HASH_BYTES] == self._hash(code):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _log.info("compiling, first run only")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # Addresses that hold in this process alone.
            return
        code = serialize.dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            with contextlib.suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._hash(code) + code)
                return
        _log.info("compiled code cannot be kept for the next run: set NUMBA_CACHE_DIR to a writable folder")

    def _hash(self, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + code).digest()

    def _paths(self, signature: Any, codegen: Any) -> Iterator[Path]:
        """Where the code may be, best first. The name leaves the sources out, so new code replaces old."""
        variant = (
            (str(self._source), self._qualified_name, [_describe(argument) for argument in signature]),
            (sys.version, numba.__version__, llvmlite.__version__, codegen.magic_tuple()),
            (bool(config.BOUNDSCHECK), config.OPT),
        )
        name = f"{self._name}-{hashlib.sha256(repr(variant).encode()).hexdigest()[:16]}.kernel"
        if config.CACHE_DIR:
            yield Path(config.CACHE_DIR, name)
        else:
            yield self._source.parent / "__pycache__" / name
            yield platformdirs.user_cache_path("eigcodec") / name


def _describe(argument: Any) -> Any:
    """A numba type, with the field names that its own name leaves out."""
    if isinstance(argument, BaseTuple):
        return argument.name, getattr(argument, "fields", ()), [_describe(part) for part in argument]
    return str(argument)


@functools.cache
def sources_digest(module_name: str) -> bytes:
    """A hash of a module and of all that it imports, however indirectly, from its package or from eigcodec's.

    Call it while the module is being imported: later, the files may no longer be what Python read.
    """
    followed = (module_name.partition(".")[0] + ".", "eigcodec")
    found: dict[str, bytes] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        if name not in found:
            found[name], imported = _read_module(name)
            pending += [other for other in imported if (other + ".").startswith(followed)]
    return hashlib.sha256(repr(sorted(found.items())).encode()).digest()


@functools.cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The hash of a module's file, and the modules that its globals come from."""
    module = sys.modules[name]
    file = getattr(module, "__file__", None)
    if file is None:  # A namespace package.
        return b"", []
    content = module.__loader__.get_data(file)  # type: ignore[union-attr]
    imported = list(_imports(module, ast.parse(content))) if file.endswith(".py") else []
    return hashlib.sha256(content).digest(), [other for other in imported if other in sys.modules]


def _imports(module: ModuleType, node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        origin = resolve_name("." * node.level + (node.module or ""), module.__package__)
        for alias in node.names:
            value = vars(module).get(alias.asname or alias.name)
            if isinstance(value, ModuleType):
                yield value.__name__
            elif not (isinstance(value, type) and issubclass(value, Exception)):
                yield origin
    elif isinstance(node, ast.Module | ast.Try) or (
        isinstance(node, ast.If) and "TYPE_CHECKING" not in ast.unparse(node.test)
    ):
        for child in ast.iter_child_nodes(node):
            yield from _imports(module, child)
