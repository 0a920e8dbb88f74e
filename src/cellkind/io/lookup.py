"""Finding the rows of a user's table that belong to some cells or samples."""

import re
from collections.abc import Iterable

import pandas as pd

from cellkind.columns import among
from cellkind.errors import CellkindError


def rows_for(table: pd.DataFrame, names: pd.Index, kind: str) -> pd.DataFrame | None:
    """A row for each name, by the column that has most of the names; None if no column has any.

    That column is left out, and a name that it lacks gets missing values.
    """
    shared: dict[tuple[str, bool], int] = {}
    for as_in_r in False, True:
        wanted = _spelled(names, as_in_r)
        # A guess at R's spelling must not give one row to both "CD4+" and "CD4-".
        if wanted.nunique() == names.nunique() > max(shared.values(), default=0):
            for key, values in table.items():
                shared[key, as_in_r] = len(_spelled(values.unique(), as_in_r).intersection(wanted))
    if not any(shared.values()):
        return None
    key, as_in_r = max(shared, key=shared.__getitem__)
    keys, wanted, (heading,) = (_spelled(each, as_in_r) for each in (table[key], names, [key]))
    if heading in wanted and heading not in keys:
        raise CellkindError(f"The first line is about the {kind} '{key}'. Add a header above it.")
    rows = table.set_axis(keys)[among(keys, wanted)].drop_duplicates()
    if rows.index.has_duplicates:
        twice = rows[key][rows.index.duplicated()].iloc[0]
        raise CellkindError(f"There are several rows for the {kind} '{twice}'. Keep one.")
    return rows.drop(columns=key).reindex(wanted).set_axis(names)


def _spelled(names: Iterable[str], as_in_r: bool) -> pd.Index:
    """R rewrites a table's header ("1-a" as "X1.a") but not a column of names."""
    texts = (name.strip() for name in names)
    if as_in_r:
        texts = (re.sub(r"\W", ".", re.sub(r"^X(?=\d)", "", name)) for name in texts)
    return pd.Index(list(texts), dtype=object)
