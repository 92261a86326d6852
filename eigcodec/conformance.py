"""What every transform must do, as tests that a plugin's author imports and pytest collects."""

import contextlib
import functools
import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from eigcodec.codec import decode, encode_picture
from eigcodec.coding.quantiser import MAX_STEP
from eigcodec.errors import DamagedBasisError, DamagedFileError, UnsupportedImageError
from eigcodec.format.basis import Basis, builtin_basis
from eigcodec.images.reading import read_picture
from eigcodec.transform import (
    Coder,
    Encoded,
    Inspectable,
    Pixels,
    ReferenceCoder,
    Shape,
    Tables,
    Training,
    load_transform,
)

_SIZE = (24, 36)
_OTHER_SHAPES = ((1, 1, 1), (1, 1, 3), (1, 19, 1), (21, 2, 3), (*_SIZE, 1), (*_SIZE, 3), (67, 41, 3))
_MIDDLE_STEP = 120
_FINEST_PSNR = 45
_DAMAGED_TABLES = 8

_LOAD = """import sys; from eigcodec.transform import load_transform
load_transform(sys.argv[1]); print(*sorted({"numba", "scipy"} & set(sys.modules)), end="")"""
_DECODE = """import sys, hashlib, eigcodec
print(hashlib.sha256(eigcodec.decode(sys.stdin.buffer.read()).tobytes()).hexdigest(), end="")"""


class Conformance:
    """Subclass it under a name that starts with "Test", once for each set of options worth checking.

    class TestMine(Conformance):
        name = "mine"
    """

    name: ClassVar[str]
    """The transform's entry point. It must be installed."""
    options: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    channels: ClassVar[int] = 1
    """Of the training images: 1 or 3."""
    training_images: ClassVar[int] = 8

    def test_it_describes_itself_without_heavy_imports(self) -> None:
        transform = load_transform(self.name)
        assert transform.summary and "\n" not in transform.summary, "the summary must be one line"
        assert isinstance(transform.reaches_any_quality, bool), "reaches_any_quality must be a bool"
        for name, option in transform.options.items():
            assert name.isidentifier() and option.type in (bool, int, float), (
                f"the option {name} is malformed"
            )
        heavy = _in_new_process(_LOAD, self.name)
        assert not heavy, f"listing the transform imports {heavy}: do that inside train and load"

    def test_training_is_repeatable_and_survives_a_file(self) -> None:
        again = Basis(self.name, self._train(), builtin_basis().digest)
        assert again == self._basis(), "the same training gave different tables"
        assert Basis.from_bytes(again.to_bytes()) == again

    def test_decoding_gives_the_encoders_own_pixels(self) -> None:
        for effort in ("fast", "default", "max"):
            for step in (0, _MIDDLE_STEP, MAX_STEP):
                self._check(self._coder().encode(self._unseen(), step, effort), self._unseen().shape, step)

    def test_a_finer_step_spends_more_bytes_on_a_better_picture(self) -> None:
        fine, coarse = (self._coder().encode(self._unseen(), step, "fast") for step in (0, MAX_STEP))
        assert sum(map(len, fine.layers)) > sum(map(len, coarse.layers)), "step 0 must be the larger"
        assert _psnr(fine.pixels, self._unseen()) > _psnr(coarse.pixels, self._unseen()), "and the better"

    def test_any_image_is_coded_or_refused_as_promised(self) -> None:
        promised = load_transform(self.name).reaches_any_quality
        for shape in _OTHER_SHAPES:
            noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
            for pixels in (noise, noise // 128 * 255, np.full_like(noise, 255)):
                try:
                    encoded = self._coder().encode(pixels, 0, "fast")
                except UnsupportedImageError:
                    assert not promised, f"it claims any quality, but refuses an image of shape {shape}"
                    continue
                self._check(encoded, shape, 0)
                psnr = _psnr(encoded.pixels, pixels)
                assert psnr >= _FINEST_PSNR or not promised, f"it claims any quality, but gives {psnr:.1f} dB"

    def test_any_bytes_give_pixels_or_a_typed_error(self) -> None:
        rng, coder, shape = np.random.default_rng(0), self._coder(), self._unseen().shape
        for claimed in (shape, *_OTHER_SHAPES):
            for junk in (b"", b"\xff" * 200, *(rng.bytes(length) for length in (1, 7, 60, 2000))):
                for step in (0, MAX_STEP):
                    with contextlib.suppress(DamagedFileError):
                        _check_pixels(
                            coder.decode([junk] * coder.layer_count(claimed), claimed, step), claimed
                        )

    def test_damaged_tables_are_refused_or_harmless(self) -> None:
        basis, shape = self._basis(), self._unseen().shape
        layers = self._coder().encode(self._unseen(), _MIDDLE_STEP, "fast").layers
        for tables in _damaged(basis.tables):
            try:
                coder = Basis(self.name, tables, basis.parent).coder
            except DamagedBasisError:
                continue
            with contextlib.suppress(DamagedFileError):
                fitted = [*layers, *[b""] * coder.layer_count(shape)][: coder.layer_count(shape)]
                _check_pixels(coder.decode(fitted, shape, _MIDDLE_STEP), shape)

    def test_threads_may_share_a_coder(self) -> None:
        coder = self._coder()

        def round_trip(pixels: Pixels) -> tuple[list[bytes], bytes]:
            layers = coder.encode(pixels, _MIDDLE_STEP, "fast").layers
            return list(layers), coder.decode(layers, pixels.shape, _MIDDLE_STEP).tobytes()

        images = self._images()[:4] * 16
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(round_trip, images)) == list(map(round_trip, images)), "threads interfere"

    def test_another_process_with_other_blas_kernels_decodes_the_same(self) -> None:
        data = encode_picture(read_picture(self._unseen()), self._basis(), effort="fast", embed=True)
        here = hashlib.sha256(decode(data).tobytes()).hexdigest()
        there = _in_new_process(_DECODE, stdin=data, OPENBLAS_CORETYPE="Prescott")
        assert here == there, "decoded pixels depend on the process: use integer arithmetic"

    def test_a_batch_decodes_as_its_images_do(self) -> None:
        coder, pixels = self._coder(), self._unseen()
        images, steps = [pixels, 255 - pixels, pixels], [_MIDDLE_STEP, _MIDDLE_STEP, _MIDDLE_STEP - 30]
        encoded = [coder.for_batches().encode(*each, "fast") for each in zip(images, steps, strict=True)]
        out = np.empty((len(images), *pixels.shape), np.uint8)
        coder.decode_many([each.layers for each in encoded], steps, [()] * len(images), out)
        assert np.array_equal(out, [each.pixels for each in encoded]), "decode_many differs from encode"

    def test_the_optional_protocols_keep_their_promises(self) -> None:
        coder, pixels = self._coder(), self._unseen()
        if isinstance(coder, ReferenceCoder):
            for count in range(1, coder.max_references + 1):
                references = (self._images() * count)[:count]
                encoded = coder.encode_from(references, pixels, _MIDDLE_STEP, "fast")
                decoded = coder.decode_from(references, encoded.layers, _MIDDLE_STEP)
                assert np.array_equal(decoded, encoded.pixels), "decode_from differs from encode_from"
        for title, images, variances, mean in coder.atoms() if isinstance(coder, Inspectable) else ():
            assert images.ndim == 4 and images.shape[3] in (1, 3), f"{title}: the atoms are not images"
            assert variances.shape == images.shape[:1] and (variances >= 0).all(), f"{title}: bad variances"
            assert np.allclose((images**2).sum(axis=(1, 2, 3)), 1, atol=0.05), f"{title}: not of unit length"
            assert mean is None or mean.shape == images.shape[1:], f"{title}: the mean has another shape"

    def _check(self, encoded: Encoded, shape: Shape, step: int) -> None:
        coder, layers = self._coder(), encoded.layers
        assert len(layers) == coder.layer_count(shape), "layer_count differs from what encode gave"
        assert all(isinstance(layer, bytes) for layer in layers), "layers must be bytes"
        _check_pixels(encoded.pixels, shape)
        decoded = coder.decode(layers, shape, step)
        _check_pixels(decoded, shape)
        assert np.array_equal(decoded, encoded.pixels), f"decode differs from encode on {shape}, step {step}"
        height, width, channels = shape
        for kept in reversed(range(1, len(layers))):
            height, width = (height + 1) // 2, (width + 1) // 2
            _check_pixels(coder.decode(layers[:kept], shape, step), (height, width, channels))

    @classmethod
    def _images(cls) -> list[Pixels]:
        return [_picture(seed, cls.channels) for seed in range(1, cls.training_images + 1)]

    @classmethod
    def _unseen(cls) -> Pixels:
        return _picture(0, cls.channels)

    @classmethod
    def _train(cls) -> Tables:
        images = cls._images()
        training = Training(images, range(len(images)), builtin_basis().tables, "fast", options=cls.options)
        return load_transform(cls.name).train(training)

    @classmethod
    @functools.cache
    def _basis(cls) -> Basis:
        return Basis(cls.name, cls._train(), builtin_basis().digest)

    @classmethod
    def _coder(cls) -> Coder:
        return cls._basis().coder


