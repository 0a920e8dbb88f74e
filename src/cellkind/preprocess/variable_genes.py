"""Choosing the genes that vary most between cells."""

from functools import partial

import numpy as np
from anndata import AnnData
from skmisc.loess import loess

from cellkind.errors import CellkindError
from cellkind.jit import kernel
from cellkind.journal import note, step
from cellkind.matrix import Block, Matrix, find_values, log_values
from cellkind.matrix.sums import mean_and_variance
from cellkind.matrix.values import on_var_genes

_SPAN = 0.3
_FEWEST_MEANS_FOR_LOESS = 20
# Scores that are equal on paper differ in their last bits; gene order decides between them.
_SCORE_DECIMALS = 10


@step
def variable_genes(cells: AnnData, *, n_genes: int = 2000, method: str = "vst") -> AnnData:
    """Mark the most variable genes, by Seurat's "vst" or by the "variance" of log values.

    Writes `var`: `highly_variable`, `highly_variable_rank` (from 0), `mean`, `variance`, and for
    vst `variance_expected` and `variance_standardized`.
    """
    if method not in ("vst", "variance"):
        raise CellkindError(f"Variable genes are chosen by 'vst' or 'variance', not '{method}'.")
    found = find_values(cells)
    if method == "vst" and found.kind == "log":
        note("vst needs counts, so genes are chosen by the variance of the log values.")
        method = "variance"
    matrix = on_var_genes(cells, found) if method == "vst" else log_values(cells)
    mean, variance = mean_and_variance(matrix)
    cells.var["mean"], cells.var["variance"] = mean, variance
    if method == "vst":
        cells.var["variance_expected"] = expected = _expected_variance(mean, variance)
        score = _standardized_variance(matrix, mean, variance, expected)
        cells.var["variance_standardized"] = score
    else:
        cells.var = cells.var.drop(
            columns=["variance_expected", "variance_standardized"], errors="ignore"
        )
        score = variance
    mark_top_genes(cells, score, n_genes)
    return cells


def mark_top_genes(cells: AnnData, score: np.ndarray, n_genes: int) -> None:
    """Write `highly_variable` and its rank for the genes with the highest positive scores."""
    if n_genes < 2:
        raise CellkindError(f"At least 2 variable genes are needed, not {n_genes}.")
    n_varying = int(np.sum(score > 0))
    if n_varying < 2:
        raise CellkindError("Fewer than 2 genes vary between these cells; nothing can be compared.")
    if n_varying < n_genes:
        note(f"Only {n_varying:,} genes vary, so all of them count as variable.")
    top = np.argsort(-np.round(score, _SCORE_DECIMALS), kind="stable")[: min(n_genes, n_varying)]
    rank = np.full(len(score), np.nan, np.float32)
    rank[top] = np.arange(len(top))
    cells.var["highly_variable"], cells.var["highly_variable_rank"] = ~np.isnan(rank), rank


def _expected_variance(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    varies = variance > 0
    expected = np.zeros(len(mean))
    if varies.any():
        expected[varies] = 10 ** _trend(np.log10(mean[varies]), np.log10(variance[varies]))
    return expected


def _trend(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Loess, with a wider span where so many genes share a mean that a narrow one is singular."""
    distinct = len(np.unique(x))
    for span in (_SPAN, 0.5, 0.75, 1.0) if distinct >= _FEWEST_MEANS_FOR_LOESS else ():
        model = loess(x, y, span=span, degree=2, trace_hat="approximate")
        try:
            model.fit()
        except ValueError:
            continue
        if span != _SPAN:
            note(f"Many genes share one mean, so the variance trend has span {span}, not {_SPAN}.")
        return np.array(model.outputs.fitted_values)
    note("The genes' means are too few for loess, so the variance trend is a straight line.")
    line = np.vander(x, min(distinct, 2))
    return line @ np.linalg.lstsq(line, y)[0]


def _standardized_variance(
    counts: Matrix, mean: np.ndarray, variance: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """The variance over the expected one, with z-scores capped above at sqrt(cells)."""
    n = counts.n_cells
    wider, columns = counts.unselected()
    caps = np.full(wider.n_genes, np.inf, np.float32)
    caps[columns] = np.where(expected > 0, mean + np.sqrt(expected * n), np.inf)
    # Very few values pass the cap, so their excess is taken off the sum of squares.
    genes, values = np.hstack(list(wider.map(partial(_entries_from, least=caps))))
    genes = np.searchsorted(columns, genes)
    excess = ((values - mean[genes]) ** 2 - expected[genes] * n).clip(0)
    squares = variance * (n - 1) - np.bincount(genes, excess, len(mean))
    return np.divide(squares, expected * (n - 1), out=np.zeros(len(mean)), where=expected > 0)


def _entries_from(block: Block, least: np.ndarray) -> np.ndarray:
    entries = _reaching(block, least)
    return np.array([block.genes[entries], block.values[entries]], np.float64)


@kernel
def _reaching(block: Block, least: np.ndarray) -> np.ndarray:
    entries, found = np.empty(len(block.genes), np.int64), 0
    for entry in range(len(block.genes)):
        if block.values[entry] >= least[np.uint32(block.genes[entry])]:
            entries[found] = entry
            found += 1
    return entries[:found]
