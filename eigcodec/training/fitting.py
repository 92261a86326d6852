"""From images in memory to a basis: checking options, choosing the transform, and running it."""

from __future__ import annotations

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from eigcodec.codec.rate import check_effort
from eigcodec.errors import OptionError, TransformError, UnsupportedImageError
from eigcodec.format.basis import PROFILE_TABLE, Basis, builtin_basis
from eigcodec.training.evaluation import Yardstick
from eigcodec.training.splitting import choose_held_out, group_numbers
from eigcodec.transform import Effort, Pixels, Tables, Training, Transform, load_transform, transform_names

Progress: TypeAlias = Callable[[float], None]

AUTO = "auto"

_FLAGSHIP = "hybrid"
_TIE = 1.01
_OPTION_TYPES: dict[type, Any] = {bool: (bool, np.bool_), int: numbers.Integral, float: numbers.Real}


def train_pixels(
    images: Sequence[Pixels],
    groups: Sequence[int] | None = None,
    transform: str = AUTO,
    effort: Effort = "default",
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    progress: Progress = lambda fraction: None,
    lossless: bool = True,
    profile: bytes | None = None,
) -> Basis:
    """Train on all of a sample that is already drawn. Nothing is measured, and no fingerprints are kept.

    `groups` are as `splitting.group_numbers` gives them. `lossless=False` leaves out the lossless coder's
    tables. `profile` is an ICC profile that the collection's files can then refer to.
    """
    groups = group_numbers([None] * len(images)) if groups is None else groups
    training = new_training(images, groups, effort, seed, options or {}, progress)
    names = candidates(transform, training.options)
    name = names[0]
    if len(names) > 1 and (held := choose_held_out(groups, seed)):
        yardstick = Yardstick([images[index] for index in sorted(held)])
        name, _ = rank(names, without(training, held).during(0, 0.2), yardstick)
        training = training.during(0.2, 1)
    return fit(name, training, lossless, profile_table(profile))


def new_training(
    images: Sequence[Pixels],
    groups: Sequence[int],
    effort: Effort,
    seed: int,
    options: Mapping[str, Any],
    progress: Progress,
) -> Training:
    check_settings(effort, seed)
    if not images:
        raise UnsupportedImageError("there are no images to train on")
    return Training(images, groups, builtin_basis().tables, effort, seed, options, progress=progress)


def check_settings(effort: Effort, seed: int) -> None:
    check_effort(effort)
    if not isinstance(seed, int) or seed < 0:
        raise OptionError(f"seed must be a whole number of at least 0, not {seed!r}")


def without(training: Training, held: Collection[int]) -> Training:
    kept = [index for index in range(len(training.images)) if index not in held]
    images, groups = [training.images[i] for i in kept], [training.groups[i] for i in kept]
    return dataclasses.replace(training, images=images, groups=groups)


def profile_table(profile: bytes | None) -> Tables:
    return {} if profile is None else {PROFILE_TABLE: np.frombuffer(profile, np.uint8)}


def fit(name: str, training: Training, lossless: bool = False, extra_tables: Tables | None = None) -> Basis:
    tables = dict(load_transform(name).train(training.during(0, 0.9 if lossless else 1)))
    if lossless:
        from eigcodec.coding import lossless as lossless_coding

        tables |= lossless_coding.train(training.during(0.9, 1))
    training.progress(1)
    return Basis(name, tables | dict(extra_tables or {}), builtin_basis().digest)


def rank(names: Sequence[str], training: Training, yardstick: Yardstick) -> tuple[str, dict[str, float]]:
    """The best transform in a short trial, and the size that each reached against the built-in basis."""
    ratios, layered = {}, {}
    for place, name in enumerate(names):
        part = training.during(place / len(names), (place + 1) / len(names))
        basis = fit(name, dataclasses.replace(part, trial=True))
        ratios[name] = yardstick.compare(basis).ratio
        layered[name] = any(basis.coder.layer_count(image.shape) > 1 for image in yardstick.images)
    # A trial cannot tell so small a difference. One layer decodes faster, and the flagship gains most
    # from full training.
    tied = [name for name in names if ratios[name] <= _TIE * min(ratios.values())]
    return min(tied, key=lambda name: (layered[name], name != _FLAGSHIP, ratios[name])), ratios


def candidates(transform: str, options: Mapping[str, Any]) -> list[str]:
    """The transforms that a request allows, the likeliest first."""
    if transform != AUTO:
        _check_options(transform, options)
        return [transform]
    usable = _usable_transforms()
    accepting = [name for name, plugin in usable.items() if options.keys() <= plugin.options.keys()]
    names = [name for name in accepting if usable[name].reaches_any_quality]
    if not names:
        hint = f": choose the transform {' or '.join(accepting)}" if accepting else ""
        raise OptionError(f"no transform that auto can choose takes the options {list(options)}{hint}")
    for name in names:
        _check_options(name, options)
    return sorted(names, key=lambda name: name != _FLAGSHIP)


def _usable_transforms() -> dict[str, Transform]:
    usable = {}
    for name in transform_names():
        try:
            usable[name] = load_transform(name)
        except TransformError as error:
            warnings.warn(f"{error}; choosing among the others", stacklevel=2)
    return usable


def _check_options(name: str, options: Mapping[str, Any]) -> None:
    declared = load_transform(name).options
    for key, value in options.items():
        if key not in declared:
            raise OptionError(
                f"the transform {name} has no option {key} (it has: {', '.join(declared) or 'none'})"
            )
        if not isinstance(value, _OPTION_TYPES[declared[key].type]):
            raise OptionError(f"{key} must be of type {declared[key].type.__name__}, not {value!r}")
