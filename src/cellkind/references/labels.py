"""Finding, cleaning, dropping and merging the labels of a reference's samples."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from cellkind.columns import column
from cellkind.errors import CellkindError, listing
from cellkind.io.files import reading, suffix_of
from cellkind.io.folders import TABLES
from cellkind.io.lookup import rows_for
from cellkind.io.tables import MISSING, as_text, read_table
from cellkind.journal import note

LABEL, MAIN_LABEL = "label", "label_main"
# The first of each is ours; the second is celldex's.
_FINE_COLUMNS = (LABEL, "label.fine", "label_fine")
_MAIN_COLUMNS = (MAIN_LABEL, "label.main")
_SYNONYMS = {name: names for names in (_FINE_COLUMNS, _MAIN_COLUMNS) for name in names} | {
    "fine": _FINE_COLUMNS,
    "main": _MAIN_COLUMNS,
}
# "CD4" and "CD8" may be cell types. Many names that differ only in a number are not.
_MOST_NUMBERED_LABELS = 3


def find_labels(samples: pd.DataFrame, labels: str, main_labels: str | None) -> pd.DataFrame:
    """Each sample's `LABEL` and perhaps `MAIN_LABEL`, as trimmed text with "" for none.

    `labels` is a column of `samples`, a file of labels, or "FILE:COLUMN".
    """
    if labels not in samples and (named := _file_and_column(labels)):
        samples = _joined(samples.index, named[0])
        labels = named[1] or (samples.columns[0] if samples.shape[1] == 1 else LABEL)
    elif labels == LABEL and samples.columns.difference(["sample"]).empty:
        return pd.DataFrame({LABEL: _from_sample_names(samples.index)}, samples.index)
    labels = _present(samples, labels)
    table = pd.DataFrame({LABEL: _text(column(samples, labels, "the reference's labels"))})
    has_main = _present(samples, MAIN_LABEL) in samples
    if main_labels is None and labels.lower() in _FINE_COLUMNS and has_main:
        main_labels = MAIN_LABEL
    if main_labels is not None:
        main = _text(column(samples, _present(samples, main_labels), "the reference's main labels"))
        table[MAIN_LABEL] = np.where(main == "", table[LABEL], main)
    if missing := (table[LABEL] == "").sum():
        note(f"Left out {missing:,} of the reference's {len(table):,} samples that have no label.")
    return table.set_axis(samples.index)


def edited(table: pd.DataFrame, drop: Iterable[str], merge: Mapping[str, str]) -> pd.DataFrame:
    """The labels, fine or main, with those in `drop` emptied and those in `merge` renamed."""
    drop = [str(label).strip() for label in drop]
    merge = {str(old).strip(): str(new).strip() for old, new in merge.items()}
    known = set(table.to_numpy().ravel()) - {""}
    if unknown := [label for label in (*drop, *merge) if label not in known]:
        raise CellkindError(
            f"The reference has no label '{unknown[0]}'. "
            f"Its labels are: {listing(sorted(known), 60)}."
        )
    if "" in merge.values():
        raise CellkindError("A merged label needs a name. To remove a label, drop it.")
    dropped = table.isin(drop).any(axis=1).to_numpy()
    table = table.map(lambda label: merge.get(label, label))
    table.loc[dropped, LABEL] = ""
    if len(left := set(table[LABEL]) - {""}) < 2:
        raise CellkindError(
            f"A reference needs at least two labels, and this one has {len(left)} "
            f"({listing(left)}). Choose another column with --labels."
        )
    return table


def is_level_or_file(labels: str) -> bool:
    """Whether this names the fine or the main labels, or a table, and not some other column."""
    return labels in _SYNONYMS or _file_and_column(labels) is not None


def _present(samples: pd.DataFrame, name: str) -> str:
    """The column that goes by this name or a synonym, as written or else in another case."""
    found = {str(each).lower(): each for each in samples} | {each: each for each in samples}
    return next((found[each] for each in (name, *_SYNONYMS.get(name, ())) if each in found), name)


def _text(values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    text = [as_text(each).strip() for each in distinct]
    return np.array([*("" if each in MISSING else each for each in text), ""], object)[codes]


def _file_and_column(labels: str) -> tuple[Path, str] | None:
    for path, name in (labels, ""), labels.rpartition(":")[::2]:
        if suffix_of(Path(path)) in TABLES:
            return Path(path), name
    return None


def _joined(samples: pd.Index, path: Path) -> pd.DataFrame:
    """The file's rows in the order of the samples, by whichever column names them."""
    table = read_table(path)
    with reading(path):
        if (rows := rows_for(table, samples, "sample")) is not None:
            return rows
    if table.shape != (len(samples), 1):
        raise CellkindError(
            f"No column of {path} names the reference's samples ({listing(samples, 3)}). "
            f"Its columns are {listing(table.columns)}; add one with those names."
        )
    note(f"{path.name} names no samples, so its rows are taken in the order of the samples.")
    return table.set_axis(samples)


def _from_sample_names(samples: pd.Index) -> np.ndarray:
    names = _text(samples.to_series())
    shapes = {re.sub(r"\d+|[ACGT]{8,}", "", name) for name in names}
    if len(shapes) == 1 and (len(names) > _MOST_NUMBERED_LABELS or shapes == {""}):
        raise CellkindError(
            f"The reference has no column '{LABEL}', and its samples ({listing(names, 3)}) are not "
            "named after cell types. Give a table of labels with --labels FILE or FILE:COLUMN."
        )
    # Readers number a repeated name, as in "B cell", "B cell-1".
    firsts, present = [re.sub(r"[-.]\d+$", "", name) for name in names], set(names)
    note("The reference's sample names are its labels (--labels FILE gives a table of labels).")
    return np.where([first in present for first in firsts], np.array(firsts, object), names)
