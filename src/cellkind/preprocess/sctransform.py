"""Pearson residuals of a regularised negative-binomial model (Hafemeister and Satija 2019)."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError, counted
from cellkind.jit import kernel
from cellkind.journal import fact, note, step
from cellkind.matrix import Block, Matrix, counts, row_totals
from cellkind.matrix.block import NORMALIZED_TOTAL
from cellkind.matrix.sums import gene_moments
from cellkind.preprocess.features import Dense
from cellkind.preprocess.sctransform_fit import DepthGrid, Model, fit_genes
from cellkind.preprocess.sctransform_smooth import smoothed, spread_evenly
from cellkind.preprocess.variable_genes import mark_top_genes

_MODEL_COLUMNS = [f"sct_{name}" for name in Model._fields]
# PCA gets a tighter clip than the choice of genes does, so that no few cells own a component.
_CELLS_PER_SQUARED_CLIP = 30


@step
def sctransform(
    cells: AnnData,
    *,
    n_genes: int = 2000,
    residuals: bool = True,
    min_cells: int = 5,
    clip: float | None = None,
) -> AnnData:
    """Model counts on depth, mark the genes with the most variance left, and give PCA the rest.

    `X` is left as it is, and the residuals are never stored.

    Writes `var`: `highly_variable`, `highly_variable_rank`, `residual_variance`,
    `sct_intercept`, `sct_slope`, `sct_theta` (NaN for a gene not modelled); `obs["sct_depth"]`;
    and, with `residuals`, `uns["sctransform"]`.

    Args:
        n_genes: How many genes to mark.
        residuals: Whether `pca` takes Pearson residuals. If not, this step only chooses genes.
        min_cells: Model only the genes seen in at least this many cells.
        clip: The largest residual that PCA sees; sqrt(cells / 30) by default, as in Seurat.
    """
    if clip is not None and not clip > 0:
        raise CellkindError(f"The clip on residuals must be above 0, not {clip}.")
    matrix = counts(cells, "sctransform")
    depths = np.maximum(row_totals(matrix), 1)
    # With this as every cell's total, normalising is plain log1p.
    plain_logs = matrix.log_normalized(np.full(cells.n_obs, NORMALIZED_TOTAL))
    detected, log_sums, _ = gene_moments(plain_logs)
    modelled = detected >= max(min_cells, 1)
    if modelled.sum() < 2 or cells.n_obs < 3:
        raise CellkindError(
            f"sctransform needs at least 3 cells, and 2 genes that are seen in {min_cells} cells. "
            "Choose genes by vst instead."
        )
    if not modelled.all():
        rare = counted(np.sum(~modelled), "gene")
        note(f"sctransform leaves out {rare} seen in under {min_cells} cells.")
    fact("genes_modelled", int(modelled.sum()))

    matrix, grid = matrix.genes(modelled), DepthGrid.of(np.log10(depths))
    abundance = np.log10(np.expm1(log_sums[modelled] / cells.n_obs))
    fitted = spread_evenly(abundance)
    model = smoothed(fit_genes(matrix.genes(fitted), grid), abundance[fitted], abundance)
    table = pd.DataFrame(dict(zip(_MODEL_COLUMNS, model, strict=True)), np.flatnonzero(modelled))
    table["residual_variance"] = residual_variance(matrix, model, np.log10(depths))
    table = table.reindex(range(cells.n_vars))

    mark_top_genes(cells, table["residual_variance"].fillna(0).to_numpy(), n_genes)
    for name, values in table.items():
        cells.var[name] = values.to_numpy()
    cells.obs["sct_depth"] = depths
    cells.uns.pop("sctransform", None)
    if residuals:
        default = np.sqrt(cells.n_obs / _CELLS_PER_SQUARED_CLIP)
        cells.uns["sctransform"] = {"clip": float(clip or max(default, 1))}
    return cells


def pearson_residuals(cells: AnnData, genes: np.ndarray) -> Dense:
    """The clipped residuals of some genes (a mask) under the model that `sctransform` stored."""
    stored = cells.var.loc[genes, _MODEL_COLUMNS].to_numpy(np.float32)
    model, modelled = Model(*np.nan_to_num(stored.T, nan=1).copy()), ~np.isnan(stored[:, 0])
    # A clip of 0 silences a gene that has no model.
    clip = (modelled * cells.uns["sctransform"]["clip"]).astype(np.float32)
    return Dense(
        counts(cells, "sctransform").genes(genes),
        partial(_dense_residuals, model=model, clip=clip),
        (np.log10(cells.obs["sct_depth"].to_numpy(np.float32)),),
    )


def residual_variance(matrix: Matrix, model: Model, log_depths: np.ndarray) -> np.ndarray:
    """Each gene's variance of Pearson residuals, clipped at sqrt(cells)."""
    n, grid = matrix.n_cells, DepthGrid.of(log_depths)
    # First as if every count were zero, which depends on depth alone; then what counts change.
    zeros = _residuals(0, model.means(grid.points), model.theta, np.sqrt(n))
    sums, squares = matrix.sum(partial(_changes, model=model, clip=np.sqrt(n)), log_depths).T
    sums, squares = sums + grid.weights @ zeros, squares + grid.weights @ zeros**2
    return np.maximum(squares - sums**2 / n, 0) / (n - 1)


def _dense_residuals(
    block: Block, log_depths: np.ndarray, model: Model, clip: np.ndarray
) -> np.ndarray:
    return _residuals(block.to_dense(), model.means(log_depths), model.theta, clip)


def _residuals(
    observed: np.ndarray | int, means: np.ndarray, theta: np.ndarray, clip: np.ndarray
) -> np.ndarray:
    """Overwrites `means`."""
    sd = means / theta
    sd += 1
    sd *= means
    residuals = np.subtract(observed, means, out=means)
    residuals /= np.sqrt(sd, out=sd)
    return np.clip(residuals, -clip, clip, out=residuals)


@kernel
def _changes(block: Block, log_depths: np.ndarray, model: Model, clip: float) -> np.ndarray:
    """Per gene, what the non-zero counts add to the sum of residuals and of their squares."""
    changes = np.zeros((block.n_genes, 2))
    intercept, slope, theta = model
    for cell in range(len(log_depths)):
        for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
            gene = np.uint32(block.genes[entry])
            mean = np.exp(intercept[gene] + slope[gene] * log_depths[cell])
            per_sd = np.sqrt(theta[gene] / (mean * (theta[gene] + mean)))
            residual = max(min((block.values[entry] - mean) * per_sd, clip), -clip)
            of_zero = max(-mean * per_sd, -clip)
            changes[gene, 0] += residual - of_zero
            changes[gene, 1] += residual * residual - of_zero * of_zero
    return changes
