"""Making every codec run on one thread, so that their times compare."""

import contextlib
from collections.abc import Iterator
from importlib.util import find_spec

from PIL import AvifImagePlugin
from threadpoolctl import threadpool_limits


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and the rivals' decoders to one thread. Starting threads doubles a small image's time."""
    switches: list[tuple[object, str, int]] = [(AvifImagePlugin, "DEFAULT_MAX_THREADS", 1)]
    if find_spec("pillow_jxl"):
        from pillow_jxl import JpegXLImagePlugin

        switches.append((JpegXLImagePlugin, "DECODE_THREADS", 0))
    if find_spec("pillow_heif"):
        from pillow_heif import options

        switches.append((options, "DECODE_THREADS", 1))
    with threadpool_limits(1), contextlib.ExitStack() as restore:
        for module, name, value in switches:
            restore.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, value)
        yield
