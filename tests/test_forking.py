import os
import subprocess
import sys

import pytest

from tests.archives import pack
from tests.pictures import scene

# The fork starts while another thread is in the middle of importing `module`, for its first read.
PROGRAM = """
import os, signal, sys, threading, time, warnings
import eigcodec

warnings.simplefilter("ignore", DeprecationWarning)
path, module = sys.argv[1:]
archive, importing = eigcodec.Archive(path), threading.Event()

def pause(frame, event, _):
    if frame.f_globals.get("__name__") == module and not importing.is_set():
        importing.set()
        time.sleep(0.2)

threading.settrace(pause)
threading.Thread(target=lambda: archive[0]).start()
assert importing.wait(60)
if os.fork() == 0:
    signal.alarm(90)
    os._exit(archive[0].shape[0])
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("module", ["eigcodec.format.packing", "eigcodec.coding.picture_coder"])
def test_a_child_forked_during_another_threads_first_read_can_read(tmp_path, module):
    pack({"a": scene(24, 24)}, tmp_path / "a.eiga")
    command = [sys.executable, "-c", PROGRAM, tmp_path / "a.eiga", module]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert (finished.stdout, finished.stderr) == ("24\n", "")
