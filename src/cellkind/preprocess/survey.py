"""QC's one pass over the counts: which genes stay, and each cell's measures over those."""

from functools import partial

import numpy as np

from cellkind.jit import kernel
from cellkind.matrix import Block, Matrix
from cellkind.matrix.block import stacked, with_entries
from cellkind.matrix.sums import block_totals, total_of


def survey(
    matrix: Matrix, mitochondrial: np.ndarray, *, is_log: bool, min_cells: int, least_genes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The genes that stay, and rows of each cell's total, genes and mitochondrial total.

    A gene stays if it is seen in `min_cells` of the cells that have `least_genes` genes.
    Cells are measured over all genes. The few entries of genes that are still rare are put by, and
    those of the genes that stay rare are taken off at the end.
    """
    measure = partial(_measure, mt=np.flatnonzero(mitochondrial).astype(np.int32), is_log=is_log)
    if min_cells <= 0:
        return np.ones(matrix.n_genes, bool), matrix.collect(measure).T
    seen, measures, rare = np.zeros(matrix.n_genes, np.int64), [], []
    of_block = partial(_survey, measure=measure, min_cells=min_cells, least_genes=least_genes)
    for more, measured, entries in matrix.map(of_block):
        seen += more
        measures.append(measured)
        rare.append(with_entries(entries, np.flatnonzero(seen[entries.genes] < min_cells)))
    entries = stacked(rare)
    dropped = with_entries(entries, np.flatnonzero(seen[entries.genes] < min_cells))
    left = (np.concatenate(measures) - measure(dropped)).clip(0)
    left[left[:, 1] == 0] = 0  # exactly, whatever fractions rounded to
    return seen >= min_cells, left.T


def _measure(block: Block, mt: np.ndarray, is_log: bool) -> np.ndarray:
    if is_log:
        block = block._replace(values=np.expm1(block.values))
    return np.column_stack([block_totals(block), np.diff(block.indptr), total_of(block, mt)])


def _survey(
    block: Block, measure: partial[np.ndarray], min_cells: int, least_genes: int
) -> tuple[np.ndarray, np.ndarray, Block]:
    seen, rare = np.zeros(block.n_genes, np.uint16), np.empty(len(block.genes), np.uint32)
    found = _count_cells(block, int(min_cells), int(least_genes), seen, rare)
    return seen, measure(block), with_entries(block, rare[:found])


@kernel(_nrt=False)
def _count_cells(
    block: Block, min_cells: int, least_genes: int, seen: np.ndarray, rare: np.ndarray
) -> int:
    """Count each gene's cells, and list the entries of the genes with under `min_cells`."""
    found = 0
    for cell in range(len(block.indptr) - 1):
        start, stop = block.indptr[cell], block.indptr[cell + 1]
        counts = stop - start >= least_genes
        for entry in range(np.uint64(start), np.uint64(stop)):
            gene = np.uint32(block.genes[entry])
            seen[gene] = so_far = seen[gene] + counts
            rare[np.uint64(found)] = entry
            found += so_far < min_cells
    kept = 0
    for entry in rare[:found]:
        rare[kept] = entry
        kept += seen[block.genes[entry]] < min_cells
    return kept
