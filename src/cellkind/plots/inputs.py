"""Fetching and checking what a figure is asked to show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from cellkind import columns
from cellkind.errors import CellkindError, listing
from cellkind.matrix import Matrix, log_values
from cellkind.plots.gene_labels import GeneLabels
from cellkind.plots.palette import UNKNOWN_COLOR, colors_for

MOST_NAMES = 300
MOST_PANELS = 24


class Groups(NamedTuple):
    """A column's labels with their colours, "unknown" last, and each cell's place among them."""

    colors: dict[str, str]
    codes: np.ndarray  # -1 for a cell with no label

    @property
    def names(self) -> list[str]:
        return list(self.colors)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.colors))

    def members(self) -> list[np.ndarray]:
        """The positions of each label's cells."""
        order = np.argsort(self.codes, kind="stable")[np.sum(self.codes < 0) :]
        return np.split(order, np.cumsum(self.sizes)[:-1])


def groups_of(cells: AnnData, column: str) -> Groups:
    """The labels in a column of `obs`."""
    labels = columns.groups(cells.obs, str(column), "this plot")
    at_most(len(labels.categories), MOST_NAMES, f"labels in '{column}'")
    colors = colors_for(cells, column)
    names = sorted(colors, key=lambda name: colors[name] == UNKNOWN_COLOR)
    places = np.array([*(names.index(str(label)) for label in labels.categories), -1], np.int16)
    return Groups({name: colors[name] for name in names}, places[labels.codes])


def gene_values(cells: AnnData, names: Sequence[str]) -> tuple[Matrix, list[str]]:
    """The log values of the named genes, each once, and their labels."""
    labels = GeneLabels(cells.var)
    rows = labels.rows(names)
    if np.any(rows < 0):
        absent = listing(name for name, row in zip(names, rows, strict=True) if row < 0)
        raise CellkindError(
            f"These cells have no gene {absent}. Their genes are like {listing(labels.shown, 3)}"
        )
    rows = np.array(list(dict.fromkeys(rows)))
    return log_values(cells).genes(rows), labels.at(rows)


def at_most(count: int, most: int, what: str) -> None:
    if not 0 < count <= most:
        raise CellkindError(f"A plot can show 1 to {most} {what}, and there are {count:,}.")
