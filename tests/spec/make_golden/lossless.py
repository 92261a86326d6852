"""spec/lossless.md: each method, at several depths."""

import numpy as np

import eigcodec
from eigcodec.coding.lossless.levels import write_levels
from eigcodec.format.basis import builtin_basis
from eigcodec.format.records import Tag
from tests.pictures import image_in, noise, scene
from tests.spec.forgery import STORED, large_file
from tests.spec.make_golden.parts import child, with_basis

_BILEVEL, _SIXTEEN_BITS = {Tag.MODE: b"\6"}, {Tag.MODE: b"\7\x10"}


def make(folder):
    for name, data in [*_encoded(), *_forged(), *_with_own_model(folder)]:
        folder.valid(f"lossless-{name}.eig", data)
    for name, data, cause in _invalid():
        folder.invalid(f"lossless-{name}.eig", data, cause)


def _encoded():
    pattern = np.tile(scene(9, 7, 3), (5, 5, 1))
    labels = np.array([3, 200, 90, 17], np.uint8)[noise((9, 30), 4)]
    for name, image, options in [
        ("stored-rgb", noise((9, 11, 3)), {}),
        ("stored-1-bit", noise((9, 11), 2, bool), {}),
        ("stored-11-bit", noise((19, 21), 2048, np.uint16), {}),
        ("predicted", scene(33, 27), {}),
        ("predicted-12-bit", image_in("I;16", 45, 37), {}),
        ("predicted-own-weights-2500x16", scene(2500, 16) // 8, {"effort": "fast"}),
        ("predicted-tuned-16-bit", _speckled(), {}),
        ("ranks-16-bit", scene(45, 37) * np.uint16(257), {}),
        ("ranks-rgb", scene(33, 27, 3) // 5 * 5, {}),
        ("repeats-rgb", pattern, {}),
        ("repeats-max-error", pattern, {"max_error": 2}),
        ("repeats-cmyk-16x", _tiled_cmyk(), {}),
        ("repeats-16-bit", np.tile(noise((7, 9), 65536, np.uint16), (5, 5)), {}),
        ("repeats-1-bit", image_in("1", 69, 67), {}),
        ("labels", np.tile(labels, (3, 1)), {"effort": "max"}),
    ]:
        yield name, eigcodec.encode(image, **{"max_error": 0} | options)


def _speckled():
    """Long enough, and unlike a photograph enough, for adjustments to the network to pay."""
    light = scene(200, 200).astype(np.uint16) * 256
    return light + noise(light.shape, 8192, np.uint16) // np.where(np.arange(200) < 100, 1, 9).astype("u2")


def _tiled_cmyk():
    image = image_in("CMYK", 36, 28)
    image.frombytes(np.tile(np.asarray(image)[:7, :9], (4, 4, 1)).tobytes())
    return image


def _forged():
    """Any bytes decode to something, and these reach escapes and clamps that pictures do not."""
    for name, method in (("predicted", b"\1"), ("repeats", b"\3"), ("labels", b"\4")):
        yield f"{name}-from-noise", large_file([method + noise(400).tobytes()], (21, 11), level=3)
        yield f"{name}-from-ones", large_file([method + b"\xff" * 400], (21, 11))
        yield f"{name}-from-no-bytes", large_file([method], (5, 3))
    body = noise(600).tobytes()
    yield "predicted-1-bit-from-noise", large_file([b"\1" + body], (21, 11), records=_BILEVEL)
    yield "predicted-16-bit-from-noise", large_file([b"\1" + body], (21, 11), records=_SIXTEEN_BITS)
    yield "ranks-of-one-level", large_file([b"\2" + write_levels(np.array([255]), 8) + body], (5, 3), level=2)
    yield "stored-with-max-error", large_file(level=5)
    # Tuning pays for all three roles only in images that are far too large for this folder.
    tables = builtin_basis().tables
    weights = b"".join(tables[f"lossless/{role}/linear"].astype("<i2").tobytes() for role in range(3))
    tuned = b"\1" + weights + b"\2" + noise(6000).tobytes()
    yield "predicted-tuned-rgb-from-noise", large_file([tuned], (400, 100), rgb=True)


def _with_own_model(folder):
    """The first role's network is widened with units of its own."""
    first, second, last = (builtin_basis().tables[f"lossless/0/layer{layer}"] for layer in range(3))
    tables = {"lossless/0/linear": builtin_basis().tables["lossless/0/linear"] // 2}
    for layer, (old, rows, columns) in enumerate([(first, 0, 128), (second, 128, 16), (last, 16, 3)]):
        new = noise((rows + 1 if rows else len(old), columns), 9, np.int16, layer) - 4
        new[: len(old) - 1, : old.shape[1]], new[-1, : old.shape[1]] = old[:-1], old[-1]
        tables[f"lossless/0/layer{layer}"] = new
    basis = folder.basis("lossless-model", child(tables))
    yield "predicted-with-own-model", eigcodec.encode(scene(33, 27, 3), basis, lossless=True)


def _invalid():
    yield "empty-stream", large_file([b""]), "The stream has no first byte."
    yield "unknown-method", large_file([b"\xff"]), "The first byte is 255."
    yield "stored-too-long", large_file([STORED + b"\5"]), "Five samples are stored for four."
    yield "stored-too-short", large_file([STORED[:-1]]), "Three samples are stored for four."
    yield "labels-in-rgb", large_file([b"\4"], rgb=True), "Labels have one channel."
    yield "labels-of-1-bit", large_file([b"\4"], records=_BILEVEL), "Labels have at least 2 bits."
    yield "labels-of-16-bits", large_file([b"\4"], records=_SIXTEEN_BITS), "Labels have at most 8 bits."
    yield "cut-in-count", large_file([b"\2\0"]), "The stream ends within the count of levels."
    yield "cut-in-levels", large_file([b"\2\0\0\x09\0\0ab"]), "The stream ends within the gaps."
    above = b"\2" + write_levels(np.array([200, 256]), 8)
    yield "level-above-peak", large_file([above]), "A level is 256."
    yield "cut-in-weights", large_file([b"\1" + bytes(40)], (200, 200)), "The stream ends before `tuned`."
    cut = b"\1" + bytes(40) + b"\1ab"
    yield "cut-in-adjustments", large_file([cut], (200, 200)), "The stream ends within the adjustments."
    shapes = builtin_basis().tables["lossless/shapes"].shape
    inputs = len(builtin_basis().tables["lossless/0/layer0"])
    narrow = {"0/layer0": np.zeros((inputs, 4), "i2"), "0/layer1": np.zeros((5, 8), "i2")}
    for name, tables, cause in [
        ("shapes-sum-to-32768", {"shapes": np.full(shapes, 32)}, "No share is left for the escape."),
        ("shapes-negative", {"shapes": np.full(shapes, -1)}, "The shares are negative."),
        ("linear-too-short", {"0/linear": np.zeros(19, "i2")}, "There are 19 linear weights."),
        ("linear-out-of-range", {"0/linear": np.full(20, 32768)}, "The linear weights are 32768."),
        ("layer-of-4-units", narrow | {"0/layer2": np.zeros((9, 3), "i2")}, "A is no multiple of 8."),
    ]:
        basis = child({f"lossless/{key}": table for key, table in tables.items()})
        yield name, with_basis(basis, [b"\1"]), cause
    yield "no-tables", with_basis(eigcodec.Basis("block", {}), [b"\1"]), "The basis has no lossless model."
