"""lossless.md, "Predicted samples".

Steps 1 to 4 are taken for a whole wavefront at once, in arrays of 32-bit integers, which wrap.
"""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from .coding import RangeDecoder, log2
from .conventions import Array, Fields, clamp, require
from .eigb import Basis

# The row and column of each neighbour, from the pixel.
NEIGHBOURS = (
    *((0, 0), (0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-2, -1), (-2, 1), (-1, 2)),
    *((-2, -2), (-2, 2), (0, -3), (-3, 0), (-1, -3), (-3, -1), (-3, 1), (-2, -3), (-3, -2), (-3, 2), (-2, 3)),
)
POWER = [round(4096 * 2 ** (k / 16)) for k in range(17)]


@dataclass(frozen=True)
class Around:
    """One channel's values, errors and spreads, by neighbour and then by pixel of the wavefront."""

    V: Array
    R: Array
    S: Array


class Tables:
    def __init__(self, basis: Basis) -> None:
        self.shapes = basis.table("lossless/shapes", [8, 1024], 0)
        require(self.shapes.sum(axis=1).max() < 32768, "lossless/shapes is out of range")
        self.linear = [basis.table(f"lossless/{r}/linear", [20 + 12 * r]) for r in range(3)]
        self.networks = [load_network(basis, r) for r in range(3)]


def decode_predicted(body: Fields, tables: Tables, shape: tuple[int, ...], peak: int, E: int) -> Array:
    H, W, C = shape
    curves = [[0, *accumulate([*row, 0])] for row in tables.shapes.tolist()]
    weights, networks = read_fields(body, tables, shape)
    stream = RangeDecoder(body.rest())

    # The margins lie past the last row and column, where negative indices reach them too.
    planes = np.zeros((C, 3, H + 3, W + 7), np.int32)
    down, right = np.array(NEIGHBOURS).T[:, :, None]
    for t in range(W + 3 * (H - 1)):
        y = np.array([row for row in range(H) if 0 <= t - 3 * row < W], np.int32)
        x = t - 3 * y
        earlier: list[Around] = []
        for c, (V, R, S) in enumerate(planes):
            r = min(c, 2)
            own = Around(*planes[c][:, y + down, x + right])
            sources = [earlier[0], earlier[-1]][:r] if c else []
            P = linear_prediction(own, sources, weights[c], peak)
            S[y, x], mean, scale, form = predict(own, sources, P, networks[r], y, x, shape, peak, E)
            V[y, x] = [
                read_sample(stream, int(mean[i]), int(scale[i]), curves[form[i]], peak, E)
                for i in range(len(y))
            ]
            R[y, x] = (V[y, x] << 4) - clamp(mean >> 4, 0, peak << 4) if t else 0
            earlier.append(Around(*planes[c][:, y + down, x + right]))
        fill_margins(planes, t, H, W)
    return planes[:, 0, :H, :W].transpose(1, 2, 0).astype(np.int64)


def read_fields(
    body: Fields, tables: Tables, shape: tuple[int, ...]
) -> tuple[list[Array], list[list[Array]]]:
    """The linear weights of each channel, and the layers of each role."""
    H, W, C = shape
    roles = [min(c, 2) for c in range(C)]
    weights = [tables.linear[r] for r in roles]
    networks = tables.networks[:C]
    if H * W >= 40000 and min(H, W) >= 16:
        weights = [np.frombuffer(body.take(2 * (20 + 12 * r)), "<i2") for r in roles]
        if body.unsigned(1):
            networks = [adjusted(layers, body) for layers in networks]
    return [w.astype(np.int32) for w in weights], [[M.astype(np.int32) for M in net] for net in networks]


def load_network(basis: Basis, r: int) -> list[Array]:
    layer0 = basis.table(f"lossless/{r}/layer0", [33 + 12 * r, None])
    layer1 = basis.table(f"lossless/{r}/layer1", [layer0.shape[1] + 1, None])
    layer2 = basis.table(f"lossless/{r}/layer2", [layer1.shape[1] + 1, 3])
    require(all(M.shape[1] in range(8, 129, 8) for M in (layer0, layer1)), "a layer has the wrong width")
    return [layer0, layer1, layer2]


