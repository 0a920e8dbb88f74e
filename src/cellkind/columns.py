"""Looking up the columns and fields that a user names."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pandas as pd

from cellkind.errors import CellkindError, listing

LABEL_COLUMNS = ("cell_type", "singler_label", "cluster")


def best_labels(names: Container[str]) -> str | None:
    """Of these columns, the one that best says what the cells are."""
    return next((name for name in LABEL_COLUMNS if name in names), None)


def as_list(given: object) -> list:
    """One value, several or none."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column(table: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    """One column, or an error that lists the columns there are."""
    if name not in table.columns:
        raise CellkindError(
            f"There is no column '{name}' for {purpose}. The columns are: {listing(table.columns)}."
        )
    return table[name]


def groups(table: pd.DataFrame, name: str, purpose: str) -> pd.Categorical:
    """One column as categories that all occur; a missing value has code -1."""
    return pd.Categorical(column(table, name, purpose)).remove_unused_categories()


def made_by(step: str, fields: Any, key: str) -> Any:
    """A field (of `obsm`, `var` and so on) that an earlier step should have written."""
    if key not in fields:
        raise CellkindError(f"These cells have no '{key}' yet. Run ck.{step} first.")
    return fields[key]


def among(names: Any, others: Any) -> np.ndarray:
    """`names.isin(others)`, which on pandas 3's text takes microseconds for each of the others."""
    return pd.Index(names, dtype=object).isin(np.asarray(others, object))


def cell_mask(names: pd.Index, which: Any) -> np.ndarray:
    """The cells given by a mask, by positions or by name."""
    if isinstance(which, pd.Series) and pd.api.types.is_bool_dtype(which):
        # A mask that names its cells may come from a table that was sorted.
        if names.is_unique and len(which) == len(names) and among(names, which.index).all():
            which = which.reindex(names)
        which = which.to_numpy(bool, na_value=False)
    chosen = np.asarray(which if getattr(which, "ndim", 0) else as_list(which))
    if chosen.dtype == bool:
        if chosen.shape != (len(names),):
            raise CellkindError(f"A mask of {chosen.size:,} does not fit {len(names):,} cells.")
        return chosen
    keys = pd.RangeIndex(len(names)) if chosen.dtype.kind in "iu" else names
    if len(missing := pd.Index(chosen).difference(keys)):
        raise CellkindError(f"These cells do not exist: {listing(missing, 5)}.")
    return among(keys, chosen)
