"""blocks.md: the block coder, which decodes one plane."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from .coding import RangeDecoder, log2, table_from_weights
from .conventions import Array, clamp, nearest, require, round_up, wrap
from .eigb import Basis

BANDS = (1, 3, 6, 11, 19, 33)
BUCKETS = (4, 9, 16, 26, 39, 57, 82, 120, 184, 320, 640)
NEXT = ((0, 1), (2, 3), (1, 0), (3, 2))
TOKEN_RANKS = [(j + 1) >> 1 for j in range(59)]

Summaries = dict[tuple[int, int], list[int]]  # Of the painted squares, by their place in the grid.


def decode_plane(stream: RangeDecoder, model: "Model", H: int, W: int, S: int, guide: Array | None) -> Array:
    blocks = Blocks(stream, model, H, W, S, guide)
    for y in range(0, H, 32):
        for x in range(0, W, 32):
            blocks.decode(2, y, x)
    plane = blocks.painted[:H, :W]
    P = len(model.passes)
    for p in range(min(stream.bits(P.bit_length()), P)):
        plane = filter_pass(plane, p, model.passes[p], S, guide, blocks.summaries)
    return plane


def window(plane: Array, y: int, x: int, height: int, width: int) -> Array:
    """Where a position is outside the plane, the nearest sample inside stands in."""
    rows = plane.take(np.arange(y, y + height), axis=0, mode="clip")
    return rows.take(np.arange(x, x + width), axis=1, mode="clip")


def shift(A: Any, s: int) -> Any:
    return (A + (1 << (s - 1))) >> s


def summary(summaries: Summaries, y: int, x: int) -> list[int]:
    return summaries.get((y >> 3, x >> 3), [0, 0, 0, 0])


# A model's tables


@dataclass(frozen=True)
class Layer:
    weights: Array
    scales: Array
    bias: Array

    def sums(self, x: Array) -> Array:
        return (x @ self.weights) * self.scales + 256 * self.bias

    def apply(self, x: Array) -> Array:
        return self.sums(x) >> 8


def load_layer(basis: Basis, prefix: str, inputs: int, outputs: int | None) -> Layer:
    weights = basis.table(prefix + "weights", [inputs, outputs], -64, 64)
    shape = weights.shape[1:]
    return Layer(weights, basis.table(prefix + "scales", shape, 0, 255), basis.table(prefix + "bias", shape))


class Stack:
    def __init__(self, basis: Basis, prefix: str, inputs: int) -> None:
        self.layers: list[Layer] = []
        self.width = inputs
        for number in range(basis.value(prefix + "depth", 1, 4)):
            self.layers.append(load_layer(basis, f"{prefix}{number}/", self.width, None))
            self.width = len(self.layers[-1].bias)
            require(self.width in range(32, 257, 32), f"{prefix}{number} has the wrong width")

    def __call__(self, inputs: list[int]) -> Array:
        x = clamp(np.array(inputs, np.int64) >> 3, -128, 127)
        for layer in self.layers:
            x = clamp(layer.sums(x) >> 11, 0, 255)
        return x


class Level:
    def __init__(self, basis: Basis, prefix: str, guided: bool) -> None:
        self.hidden = Stack(basis, prefix + "hidden/", 160 if guided else 96)
        N = self.hidden.width
        self.split = load_layer(basis, prefix + "split/", N, 1)
        self.classes = load_layer(basis, prefix + "class/", N, None)
        K = len(self.classes.bias)
        require(1 <= K <= 256, f"{prefix}class has the wrong width")
        self.head_weights = basis.table(prefix + "head/weights", [K, N, 8], -64, 64)
        self.head_bias = basis.table(prefix + "head/bias", [K, 8])
        self.gains = basis.table(prefix + "gains", [K, 2], -256, 256)
        self.predictors = basis.table(prefix + "predictors", [K, 164 if guided else 52, 64], -128, 127)
        self.atoms = basis.table(prefix + "atoms", [K, 64, 64], -256, 256)
        self.atom_shifts = basis.table(prefix + "atom_shifts", [64], 0, 4)
        self.spreads = basis.table(prefix + "spreads", [K, 64])


class Pass:
    def __init__(self, basis: Basis, prefix: str, guided: bool, flatness: int) -> None:
        self.flatness = flatness
        self.hidden = Stack(basis, prefix + "hidden/", 112 if guided else 64)
        self.output = load_layer(basis, prefix + "output/", self.hidden.width, 16)


class Model:
    def __init__(self, basis: Basis, prefix: str, guided: bool) -> None:
        basis.value(prefix + "guided", guided, guided)
        self.usual_slope = basis.value(prefix + "usual_slope", -512, 512)
        weights = basis.table(prefix + "token_weights", [None, 59], 0)
        require(1 <= len(weights) <= 256, f"{prefix}token_weights has the wrong shape")
        self.tables = [table_from_weights(row) for row in weights.tolist()]
        self.distributions = basis.table(prefix + "distributions", [7, 32, 2, 12], 0, len(weights) - 1)
        flatness = basis.table(prefix + "filter_flatness", [None], 0).tolist()
        require(len(flatness) <= 3, f"{prefix}filter_flatness has the wrong shape")
        self.passes = [Pass(basis, f"{prefix}filter/{p}/", guided, f) for p, f in enumerate(flatness)]
        self.levels = [Level(basis, f"{prefix}{L}/", guided) for L in range(3)]


@lru_cache(maxsize=8)
def load_model(basis: Basis, name: str, guided: bool) -> Model:
    return Model(basis, name + "/", guided)


# Networks


def log_ratio(c: int, S: int) -> int:
    return (log2(16 * c + (S >> 5)) - log2(S) + 768) >> 1


def mean_size(v: Array) -> int:
    return int(abs(v).sum()) // len(v)


def normalise(v: Array, S: int) -> tuple[list[int], int]:
    c = mean_size(v)
    f = (1 << 20) // (c + (S >> 6) + 1)
    return ((v * f) >> 12).tolist(), log_ratio(c, S)


def odds(y: int) -> int:
    return clamp((((y >> 4) + 1) >> 1) + 96, 0, 191)


def share(o: int) -> int:
    return round(32768 / (1 + 2 ** ((o - 96) / 8)))


def step_and_mean(S: int, M: int) -> list[int]:
    """Inputs 49 to 51, of a block or a patch."""
    return [(log2(S) - 3328) >> 1, (M - 2048) >> 3, log_ratio(M, S) >> 1]


# Cells


@cache
def interpolation(L: int) -> Array:
    def D(n: int) -> Array:
        k, i = np.ogrid[:8, :n]
        return np.sqrt(np.where(k, 2, 1) / n) * np.cos(np.pi * k * (2 * i + 1) / (2 * n))

    e = 4096 * np.sqrt(1 << L) * D(8 << L).T @ D(8)
    return np.diff(nearest(e.cumsum(axis=1)), axis=1, prepend=0)


def reduce(samples: Array, L: int) -> Array:
    if L == 0:
        return samples.ravel()
    E = interpolation(L)
    return shift(E.T @ shift(samples @ E, 12 + L), 12 + L).ravel()


def expand(cells: Array, L: int) -> Array:
    if L == 0:
        return cells.reshape(8, 8)
    E = interpolation(L)
    return wrap(shift(shift(E @ cells.reshape(8, 8), 12) @ E.T, 12), 16)


# Blocks


@dataclass(frozen=True)
class Surroundings:
    """What describing a block finds. B_ and M_ are the guide's, which the page marks with a prime."""

    B: Array
    M: int
    B_: Array
    M_: int
    guide_samples: Array  # Less M_.
    G: Array
    slope: int


