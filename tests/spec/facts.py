"""What eigcodec reads from a golden file, in the manifest's terms (spec/golden/README.md)."""

import hashlib
import json
from pathlib import Path

import numpy as np

import eigcodec
from eigcodec import errors
from eigcodec.codec import decode_picture
from eigcodec.format.eiga.layout import SOURCE
from eigcodec.format.eiga.pages import encode_text
from eigcodec.images.metadata import NO_METADATA

GOLDEN = Path(__file__).parents[2] / "spec" / "golden"
MANIFEST = "manifest.json"
REFUSALS = {
    "damaged": errors.DamagedFileError,
    "later version": errors.NewerVersionError,
    "missing basis": errors.MissingBasisError,
    "missing transform": errors.TransformError,
}


def read_manifest(folder=GOLDEN):
    """The built-in basis's digest, and each file's entry."""
    if not (folder / MANIFEST).exists():
        return None, {}
    manifest = json.loads((folder / MANIFEST).read_bytes())
    return manifest["builtin"], manifest["files"]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def sample_facts(samples):
    samples = np.atleast_3d(samples)
    stored = samples.astype("<u2" if samples.dtype == np.uint16 else "u1")
    return {"shape": list(samples.shape), "samples": sha256(stored.tobytes())}


def text_fact(stored):
    return None if stored is None else stored.decode(errors="backslashreplace")


def read_facts(path, prefixes=()):
    """`prefixes` are the lengths at which an .eig file gives previews."""
    if path.suffix == ".eigb":
        return basis_facts(eigcodec.load_basis(path))
    if path.suffix == ".eiga":
        with eigcodec.Archive(path) as archive:
            return _archive_facts(archive)
    facts = _picture_facts(decode_picture(path))
    for length in prefixes:
        preview = decode_picture(path.read_bytes()[:length], near=path, partial=True)
        facts.setdefault("previews", []).append({"bytes": length, **sample_facts(preview.samples)})
    return facts


def basis_facts(basis):
    """Of a basis from either decoder."""
    tables = hashlib.sha256()
    for name in sorted(basis.tables):
        tables.update(basis.tables[name].astype("<i8").tobytes())
    return {"digest": basis.digest.hex(), "transform": basis.transform, "tables": tables.hexdigest()}


def _picture_facts(picture):
    extras = {"palette": picture.palette, "transparency": picture.transparency}
    extras = {name: value for name, value in extras.items() if value is not None}
    extras |= {
        name: value
        for name, value in picture.metadata._asdict().items()
        if value != getattr(NO_METADATA, name)
    }
    spelled = {name: _spelled(value) for name, value in extras.items()}
    return {"mode": picture.mode, **sample_facts(picture.samples), **spelled}


def _spelled(value):
    return sha256(value) if isinstance(value, bytes) else list(value) if isinstance(value, tuple) else value


def _archive_facts(archive):
    facts = {"members": [_member_facts(archive, member) for member in range(len(archive))]}
    if index := archive.column("search"):
        facts["search"] = {"settings": sha256(index.settings), "rows": sha256(index.array().tobytes())}
    return facts


def _member_facts(archive, member):
    shard, number = archive.locate(member)
    content, facts = shard.content(number), _picture_facts(archive.picture(member))
    if content.storage == SOURCE:  # Its samples are up to another format's decoder.
        facts = {"mode": facts["mode"], "shape": facts["shape"], "kept": sha256(content.body)}
    name, label = archive.names[member], archive.labels[member]
    return {
        "name": text_fact(encode_text(name)),
        "label": label and text_fact(encode_text(label)),
        "fingerprint": shard.reader.fingerprint(number),
        **facts,
    }
