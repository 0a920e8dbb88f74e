"""Choosing the genes that vary most between cells."""

import numpy as np
from anndata import AnnData
from skmisc.loess import loess

from cellkind.errors import CellkindError
from cellkind.journal import note, step
from cellkind.matrix import find_values, log_values
from cellkind.matrix.sums import mean_and_variance
from cellkind.matrix.values import on_var_genes
from cellkind.preprocess.standardized import Spread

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
    if method == "vst":
        spread = Spread.of(on_var_genes(cells, found))
        cells.var["mean"], cells.var["variance"] = spread.mean, spread.variance
        cells.var["variance_expected"] = expected = _expected_variance(spread.mean, spread.variance)
        cells.var["variance_standardized"] = score = spread.standardized_variance(expected)
    else:
        cells.var["mean"], score = mean_and_variance(log_values(cells))
        cells.var["variance"] = score
        cells.var = cells.var.drop(
            columns=["variance_expected", "variance_standardized"], errors="ignore"
        )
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
