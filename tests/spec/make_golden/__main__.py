"""Write the files that spec/golden lacks, and their entries in its manifest."""

import argparse
import os
import tempfile
from pathlib import Path

from eigcodec.format.store import STORE_VARIABLE
from tests.spec.facts import GOLDEN
from tests.spec.make_golden import archives, bases, containers, lossless, transforms
from tests.spec.make_golden.folder import Folder


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.spec.make_golden", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=GOLDEN)
    parser.add_argument("--force", action="store_true", help="replace all files; never after their release")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    folder = Folder(arguments.folder, arguments.force)
    with tempfile.TemporaryDirectory() as store:
        os.environ[STORE_VARIABLE] = store
        try:
            for maker in (bases, containers, lossless, transforms, archives):
                maker.make(folder)
        finally:
            folder.save_manifest()
    print(f"wrote {folder.written} files, and left any others as they are")


main()
