"""`eigcodec info`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from eigcodec.cli import _options
from eigcodec.cli._batch import Batch, require_some
from eigcodec.cli._console import print_facts, print_json
from eigcodec.cli._sources import OWN_SUFFIXES, find_own_files, is_one_file, kind_of, open_source
from eigcodec.images.finding import Source
from eigcodec.images.metadata import NO_METADATA

if TYPE_CHECKING:
    from eigcodec.format.reader import Reader


@click.command("info")
@_options.paths
@_options.as_json
def command(paths: Sequence[Path], listed: Sequence[str], as_json: bool) -> None:
    """Describe .eig, .eigb and .eiga files.

    INPUTS are files, folders or - for standard input. Nothing is decoded, and no basis is needed.
    """
    sources, skipped = find_own_files(paths, listed, OWN_SUFFIXES)
    batch = Batch(skipped)
    require_some(sources, ".eig, .eigb or .eiga files")
    described: list[dict[str, Any]] = []
    for _, facts in batch.run(_facts, sources, "reading", threads=1):
        if not as_json:
            click.echo("\n" if described else "", nl=False)
            print_facts(facts)
        described.append(facts)
    if as_json and described:
        print_json(described[0] if is_one_file(paths, listed) else described)
    batch.finish(len(described))


def _facts(source: Source) -> dict[str, Any]:
    with open_source(source) as (file, size):
        kind = kind_of(source, file)
        common = {"path": source.path, "kind": kind, "bytes": size}
        if kind == "archive":
            from eigcodec.cli._archives import archive_facts

            return common | archive_facts(source.path)
        return common | (_basis_facts(file) if kind == "basis" else _image_facts(file, size, source.path))


def _basis_facts(file: IO[bytes]) -> dict[str, Any]:
    from eigcodec.format import eigb
    from eigcodec.format.basis import Basis

    basis = Basis.from_bytes(file.read())
    return {
        "id": basis.id,
        "sha256": basis.digest.hex(),
        "transform": basis.transform,
        "builds_on": basis.parent and eigb.short_id(basis.parent),
        "holds_exemplars": basis.holds_exemplars,
        "holds_icc_profile": basis.profile is not None,
    }


def _image_facts(file: IO[bytes], size: int, path: Path) -> dict[str, Any]:
    from eigcodec.format.reader import open_reader

    reader = open_reader(file)
    header = reader.header
    layout, metadata = header.layout, header.metadata
    carried = [name for name, value in metadata._asdict().items() if value != getattr(NO_METADATA, name)]
    return {
        "width": layout.width,
        "height": layout.height,
        "mode": layout.mode,
        "bits": layout.bits,
        "bits_per_pixel": round(8 * size / (layout.width * layout.height), 3),
        "lossless": layout.lossless,
        "max_error": layout.max_error or None,
        "quality": None if layout.step is None else _nearest_quality(layout.step),
        "step": layout.step,
        "layers": max(layout.layers, 1),
        "tiles": layout.tile_count,
        "metadata": ["icc", *carried] if header.profile_in_basis else carried,
        "orientation": metadata.orientation,
        "basis": header.basis_id,
        **_basis_of(reader, file, path),
    }


def _nearest_quality(step: int) -> int:
    from eigcodec.coding.quantiser import step_for_quality

    return min(range(101), key=lambda quality: abs(step_for_quality(quality) - step))


def _basis_of(reader: Reader, file: IO[bytes], path: Path) -> dict[str, Any]:
    """Where the basis is. With it at hand, a small file's checksum vouches for the header too."""
    from eigcodec.format import eigb
    from eigcodec.format.basis import BUILTIN_PATH
    from eigcodec.format.lookup import locate_basis
    from eigcodec.format.reader import verify

    place: Path | str | None
    if reader.header.embedded_basis is not None:
        place, header = "embedded", eigb.parse(reader.header.embedded_basis)[0]
    elif place := locate_basis(reader.header.basis_id, path):
        header = eigb.read_header(place)
    else:
        return {"basis_location": "not found", "transform": None}
    if not reader.fits(header.digest):
        file.seek(0)
        basis = verify(file, near=path)  # Names the damage, or finds another basis with this ID.
        return {"basis_location": basis.path, "transform": basis.transform}
    return {"basis_location": "built in" if place == BUILTIN_PATH else place, "transform": header.transform}
