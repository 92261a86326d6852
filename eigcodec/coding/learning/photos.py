"""Grow the built-in basis's models from nothing, on ordinary photos."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from eigcodec.coding.learning.learner import Learner, Size
from eigcodec.coding.learning.rounds import Lesson, Schedule, random_step, run_rounds, sample_count
from eigcodec.coding.learning.seed import seed_model
from eigcodec.coding.picture_coder import Models, PictureCoder, picture_guides, writer_for
from eigcodec.transform import Pixels

_WIDTHS = (64,)
_CHROMA_WIDTHS = (32,)
_FILTERS = ((32, 32), (96, 64), (96, 64))
_CHROMA_FILTERS = ((32, 32), (64, 32))
_LUMA = Size((96, 32, 10), all_passes=True)
_CHROMA = Size((12, 12, 8), all_passes=True)
_GUIDED = Size((32, 12, 6), all_passes=True)
_REFINING = Size((52, 16, 6), all_passes=True)
_WORK = 80_000
_VARIATIONS = 8

_Teacher = Callable[[Sequence[Image.Image], Models], Lesson]


def train_on_photos(
    photos: Sequence[Pixels], rounds: int, seed: int, progress: Callable[[float], None]
) -> dict[str, NDArray[Any]]:
    rng = np.random.default_rng(seed)
    images = [_as_image(photo) for photo in photos]
    tables = {
        **seed_model("luma", [(0, 0)], None, _WIDTHS, _FILTERS, 1, rng),
        **seed_model("chroma", [(0, 0), (0, 1)], 0, _CHROMA_WIDTHS, _CHROMA_FILTERS, 0, rng),
        **seed_model("guided", [(0, 0), (0, 1), (1, 0)], 1, _WIDTHS, _FILTERS, 1, rng),
        **seed_model("refining", [(0, 0), (1, 0)], 1, _WIDTHS, _FILTERS, 1, rng),
    }

    def train(sizes: dict[str, Size], lesson: _Teacher, count: int, start: float, end: float) -> None:
        trained = run_rounds(
            {name: Learner(tables, name, size, rng) for name, size in sizes.items()},
            tables,
            partial(lesson, images),
            Schedule(count, _WORK),
            _VARIATIONS * sample_count(photos),
            rng,
            lambda done: progress(start + (end - start) * done),
        )
        tables.update(trained)

    train({"luma": _LUMA, "chroma": _CHROMA}, _photo_lesson, rounds, 0, 0.5)
    train({"guided": _GUIDED}, _guided_lesson, rounds // 3, 0.5, 0.7)
    train({"refining": _REFINING}, _refining_lesson, rounds // 2, 0.7, 1)
    return tables


def _as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])


def _random_crop(images: Sequence[Image.Image], rng: np.random.Generator) -> Image.Image:
    """Of any size and orientation, and now and then reduced, as thumbnails are."""
    image = images[int(rng.integers(len(images)))]
    width, height = rng.integers(24, 100, 2) if rng.random() < 0.4 else rng.integers(128, 320, 2)
    scale = min(1 if rng.random() < 0.7 else rng.uniform(0.6, 3), image.width / width, image.height / height)
    left, top = (
        int(rng.random() * room) for room in (image.width - scale * width, image.height - scale * height)
    )
    box = (left, top, min(left + scale * width, image.width), min(top + scale * height, image.height))
    crop = image.resize((int(width), int(height)), Image.Resampling.LANCZOS, box)
    turn = int(rng.integers(len(Image.Transpose) + 1))
    return crop.transpose(Image.Transpose(turn)) if turn < len(Image.Transpose) else crop


def _as_pixels(image: Image.Image, noise: float, rng: np.random.Generator) -> Pixels:
    pixels = np.atleast_3d(np.asarray(image))
    if noise:
        grain = noise * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        return np.rint(pixels + grain).clip(0, 255).astype(np.uint8)
    return pixels


def _on_backdrop(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Cut a blob out and put it on black or white, as products and cells are shown."""
    coarse = np.pad(rng.uniform(60, 255, (3, 3)), 1).astype(np.uint8)
    mask = Image.fromarray(coarse).resize(image.size, Image.Resampling.BICUBIC)
    mask = mask.point(lambda value: min(max((value - 80) * max(image.size) // 4, 0), 255))
    return Image.composite(
        image, Image.new(image.mode, image.size, rng.choice(["black", "black", "white"])), mask
    )


def _random_picture(images: Sequence[Image.Image], rng: np.random.Generator) -> Pixels:
    crop = _random_crop(images, rng)
    if rng.random() < 0.5:
        crop = crop.convert("L")
    if max(crop.size) < 100 and rng.random() < 0.4:
        crop = _on_backdrop(crop, rng)
    return _as_pixels(crop, rng.uniform(0, 4) * (rng.random() < 0.2), rng)


def _photo_lesson(images: Sequence[Image.Image], models: Models) -> Lesson:
    coder = PictureCoder(models)

    def lesson(rng: np.random.Generator, varied: bool) -> int:
        pixels = _random_picture(images, rng)
        coder.encode(pixels, random_step(rng), "default")
        return pixels.size

    return lesson


def _refining_lesson(images: Sequence[Image.Image], models: Models) -> Lesson:
    """The guide is a coarsely coded copy of half the size, enlarged again."""
    coder = PictureCoder(models, "refining")

    def resized(pixels: Pixels, height: int, width: int) -> Pixels:
        return np.atleast_3d(np.asarray(_as_image(pixels).resize((width, height), Image.Resampling.LANCZOS)))

    def lesson(rng: np.random.Generator, varied: bool) -> int:
        pixels, step = _random_picture(images, rng), random_step(rng)
        height, width, _ = pixels.shape
        coarser = min(step + int(rng.integers(30, 60) if rng.random() < 0.8 else rng.integers(-40, 30)), 255)
        preview = coder.encode(resized(pixels, height // 2, width // 2), coarser, "fast").pixels
        guides = picture_guides(resized(preview, height, width))
        coder.write(writer_for(pixels), pixels, step, "default", guides)
        return pixels.size

    return lesson


def _another_view(image: Image.Image, images: Sequence[Image.Image], rng: np.random.Generator) -> Image.Image:
    """The scene as another frame, or an average of many, might show it."""
    motion = rng.choice([0, 0.01, 0.04])
    warp = np.eye(2) + rng.normal(0, motion, (2, 2))
    offset = (np.eye(2) - warp) @ np.array(image.size) / 2 + rng.normal(0, 20 * motion, 2)
    matrix = np.column_stack([warp, offset]).ravel().tolist()
    view = image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
    if rng.random() < 0.3:
        view = view.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 3)))
    if rng.random() < 0.7:
        intruder = _random_crop(images, rng).convert(image.mode).resize(image.size)
        coarse = (rng.normal(-0.3, 1, (4, 4)).clip(0, 1) * rng.uniform(30, 255)).astype(np.uint8)
        view = Image.composite(
            intruder, view, Image.fromarray(coarse).resize(image.size, Image.Resampling.BICUBIC)
        )
    return view


def _guided_lesson(images: Sequence[Image.Image], models: Models) -> Lesson:
    coder = PictureCoder(models)

    def lesson(rng: np.random.Generator, varied: bool) -> int:
        crop = _random_crop(images, rng).convert("L")
        if rng.random() < 0.15:
            crop = _on_backdrop(crop, rng)
        step, noise = random_step(rng), rng.uniform(0, 3)
        views = [_as_pixels(_another_view(crop, images, rng), noise, rng) for _ in range(rng.integers(1, 3))]
        if rng.random() < 0.7:
            views = [coder.encode(view, step, "fast").pixels for view in views]
        coder.encode_from(views, _as_pixels(crop, noise, rng), step, "default")
        return crop.width * crop.height

    return lesson
