"""Counts summed per sample and cell type, for tests that take samples as the replicates."""

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from cellkind.errors import CellkindError, counted
from cellkind.journal import note, step
from cellkind.matrix import counts, group_sums
from cellkind.matrix.values import with_all_genes
from cellkind.study.proportions import pair_codes

LARGEST_SUMS = 200_000_000


@step
def pseudobulk(
    cells: AnnData, *, by: str = "sample", groups: str = "cell_type", min_cells: int = 1
) -> AnnData:
    """Sum the counts of each group in each sample, into a new AnnData with a row for each pair.

    Its `X` holds whole numbers. Its `obs` has `by`, `groups`, `n_cells` and every column that has
    one value per sample, such as a sample sheet's condition.

    Args:
        by: The column of `obs` that names the replicates.
        groups: The column of `obs` that names the types.
        min_cells: Leave out a pair with fewer cells than this.
    """
    source = with_all_genes(cells, needs_counts=True)
    matrix = counts(source, "Summing per sample")
    codes, samples, types = pair_codes(cells.obs, by, groups)
    pairs, first_cells, sizes = np.unique(codes, return_index=True, return_counts=True)
    kept = (pairs >= 0) & (sizes >= min_cells)
    if not kept.any():
        raise CellkindError(
            f"No pair of '{by}' and '{groups}' has {min_cells} cells. Lower --min-cells."
        )
    if kept.sum() * matrix.n_genes > LARGEST_SUMS:
        raise CellkindError(
            f"'{by}' and '{groups}' make {kept.sum():,} pairs, but with these genes the limit is "
            f"{LARGEST_SUMS // matrix.n_genes:,}. Use coarser groups, or raise --min-cells."
        )
    if small := np.sum((pairs >= 0) & ~kept):
        note(f"Left out {counted(small, 'sum')} of fewer than {min_cells} cells (--min-cells).")
    pairs = pairs[kept]
    sums = group_sums(matrix, pd.Index(pairs).get_indexer(codes), len(pairs))
    whole = np.rint(sums).astype(np.int64)
    if not np.array_equal(whole, sums):
        note("The values are not whole numbers, so their sums were rounded, as DESeq2 needs.")

    described = dict.fromkeys([by, groups, *_sample_columns(cells.obs, by)])
    obs = cells.obs[list(described)].iloc[first_cells[kept]].assign(n_cells=sizes[kept])
    names = [f"{samples[pair // len(types)]}_{types[pair % len(types)]}" for pair in pairs]
    obs.index = make_index_unique(pd.Index(names))
    return AnnData(whole, obs=obs, var=source.var.filter(["gene_ids"]))


def _sample_columns(obs: pd.DataFrame, by: str) -> list[str]:
    """The columns that have the same value in all cells of a sample."""
    _, first_cells, sample = np.unique(
        pd.factorize(obs[by])[0], return_index=True, return_inverse=True
    )
    values = {name: obs[name].reset_index(drop=True) for name in obs.columns}
    return [
        name
        for name, column in values.items()
        if column.notna().any()
        and column.equals(column.take(first_cells[sample]).reset_index(drop=True))
    ]
