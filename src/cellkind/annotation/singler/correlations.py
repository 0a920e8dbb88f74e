"""Spearman correlations of up to 32 cells with reference samples, in two ways.

Cells that use the same genes share a table of the samples' ranks. Cells that each use their own
are swept along every sample together, counting ranks on the way. Either way the sums are whole
numbers held exactly in float64, so the two agree to the last bit.

Both fill `tile`, which is samples x 32, and `flat`, which tells if a cell is constant. As in
singlepp, a correlation is 0.5 if one side is constant and 1 if both are.
"""

from typing import NamedTuple

import numpy as np

from cellkind.annotation.singler.ranks import (
    GENE,
    TIED,
    SortedCells,
    SortedSamples,
    end_of_tie,
    rank_cell,
    used_in_order,
)
from cellkind.jit import kernel
from cellkind.lanes import WIDTH, aligned_zeros, floats, full, load, lower, multiply_add, store

# Sums of products of doubled ranks stay below 2**53.
MOST_GENES = 150_000
# A sweep is bound by memory, so it holds doubled ranks in 16 bits. Their sums of products fit in
# 32 bits over a short stretch of genes.
MOST_GENES_SWEPT = 2**15 - 1
_STRETCH = np.uint64(192)


class Scratch(NamedTuple):
    """Working space for one thread."""

    genes: np.ndarray  # uint32, 32 x (genes + 1)
    heights: np.ndarray  # float64, the same shape
    spare: np.ndarray  # uint32, 2 x (genes + 1)
    sums: np.ndarray  # float64, 32 x 32
    table: np.ndarray  # int32, flat: for each 32 samples, genes x 32 ranks
    squares: np.ndarray  # float64: the sum of squares of each sample in the table
    swept: np.ndarray  # uint16, flat: genes x 32 cells


