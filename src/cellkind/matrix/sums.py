"""The sums over a matrix that many steps need."""

import numpy as np

from cellkind.jit import kernel
from cellkind.matrix.block import Block
from cellkind.matrix.blocked import Matrix


def row_totals(matrix: Matrix) -> np.ndarray:
    """Each cell's total."""
    return matrix.collect(block_totals) if matrix.known_sums is None else matrix.known_sums.copy()


def group_sums(matrix: Matrix, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Groups x genes sums. A cell with code -1 is in no group."""
    sums = np.zeros((n_groups, matrix.n_genes))
    for present, part in matrix.map(_sums_of_groups_present, np.asarray(codes), size=4096):
        sums[present] += part
    return sums


def gene_moments(matrix: Matrix) -> np.ndarray:
    """Rows of each gene's detecting cells, sum and sum of squares."""
    wider, columns = matrix.unselected()
    return wider.sum(_gene_moments)[columns].T


def mean_and_variance(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean and variance (n - 1); the variance of a constant gene is exactly 0."""
    _, sums, squares = gene_moments(matrix)
    return mean_and_variance_from(sums, squares, matrix.n_cells)


def mean_and_variance_from(
    sums: np.ndarray, squares: np.ndarray, n_cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """`mean_and_variance`, from each gene's sum and sum of squares."""
    spread = squares - sums**2 / n_cells
    spread[spread <= squares * 1e-12] = 0
    return sums / n_cells, spread / max(n_cells - 1, 1)


def _sums_of_groups_present(block: Block, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    present = np.unique(codes[codes >= 0])
    rows = np.where(codes >= 0, np.searchsorted(present, codes), -1)
    return present, add_rows(block, rows, len(present))


@kernel
def add_rows(block: Block, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Each cell added to its row of a dense table, unless that row is -1."""
    sums = np.zeros((n_rows, block.n_genes))
    for cell in range(len(rows)):
        if rows[cell] >= 0:
            row = sums[rows[cell]]
            for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
                row[np.uint32(block.genes[entry])] += block.values[entry]
    return sums


@kernel(fastmath={"reassoc"})
def block_totals(block: Block) -> np.ndarray:
    """Each cell's total, in float64."""
    totals = np.zeros(len(block.indptr) - 1)
    for cell in range(len(totals)):
        total = 0.0
        for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
            total += block.values[entry]
        totals[cell] = total
    return totals


@kernel
def total_of(block: Block, wanted: np.ndarray) -> np.ndarray:
    """Each cell's total over a few genes, given in rising order."""
    totals = np.zeros(len(block.indptr) - 1)
    for cell in range(len(totals)):
        low, end = block.indptr[cell], block.indptr[cell + 1]
        for gene in wanted:
            high = end
            while low < high:
                middle = (low + high) >> 1
                if block.genes[middle] < gene:
                    low = middle + 1
                else:
                    high = middle
            if low < end and block.genes[low] == gene:
                totals[cell] += block.values[low]
    return totals


@kernel
def _gene_moments(block: Block) -> np.ndarray:
    moments = np.zeros((block.n_genes, 3))
    for entry in range(len(block.genes)):
        gene, value = np.uint32(block.genes[entry]), np.float64(block.values[entry])
        moments[gene, 0] += 1
        moments[gene, 1] += value
        moments[gene, 2] += value * value
    return moments
