"""Sets of cells named in text, as on a command line."""

from collections.abc import Sequence
from os.path import isfile

import numpy as np
import pandas as pd

from cellkind import columns
from cellkind.columns import among
from cellkind.errors import CellkindError, listing
from cellkind.io.tables import as_text, read_table


def select(obs: pd.DataFrame, conditions: Sequence[str]) -> np.ndarray:
    """The mask of the cells that meet all conditions.

    A condition is `COLUMN=VALUE`, with commas between several values, or a table of cell names.
    """
    mask = np.ones(len(obs), bool)
    for condition in conditions:
        if isfile(condition):  # noqa: PTH113 - Path raises for a text too long to be a file's name
            mask &= _listed(obs.index, condition)
        else:
            mask &= _matching(obs, condition)
    if not mask.any():
        raise CellkindError(
            f"No cell has {' and '.join(conditions)}. To take either of two values of a column, "
            "put a comma between them."
        )
    return mask


def _matching(obs: pd.DataFrame, condition: str) -> np.ndarray:
    name, equals, text = (part.strip() for part in condition.partition("="))
    if not equals:
        raise CellkindError(
            f"'{condition}' is neither a file of cell names nor of the form COLUMN=VALUE, "
            "such as cluster=0,3."
        )
    groups = columns.groups(obs, name, "choosing cells")
    known = pd.Index([*map(as_text, groups.categories)], dtype=object)
    # Tables show a whole float as "1.0", so that spelling is taken too.
    spellings = dict(zip(map(str, groups.categories), known, strict=True))
    spellings |= {name: name for name in known}
    wanted, pieces = [], text.split(",")
    while pieces:
        # A label may hold commas itself, as "T cells, CD4+" does, so the longest one is taken.
        runs = (",".join(pieces[:end]).strip() for end in range(len(pieces), 0, -1))
        value = next((run for run in runs if run in spellings), None)
        if value is None:
            raise CellkindError(
                f"'{name}' has no value '{pieces[0].strip()}'. Its values are: {listing(known)}."
            )
        wanted.append(spellings[value])
        del pieces[: value.count(",") + 1]
    return np.isin(groups.codes, np.flatnonzero(known.isin(wanted)))


def _listed(names: pd.Index, path: str) -> np.ndarray:
    table = read_table(path)
    # R and pandas put a column of row numbers before the names.
    first = (
        "cell" if "cell" in table else max(table, key=lambda key: among(table[key], names).sum())
    )
    # In a plain list of names, what was read as the header is a cell too.
    return columns.cell_mask(names, [first] * (first in names) + table[first].tolist())