@functools.cache
def _picture(seed: int, channels: int) -> Pixels:
    """One of a family: a bright blob that wanders over stripes. It is read-only, as inputs may be."""
    rng = np.random.default_rng(seed)
    row, column, channel = np.indices((*_SIZE, channels))
    centre = rng.normal(np.divide(_SIZE, 2), 2)
    blob = np.exp(-((row - centre[0]) ** 2 + (column - centre[1]) ** 2) / 60)
    values = (
        rng.uniform(50, 90) + 130 * blob + 25 * np.sin(column / 2 + channel) + rng.normal(0, 3, row.shape)
    )
    pixels = values.clip(0, 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def _damaged(tables: Tables) -> Iterator[Tables]:
    """Some tables in turn: missing, cut short, misshapen, and at the ends of their type's range."""
    names = sorted(tables)
    for name in names[:: -(-len(names) // _DAMAGED_TABLES) or 1]:
        table, limits = np.atleast_1d(tables[name]), np.iinfo(tables[name].dtype)
        yield {other: tables[other] for other in names if other != name}
        extremes = (np.full_like(table, value) for value in (0, limits.min, limits.max))
        for changed in (table[:-1], table[..., :0], table[None], *extremes):
            yield {**tables, name: changed}


def _check_pixels(pixels: Pixels, shape: Shape) -> None:
    found = (pixels.dtype, pixels.shape, pixels.flags.c_contiguous)
    assert found == (np.uint8, shape, True), (
        f"pixels must be C-contiguous uint8 of shape {shape}, not {found}"
    )


def _psnr(decoded: Pixels, source: Pixels) -> float:
    return float(10 * np.log10(255**2 / max(np.mean((decoded - source.astype(float)) ** 2), 1e-6)))


def _in_new_process(code: str, *arguments: str, stdin: bytes = b"", **variables: str) -> str:
    command = [sys.executable, "-c", code, *arguments]
    result = subprocess.run(command, input=stdin, env=os.environ | variables, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()