class Blocks:
    def __init__(
        self, stream: RangeDecoder, model: Model, H: int, W: int, S: int, guide: Array | None
    ) -> None:
        self.stream, self.model, self.H, self.W, self.S, self.guide = stream, model, H, W, S, guide
        self.painted = np.zeros((round_up(H, 32), round_up(W, 32)), np.int64)
        self.summaries: Summaries = {}

    def decode(self, L: int, y: int, x: int) -> None:
        if y >= self.H or x >= self.W:
            return
        half, level = 4 << L, self.model.levels[L]
        if L == 0 or (y + half < self.H and x + half < self.W):
            around = self.surroundings(L, y, x)
            h = level.hidden(self.inputs(L, y, x, around))
            if L == 0 or not self.stream.flag(share(odds(level.split.apply(h)[0]))):
                k = self.read_class(level, h)
                t = ((h @ level.head_weights[k]) >> 2) + level.head_bias[k]
                amplitudes = self.read_levels(level.spreads[k], t)
                self.paint(L, y, x, around, k, amplitudes)
                self.summarise(L, y, x, amplitudes)
                return
        for down, right in ((0, 0), (0, half), (half, 0), (half, half)):
            self.decode(L - 1, y + down, x + right)

    def border(self, plane: Array, L: int, y: int, x: int) -> tuple[Array, int]:
        n, m = 8 << L, 1 << L
        row = np.array([window(plane, y - 1 - d * m, x - 2 * m, 1, 16 * m) for d in (0, 1)])
        column = np.array([window(plane, y, x - 1 - d * m, 8 * m, 1) for d in (0, 1)])
        row, column = row.reshape(2, 16, m).sum(axis=2) >> L, column.reshape(2, 8, m).sum(axis=2) >> L

        reach = 16 if ((y - 1) >> 3, (x + n) >> 3) in self.summaries else 10
        a = min(reach, 2 + ((round_up(self.W, 8) - x) >> L))
        row[:, a:] = row[:, [a - 1]]
        b = min(8, (round_up(self.H, 8) - y) >> L)
        column[:, b:] = column[:, [b - 1]]
        if y == 0:
            row[:] = column[0, 0] if x else 2048
        if x == 0:
            column[:] = row[0, 2]
            row[:, :2] = row[:, [2]]
        mean = int(row[0, 2:10].sum() + column[0].sum() + 8) >> 4
        return np.concatenate([*row, *column]) - mean, mean

    def surroundings(self, L: int, y: int, x: int) -> Surroundings:
        n = 8 << L
        B, M = self.border(self.painted, L, y, x)
        if self.guide is None:
            return Surroundings(B, M, 0 * B, M, np.zeros((n, n), np.int64), np.zeros(64, np.int64), 0)
        B_, M_ = self.border(self.guide, L, y, x)
        samples = window(self.guide, y, x, n, n) - M_
        pull = ((self.S * self.S) >> 6) + 4096
        slope = clamp((256 * int(B @ B_) + pull * self.model.usual_slope) // (int(B_ @ B_) + pull), -512, 512)
        return Surroundings(B, M, B_, M_, samples, reduce(samples, L), slope)

    def inputs(self, L: int, y: int, x: int, around: Surroundings) -> list[int]:
        n, S = 8 << L, self.S
        B, M, B_, M_, slope = around.B, around.M, around.B_, around.M_, around.slope
        sides = ((y, self.H), (x, self.W))

        inputs, size = normalise(B - ((B_ * slope) >> 8), S)
        inputs += [size, *step_and_mean(S, M)]
        inputs += [(512 * max(at + n - side, 0)) >> (3 + L) for at, side in sides]
        inputs += [256 if at == 0 else 0 for at in (y, x)]
        G: list[int] = []
        if self.guide is None:
            inputs += [0] * 8
        else:
            G, size = normalise(around.G, S)
            inputs += [size, *(log_ratio(mean_size(v), S) for v in (B, B_, B - B_))]
            inputs += [log_ratio(abs(M - M_), S), slope, (M_ - 2048) >> 3, 0]
        for square in ((y, x - 1), (y - 1, x), (y - 1, x + n), (y + n - 1 if L else y - 1, x - 1)):
            inputs += summary(self.summaries, *square)
        for at, side in sides:
            p = (2 * at + n) * 1024 // side - 128
            inputs += [max(256 - abs(256 * j - p), 0) for j in range(8)]
        return inputs + G

    def read_class(self, level: Level, h: Array) -> int:
        logits = level.classes.apply(h)
        K = len(logits)
        u = np.maximum(logits - logits.max(), -4096)
        w = ((256 + u % 256) << 7) >> -(u >> 8)
        f = ((32768 - K) << 15) // w.sum()
        size = (1 + ((w * f) >> 15)).tolist()
        size[-1] += 32768 - sum(size)
        return self.stream.symbol([0, *accumulate(size)])

    def read_levels(self, spreads: Array, t: Array) -> list[int]:
        """The first `count` amplitudes."""
        amplitudes: list[int] = []
        state = activity = 0
        more = self.stream.flag(share(odds(t[0]))) == 0
        while more and (count := len(amplitudes)) < 64:
            band = bisect_right(BANDS, count)
            scale = clamp(((3 * (spreads[count] + t[1 + band])) >> 8) + 13, 0, 31)
            row = self.model.distributions[band, scale, state % 2, bisect_right(BUCKETS, activity)]
            value, token = self.stream.signed(self.model.tables[row], TOKEN_RANKS)
            a = abs(value)
            amplitudes.append((2 * a - 1 if a > 0 and state % 2 else 2 * a) * (-1 if value < 0 else 1))
            state = NEXT[state][a % 2]
            activity += 16 * a - (activity >> 2)
            more = token == 0 or token % 2 == 1
        return amplitudes

    def paint(self, L: int, y: int, x: int, around: Surroundings, k: int, amplitudes: list[int]) -> None:
        n, S, level = 8 << L, self.S, self.model.levels[L]
        B, M, B_, M_ = around.B, around.M, around.B_, around.M_
        gain = 0 if self.guide is None else level.gains[k, 0] + ((level.gains[k, 1] * around.slope) >> 8)
        context = [*(B - ((B_ * gain) >> 8)), M - 2048, M - M_, 256, S >> 4]
        if self.guide is not None:
            context += [*B_, *around.G]
        atoms = level.atoms[k] << level.atom_shifts[:, None]
        detail = wrap(S * sum(amplitude * atoms[i] for i, amplitude in enumerate(amplitudes))) >> (5 + L)
        cells = clamp((4 * np.array(context) @ level.predictors[k] + detail + 128) >> 8, -8191, 8191)
        samples = expand(cells, L) + M + shift(around.guide_samples * gain, 8)
        self.painted[y : y + n, x : x + n] = clamp(samples, 0, 4080)

    def summarise(self, L: int, y: int, x: int, amplitudes: list[int]) -> None:
        coarse, fine = sum(map(abs, amplitudes[:8])), sum(map(abs, amplitudes[8:]))
        numbers = [128 * (L + 1), log2(1 + len(amplitudes)) >> 2]
        numbers += [(log2(2 + amount) - 256) >> 2 for amount in (coarse, fine)]
        for i, j in np.ndindex(1 << L, 1 << L):
            self.summaries[y // 8 + i, x // 8 + j] = numbers


# Filter passes


def filter_pass(
    plane: Array, p: int, network: Pass, S: int, guide: Array | None, summaries: Summaries
) -> Array:
    H, W = plane.shape
    start = -2 if p % 2 == 0 else 0
    rows = [
        [filter_patch(plane, y, x, network, S, guide, summaries) for x in range(start, W, 4)]
        for y in range(start, H, 4)
    ]
    return np.block(rows)[-start : H - start, -start : W - start]


def filter_patch(
    plane: Array, y: int, x: int, network: Pass, S: int, guide: Array | None, summaries: Summaries
) -> Array:
    def centred_window(source: Array) -> tuple[Array, int]:
        samples = window(source, y - 1, x - 2, 6, 8).ravel()
        mean = int(samples.sum()) // 48
        return samples - mean, mean

    patch = window(plane, y, x, 4, 4)
    V, M = centred_window(plane)
    if int(abs(V).sum()) << 16 <= 48 * S * network.flatness:
        return patch
    difference: list[int] = []
    difference_size = slope = 0
    if guide is not None:
        V_, _ = centred_window(guide)
        slope = clamp(256 * int(V @ V_) // (int(V_ @ V_) + 4096), -512, 512)
        difference, difference_size = normalise(((V_ * slope) >> 8) - V, S)
    inputs, size = normalise(V, S)
    inputs += [size, *step_and_mean(S, M)]
    inputs += [128 * (at % 8 // 4 * 4) - 256 for at in (y, x)]
    inputs += [difference_size, abs(slope), *summary(summaries, y, x), *summary(summaries, y + 3, x + 3)]
    o = network.output.apply(network.hidden(inputs + difference)).reshape(4, 4)
    return clamp(patch + shift(clamp(o, -4096, 4096) * S, 14), 0, 4080)
