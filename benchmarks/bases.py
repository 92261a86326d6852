"""Bases for the corpus, trained once and kept in a folder together with what training cost."""

import argparse
import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import platformdirs

import corpus
import eigcodec
from benchmarks.timing import Cost, in_fresh_process
from eigcodec.format.basis import Basis, builtin_basis, load_basis
from eigcodec.format.store import STORE_VARIABLE
from eigcodec.transform import Effort

DEFAULT_FOLDER = platformdirs.user_cache_path("eigcodec") / "benchmark-bases"
SETS = (*corpus.COLLECTIONS, "kodak")


def add_bases_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bases",
        type=Path,
        default=DEFAULT_FOLDER,
        metavar="DIR",
        help="where trained bases are kept; delete one to have it trained again (default: %(default)s)",
    )


def trained_basis(folder: Path, name: str, variant: str = "auto", effort: Effort = "default") -> Basis:
    """A set's basis. `variant` is "builtin", or a transform and its options: "hybrid+exemplars+classes=0".

    Nothing is trained on kodak: it gets the built-in basis, or another transform trained on the same photos.
    """
    if _is_builtin(name, variant):
        return builtin_basis()
    path = _path(folder, name, variant, effort)
    with contextlib.suppress(OSError):
        basis = load_basis(path)
        if basis.coder and basis.lossless_coder:
            return basis
    source = corpus.folder("photos") if name == "kodak" else corpus.folder(name, "train")
    data, seconds, peak = in_fresh_process(_train, source, variant, effort)
    basis = Basis.from_bytes(data)
    basis.save(path, overwrite=True)
    path.with_suffix(".json").write_text(json.dumps({basis.id: Cost(seconds, peak)}))
    return basis


def training_cost(folder: Path, name: str, variant: str = "auto", effort: Effort = "default") -> Cost | None:
    """None for a basis that was not trained here."""
    basis, record = trained_basis(folder, name, variant, effort), _path(folder, name, variant, effort)
    record = record.with_suffix(".json")
    cost = json.loads(record.read_bytes()).get(basis.id) if record.exists() else None
    return cost and Cost(*cost)


@contextlib.contextmanager
def scratch_store() -> Iterator[Path]:
    """Keep what this process and its children encode with out of the user's store. Gives a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ):
        os.environ[STORE_VARIABLE] = str(Path(scratch, "store"))
        yield Path(scratch)


def _is_builtin(name: str, variant: str) -> bool:
    return variant == "builtin" or (name == "kodak" and variant in ("auto", builtin_basis().transform))


def _path(folder: Path, name: str, variant: str, effort: Effort) -> Path:
    source = "photos" if name == "kodak" else name
    return folder / ".".join([source, variant, *([] if effort == "default" else [effort]), "eigb"])


def _train(source: Path, variant: str, effort: Effort) -> bytes:
    transform, *settings = variant.split("+")
    options: dict[str, Any] = {}
    for setting in settings:
        option, _, value = setting.partition("=")
        options[option] = json.loads(value or "true")
    return eigcodec.train(source, transform, effort=effort, **options).to_bytes()
