"""How high the genes of a set rank in each cell."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.annotation.singler.ranks import sort_cells
from cellkind.errors import CellkindError, whole_number
from cellkind.io.tables import storable_names
from cellkind.jit import kernel
from cellkind.journal import fact, step
from cellkind.matrix import Block, find_values
from cellkind.matrix.values import with_all_genes
from cellkind.study.gene_sets import GeneSets, locate, named_sets

MOST_SCORES = 200_000_000
_LARGEST_TALLIED = 50_000


@step
def score_gene_sets(
    cells: AnnData, gene_sets: GeneSets, *, name: str = "genes", max_rank: int = 1500
) -> AnnData:
    """Score each cell from 0 (no gene of the set detected) to 1 (they are its top genes).

    This is the U statistic of UCell (Andreatta and Carmona 2021). A cell's score depends neither
    on the other cells nor on how the values were normalised.

    Writes `obs["score_<set>"]` for each set, with "_" for any "/" in its name.

    Args:
        gene_sets: Gene names; a dictionary of such lists; a GMT file; or a file of names.
        name: What to call a bare list of genes.
        max_rank: A gene that ranks this low in a cell counts as undetected.
    """
    whole_number(max_rank, "--max-rank", 2)
    found = find_values(with_all_genes(cells))
    sets = locate(named_sets(gene_sets, name), found.genes)
    if len(sets) * cells.n_obs > MOST_SCORES:
        raise CellkindError(
            f"{len(sets):,} gene sets are too many for {cells.n_obs:,} cells. "
            f"Give at most {MOST_SCORES // cells.n_obs:,} at a time."
        )
    members = membership(list(sets.values()), found.matrix.n_genes)
    scores = found.matrix.collect(partial(rank_scores, members=members, max_rank=max_rank))
    names = storable_names(f"score_{each}" for each in sets)
    table = pd.DataFrame(scores, cells.obs_names, names)
    cells.obs = pd.concat([cells.obs.drop(columns=names, errors="ignore"), table], axis=1)
    fact("scores", list(names))
    return cells


def membership(sets: Sequence[np.ndarray], n_genes: int) -> sparse.csr_matrix:
    """Genes x sets, with a 1 for each of a set's rows."""
    starts = np.cumsum([0, *map(len, sets)])
    marks = (np.ones(starts[-1]), np.concatenate(sets), starts)
    return sparse.csc_matrix(marks, shape=(n_genes, len(sets))).tocsr()


def rank_scores(block: Block, members: sparse.csr_matrix, max_rank: int) -> np.ndarray:
    """Cells x sets: the lead of a set's genes over `max_rank`, as a share of the most possible."""
    sizes = np.minimum(members.getnnz(axis=0), max_rank)
    best = sizes * float(max_rank) - sizes * (sizes + 1.0) / 2
    leads = np.zeros((block.n_cells, len(sizes)))
    starts, sets = members.indptr.astype(np.uint32), members.indices.astype(np.uint32)
    _add_leads(block, _levels(block), starts, sets, float(max_rank), leads)
    return (leads / best).astype(np.float32)


def _levels(block: Block) -> np.ndarray:
    """Small whole numbers that rank within each cell as the values do: counts, usually."""
    whole = np.empty(len(block.values), np.uint32)
    if _are_small_counts(block.values, whole):
        return whole
    every = np.arange(block.n_genes, dtype=np.int32)
    cells = sort_cells(block, every, np.ones(block.n_genes, np.float32))
    firsts = np.repeat(cells.tie_starts[:-1], np.diff(block.indptr))
    return (np.argsort(cells.rising)[firsts + cells.ties[: len(firsts)]] - firsts).astype(np.uint32)


@kernel
def _are_small_counts(values: np.ndarray, whole: np.ndarray) -> bool:
    """Also writes them to `whole`. No early exit, so that the loop vectorises."""
    equal = True
    for entry in range(len(values)):
        count = np.int32(min(values[entry], np.float32(_LARGEST_TALLIED)))
        whole[entry] = count
        equal &= bool(np.float32(count) == values[entry])
    return equal


@kernel
def _add_leads(
    block: Block,
    levels: np.ndarray,
    starts: np.ndarray,
    sets: np.ndarray,
    max_rank: float,
    leads: np.ndarray,
) -> None:
    """Add each gene's lead over `max_rank` to the sets `sets[starts[gene] : starts[gene + 1]]`."""
    tally = np.zeros(max(_LARGEST_TALLIED, block.n_genes) + 1, np.int64)
    lead_at = np.zeros(len(tally))
    for cell in range(len(leads)):
        first, end = np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])
        for entry in range(first, end):
            tally[levels[entry]] += 1
        level, above = 0, block.indptr[cell + 1] - block.indptr[cell]
        while above:
            above -= tally[level]
            lead_at[level] = max(max_rank - above - (tally[level] + 1) / 2, 0.0)
            tally[level] = 0
            level += 1
        for entry in range(first, end):
            gene = np.uint32(block.genes[entry])
            for member in range(starts[gene], starts[gene + np.uint32(1)]):
                leads[cell, sets[member]] += lead_at[levels[entry]]
