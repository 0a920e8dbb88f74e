"""Small tables of text: labels, metadata and sample sheets."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from anndata.utils import make_index_unique

from cellkind.errors import CellkindError
from cellkind.io.decimals import readings
from cellkind.io.files import existing, open_text, reading
from cellkind.io.layout import TOTAL, UNNAMED, find_layout
from cellkind.journal import note

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "null", "NULL")
_SAMPLED_ROWS = 100


def read_table(path: str | Path) -> pd.DataFrame:
    """A CSV, TSV or xlsx table, with every field as stripped text and "" where there is none.

    Row names stay a column, which is called "row_name" if the header gives it no name.
    """
    path = existing(path)
    with reading(path):
        if path.is_dir():
            raise CellkindError("This is a folder. Give a CSV, TSV or xlsx file.")
        with open_text(path) as stream:
            layout = find_layout(stream)
            rows = [layout.fields(line) for line in layout.lines]
    if len(rows) > 1 and TOTAL.fullmatch(rows[-1][0]) and not all(rows[-1]):
        note(f"Left out the last row of {path.name}, '{rows.pop()[0]}'.")
    names = make_index_unique(pd.Index([name or UNNAMED for name in layout.header]))
    table = pd.DataFrame(rows, columns=names, dtype=object)
    used = [bool(name) or table.iloc[:, at].any() for at, name in enumerate(layout.header)]
    return table.loc[:, used]


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """A table of text as metadata that h5ad can store: numbers where all are, else categories."""
    columns, mark = {}, _decimal_mark(table[:_SAMPLED_ROWS].to_numpy().ravel())
    for name, (_, text) in zip(storable_names(table), table.items(), strict=True):
        values = text.mask(text.isin(MISSING))
        numbers = as_numbers(values, mark)
        # "007" is a name, and so is "1.10" beside "1.1".
        is_numeric = numbers.count() == values.count() and not (
            text.str.match(r"0\d").any()
            or text.isin(text[text.str.fullmatch(r"\d+\.\d+")] + "0").any()
        )
        columns[name] = numbers if is_numeric else values.astype("category")
    return pd.DataFrame(columns, index=table.index)


def as_numbers(values: pd.Series, usual_mark: str | None) -> pd.Series:
    """A column of text as numbers, with NaN where it is no number or may be either of two.

    `usual_mark` is the decimal mark to take if the column's own numbers do not tell.
    """
    mark = _decimal_mark(values.dropna().unique()[:_SAMPLED_ROWS]) or usual_mark
    numbers = pd.to_numeric(values, "coerce")
    if mark != "," and numbers.count() == values.count():
        return numbers
    plain = {}
    for text in values.dropna().unique():
        possible = {number for each, number in readings(text).items() if mark in (None, each)}
        if len(possible) != 1:
            return numbers
        plain[text] = repr(possible.pop()).removesuffix(".0")
    return pd.to_numeric(values.map(plain))


def _decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark of the numbers that fit only one, if they agree."""
    marks = {mark for found in map(readings, texts) if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else None


def as_text(value: object) -> str:
    """A value as its owner would write it: numbered groups with a gap are stored as floats."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def storable_name(name: object) -> str:
    """A column's or field's name that h5ad can hold, as HDF5 takes "/" and "." for paths."""
    key = str(name).replace("/", "_") or UNNAMED
    return f"{key}_" if key in (".", "_index") else key


def storable_names(names: Iterable[object]) -> pd.Index:
    """`storable_name` of each, with any that become equal numbered apart."""
    return make_index_unique(pd.Index([storable_name(name) for name in names], dtype=object))
