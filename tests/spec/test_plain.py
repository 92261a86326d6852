"""What the golden files cannot show of the decoder in spec/plain, such as that it reads today's encoder."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import eigcodec
from spec import plain
from tests.archives import frames, pack
from tests.pictures import image_in, lookalikes
from tests.spec.facts import GOLDEN
from tests.spec.forgery import flipped
from tests.spec.plain_facts import builtin


def test_it_needs_only_numpy_and_zstandard():
    source = "".join(path.read_text() for path in Path(plain.__file__).parent.glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", source, re.MULTILINE))
    assert imported - sys.stdlib_module_names == {"numpy", "zstandard"}


@pytest.mark.parametrize(
    ("transform", "options"), [("hybrid", {}), ("multiscale", {}), ("global", {"components": 4})]
)
def test_it_reads_a_new_basis_and_a_new_file(transform, options):
    *images, unseen = lookalikes(13)
    basis = eigcodec.train(images, transform, effort="fast", **options)
    data = eigcodec.encode(unseen, basis, embed=True)
    np.testing.assert_array_equal(plain.decode(data, [builtin()]), eigcodec.decode(data), strict=True)


def test_it_reads_a_new_lossless_file():
    image = image_in("RGBA", 23, 17)
    np.testing.assert_array_equal(plain.decode(eigcodec.encode(image, lossless=True), [builtin()]), image)


def test_it_reads_a_new_archive(tmp_path, basis):
    pack(frames(3), path := tmp_path / "a.eiga", basis=basis)
    archive = plain.Archive(path.read_bytes(), [builtin()])
    with eigcodec.Archive(path) as expected:
        np.testing.assert_array_equal([archive.decode(n) for n in range(3)], list(expected), strict=True)


@pytest.mark.parametrize("name", ["mode-grey-alpha-lossy", "large-form-2x2"])
def test_it_notices_every_damaged_or_missing_byte(name):
    data = (GOLDEN / "valid" / f"{name}.eig").read_bytes()
    for place in range(len(data)):
        for damaged in (data[:place], flipped(data, place)):
            with pytest.raises(plain.InvalidError):
                plain.decode(damaged, [builtin()])
