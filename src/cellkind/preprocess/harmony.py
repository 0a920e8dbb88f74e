"""Correcting principal components for batches, with the harmonypy package."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind import columns
from cellkind.errors import CellkindError, counted
from cellkind.journal import note, step
from cellkind.parallel import thread_count

MOST_BATCHES = 5000
_CELLS_PER_CLUSTER, _MOST_CLUSTERS = 30, 100


@step
def harmony(
    cells: AnnData,
    batch: str | Sequence[str],
    *,
    pcs: int | None = None,
    theta: float = 2.0,
    seed: int = 0,
) -> AnnData:
    """Move the cells of each batch towards similar cells of the others (Korsunsky et al. 2019).

    Neighbours, clusters and embeddings then use the corrected components. Labels and marker tests
    read expression values, which stay as they are.

    Writes `obsm["X_pca_harmony"]`.

    Args:
        batch: One or more columns of `obs`.
        pcs: Correct and keep only this many components; all by default.
        theta: How hard to push for mixed batches.
    """
    batches = check_batches(cells.obs, batch)
    if not 0 <= theta < np.inf or not 0 <= seed < 2**31 or (pcs is not None and pcs < 2):
        raise CellkindError(
            "Harmony needs at least 2 components, a theta of 0 or more and a seed from 0 to "
            f"{2**31 - 1}, not {pcs}, {theta} and {seed}."
        )
    points = np.asarray(columns.made_by("pca", cells.obsm, "X_pca"))[:, :pcs]
    cells.obsm.pop("X_pca_harmony", None)
    if not batches:
        note("All cells are of one batch, so Harmony has nothing to correct.")
        return cells

    from harmonypy import run_harmony

    corrected = run_harmony(
        points.T,  # components x cells is the layout that it assumes for a square matrix
        batches,
        list(batches),
        theta=theta,
        nclust=int(np.clip(round(cells.n_obs / _CELLS_PER_CLUSTER), 2, _MOST_CLUSTERS)),
        random_state=seed,
        ncores=thread_count(),
        verbose=False,
    ).Z_corr
    cells.obsm["X_pca_harmony"] = np.ascontiguousarray(corrected, np.float32)
    return cells


def check_batches(obs: pd.DataFrame, batch: str | Sequence[str]) -> dict[str, np.ndarray]:
    """The codes of the columns that hold several batches, or the reason Harmony cannot run.

    It is quick, so that a pipeline can call it before its slow steps.
    """
    if find_spec("harmonypy") is None:
        raise CellkindError(
            "Batch correction needs harmonypy, which is installed separately because it is under "
            "the GPL. Install cellkind's 'batch' extra, or: pip install 'harmonypy>=2.1'"
        )
    batches = {}
    for name in columns.as_list(batch):
        groups = columns.groups(obs, name, "batches")
        if missing := int(np.sum(groups.codes < 0)):
            raise CellkindError(
                f"'{name}' has no value for {counted(missing, 'cell')}. Give each a batch."
            )
        if len(groups.categories) > (most := min(MOST_BATCHES, len(obs) // 2)):
            raise CellkindError(
                f"'{name}' has {len(groups.categories):,} values, but these cells allow at most "
                f"{most:,} batches. Name a column that puts the cells into groups."
            )
        if len(groups.categories) > 1:
            batches[name] = groups.codes
    return batches
