"""Training a basis on a collection, and measuring what it gains."""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple

from eigcodec.errors import OptionError, UnsupportedImageError
from eigcodec.format.basis import FINGERPRINT_TABLE, Basis
from eigcodec.format.fingerprints import fingerprint_table
from eigcodec.images.finding import Skipped
from eigcodec.training import fitting
from eigcodec.training.evaluation import Comparison, Yardstick
from eigcodec.training.fitting import AUTO, Progress, train_pixels
from eigcodec.training.sampling import Sample, draw_sample
from eigcodec.training.splitting import choose_held_out, group_numbers
from eigcodec.transform import Effort, load_transform

__all__ = ["Summary", "train", "train_pixels", "train_with_summary"]

_FEWEST_TO_SPARE = 40
"""A smaller collection needs all its images, so its gain is measured with a second basis."""
_SAMPLING_SHARE = 0.1
_NAMED_SKIPS = 10


class Summary(NamedTuple):
    basis: Basis
    found: int
    """Images in the collection."""
    sampled: int
    """Of those, how many were read and used."""
    skipped: list[Skipped]
    held_out: int
    """Images that the gain was measured on."""
    gain: float | None
    """The share of bytes saved against the built-in basis at equal PSNR. None with nothing to hold out."""
    psnr: float | None
    """That PSNR: the basis's own at the default quality. A `global` basis may reach only a low one."""
    break_even: int | None
    """The number of images at which the savings pay for the basis. None if they never do."""
    trials: dict[str, float]
    """Where "auto" had a choice: the size that each transform reached, against the built-in basis."""


def train(
    images: Any,
    transform: str = AUTO,
    *,
    effort: Effort = "default",
    seed: int = 0,
    resize: tuple[int, int] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Basis:
    """Learn a basis from a folder, or from any iterable of paths, Pillow images or arrays.

    Memory is bounded: a large collection is sampled. The same images and `seed` give the same basis.
    `transform="auto"` chooses by results on held-out images. `options` go to the transform. `resize` is
    (width, height). `progress` is called with the fraction done; without it, a terminal shows a bar.
    Images that cannot be read are skipped, with a warning.
    """
    from tqdm import tqdm

    shown = "training {percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=1, bar_format=shown, leave=False, disable=True if progress else None) as bar:
        report = progress or (lambda done: bar.update(done - bar.n))
        summary = _train(images, transform, effort, seed, resize, report, options, measure=False)
    if unread := [f"{skip.path} ({skip.reason})" for skip in summary.skipped if skip.unreadable]:
        names = ", ".join(unread[:_NAMED_SKIPS]) + (", ..." if len(unread) > _NAMED_SKIPS else "")
        warnings.warn(f"training skipped {len(unread)} that it could not read: {names}", stacklevel=2)
    return summary.basis


def train_with_summary(
    images: Any,
    transform: str = AUTO,
    *,
    effort: Effort = "default",
    seed: int = 0,
    resize: tuple[int, int] | None = None,
    progress: Progress = lambda fraction: None,
    **options: Any,
) -> Summary:
    """The basis that `train` gives, with what it was trained on and what it gains."""
    return _train(images, transform, effort, seed, resize, progress, options, measure=True)


def _train(
    images: Any,
    transform: str,
    effort: Effort,
    seed: int,
    resize: tuple[int, int] | None,
    progress: Progress,
    options: dict[str, Any],
    measure: bool,
) -> Summary:
    fitting.check_settings(effort, seed)
    options = {key: value for key, value in options.items() if value is not None}
    names = fitting.candidates(transform, options)
    name = names[0]
    # The other transforms are exact analyses of whole images: they get every pixel of every image.
    is_general = load_transform(name).reaches_any_quality
    sample = draw_sample(images, seed, resize, is_general, lambda done: progress(_SAMPLING_SHARE * done))

    groups = group_numbers([image.label for image in sample.images])
    held_images = choose_held_out(groups, seed)
    owners = [number for number, image in enumerate(sample.images) for _ in image.pieces]
    pieces = [piece for image in sample.images for piece in image.pieces]
    held = {index for index, owner in enumerate(owners) if owner in held_images}
    everything = fitting.new_training(pieces, [groups[n] for n in owners], effort, seed, options, progress)
    rest = fitting.without(everything, held)

    yardstick = Yardstick([pieces[i] for i in sorted(held)]) if held and (measure or len(names) > 1) else None
    trials: dict[str, float] = {}
    done = _SAMPLING_SHARE
    if yardstick and len(names) > 1:
        done += 0.2
        name, trials = fitting.rank(names, rest.during(_SAMPLING_SHARE, done), yardstick)

    can_spare = is_general and len(sample.images) >= _FEWEST_TO_SPARE
    fingerprints = fingerprint_table({image.fingerprint for image in sample.images})
    notes = {FINGERPRINT_TABLE: fingerprints, **fitting.profile_table(sample.profile)}
    end = 0.95 if can_spare or not measure else (done + 1) / 2
    basis = fitting.fit(name, (rest if can_spare else everything).during(done, end), True, notes)

    summary = Summary(basis, sample.found, len(sample.images), sample.skipped, 0, None, None, None, trials)
    if yardstick and measure:
        try:
            stranger = basis if can_spare else fitting.fit(name, rest.during(end, 1))
            comparison = yardstick.compare(stranger)
        except (OptionError, UnsupportedImageError):
            pass  # The options or the transform need every image, so there is no gain to state.
        else:
            measured = {owners[index] for index in sorted(held)[: len(yardstick.images)]}
            summary = _with_gain(summary, comparison, sample, measured)
    progress(1)
    return summary


def _with_gain(summary: Summary, comparison: Comparison, sample: Sample, measured: set[int]) -> Summary:
    images = [sample.images[number] for number in measured]
    piece_pixels = sum(math.prod(image.pieces[0].shape[:2]) for image in images)
    whole_per_piece = sum(image.source_pixels for image in images) / piece_pixels
    saving = (comparison.builtin_bytes - comparison.bytes) * whole_per_piece
    break_even = math.ceil(len(summary.basis.to_bytes()) / saving) if saving > 0 else None
    return summary._replace(
        held_out=len(images), gain=1 - comparison.ratio, psnr=comparison.psnr, break_even=break_even
    )
