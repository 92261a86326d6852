"""transforms.md: `block`, `hybrid` and `multiscale`. A picture is (height, width, channels)."""

from collections.abc import Callable, Sequence
from math import cos, pi, sin, sqrt

import numpy as np

from . import global_
from .blocks import decode_plane, load_model, window
from .coding import RangeDecoder, step_size
from .conventions import Array, ceil_divide, clamp, nearest, require, round_up
from .eigb import Basis

Shape = tuple[int, ...]
Guides = Callable[[int], list[Array]]  # A guide for each plane, once the hue is known.


def count_layers(basis: Basis, shape: Shape) -> int:
    known = basis.transform in ("block", "hybrid", "multiscale", "global")
    require(known, f"the transform {basis.transform} is unknown")
    return halvings(shape) + 1 if basis.transform == "multiscale" else 1


def keeps_whole(basis: Basis, shape: Shape) -> bool:
    return basis.transform == "global" or (basis.transform == "hybrid" and shape == guide_shape(basis))


def decode(layers: list[bytes], basis: Basis, shape: Shape, step: int, references: Sequence[Array]) -> Array:
    require(not references or basis.transform in ("block", "hybrid"), "the transform takes no references")
    if basis.transform == "global":
        return global_.decode(layers[0], basis, shape, step)
    if basis.transform == "multiscale":
        return decode_multiscale(layers, basis, shape, step)
    stream = RangeDecoder(layers[0])
    guides = None
    if references:
        guides = read_reference_guides(stream, references)
    elif basis.transform == "hybrid" and shape == guide_shape(basis):
        guides = read_hybrid_guides(stream, basis, step)
    return read_picture(stream, basis, shape, step, guides)


# Pixels and planes


def axes(hue: int) -> Array:
    a = pi * hue / 16
    o, g = np.array([1, 0, -1]) / sqrt(6), np.array([-1, 2, -1]) / sqrt(18)
    return np.array([np.ones(3) / 3, o * cos(a) + g * sin(a), g * cos(a) - o * sin(a)])


def to_planes(picture: Array, hue: int) -> list[Array]:
    if picture.shape[2] == 1:
        return [16 * picture[:, :, 0]]
    A = nearest(65536 * axes(hue))
    return [((picture @ A[i] + 2048) >> 12) + (2048 if i else 0) for i in range(3)]


def to_picture(planes: list[Array], hue: int) -> Array:
    P = [plane[:, :, None] for plane in planes]
    if len(P) == 1:
        return (P[0] + 8) >> 4
    A = nearest(12288 * axes(hue))
    return clamp((4096 * P[0] + A[1] * (P[1] - 2048) + A[2] * (P[2] - 2048) + 32768) >> 16, 0, 255)


# A picture


def read_picture(
    stream: RangeDecoder, basis: Basis, shape: Shape, step: int, guides: Guides | None, guided: str = "guided"
) -> Array:
    H, W, channels = shape

    def plane(model: str, guide: Array | None) -> Array:
        return decode_plane(stream, load_model(basis, model, guide is not None), H, W, step_size(step), guide)

    hue = stream.bits(4) if channels == 3 else 0
    guide = guides(hue) if guides else []
    planes = [plane(guided, guide[0]) if guide else plane("luma", None)]
    for i in range(1, channels):
        planes.append(plane(guided, guide[i]) if guide and stream.bits(1) else plane("chroma", planes[0]))
    return to_picture(planes, hue)


# Guides from references


def read_reference_guides(stream: RangeDecoder, references: Sequence[Array]) -> Guides:
    require(len(references) <= 3, "there are too many references")
    H, W, _ = references[0].shape
    weights = [32] if len(references) == 1 else [clamp(stream.integer(4096), -64, 64) for _ in references]
    shifts = [read_shifts(stream, H, W) for _ in references]

    def guides(hue: int) -> list[Array]:
        total = np.array(2048)
        for reference, weight, moves in zip(references, weights, shifts, strict=True):
            T = np.array([shifted(R, moves) for R in to_planes(reference, hue)])
            total = total + (((T - 2048) * weight) >> 5)
        return list(clamp(total, 0, 4080))

    return guides


