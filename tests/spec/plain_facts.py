"""What the plain decoder reads from a golden file: those of the manifest's facts that it can give."""

import functools

from eigcodec.format.basis import BUILTIN_PATH
from spec import plain
from spec.plain import eig, transforms
from tests.spec.facts import GOLDEN, basis_facts, sample_facts, sha256, text_fact

_NOT_READ = {
    *("orientation", "icc", "exif", "xmp", "dpi", "gamma", "chromaticity", "srgb"),
    *("fingerprint", "search"),
}


@functools.cache
def builtin():
    return plain.read_basis(BUILTIN_PATH.read_bytes())


@functools.cache
def bases():
    return [builtin(), *(plain.read_basis(path.read_bytes()) for path in GOLDEN.glob("valid/*.eigb"))]


def expected_of(facts):
    """Without metadata and the search index, which it skips."""
    facts = {name: value for name, value in facts.items() if name not in _NOT_READ}
    if "members" in facts:
        facts["members"] = [expected_of(member) for member in facts["members"]]
    return facts


def read_facts(path, prefixes=()):
    data = path.read_bytes()
    if path.suffix == ".eigb":
        return basis_facts(plain.read_basis(data))
    if path.suffix == ".eiga":
        archive = plain.Archive(data, [builtin()])
        return {"members": [_member_facts(archive, number) for number in range(len(archive.members))]}
    file = eig.read_file(data, bases())
    facts = _picture_facts(file.description, eig.decode_image(file.description, file.basis, file.streams))
    for layers, length in enumerate(prefixes, 1):
        preview = transforms.decode(
            file.streams[:layers], file.basis, facts["shape"], file.description.level, []
        )
        facts.setdefault("previews", []).append({"bytes": length, **sample_facts(preview)})
    return facts


def _picture_facts(image, samples):
    facts = {"mode": image.mode, **sample_facts(samples)}
    if eig.PALETTE in image.records:
        facts["palette"] = sha256(eig.read_blob(image.records[eig.PALETTE]))
    if record := image.records.get(eig.TRANSPARENCY):
        colour = [int.from_bytes(record[2 * c : 2 * c + 2], "little") for c in range(image.channels)]
        facts["transparency"] = sha256(eig.read_blob(record)) if image.mode == "P" else colour
    return facts


def _member_facts(archive, number):
    member, decoded = archive.members[number], archive.decode(number)
    image = archive.original(number).form.description
    if isinstance(decoded, bytes):
        shape = [image.height, image.width, image.channels]
        facts = {"mode": image.mode, "shape": shape, "kept": sha256(decoded)}
    else:
        facts = _picture_facts(image, decoded)
    return {"name": text_fact(member.name), "label": text_fact(member.label), **facts}
