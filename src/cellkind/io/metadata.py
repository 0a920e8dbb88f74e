"""What a user's tables say about the cells: their sample, and columns joined by cell name."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError, counted, listing
from cellkind.io.lookup import rows_for
from cellkind.io.tables import MISSING, as_text, read_table, storable_name, typed
from cellkind.journal import note


def add_sample(cells: AnnData, sample: str, sheet_row: dict[str, str]) -> None:
    """Write `obs["sample"]` where the file has none, and a sample sheet's row for every cell."""
    for name, value in sheet_row.items():
        missing = value in MISSING and name != "sample"
        codes = np.full(cells.n_obs, -1 if missing else 0)
        _add(cells, storable_name(name), pd.Categorical.from_codes(codes, [value]))
    _complete_samples(cells, sample)


def add_metadata(cells: AnnData, path: Path) -> None:
    """Add a table's columns to the cells that its column of cell names names."""
    table = read_table(path)
    rows = rows_for(table, cells.obs_names, "cell")
    if rows is None:
        raise CellkindError(
            f"No column names these cells ({listing(cells.obs_names, 3)}); the first has "
            f"{listing(table.iloc[:, 0], 3)}. Give a table with a column of cell names."
        )
    if absent := rows.isna().any(axis=1).sum():
        note(f"{path.name} lacks {counted(absent, 'cell')}, for which its columns are empty.")
    for name, column in typed(rows.mask(rows.isna(), "")).items():
        _add(cells, str(name), column.array)
    _complete_samples(cells, "other")


def _add(cells: AnnData, name: str, values: object) -> None:
    if name in cells.obs and (name != "sample" or cells.obs[name].nunique() > 1):
        cells.obs[f"{name}_in_file"] = cells.obs[name]
        note(f"Your table replaces the column '{name}'; the earlier one is '{name}_in_file'.")
    cells.obs[name] = values


def _complete_samples(cells: AnnData, default: str) -> None:
    """Make `obs["sample"]` categories of text that every cell has."""
    own = cells.obs["sample"] if "sample" in cells.obs else np.full(cells.n_obs, np.nan)
    samples = pd.Categorical(own).remove_unused_categories()
    names = [*map(as_text, samples.categories), default]
    categories = pd.Index(names, dtype=object).unique()
    codes = categories.get_indexer(names)[samples.codes]
    cells.obs["sample"] = pd.Categorical.from_codes(codes, categories).remove_unused_categories()