def read_shifts(stream: RangeDecoder, H: int, W: int) -> dict[tuple[int, int], tuple[int, int]]:
    """The shift of each tile, by its top left."""
    j = stream.integer(1536) % 16
    v = (2 + j % 2) << (j // 2 + 3)
    shifts: dict[tuple[int, int], tuple[int, int]] = {}
    for y in range(0, H, 16):
        for x in range(0, W, 16):
            dy, dx = shifts[y, x - 16] if x else shifts.get((y - 16, 0), (0, 0))
            shifts[y, x] = (dy + stream.integer(v), dx + stream.integer(v))
    return shifts


def shifted(R: Array, shifts: dict[tuple[int, int], tuple[int, int]]) -> Array:
    H, W = R.shape
    H32, W32 = round_up(H, 32), round_up(W, 32)
    T = np.zeros((H32, W32), np.int64)
    for (y, x), (dy, dx) in shifts.items():
        r, u = divmod(clamp(4 * y + dy, -32, 4 * (H32 - 9)), 4)
        c, v = divmod(clamp(4 * x + dx, -32, 4 * (W32 - 9)), 4)
        source = window(R, r, c, 17, 17)
        across = (4 - v) * source[:, :-1] + v * source[:, 1:]
        T[y : y + 16, x : x + 16] = ((4 - u) * across[:-1] + u * across[1:] + 8) >> 4
    return T[:H, :W]


# hybrid


def guide_shape(basis: Basis) -> Shape | None:
    shapes: set[Shape] = set()
    if "guide/coarseness" in basis.tables:
        shapes.add(global_.Components(basis, "guide/").shape)
    if "exemplars/form" in basis.tables:
        shapes.add(exemplar_form(basis)[0])
    require(len(shapes) <= 1, "the components and the exemplars differ in size or channels")
    return shapes.pop() if shapes else None


def read_hybrid_guides(stream: RangeDecoder, basis: Basis, step: int) -> Guides | None:
    kind = stream.bits(2)
    if kind == 0:
        return None
    if kind == 1:
        s = step_size(step) * basis.value("guide/coarseness", 1, 64)
        picture = global_.Components(basis, "guide/").read_picture(stream, s)
        return lambda hue: to_planes(picture, hue)
    require(kind == 2, "the kind of guide is unknown")
    shape, exemplar_step = exemplar_form(basis)
    exemplars = exemplar_streams(basis)
    numbers = [stream.bits((len(exemplars) - 1).bit_length()) for _ in range(stream.bits(2))]
    require(numbers and max(numbers) < len(exemplars), "the exemplars named do not exist")
    references = [
        read_picture(RangeDecoder(exemplars[n]), basis, shape, exemplar_step, None) for n in numbers
    ]
    return read_reference_guides(stream, references)


def exemplar_form(basis: Basis) -> tuple[Shape, int]:
    H, W, channels, step = basis.table("exemplars/form", [4], 0, 1 << 23).tolist()
    require(1 <= H * W <= 1 << 23 and channels in (1, 3) and step <= 255, "exemplars/form is out of range")
    return (H, W, channels), step


def exemplar_streams(basis: Basis) -> list[bytes]:
    lengths = basis.table("exemplars/lengths", [None], 0, 2**31 - 1)
    require(1 <= len(lengths) <= 4096, "exemplars/lengths has the wrong shape")
    streams = basis.table("exemplars/streams", [int(lengths.sum())], 0, 255).astype(np.uint8)
    return [part.tobytes() for part in np.split(streams, np.cumsum(lengths)[:-1])]


# multiscale


def halvings(shape: Shape) -> int:
    return sum(side <= min(shape[:2]) for side in (32, 64, 256))


def decode_multiscale(layers: list[bytes], basis: Basis, shape: Shape, step: int) -> Array:
    """The picture in the last of `layers`, which may stop short of the full size."""
    H, W, channels = shape
    offset = [0, *basis.table("multiscale/step_offsets", [3], -255, 255).tolist()]
    pictures: list[Array] = []
    for k, layer in zip(range(halvings(shape), -1, -1), layers, strict=False):
        size = (ceil_divide(H, 1 << k), ceil_divide(W, 1 << k), channels)
        guides = doubled_guides(pictures[-1], size) if pictures else None
        layer_step = clamp(step + offset[k], 0, 255)
        pictures.append(read_picture(RangeDecoder(layer), basis, size, layer_step, guides, f"scale{k}"))
    return pictures[-1]


def doubled_guides(before: Array, size: Shape) -> Guides:
    return lambda hue: [double(double(p).T).T[: size[0], : size[1]] for p in to_planes(before, hue)]


def double(p: Array) -> Array:
    """Doubles each column."""
    i = np.arange(len(p))

    def F(*offsets: int) -> Array:
        a, b, c, d, e, f = (p.take(i + offset, axis=0, mode="clip") for offset in offsets)
        return clamp((2 * a - 17 * b + 69 * c + 228 * d - 34 * e + 8 * f + 128) >> 8, 0, 4080)

    q = np.zeros((2 * len(p), p.shape[1]), np.int64)
    q[2 * i], q[2 * i + 1] = F(-3, -2, -1, 0, 1, 2), F(3, 2, 1, 0, -1, -2)
    return q
