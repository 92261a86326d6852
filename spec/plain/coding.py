"""coding.md: steps, logarithms and the range decoder."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from math import isqrt

from .conventions import clamp


def step_size(step: int) -> int:
    return round(128 * 2 ** (step % 24 / 24)) << (step // 24)


def log2(x: int) -> int:
    e = x.bit_length() - 1
    return 256 * e + ((x << 8) >> e) - 256


class RangeDecoder:
    def __init__(self, stream: bytes) -> None:
        self.bytes = iter(stream)
        self.value = int.from_bytes(bytes(self.next_byte() for _ in range(6)), "big")
        self.range = 1 << 48

    def next_byte(self) -> int:
        return next(self.bytes, 0)

    def point(self) -> int:
        return min(self.value // (self.range >> 15), 32767)

    def consume(self, start: int, size: int, with_sign: bool = False) -> bool:
        """Returns whether the sign is negative."""
        unit = self.range >> 15
        self.range = unit * size
        self.value -= unit * start
        negative = False
        if with_sign:
            self.range >>= 1
            negative = self.value >= self.range
            if negative:
                self.value -= self.range
        self.value = min(self.value, self.range - 1)
        if self.range < 1 << 32:
            self.range <<= 16
            self.value = (self.value << 16) + 256 * self.next_byte() + self.next_byte()
        return negative

    def find(self, c: Sequence[int]) -> int:
        return bisect_right(c, self.point()) - 1

    def symbol(self, c: Sequence[int]) -> int:
        s = self.find(c)
        self.consume(c[s], c[s + 1] - c[s])
        return s

    def flag(self, z: int) -> int:
        return self.symbol((0, z, 32768))

    def bits(self, n: int) -> int:
        size = 32768 >> n
        r = self.point() // size
        self.consume(r * size, size)
        return r

    def signed(self, c: Sequence[int], ranks: Sequence[int] = range(32)) -> tuple[int, int]:
        """A signed value and its symbol. `ranks` holds the rank that each symbol stands for."""
        symbol = self.find(c)
        negative = self.consume(c[symbol], c[symbol + 1] - c[symbol], with_sign=symbol != 0)
        s = ranks[symbol]
        magnitude = s if s < 8 else first(s) + self.bits(s // 2 - 2)
        return -magnitude if negative else magnitude, symbol

    def integer(self, spread: int) -> int:
        t = clamp((log2(clamp(spread, 1, 1 << 23)) >> 7) - 8, 0, 35)
        return self.signed(student_table(t))[0]


def table_from_weights(w: Sequence[int]) -> list[int]:
    total = max(sum(w), 1)
    sizes = [1 + weight * (32768 - len(w)) // total for weight in w]
    sizes[0] += 32768 - sum(sizes)
    return [0, *accumulate(sizes)]


def first(s: int) -> int:
    return s if s <= 8 else (2 + s % 2) << (s // 2 - 2)


@cache
def student_table(t: int) -> list[int]:
    d = (5 + 2 * (t % 2)) << (t // 2 + 2)
    below = [0]
    for s in range(1, 33):
        edge = (2 * first(s) - 1) << 7
        sine = isqrt((edge**2 << 48) // (edge**2 + 3 * d**2))
        below.append((3 * (sine << 48) - sine**3) >> 49)
    return table_from_weights([after - before for before, after in pairwise(below)])