def scratch_for(samples: SortedSamples) -> Scratch:
    """Working space for any correlations with these samples."""
    n_samples, n_genes = samples.order.shape
    return Scratch(
        np.empty((WIDTH, n_genes + 1), np.uint32),
        np.empty((WIDTH, n_genes + 1)),
        np.empty((2, n_genes + 1), np.uint32),
        np.empty((WIDTH, WIDTH)),
        aligned_zeros((-(-n_samples // WIDTH) * n_genes * WIDTH,), np.int32),
        np.empty(n_samples),
        aligned_zeros((n_genes * WIDTH,), np.uint16),
    )


@kernel
def fill_table(
    samples: SortedSamples, chosen: np.ndarray, used: np.ndarray, scratch: Scratch
) -> None:
    """Rank the chosen samples on the used genes: doubled, centred, 32 samples to a row."""
    kept, table = scratch.genes[0], scratch.table
    for column in range(len(chosen)):
        values = samples.values[chosen[column]]
        end = used_in_order(samples.order[chosen[column]], used, kept)
        offset = np.uint64(column // WIDTH * WIDTH * len(used) + column % WIDTH)
        start, n, cubes = np.uint64(0), np.int64(end), np.int64(0)
        while start < end:
            stop = start + np.uint64(1)
            if kept[start] & TIED:
                stop = end_of_tie(kept, start, end, values)
            size, rank = np.int64(stop - start), np.int64(start + stop) - n
            cubes += size * size * size
            while start < stop:
                table[offset + np.uint64((kept[start] & GENE) * WIDTH)] = rank
                start += np.uint64(1)
        scratch.squares[column] = (n * n * n - cubes) / 3


@kernel
def correlate_by_table(
    cells: SortedCells,
    which: np.ndarray,
    used: np.ndarray,
    n_used: int,
    scratch: Scratch,
    tile: np.ndarray,
    flat: np.ndarray,
) -> None:
    """Correlate cells with the samples of the last `fill_table`.

    A cell's zeros share one rank and a sample's centred ranks sum to zero, so only the genes
    that the cell detects count.
    """
    genes, heights, spare, sums, table, squares, _ = scratch
    detected, scales = np.zeros(WIDTH, np.int64), np.zeros(WIDTH)
    for lane in range(len(which)):
        detected[lane], square = rank_cell(
            cells, which[lane], used, n_used, genes[lane], heights[lane], spare
        )
        scales[lane], flat[lane] = _scale(square), square == 0
    for start in range(0, len(tile), WIDTH):
        first_row = start // WIDTH * len(used)
        for lane in range(len(which)):
            total = full(0.0)
            for entry in range(detected[lane]):
                ranks = floats(load(table, first_row + genes[lane, entry]))
                total = multiply_add(full(heights[lane, entry]), ranks, total)
            store(sums, lane, total)
        for column in range(min(WIDTH, len(tile) - start)):
            row, scale = np.uint64(start + column), _scale(squares[start + column])
            for lane in range(len(which)):
                tile[row, lane] = _correlation(sums[lane, column], scales[lane], scale)


@kernel
def correlate_by_sweep(
    cells: SortedCells,
    which: np.ndarray,
    used: np.ndarray,
    n_used: np.ndarray,
    samples: SortedSamples,
    chosen: np.ndarray,
    scratch: Scratch,
    tile: np.ndarray,
    flat: np.ndarray,
) -> None:
    """Correlate cells with the chosen samples, each cell on the genes in its own row of `used`."""
    genes, heights, ranks, sums = scratch.genes[0], scratch.heights[0], scratch.swept, scratch.sums
    used_by_any = np.zeros(used.shape[1], np.bool_)
    for lane in range(len(which)):
        for gene in range(used.shape[1]):
            used_by_any[gene] |= used[lane, gene]
    # A row of `ranks` holds a gene's height + 1 in each cell, or 0 where it is not used.
    for gene in range(used.shape[1]):
        if used_by_any[gene]:
            for lane in range(len(which)):
                ranks[np.uint64(gene * WIDTH + lane)] = used[lane, gene]
    scales, totals = np.zeros(WIDTH), np.zeros(WIDTH)
    for lane in range(len(which)):
        detected, square = rank_cell(
            cells, which[lane], used[lane], n_used[lane], genes, heights, scratch.spare
        )
        scales[lane], flat[lane], totals[lane] = _scale(square), square == 0, n_used[lane]
        for entry in range(detected):
            ranks[np.uint64(genes[entry] * WIDTH + lane)] += heights[entry]
            totals[lane] += heights[entry]
    for row in range(len(chosen)):
        end = used_in_order(samples.order[chosen[row]], used_by_any, genes)
        _sweep_sample(ranks, genes, end, samples.values[chosen[row]], sums)
        for lane in range(len(which)):
            count = n_used[lane]
            scale = _scale((count * count * count - count - sums[1, lane]) / 3)
            product = 2 * sums[0, lane] - totals[lane] * (count + 1)
            tile[row, lane] = _correlation(product, scales[lane], scale)


@kernel
def _sweep_sample(
    ranks: np.ndarray, kept: np.ndarray, end: np.uint64, values: np.ndarray, sums: np.ndarray
) -> None:
    """Walk up one sample. In each lane, a gene's rank is the count of used genes passed so far.

    Leaves in `sums` a row of the sums of that rank x `ranks`, and a row of tie corrections.
    """
    passed = products = ties = full(0.0)
    place, one = np.uint64(0), full(1)
    while place < end:
        count = total = partial = full(0)
        stop = min(place + _STRETCH, end)
        while place < stop and not kept[place] & TIED:
            height = load(ranks, kept[place])
            count += lower(height, one)
            total += height
            partial += height * count
            place += np.uint64(1)
        products += floats(partial) + floats(total) * passed
        passed += floats(count)
        while place < end and kept[place] & TIED:
            count, shared = full(0), full(0.0)
            stop = end_of_tie(kept, place, end, values)
            while place < stop:
                height = load(ranks, kept[place] & GENE)
                count += lower(height, one)
                shared += floats(height)
                place += np.uint64(1)
            size = floats(count)
            products += shared * (passed + (size + full(1.0)) * full(0.5))
            passed += size
            ties += size * size * size - size
    store(sums, 0, products)
    store(sums, 1, ties)


@kernel
def _scale(square: float) -> float:
    return 1 / np.sqrt(square) if square > 0 else 0.0


@kernel
def _correlation(product: float, cell_scale: float, sample_scale: float) -> float:
    return product * cell_scale * sample_scale + 0.5 * ((cell_scale == 0) + (sample_scale == 0))