def adjusted(layers: list[Array], body: Fields) -> list[Array]:
    data = body.take((sum(M.size for M in layers) + 1) // 2)
    halves = (half for byte in data for half in (byte & 15, byte >> 4))
    adjustments = [np.fromiter(halves, np.int64, M.size).reshape(M.shape) for M in layers]
    return [clamp(M + 12 * (a - 8), -32768, 32767) for M, a in zip(layers, adjustments, strict=True)]


def fill_margins(planes: Array, t: int, H: int, W: int) -> None:
    def copy(row: int, column: int, rows: range, columns: range) -> None:
        planes[:, :, np.array(rows)[:, None], columns] = planes[:, :, row, column, None, None]

    if t < W:
        copy(0, t, range(-3, 0), range(t if t else -3, t + 5))
    y = t // 3
    if t % 3 == 0 and y < H:
        copy(y, 0, range(y, y + 1), range(-3, 0))
    if t % 3 == 2 and y + 1 < H:
        copy(y, 0, range(y + 1, y + 2), range(-3, 0))
    y, remainder = divmod(t - (W - 1), 3)
    if remainder == 0 and y >= 0:
        copy(y, W - 1, range(y, y + 1), range(W, W + 3))


def log(v: Array) -> Array:
    k = np.frexp(v)[1] - 1
    return 256 * k + ((v << 8) >> k) - 256


def near(R: Array) -> Array:
    return (2 * abs(R[1]) + 2 * abs(R[2]) + abs(R[3]) + abs(R[4]) + abs(R[5]) + abs(R[6])) >> 3


def linear_prediction(own: Around, sources: list[Around], weights: Array, peak: int) -> Array:
    """Step 1."""
    terms = [own.V[2:22] - own.V[1], *(s.V[[0, *range(2, 13)]] - s.V[1] for s in sources)]
    return clamp(((own.V[1] << 10) + weights @ np.vstack(terms)) >> 6, 0, peak << 4)


def predict(
    own: Around,
    sources: list[Around],
    P: Array,
    network: list[Array],
    y: Array,
    x: Array,
    shape: tuple[int, ...],
    peak: int,
    E: int,
) -> tuple[Array, Array, Array, Array]:
    """Steps 2 to 4, which give S0, mean, scale and shape."""
    H, W, _ = shape
    V, R, S = own.V, own.R, own.S

    gradient = abs(V[1] - V[3]) + abs(V[2] - V[3]) + abs(V[2] - V[4])
    S0 = (7 * (S[1] + S[4]) + 2 * near(R)) >> 4
    U = ((near(R) + S0) >> 1) + (gradient >> 1) + 4 * (E + 1)
    L = log(U)
    f = L % 256

    def over(v: Array | int) -> Array:
        return (v * (512 - f - ((3 * f * (256 - f)) >> 10))) >> ((L >> 8) + 1)

    def level(v: Array) -> Array:
        return ((v * (2**26 // max(peak, 1))) >> 20) - 512

    slope = [(s.V - s.V[0]) << 4 for s in sources]
    inputs = [
        over((V[1:15] << 4) - P - (slope[0][1:15] if sources else 0)),
        over(R[1:7]),
        (np.minimum(L, 2816) >> 1) - 640,
        log(near(R) + 1) - L,
        log(S0 + 1) - L,
        (log(4 * gradient + 1) - L) >> 1,
        np.maximum(1024 - over(P), 0),
        np.maximum(1024 - over((peak << 4) - P), 0),
        level(P),
        ((y * (2**30 // H)) >> 21) - 256,
        ((x * (2**30 // W)) >> 21) - 256,
        np.maximum(2 - y, 0) << 8,
        np.maximum(2 - x, 0) << 8,
        over(E << 4),
    ]
    for s, source in enumerate(sources):
        inputs += [
            over(slope[0][1:5] >> 2 if s == 0 else slope[1][1:5] - slope[0][1:5]),
            over(source.R[0:5]) >> 1,
            (log(abs(source.R[0]) + 4) - L) >> 1,
            (log(near(source.R) + 4) - L) >> 1,
            level(source.V[0] << 4),
        ]

    def layer(a: Array, M: Array) -> Array:
        return (a @ M[:-1] + (M[-1] << 8)) >> 9

    a = clamp(np.vstack(inputs).T, -4095, 4095)
    for M in network[:2]:
        a = clamp(layer(a, M), 0, 32767)
    o = layer(a, network[2]).T
    mean = (P << 4) + ((o[0] * U) >> 4)
    scale = clamp(((o[1] + L - log2(16 * (2 * E + 1)) + 8) >> 4) + 80, 0, 319)
    return S0, mean, scale, clamp((o[2] >> 8) + 4, 0, 7)


def read_sample(stream: RangeDecoder, mean: int, scale: int, curve: list[int], peak: int, E: int) -> int:
    """Steps 5 to 7."""
    origin = (clamp((mean + 128) >> 8, 0, peak) + E) % (2 * E + 1) - E
    centre = (mean - (origin << 8)) // (2 * E + 1)
    last = (peak - origin + E) // (2 * E + 1)

    inverse = POWER[16 - scale % 16] << (19 - (scale >> 4))
    raw = max((scale >> 4) - 8, 0)

    def start(i: int) -> int:
        if i == 0 or i > last:
            return curve[1024 if i else 0]
        k, part = divmod(clamp(((((i << 8) - 128 - centre) * inverse) >> 23) + 131072, 0, 262144), 256)
        return curve[k] + (((curve[k + 1] - curve[k]) * part) >> 8)

    if stream.point() >= curve[1024]:
        stream.consume(curve[1024], 32768 - curve[1024])
        index = 256 * stream.bits(8) + stream.bits(8)
    else:
        multiples = range(0, last + 1, 1 << raw)
        i = multiples[bisect_right(multiples, stream.point(), key=start) - 1]
        stream.consume(start(i), start(i + (1 << raw)) - start(i))
        index = i + (stream.bits(raw) if raw else 0)
    return clamp(origin + min(index, last) * (2 * E + 1), 0, peak)
