"""Makes `Image.open` read .eig files in programs that never import eigcodec.

Pillow doesn't discover plugins, but Python runs the `import` lines of its .pth files at start-up.
"""

from __future__ import annotations

import os
import site
import sysconfig
from pathlib import Path

from eigcodec.files import write_atomically

_MODULE = "_eigcodec_autoload"
_TRIGGER = "eigcodec-autoload.pth"


def active_trigger() -> Path | None:
    """The .pth file that has autoload on for this Python, if any."""
    return next((folder / _TRIGGER for folder in _site_folders() if (folder / _TRIGGER).exists()), None)


def switch_on() -> None:
    folders = _site_folders()
    folder = folders[0] if os.access(folders[0], os.W_OK) else folders[-1]
    hook = Path(__file__).with_name("hook.py").read_bytes()
    write_atomically(folder / f"{_MODULE}.py", hook, overwrite=True)
    write_atomically(folder / _TRIGGER, f"import {_MODULE}\n".encode(), overwrite=True)


def switch_off() -> None:
    while trigger := active_trigger():
        trigger.unlink()
        for path in (trigger.with_name(f"{_MODULE}.py"), *trigger.parent.glob(f"__pycache__/{_MODULE}.*")):
            path.unlink(missing_ok=True)


def _site_folders() -> list[Path]:
    """This environment's, then the user's own if this Python reads it."""
    personal = [Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []
    return [Path(sysconfig.get_path("purelib")), *personal]
