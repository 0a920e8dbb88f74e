"""The cross-product of a sparse block with itself.

Genes are taken in a given order, 32 at a time, as a dense panel. Each later gene then adds up the
panel's rows of just the cells that have it. With the commonest genes first, few rows are added.
"""

import numpy as np

from cellkind.jit import kernel
from cellkind.lanes import WIDTH, aligned_zeros, floats, full, load, multiply_add, store
from cellkind.matrix import Block
from cellkind.matrix.block import cell_range
from cellkind.matrix.by_gene import by_gene
from cellkind.parallel import ranges

_PANEL_CELLS = 2048  # so that a panel stays in the cache


def panel_products(block: Block, order: np.ndarray) -> np.ndarray:
    """Products of panels with genes, each followed by the panel's sums. Those of blocks add up."""
    sums = aligned_zeros((_rows_per_panel(len(order)).sum(), WIDTH), np.float64)
    for start, stop in ranges(block.n_cells, _PANEL_CELLS):
        cells = np.arange(stop - start, dtype=np.uint16)
        panel = aligned_zeros((len(cells), WIDTH), np.float32)
        _add_products(*by_gene(cell_range(block, start, stop), cells), order, panel, sums)
    return sums


def standardized(
    sums: np.ndarray, order: np.ndarray, n_cells: int, mean: np.ndarray, factor: np.ndarray
) -> np.ndarray:
    """The upper triangle of Z'Z for Z = (values - mean) x factor, in the genes' own order."""
    last_rows = np.cumsum(_rows_per_panel(len(order))) - 1
    totals = sums[last_rows].ravel()[np.argsort(order)]
    product = np.zeros((len(order), len(order)))
    _unpack(sums, order, mean, totals - n_cells * mean / 2, factor, product)
    return product


def _rows_per_panel(n_genes: int) -> np.ndarray:
    return np.arange(n_genes, 0, -WIDTH) + 1


@kernel(_nrt=False)
def _add_products(
    pointer: np.ndarray, entries: np.ndarray, order: np.ndarray, panel: np.ndarray, sums: np.ndarray
) -> None:
    row = 0
    for first in range(0, len(order), WIDTH):
        last_row = row + len(order) - first
        for cell in range(len(panel)):
            store(panel, cell, full(np.float32(0)))
        for lane in range(min(WIDTH, len(order) - first)):
            gene, total = order[first + lane], 0.0
            for entry in range(pointer[gene], pointer[gene + 1]):
                panel[entries[entry]["tag"], lane] = entries[entry]["value"]
                total += entries[entry]["value"]
            sums[last_row, lane] += total
        for gene in order[first:]:
            products = load(sums, row)
            for entry in range(pointer[gene], pointer[gene + 1]):
                value = full(np.float64(entries[entry]["value"]))
                products = multiply_add(value, floats(load(panel, entries[entry]["tag"])), products)
            store(sums, row, products)
            row += 1
        row += 1


@kernel(_nrt=False)
def _unpack(
    sums: np.ndarray,
    order: np.ndarray,
    mean: np.ndarray,
    centred: np.ndarray,
    factor: np.ndarray,
    product: np.ndarray,
) -> None:
    row = 0
    for first in range(0, len(order), WIDTH):
        for gene in order[first:]:
            for lane in range(min(WIDTH, len(order) - first)):
                a, b = min(gene, order[first + lane]), max(gene, order[first + lane])
                about_means = sums[row, lane] - mean[a] * centred[b] - centred[a] * mean[b]
                product[a, b] = about_means * factor[a] * factor[b]
            row += 1
        row += 1
