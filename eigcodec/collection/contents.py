"""What an archive holds, from its indexes alone."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from eigcodec.errors import EigError
from eigcodec.format import eigb
from eigcodec.format.eiga.layout import DUPLICATE, SOURCE, parse_form
from eigcodec.format.eiga.reader import Reader
from eigcodec.format.eiga.storage import open_storage
from eigcodec.format.layout import Layout
from eigcodec.format.naming import named

_COMMONEST = 5


def contents(path: Path) -> dict[str, Any]:
    try:
        return _contents(Reader(open_storage(path)))
    except EigError as error:
        raise named(error, path) from None


def _contents(reader: Reader) -> dict[str, Any]:
    uses: Counter[bytes] = Counter()
    labels = set()
    linked = member_bytes = 0
    for page in reader.all_pages():
        index = reader.index(page)
        uses.update(dict(zip(index.forms, np.bincount(index.form_numbers).tolist(), strict=False)))
        labels.update(index.labels)
        linked += int(np.count_nonzero(np.diff(index.link_starts)))
        member_bytes += page.offset - index.record_starts[0]
    storages: Counter[int] = Counter()
    images: Counter[str] = Counter()
    rates: Counter[str] = Counter()
    for stored, count in uses.items():
        form = parse_form(stored)
        storages[form.storage] += count
        if form.storage != DUPLICATE:
            layout = Layout.from_bytes(form.description)
            images[f"{layout.width}x{layout.height} {layout.mode}"] += count
            if form.storage != SOURCE:
                rates[_rate(layout)] += count
    catalogue = reader.catalogue
    return {
        "members": reader.count,
        "labels": len(labels - {None}),
        "images": _commonest(images),
        "rates": _commonest(rates),
        "guided": linked - storages[DUPLICATE],
        "duplicates": storages[DUPLICATE],
        "kept_files": storages[SOURCE],
        "bases": [_basis(reader, number) for number in range(len(catalogue.bases))],
        "columns": [column.name for column in catalogue.columns],
        "bytes": reader.storage.size,
        "member_bytes": member_bytes,
        "basis_bytes": sum(basis.extent.size for basis in catalogue.bases),
        "column_bytes": sum(
            column.settings.size + sum(chunk.extent.size for chunk in column.chunks)
            for column in catalogue.columns
        ),
    }


def _rate(layout: Layout) -> str:
    if layout.step is not None:
        return f"step {layout.step}"
    return "lossless" if layout.lossless else f"max error {layout.max_error}"


def _commonest(counts: Counter[str]) -> dict[str, int]:
    shown = dict(counts.most_common(_COMMONEST))
    others = counts.total() - sum(shown.values())
    return shown | {"others": others} if others else shown


def _basis(reader: Reader, number: int) -> dict[str, str]:
    content = reader.basis_file(number)
    kind = "built-in" if content is None else eigb.parse(bytes(content))[0].transform
    return {"id": eigb.short_id(reader.stored_basis(number).digest), "transform": kind}
