import io
import random

import numpy as np
import pytest

from eigcodec.errors import DamagedFileError, NewerVersionError, OptionError
from eigcodec.format.eiga import HEADER_SIZE, is_archive, layout
from eigcodec.format.eiga.layout import CODED, DUPLICATE, Catalogue, Extent, Form, Segment
from eigcodec.format.eiga.pages import Member
from eigcodec.format.eiga.parity import seal
from eigcodec.format.eiga.reader import Reader
from eigcodec.format.eiga.storage import open_storage
from eigcodec.format.eiga.writer import Writer

FORM = Form(CODED, description=b"form")


def members(count):
    generator = random.Random(0)
    return [
        Member(
            f"{number // 500}/{number}.png",
            str(number // 500),
            generator.getrandbits(16),
            FORM,
            generator.randbytes(generator.randrange(60, 200)),
        )
        for number in range(count)
    ]


def write(path, content, rows=None):
    with path.open("w+b") as file:
        writer = Writer(file)
        for member in content:
            writer.add(member)
        if rows is not None:
            writer.set_column("numbers", b"settings", rows)
        header = writer.finish()
        file.seek(0)
        file.write(header)
    return path


def read(data):
    return Reader(open_storage(io.BytesIO(data)))


def test_members_come_back_across_pages_and_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SEGMENT_PAGES", 2)
    content = members(2500)
    content[1] = content[1]._replace(links=(2400, 0), label=None, name="caf\udce9 \u732b.png")
    content[2499] = content[2499]._replace(form=Form(DUPLICATE), links=(1,))
    reader = Reader(open_storage(write(tmp_path / "a.eiga", content)))
    assert (reader.count, len(reader.catalogue.segments)) == (2500, 2)
    for number, member in enumerate(content[:-1]):
        assert (reader.name(number), reader.label(number), reader.fingerprint(number)) == member[:3]
        assert reader.record(number) == (number, FORM, member.body, member.links)
    assert reader.record(2499) == reader.record(1)


def test_a_member_costs_about_six_bytes_beyond_its_body(tmp_path):
    content = members(5000)
    size = write(tmp_path / "a.eiga", content).stat().st_size
    assert (size - sum(len(member.body) for member in content)) / len(content) < 7


def test_opening_and_one_read_fetch_a_few_small_ranges(tmp_path):
    class Counting(io.BytesIO):
        fetched = 0

        def read(self, size):
            self.fetched += size
            return super().read(size)

    file = Counting(write(tmp_path / "a.eiga", members(20_000)).read_bytes())
    reader = Reader(open_storage(file))
    assert file.fetched < 150
    reader.record(12_345)
    assert file.fetched < 2500


def test_columns_are_mapped_and_aligned(tmp_path):
    rows = np.arange(30, dtype=">f4").reshape(10, 3)
    reader = Reader(open_storage(write(tmp_path / "a.eiga", members(10), rows)))
    (chunk,) = reader.column_chunks(reader.catalogue.columns[0])
    assert np.array_equal(chunk, rows)
    assert chunk.ctypes.data % 64 == 0
    assert not chunk.flags.writeable
    with pytest.raises(OptionError, match=r"needs \(9, 3\)"):
        write(tmp_path / "b.eiga", members(9), rows)


def test_every_truncation_is_a_typed_error(tmp_path):
    data = write(tmp_path / "a.eiga", members(3)).read_bytes()
    for size in range(len(data)):
        with pytest.raises(DamagedFileError, match=r"cut short|not an \.eiga"):
            read(data[:size])


def test_a_damaged_magic_number_still_leaves_an_archive(tmp_path):
    path = write(tmp_path / "a.eiga", members(3))
    path.write_bytes(b"?" + path.read_bytes()[1:])
    assert is_archive(path)
    assert Reader(open_storage(path)).count == 3


def test_a_newer_version_says_to_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(layout, "VERSION", 2)
        path = write(tmp_path / "a.eiga", members(1))
    with pytest.raises(NewerVersionError, match=r"version 2.*upgrade"):
        Reader(open_storage(path))


def test_a_tiny_file_cannot_claim_a_billion_members():
    section = seal(layout.build_catalogue(Catalogue(segments=(Segment(10**9, Extent(HEADER_SIZE, 0)),))))
    with pytest.raises(DamagedFileError, match="cannot hold"):
        read(layout.build_header(Extent(HEADER_SIZE, len(section))) + section)
