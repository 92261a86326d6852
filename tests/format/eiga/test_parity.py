import random

import pytest

from eigcodec.errors import DamagedFileError
from eigcodec.format.eiga.parity import seal, unseal


@pytest.mark.parametrize("size", [0, 1, 59, 60, 61, 124, 125, 700])
def test_any_one_damaged_byte_is_mended(size):
    content = random.Random(size).randbytes(size)
    section = seal(content)
    for position in range(len(section)):
        damaged = bytearray(section)
        damaged[position] ^= position % 255 + 1
        assert unseal(bytes(damaged), "it") == content


def test_a_run_of_a_128th_is_mended_wherever_it_lies():
    content = random.Random(0).randbytes(128 * 100)
    section = seal(content)
    for start in range(0, len(content) - 100, 37):
        assert unseal(section[:start] + bytes(100) + section[start + 100 :], "it") == content


def test_wider_damage_is_an_error_that_names_the_section():
    section = seal(random.Random(0).randbytes(6400))
    with pytest.raises(DamagedFileError, match="the basis is damaged beyond"):
        unseal(bytes(1000) + section[1000:], "the basis")


def test_parity_costs_under_two_percent():
    assert len(seal(bytes(10_000))) < 10_200
