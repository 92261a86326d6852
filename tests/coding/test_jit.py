import os
import subprocess
import sys

import pytest

SOURCES = {
    "__init__.py": "",
    "constants.py": "OFFSET = 1\n",
    "unrelated.py": "",
    "helpers.py": """
from eigcodec.coding.jit import inline
from .constants import OFFSET

@inline
def shifted(value):
    return value + OFFSET
""",
    "kernels.py": """
from eigcodec.coding.jit import kernel
from sample import helpers

@kernel
def pick(values, index):
    return helpers.shifted(values[index])

def scaler(factor):
    @kernel
    def scale(value):
        return value * factor
    return scale
""",
}
PRELUDE = """
import logging, sys
import numpy as np
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.getLogger("eigcodec.jit").setLevel(logging.INFO)
from sample import kernels, unrelated
"""
PICK = "print(kernels.pick(np.arange(10, 20), 2))"
COMPILING = "compiling, first run only"


class Project:
    """A package of kernels, run in fresh processes."""

    def __init__(self, root):
        self.root = root
        self.package = root / "sample"
        self.package.mkdir()
        for name, text in SOURCES.items():
            (self.package / name).write_text(text)

    def start(self, code=PICK, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        home = {"HOME": str(self.root / "home"), "XDG_CACHE_HOME": str(self.root / "home" / "cache")}
        command = [sys.executable, "-B", "-c", PRELUDE + code]
        environment = inherited | home | variables
        return subprocess.Popen(command, cwd=self.root, env=environment, stdout=subprocess.PIPE, text=True)

    def run(self, code=PICK, **variables):
        return output(self.start(code, **variables))


def output(process):
    lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    return lines


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_only_an_edit_to_a_source_of_the_kernel_recompiles_it(project):
    assert project.run() == [COMPILING, "13"]
    (project.package / "unrelated.py").write_text("CHANGED = True\n")
    assert project.run(PICK + "; print('scipy.linalg' in sys.modules)") == ["13", "False"]
    (project.package / "constants.py").write_text("OFFSET = 5\n")
    assert project.run() == [COMPILING, "17"]
    assert len(list(project.root.rglob("*.kernel"))) == 1


def test_bounds_checks_are_never_served_unchecked_code(project):
    project.run()
    past_the_end = "try: kernels.pick(np.arange(9)[:3], 4)\nexcept IndexError: print('caught')"
    assert project.run(past_the_end, NUMBA_BOUNDSCHECK="1") == [COMPILING, "caught"]
    assert project.run(past_the_end, NUMBA_BOUNDSCHECK="1") == ["caught"]


def test_a_damaged_cache_is_rebuilt_by_processes_that_race(project):
    project.run()
    (file,) = project.root.rglob("*.kernel")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert project.run() == [COMPILING, "13"]
    file.write_bytes(b"")
    assert [output(process)[-1] for process in [project.start(), project.start()]] == ["13", "13"]


def test_it_falls_back_to_the_home_folder_and_then_to_no_cache(project):
    # Files where the folders should be stop even root from writing.
    (project.package / "__pycache__").touch()
    (project.root / "home").touch()
    compiling, advice, result = project.run()
    assert (compiling, result) == (COMPILING, "13")
    assert "NUMBA_CACHE_DIR" in advice
    (project.root / "home").unlink()
    project.run()
    assert project.run() == ["13"]


def test_kernels_from_one_factory_are_kept_apart(project):
    assert project.run("print(kernels.scaler(2)(10))") == [COMPILING, "20"]
    assert project.run("print(kernels.scaler(3)(10))") == [COMPILING, "30"]
    assert project.run("print(kernels.scaler(2)(10), kernels.scaler(3)(10))") == ["20 30"]
