"""Scaling genes, kept as a recipe and never as a dense matrix."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.columns import as_list, made_by
from cellkind.errors import CellkindError, listing
from cellkind.journal import note, step
from cellkind.matrix import Block, Matrix, log_values
from cellkind.matrix.sums import mean_and_variance
from cellkind.matrix.values import sample
from cellkind.preprocess.features import Dense, Features, Scaled
from cellkind.preprocess.regress import design_matrix, regressed
from cellkind.preprocess.sctransform import pearson_residuals

MOST_GENES = 10_000
MOST_VALUES = 200_000_000


@step
def scale(
    cells: AnnData, *, max_value: float = 10.0, regress: str | Sequence[str] | None = None
) -> AnnData:
    """Give PCA each gene's z-score, capped above at `max_value`. `X` is left as it is.

    After `sctransform`, its residuals are centred but neither scaled nor capped again.

    Writes `var`: `scale_mean`, `scale_sd` (of the log values); and `uns["scale"]`.

    Args:
        regress: Columns of `obs` to take out of each gene first, by ordinary least squares.
    """
    if not max_value > 0:
        raise CellkindError(f"The cap on scaled values must be above 0, not {max_value}.")
    names = as_list(regress)
    design_matrix(cells.obs, names)  # PCA does the fit; a bad column should be refused here
    for name in names:
        kind = "a number" if pd.api.types.is_numeric_dtype(cells.obs[name]) else "categories"
        note(f"Regressing out '{name}' as {kind}.")
    mean, variance = mean_and_variance(logs := log_values(cells))
    cells.var["scale_mean"], cells.var["scale_sd"] = mean, np.sqrt(variance)
    cells.uns["scale"] = {"max_value": float(max_value), "of": _fingerprint(logs)}
    if names:
        cells.uns["scale"]["regress"] = names
    return cells


def scaled_values(cells: AnnData, genes: Sequence[str] | None = None) -> pd.DataFrame:
    """What PCA sees of some genes (the variable ones by default), as a cells x genes table."""
    if genes is None:
        chosen = made_by("variable_genes", cells.var, "highly_variable").to_numpy(bool)
    elif len(absent := pd.Index(genes).difference(cells.var_names)):
        raise CellkindError(f"These cells have no gene called {listing(absent, 5)}.")
    else:
        chosen = cells.var_names.isin(genes)
    if not 0 < chosen.sum() <= (most := min(MOST_GENES, MOST_VALUES // cells.n_obs)):
        raise CellkindError(f"Ask for 1 to {most:,} genes at a time, not {chosen.sum():,}.")
    values = features_of(cells, chosen).times(np.eye(chosen.sum()))
    table = pd.DataFrame(values, cells.obs_names, cells.var_names[chosen])
    return table if genes is None else table[list(genes)]


def features_of(cells: AnnData, chosen: np.ndarray) -> Features:
    """The scaled values of some genes (a mask), scaling first if not yet done for these values."""
    settings = cells.uns.get("scale", {})
    max_value, names = settings.get("max_value", 10.0), list(settings.get("regress", ()))
    if "sctransform" in cells.uns:
        return regressed(pearson_residuals(cells, chosen), design_matrix(cells.obs, names), None)
    all_logs = log_values(cells)
    logs = all_logs.genes(chosen)
    if names:
        return regressed(Dense(logs, Block.to_dense), design_matrix(cells.obs, names), max_value)
    if settings.get("of") != _fingerprint(all_logs):
        scale(cells, max_value=max_value)
    genes = cells.var[chosen]
    return Scaled(logs, genes["scale_mean"].to_numpy(), genes["scale_sd"].to_numpy(), max_value)


def _fingerprint(logs: Matrix) -> str:
    """What changes when cells are removed or normalised anew, by cellkind or by the user."""
    return f"{logs.n_cells} cells, {zlib.crc32(sample(logs).load().values.data):08x}"
