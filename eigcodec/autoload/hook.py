"""Imports eigcodec once Pillow is about to open or save something. `eigcodec autoload off` removes this.

A copy of this file runs at the start of every Python program, so it imports nothing and stands alone.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


class _AfterPillow:
    def find_spec(self, name: str, path: "list[str] | None", target: object = None) -> object:
        if name != "PIL.ImageFile":  # Pillow imports it before it looks for a format.
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: "ModuleType") -> None:
            import contextlib

            execute(module)
            with contextlib.suppress(ImportError):  # Uninstalling eigcodec must not break Pillow.
                import eigcodec  # noqa: F401

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, _AfterPillow())  # type: ignore[arg-type]
