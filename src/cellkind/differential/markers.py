"""Wilcoxon tests between groups of cells, with Seurat's fold changes and filters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import ndtr

from cellkind import columns
from cellkind.differential.ranks import RankSums, rank_sums
from cellkind.errors import CellkindError, counted, listing
from cellkind.journal import describes, note, spare_name, step
from cellkind.matrix import Block, log_values
from cellkind.matrix.sums import add_rows
from cellkind.matrix.values import with_all_genes

FEWEST_CELLS = 3
MOST_GROUPS = 2000
_LARGEST_MARKER_P = 0.01
_ROUNDING = 0.01  # far more than float32 can move a fold change
_DEFAULT_FILTERS = {"seurat4": (0.25, 0.1), "seurat5": (0.1, 0.01)}


@step
def markers(
    cells: AnnData,
    *,
    groups: str = "cluster",
    fold_change: str = "seurat4",
    min_fold_change: float | None = None,
    min_detected: float | None = None,
) -> AnnData:
    """Test each group against all other cells, and keep the genes with p < 0.01.

    Args:
        groups: The column of `obs` that holds the groups.
        fold_change: "seurat4", or "seurat5", which can get the sign wrong for weak genes.
        min_fold_change: The least absolute log2 fold change; by default that version's.
        min_detected: The least share of cells with the gene on one side; likewise.

    Writes `uns["markers"]`: `cluster`, `gene`, `log2_fold_change`, `pct_in`, `pct_out`, `p_value`
    and `p_adjusted` (Bonferroni). In each group the raised genes come first, the surest on top.
    """
    rules = _Rules.of(fold_change, min_fold_change, min_detected)
    grouping = columns.groups(cells.obs, groups, "the groups to find markers of")
    names = grouping.categories.astype(str)
    if len(names) > MOST_GROUPS:
        raise CellkindError(f"'{groups}' has {len(names):,} groups; the limit is {MOST_GROUPS:,}.")
    codes = np.where(grouping.codes < 0, len(names), grouping.codes.astype(np.int64))
    sizes = np.bincount(codes, minlength=len(names) + 1)
    testable = np.minimum(sizes, cells.n_obs - sizes)[:-1] >= FEWEST_CELLS
    if len(names) == 1 and not sizes[-1]:
        note(f"No markers: all cells are in one {groups}, so there is nothing to compare it with.")
    elif not testable.all():
        note(
            f"No markers for {groups} {listing(names[~testable])}: "
            f"a test needs {FEWEST_CELLS} cells on each side."
        )
    whole = with_all_genes(cells)
    sums = rank_sums(log_values(whole), codes, len(sizes))
    totals = sums.detected.sum(axis=1), sums.unlogged.sum(axis=1)
    tables = [_NO_MARKERS]
    for group in np.flatnonzero(testable).tolist():
        table = _adjusted(_test(sums, totals, sizes, group, whole.var_names, rules), whole.n_vars)
        tables.append(table[table["p_value"] < _LARGEST_MARKER_P].assign(cluster=names[group]))
    found = pd.concat(tables[1:] or tables, ignore_index=True)[_NO_MARKERS.columns]
    found["cluster"] = pd.Categorical(found["cluster"], categories=names)
    if "markers" in cells.uns and not _is_marker_table(cells.uns["markers"]):
        spare = spare_name("markers", cells.uns)
        cells.uns[spare] = cells.uns["markers"]
        note(f"The uns['markers'] that the cells came with is kept as uns['{spare}'].")
    cells.uns["markers"] = found.astype({"gene": "category"})
    describes("markers", groups)
    return cells


def compare(
    cells: AnnData,
    first: Any,
    second: Any = None,
    *,
    fold_change: str = "seurat4",
    min_fold_change: float | None = None,
    min_detected: float | None = None,
) -> pd.DataFrame:
    """Test one set of cells against another, or against all the rest.

    A set is a mask, positions or cell names. Options and columns are those of `markers`, with
    `first` as "in", and no gene is left out for its p-value.
    """
    rules = _Rules.of(fold_change, min_fold_change, min_detected)
    inside = columns.cell_mask(cells.obs_names, first)
    outside = ~inside if second is None else columns.cell_mask(cells.obs_names, second)
    if (both := int(np.sum(inside & outside))) > 0:
        raise CellkindError(
            f"The two sets share {counted(both, 'cell')}. A cell can be on one side only."
        )
    sizes = np.array([inside.sum(), outside.sum()])
    if sizes.min() < FEWEST_CELLS:
        raise CellkindError(
            f"Each side needs {FEWEST_CELLS} cells; they have {sizes[0]:,} and {sizes[1]:,}."
        )
    either, whole = inside | outside, with_all_genes(cells)
    logs, sides = log_values(whole).cells(either), outside[either].astype(np.int64)
    # Ranking is the slow part, so genes that clearly fail the fold-change filter are spared it.
    change = np.abs(np.subtract(*map(rules.level, logs.sum(_unlogged_sums, sides), sizes)))
    hopeful = change >= min(rules.min_fold_change - _ROUNDING, change.max())
    sums = rank_sums(logs.genes(hopeful), sides, 2)
    totals = sums.detected.sum(axis=1), sums.unlogged.sum(axis=1)
    return _adjusted(_test(sums, totals, sizes, 0, whole.var_names[hopeful], rules), whole.n_vars)


def _is_marker_table(value: object) -> bool:
    return isinstance(value, pd.DataFrame) and value.columns.equals(_NO_MARKERS.columns)


def _unlogged_sums(block: Block, sides: np.ndarray) -> np.ndarray:
    return add_rows(block._replace(values=np.exp(block.values) - 1), sides, 2)


def _adjusted(table: pd.DataFrame, n_tests: int) -> pd.DataFrame:
    return table.assign(p_adjusted=np.minimum(table["p_value"] * n_tests, 1))


_NO_MARKERS = pd.DataFrame(
    {
        **dict.fromkeys(["cluster", "gene"], np.empty(0, str)),
        **dict.fromkeys(["log2_fold_change", "pct_in", "pct_out"], np.empty(0)),
        **dict.fromkeys(["p_value", "p_adjusted"], np.empty(0)),
    }
)


@dataclass(frozen=True)
class _Rules:
    fold_change: str
    min_fold_change: float
    min_detected: float

    @classmethod
    def of(cls, name: str, min_fold_change: float | None, min_detected: float | None) -> "_Rules":
        if name not in _DEFAULT_FILTERS:
            raise CellkindError(f"A fold change is 'seurat4' or 'seurat5', not '{name}'.")
        usual_fold_change, usual_detected = _DEFAULT_FILTERS[name]
        return cls(
            name,
            usual_fold_change if min_fold_change is None else min_fold_change,
            usual_detected if min_detected is None else min_detected,
        )

    def level(self, unlogged: np.ndarray, n_cells: int) -> np.ndarray:
        pseudocount = 1 if self.fold_change == "seurat4" else 1 / n_cells
        return np.log2(unlogged / n_cells + pseudocount)


def _test(
    sums: RankSums,
    totals: tuple[np.ndarray, np.ndarray],
    sizes: np.ndarray,
    group: int,
    genes: pd.Index,
    rules: _Rules,
) -> pd.DataFrame:
    n, n_in = int(sizes.sum()), int(sizes[group])
    n_out = n - n_in
    detected, unlogged = sums.detected[:, group], sums.unlogged[:, group]
    pct_in, pct_out = _rounded(detected / n_in), _rounded((totals[0] - detected) / n_out)
    change = rules.level(unlogged, n_in) - rules.level((totals[1] - unlogged).clip(0), n_out)
    kept = np.flatnonzero(
        (np.maximum(pct_in, pct_out) >= rules.min_detected)
        & (np.abs(change) >= rules.min_fold_change)
    )

    excess = np.abs(sums.ranks[kept, group] - n_in * (n + 1) / 2)
    variance = n_in * n_out / 12 * (n + 1 - sums.ties[kept] / n / (n - 1))
    z = (excess - 0.5).clip(0) / np.sqrt(variance.clip(1e-12))
    # Sorted by z, since the p-values of strong markers all underflow to 0.
    order = np.lexsort((-z, change[kept] <= 0))
    kept, p_value = kept[order], 2 * ndtr(-z[order])
    return pd.DataFrame(
        {
            "gene": np.asarray(genes[kept], object),
            "log2_fold_change": change[kept],
            "pct_in": pct_in[kept],
            "pct_out": pct_out[kept],
            "p_value": p_value,
        }
    )


def _rounded(shares: np.ndarray) -> np.ndarray:
    """To three decimals as in R, where a half goes to the nearer float and only then to even."""
    floor = np.floor(shares * 1000)
    below, above = shares - floor / 1000, (floor + 1) / 1000 - shares
    return (floor + ((above < below) | ((above == below) & (floor % 2 == 1)))) / 1000
