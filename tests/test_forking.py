import os
import subprocess
import sys

import pytest

import eigcodec
from tests.archives import pack
from tests.pictures import scene

# The fork starts while another thread is in the middle of importing `module`, for its first read.
PROGRAM = """
import os, signal, sys, threading, time, warnings
import eigcodec
from PIL import Image

warnings.simplefilter("ignore", DeprecationWarning)
expression, module = sys.argv[1:]
read, importing = eval("lambda: " + expression), threading.Event()

def pause(frame, event, _):
    if frame.f_globals.get("__name__") == module and not importing.is_set():
        importing.set()
        time.sleep(0.2)

threading.settrace(pause)
threading.Thread(target=read).start()
assert importing.wait(60)
if os.fork() == 0:
    signal.alarm(90)
    os._exit(read())
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("read", "module"),
    [
        ("len(eigcodec.Archive('a.eiga')[0])", "eigcodec.format.packing"),
        ("len(eigcodec.Archive('a.eiga')[0])", "eigcodec.coding.picture_coder"),
        ("len(eigcodec.decode('a.eig'))", "eigcodec.codec.decoder"),
        ("Image.open('a.eig').copy().height", "eigcodec.format.layout"),
    ],
)
def test_a_child_forked_during_another_threads_first_read_can_read(tmp_path, read, module):
    pack({"a": scene(24, 24)}, tmp_path / "a.eiga")
    (tmp_path / "a.eig").write_bytes(eigcodec.encode(scene(24, 24)))
    command = [sys.executable, "-c", PROGRAM, read, module]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)
    assert (finished.stdout, finished.stderr) == ("24\n", "")
