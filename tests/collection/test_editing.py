import contextlib
import errno
import itertools
import os
import resource
import signal
import sys

import pytest

from eigcodec import Archive, remove
from eigcodec.cli._archives import verify_archive
from eigcodec.collection import editing, packing
from eigcodec.format.eiga import HEADER_SIZE
from eigcodec.format.eiga.writer import Writer
from tests.archives import exit_code, frames, in_child, pack, pixels_by_name
from tests.pictures import scene

NEW = {f"new/{number}.png": scene(16, 16, seed=number) for number in range(3)}
CHANGES = {
    "append": lambda path: pack(NEW, path, append=True),
    "replace": lambda path: pack(NEW, path, overwrite=True),
    "remove": lambda path: remove(path, ["b"]),
}


def outcome_of(change, path):
    copy = path.with_name("copy.eiga")
    copy.write_bytes(path.read_bytes())
    change(copy)
    result = pixels_by_name(copy), copy.stat().st_size
    copy.unlink()
    return result


def die_at(count):
    """Kill this process at the count-th write or sync, with all before it on the disk."""
    calls = itertools.count()

    def deadly(function, flush):
        def wrapper(*arguments):
            if next(calls) == count:
                flush(*arguments)
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)

        return wrapper

    Writer._write = deadly(Writer._write, lambda writer, data: writer._file.flush())
    editing._commit = deadly(editing._commit, lambda *arguments: None)
    os.fsync = deadly(os.fsync, lambda descriptor: None)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_kill_at_any_point_leaves_the_old_archive_or_the_new(guided, guided_bytes, change):
    before, (after, _) = pixels_by_name(guided), outcome_of(change, guided)
    survivals = 0
    while (code := exit_code(in_child(lambda n=survivals: (die_at(n), change(guided))))) == -signal.SIGKILL:
        assert verify_archive(guided)[1] == []
        if pixels_by_name(guided) == after:
            guided.write_bytes(guided_bytes)
        assert pixels_by_name(guided) == before
        survivals += 1
    assert (code, pixels_by_name(guided)) == (0, after)
    assert survivals >= 7


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_full_disk_changes_nothing(guided, guided_bytes, change):
    _, size = outcome_of(change, guided)

    def change_within(room):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            change(guided)
        except OSError as error:
            sys.exit(error.errno if error.filename == str(guided) else 1)

    for room in (10, size // 2, size - 40, size - 1):
        assert exit_code(in_child(lambda room=room: change_within(room))) == errno.EFBIG
        assert guided.read_bytes() == guided_bytes
    assert not list(guided.parent.glob("*.tmp"))


def test_a_torn_header_gives_the_old_archive_or_the_new(guided, guided_bytes):
    pack(NEW, guided, append=True)
    data = guided.read_bytes()
    counts = set()
    for written in range(HEADER_SIZE + 1):
        guided.write_bytes(data[:written] + guided_bytes[written:HEADER_SIZE] + data[HEADER_SIZE:])
        counts.add(len(pixels_by_name(guided)))
    assert counts == {12, 15}


def test_writers_take_turns(tmp_path):
    path = tmp_path / "new" / "set.eiga"
    pack(NEW, tmp_path / "warm.eiga", lossless=True)

    def append_five(writer):
        for number in range(5):
            pack(
                {f"{writer}/{number}": scene(16, 16, seed=5 * writer + number)},
                path,
                append=True,
                lossless=True,
            )

    children = [in_child(lambda writer=writer: append_five(writer)) for writer in range(3)]
    assert [exit_code(child) for child in children] == [0, 0, 0]
    assert pixels_by_name(path) == {
        f"{number // 5}/{number % 5}": ((16, 16), scene(16, 16, seed=number).tobytes())
        for number in range(15)
    }


def test_an_append_leaves_earlier_bytes_and_open_readers_alone(guided, guided_bytes):
    archive = Archive(guided)
    pack(NEW, guided, append=True)
    assert guided.read_bytes()[HEADER_SIZE : len(guided_bytes)] == guided_bytes[HEADER_SIZE:]
    assert archive.batch(range(len(archive))).shape == (12, 32, 32)
    assert Archive(guided).names == [*frames(), *NEW]


def test_an_interrupted_append_is_taken_back(guided, guided_bytes):
    def interrupt(fraction):
        if fraction == 1:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        pack(NEW, guided, append=True, progress=interrupt)
    assert guided.read_bytes() == guided_bytes


def test_many_small_appends_do_not_pile_up_catalogues(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_DEAD_BYTES", 1000)
    for number in range(40):
        pack({str(number): scene(8, 8, seed=number)}, tmp_path / "a.eiga", append=True)
    archive = Archive(tmp_path / "a.eiga")
    assert archive.names == [str(number) for number in range(40)]
    assert archive.files[0].reader.catalogue.dead_bytes < 2000
