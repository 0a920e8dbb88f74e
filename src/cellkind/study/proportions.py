"""How many cells of each type a sample or condition has."""

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind import columns
from cellkind.errors import CellkindError, counted
from cellkind.journal import note

LARGEST_TABLE = 10_000_000


def proportions(
    cells: AnnData, *, by: str = "sample", groups: str = "cell_type", counts: bool = False
) -> pd.DataFrame:
    """The share of each group in each sample: a row per value of `by`, which sums to 1.

    Args:
        by: The column of `obs` that gives the rows, such as a sample or a condition.
        groups: The column of `obs` that gives the columns. "unknown" is a group like any other.
        counts: Give numbers of cells, which tests of abundance need, in place of shares.
    """
    table = cross_table(cells.obs, by, groups)
    return table if counts else table.div(table.sum(axis=1), axis=0)


def cross_table(obs: pd.DataFrame, rows: str, across: str) -> pd.DataFrame:
    """The number of cells with each pair of values of two columns."""
    codes, row_names, column_names = pair_codes(obs, rows, across)
    shape = (len(row_names), len(column_names))
    if shape[0] * shape[1] > LARGEST_TABLE:
        raise CellkindError(
            f"'{rows}' has {shape[0]:,} values and '{across}' has {shape[1]:,}, but a table holds "
            f"at most {LARGEST_TABLE:,} pairs. Name columns that put the cells into groups."
        )
    numbers = np.bincount(codes[codes >= 0], minlength=shape[0] * shape[1]).reshape(shape)
    table = pd.DataFrame(numbers, row_names, column_names)
    return table.loc[numbers.any(axis=1), numbers.any(axis=0)]


def pair_codes(obs: pd.DataFrame, first: str, second: str) -> tuple[np.ndarray, pd.Index, pd.Index]:
    """Each cell's place in the table of two columns' values (-1 for none), and the values."""
    rows, across = (columns.groups(obs, name, "grouping cells") for name in (first, second))
    known = (rows.codes >= 0) & (across.codes >= 0)
    if not known.any():
        raise CellkindError(f"No cell has a value in both '{first}' and '{second}'.")
    if not known.all():
        note(
            f"Left out {counted(np.sum(~known), 'cell')} with no value in '{first}' or '{second}'."
        )
    codes = np.where(known, rows.codes.astype(np.int64) * len(across.categories) + across.codes, -1)
    return codes, rows.categories.rename(first), across.categories.rename(second)
