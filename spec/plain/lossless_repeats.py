"""lossless.md, "Repeats"."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .coding import RangeDecoder, log2
from .conventions import Array, clamp
from .lossless_predicted import NEIGHBOURS

K = 0x2545F4914F6CDD1D
RIGHT_OF_10 = len(NEIGHBOURS)  # One more neighbour, which only the wide hash uses.


@dataclass
class Context:
    chance: int = 1 << 21
    count: int = 0

    def update(self, flag: int) -> None:
        target = 0 if flag else 1 << 22
        self.chance += ((target - self.chance) * (65536 // (self.count + 2))) >> 16
        self.count = min(self.count + 1, 255)


class AdaptiveFlags:
    def __init__(self, data: bytes) -> None:
        self.stream = RangeDecoder(data)
        self.contexts: dict[Hashable, Context] = defaultdict(Context)

    def read(self, name: Hashable, parent_name: Hashable) -> int:
        context, parent = self.contexts[name], self.contexts[parent_name]
        if context.count == 0:
            context.chance, context.count = parent.chance, min(parent.count, 3)
        flag = self.stream.flag(clamp(context.chance >> 7, 1, 32767))
        if context.count < 255:
            parent.update(flag)
        context.update(flag)
        return flag


@dataclass
class Entry:
    pixel: int = 0
    position: int = 0
    tag: int = 0
    trust: int = 0

    def learn(self, pixel: int, position: int) -> None:
        self.position = position
        if self.pixel == pixel:
            self.trust = min(self.trust + 1, 3)
        elif self.trust == 3:
            self.trust = 1
        else:
            self.pixel, self.trust = pixel, 1


class Memory:
    def __init__(self, m: int) -> None:
        self.entries = [Entry() for _ in range(1 << m)]

    def select(self, h: int) -> Entry:
        entry = self.entries[(h >> 2) % len(self.entries)]
        if entry.tag != h >> 2:
            entry.tag, entry.trust = h >> 2, 0
        return entry


def stir(h: int, v: int) -> int:
    d = (h + v + 1) * K % 2**64
    return d ^ (d >> 32)


def hashes(X: list[int]) -> tuple[int, int]:
    """The wide hash and the narrow one."""
    narrow = stir(stir(stir(0, X[2]), X[3]), X[1])
    far = 0
    for n in (14, 8, 6, 9, 7, 4, 10, RIGHT_OF_10, 13, 5):
        far = (far * K + X[n]) % 2**64
    return stir(far * K, narrow), narrow


def decode_repeats(data: bytes, shape: tuple[int, ...], bits: int, as_labels: bool) -> Array:
    H, W, C = shape
    flags = AdaptiveFlags(data)
    m = min((H * W).bit_length(), 17)
    memories = Memory(m), Memory(m)
    pixels: dict[tuple[int, int], int] = {}
    distance = streak = 0
    for position in range(H * W):
        y, x = divmod(position, W)
        X = [pixels.get((y + down, x + right), 0) for down, right in (*NEIGHBOURS, (-1, 3))]

        wide, narrow = (memory.select(h) for memory, h in zip(memories, hashes(X), strict=True))
        if distance == 0 and wide.trust:
            distance = position - wide.position
        echo = pixels[divmod(position - distance, W)] if distance else 0
        echo_trust = 1 + (streak >= 4) + (streak >= 32) if distance else 0
        voters = [(echo, echo_trust), (wide.pixel, wide.trust), (narrow.pixel, narrow.trust)]
        pixel = try_guesses(flags, voters, X, is_bilevel=bits == C == 1)
        if pixel is None:
            pixel = spell_label(flags, X, bits) if as_labels else spell_differences(flags, X, C, bits)
        pixels[y, x] = pixel

        wide.learn(pixel, position)
        narrow.learn(pixel, position)
        if distance and echo == pixel:
            streak += pixel != X[1]
        elif streak >= 32:
            streak = 4
        else:
            distance = streak = 0
    return np.array([[channel(pixel, c) for c in range(C)] for pixel in pixels.values()]).reshape(shape)


def channel(pixel: int, c: int) -> int:
    return (pixel >> (16 * c)) & 0xFFFF


def try_guesses(
    flags: AdaptiveFlags, voters: list[tuple[int, int]], X: list[int], is_bilevel: bool
) -> int | None:
    tried: list[int] = []

    def is_out(guess: int, trust: int) -> bool:
        return trust == 0 or guess in tried

    for guess, trust in [*voters, (X[1], 1), (X[2], 1)]:
        if is_out(guess, trust):
            continue
        votes = tuple(None if is_out(*voter) else (voter[1], voter[0] == guess) for voter in voters)
        ballot = (not tried, votes)
        pattern = tuple(X[n] == guess for n in range(1, 7))
        if flags.read(("try", ballot, pattern), ("try", ballot)):
            return guess
        if is_bilevel:
            return 1 - guess
        tried.append(guess)
    return None


def spell_label(flags: AdaptiveFlags, X: list[int], bits: int) -> int:
    node = 1
    for _ in range(bits):
        node = 2 * node + flags.read(("label", X[1], node), ("label", node))
    return node - (1 << bits)


def spell_differences(flags: AdaptiveFlags, X: list[int], C: int, bits: int) -> int:
    def activity(v: int) -> int:
        return min(log2(min(v, 64) ** 2 + 1) >> 8, 11)

    pixel = carried = surprise = 0
    for c in range(C):
        V1, V2, V3, V4 = (channel(X[n], c) for n in range(1, 5))
        median = clamp(V1 + V2 - V3, min(V1, V2), max(V1, V2))
        state = (activity((abs(V1 - V3) + abs(V2 - V3) + abs(V2 - V4)) >> 1), activity(surprise))
        number = read_number(flags, c, state)
        error = number >> 1 if number % 2 else -(number >> 1)
        V0 = (clamp(median + carried, 0, (1 << bits) - 1) + error) % (1 << bits)
        carried, surprise = V0 - median, abs(error)
        pixel |= V0 << (16 * c)
    return pixel


def read_number(flags: AdaptiveFlags, c: int, state: tuple[int, int]) -> int:
    def flag(length: int, node: int) -> int:
        return flags.read(("difference", c, state, length, node), ("difference", c, length, node))

    length, number = 0, 1
    while length < 16 and flag(length, 0):
        length += 1
    for _ in range(length):
        number = 2 * number + flag(length, min(number, 7))
    return number
