"""From what `pack` is given to named, labelled images."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from eigcodec.collection.names import as_stored, check_name
from eigcodec.collection.packing.labels import read_labels
from eigcodec.collection.packing.survey import Item
from eigcodec.errors import OptionError
from eigcodec.files import StrPath
from eigcodec.format.eiga.pages import encode_text
from eigcodec.images.finding import Found, Skipped, find_images


def list_items(images: Any, labels: Mapping[str, Any] | StrPath | None) -> tuple[list[Item], list[Skipped]]:
    """The items, and the files that are not among them."""
    items, skipped = _named(images)
    if labels is not None:
        given = labels if isinstance(labels, Mapping) else read_labels(labels, items)
        items = [item._replace(label=_label(given, item.name)) for item in items]
    owners: dict[str, Item] = {}
    for item in items:
        check_name(item.name)
        encode_text(item.name)
        owner = owners.setdefault(item.name, item)
        if owner is not item and owner.image != item.image:
            raise OptionError(
                f"{owner.image} and {item.image} would both be named {item.name!r}: "
                "pack the folder that holds them both, or list them with --files-from"
            )
    return list(owners.values()), skipped


def _named(images: Any) -> tuple[list[Item], list[Skipped]]:
    if isinstance(images, Mapping):
        names = [str(name) for name in images]
        sources = [
            Path(image) if isinstance(image, str | os.PathLike) else image for image in images.values()
        ]
        if len(set(names)) < len(names):
            raise OptionError("two of the mapping's keys give the same name")
        return list(
            map(Item, sources, names, (PurePosixPath(name).parent.name or None for name in names))
        ), []
    if not isinstance(images, Found):
        paths = [images] if isinstance(images, str) or not isinstance(images, Iterable) else list(images)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise OptionError('images in memory need names: pass a mapping, such as {"cats/1.png": array}')
        images = find_images(paths)
    return [Item(path, as_stored(name), label or None) for path, name, label in images.sources], list(
        images.skipped
    )


def _label(labels: Mapping[str, Any], name: str) -> str | None:
    if name not in labels:
        raise OptionError(f"the labels have no entry for {name!r}: give it None if it has no label")
    label = "" if labels[name] is None else str(labels[name])
    encode_text(label)
    return label or None
