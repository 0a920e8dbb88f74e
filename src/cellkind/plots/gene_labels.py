"""What figures and pages call genes, which the cells may name by id or number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cellkind.genes import find_genes, labels_of
from cellkind.genes.names import names_of


class GeneLabels:
    """The label of each gene (see `labels_of`), and the way back from a name to its row."""

    def __init__(self, genes: pd.DataFrame) -> None:
        self._genes, self._names = genes, genes.index.astype(str).tolist()
        self.shown = labels_of(genes).tolist()
        rows = range(len(genes))[::-1]  # backwards, so that the first of equal names wins
        self._row_of = {names[row]: row for names in (self.shown, self._names) for row in rows}

    def at(self, rows: np.ndarray) -> list[str]:
        """The labels of the genes in these rows."""
        return [self.shown[row] for row in rows]

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """The row of each label, or of anything else that `find_genes` knows, or -1."""
        rows = np.array([self._row_of.get(name, -1) for name in names], int)
        if others := np.flatnonzero(rows < 0).tolist():
            rows[others] = find_genes(self._genes, [names[at] for at in others])
        return rows

    def in_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with labels in its column `gene`."""
        label_of = dict(zip(self._names, self.shown, strict=True))
        return table.assign(gene=[label_of.get(name, name) for name in table["gene"].astype(str)])

    def ids(self, rows: np.ndarray) -> list[list[str]]:
        """What else each of these genes can be searched by."""
        ids = names_of(self._genes).ids
        return [sorted({self._names[row], ids[row]} - {self.shown[row], ""}) for row in rows]
