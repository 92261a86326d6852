"""Labels from a CSV file, as spreadsheets and people save one."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eigcodec.collection.names import as_stored
from eigcodec.collection.packing.survey import Item
from eigcodec.errors import OptionError
from eigcodec.files import StrPath

_DELIMITERS = ",;\t|"


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_labels(path: StrPath, items: Sequence[Item]) -> dict[str, str]:
    """The label of each item, by name. A row gives an image's name or path, and its label.

    With more than two columns, the one headed "label" counts. Rows about other images are ignored.
    """
    try:
        text = Path(path).read_bytes().decode("utf-8-sig")
        return _labels(text, items)
    except UnicodeDecodeError:
        raise OptionError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (csv.Error, OptionError) as error:
        raise OptionError(f"{path}: {error}") from None


def _labels(text: str, items: Sequence[Item]) -> dict[str, str]:
    names = {_key(as_stored(str(item.image))): item.name for item in items if isinstance(item.image, Path)}
    names |= {_key(item.name): item.name for item in items}
    rows, column = _rows_and_name_column(text, names)
    labels: dict[str, str] = {}
    label_column = None
    for position, (line, cells) in enumerate(rows):
        name = names.get(_key(_cell(cells, column)))
        if name is None:
            continue
        if label_column is None:
            label_column = _label_column(rows[:position], rows[position:], column)
        label = _cell(cells, label_column)
        if labels.setdefault(name, label) != label:
            raise OptionError(f"line {line} labels {name} {label!r}, but an earlier one {labels[name]!r}")
    if missing := [item.name for item in items if item.name not in labels]:
        others = f" or {len(missing) - 1} other images" if len(missing) > 1 else ""
        raise OptionError(f"no row names {missing[0]}{others}: add one, with an empty label if there is none")
    return labels


def _rows_and_name_column(text: str, names: dict[str, str]) -> tuple[list[_Row], int]:
    """The delimiter is the one that sets a known name apart from something else."""
    for delimiter in _DELIMITERS:
        for _, cells in _read(text, delimiter):
            for column, cell in enumerate(cells):
                if len(cells) > 1 and _key(cell) in names:
                    return list(_read(text, delimiter)), column
    example = next(iter(names.values()), "cats/1.png")
    raise OptionError(f"no row has an image's name and a label, as in: {example},cat")


def _label_column(above: Sequence[_Row], rows: Sequence[_Row], name_column: int) -> int:
    for _, cells in reversed(above):
        headings = [cell.casefold() for cell in cells]
        if len(cells) > 1 and headings.count("label") == 1 and headings.index("label") != name_column:
            return headings.index("label")
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell} - {name_column}
    if len(filled) > 1:
        raise OptionError('there are more than two columns: head the one that counts with "label"')
    return filled.pop() if filled else name_column + 1


def _read(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
