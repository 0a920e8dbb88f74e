"""The scoring engine: each cell against the labels that it still has in play."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellkind.annotation.singler.correlations import (
    MOST_GENES_SWEPT,
    Scratch,
    correlate_by_sweep,
    correlate_by_table,
    fill_table,
    scratch_for,
)
from cellkind.annotation.singler.quantiles import quantile_of_rows
from cellkind.annotation.singler.ranks import SortedCells, SortedSamples
from cellkind.jit import kernel
from cellkind.lanes import WIDTH
from cellkind.parallel import ranges

# With fewer cells than this on the same labels, sweeping costs less than a table of ranks.
CELLS_FOR_A_TABLE = 20


class Round(NamedTuple):
    """The result of scoring some cells once."""

    scores: np.ndarray  # cells x labels; -inf for a label out of play
    n_genes: np.ndarray
    flat: np.ndarray  # whether the cell has one value on all those genes


class Engine:
    """Scores one block of cells.

    Samples come label by label, `sizes` of each. `genes_for` turns a cells x labels mask of the
    labels in play into a cells x genes mask of the genes to use.
    """

    def __init__(
        self,
        cells: SortedCells,
        samples: SortedSamples,
        sizes: np.ndarray,
        genes_for: Callable[[np.ndarray], np.ndarray],
        quantile: float,
    ) -> None:
        self.cells, self.samples, self.sizes = cells, samples, sizes
        self.genes_for, self.quantile = genes_for, float(quantile)
        self.scratch = scratch_for(samples)
        self.tile = np.zeros((len(samples.order), WIDTH))

    def score(self, which: np.ndarray, in_play: np.ndarray) -> Round:
        """Score the cells `which`, each on the labels in its row of `in_play`."""
        n_cells = len(which)
        result = Round(
            np.full(in_play.shape, -np.inf), np.empty(n_cells, np.int64), np.empty(n_cells, bool)
        )
        order, counts = _alike_together(in_play)
        starts = counts.cumsum() - counts
        common = (counts >= CELLS_FOR_A_TABLE) | (self.samples.order.shape[1] > MOST_GENES_SWEPT)
        for start, count in zip(starts[common], counts[common], strict=True):
            self._by_table(which, order[start : start + count], in_play[order[start]], result)
        rare = order[~common.repeat(counts)]
        sets = in_play[order[starts[~common]]]
        set_of = np.arange(len(sets)).repeat(counts[~common])
        for start, stop in ranges(len(rare), WIDTH):
            first, last = set_of[start], set_of[stop - 1]
            own = set_of[start:stop] - first
            self._by_sweep(which, rare[start:stop], sets[first : last + 1], own, result)
        result.scores[rare] = np.where(in_play[rare], result.scores[rare], -np.inf)
        return result

    def _by_table(
        self, which: np.ndarray, rows: np.ndarray, labels: np.ndarray, result: Round
    ) -> None:
        """Fill rows of the result whose cells all have the same labels in play."""
        used, chosen = self.genes_for(labels[None])[0], np.flatnonzero(labels.repeat(self.sizes))
        fill_table(self.samples, chosen, used, self.scratch)
        result.n_genes[rows] = np.count_nonzero(used)
        _score_by_table(
            self.cells, which, rows, used, self.scratch, self.tile[: len(chosen)],
            labels, self.sizes, self.quantile, result,
        )  # fmt: skip

    def _by_sweep(
        self, which: np.ndarray, rows: np.ndarray, sets: np.ndarray, own: np.ndarray, result: Round
    ) -> None:
        """Fill up to 32 rows, with a score for every label that any of them has in `sets[own]`."""
        used, labels = self.genes_for(sets), sets.max(axis=0)
        chosen, flat = np.flatnonzero(labels.repeat(self.sizes)), np.empty(len(rows), bool)
        n_used = np.array([np.count_nonzero(genes) for genes in used], np.int64)[own]
        correlate_by_sweep(
            self.cells, which[rows], used[own], n_used, self.samples, chosen,
            self.scratch, self.tile, flat,
        )  # fmt: skip
        _write_scores(self.tile, labels, self.sizes, self.quantile, rows, result.scores)
        result.n_genes[rows], result.flat[rows] = n_used, flat


def _alike_together(in_play: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that brings equal ones together, and the length of each such run."""
    # The rarest label sorts first, so that few sweeps have to include its samples.
    by_use = np.argsort(-np.count_nonzero(in_play[:: len(in_play) // 256 + 1], axis=0))
    packed = np.packbits(in_play.take(by_use, axis=1), axis=1, bitorder="little")
    order = np.lexsort(packed.T)
    packed = packed[order]
    changes = np.flatnonzero((packed[1:] != packed[:-1]).any(axis=1)) + 1
    return order, np.diff(changes, prepend=0, append=len(order))


@kernel
def _score_by_table(
    cells: SortedCells,
    which: np.ndarray,
    rows: np.ndarray,
    used: np.ndarray,
    scratch: Scratch,
    tile: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    quantile: float,
    result: Round,
) -> None:
    some, flat = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.bool_)
    for start in range(0, len(rows), WIDTH):
        part = rows[start : start + WIDTH]
        for lane in range(len(part)):
            some[lane] = which[part[lane]]
        n_used = result.n_genes[part[0]]
        correlate_by_table(cells, some[: len(part)], used, n_used, scratch, tile, flat)
        _write_scores(tile, labels, sizes, quantile, part, result.scores)
        for lane in range(len(part)):
            result.flat[part[lane]] = flat[lane]


@kernel
def _write_scores(
    tile: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    quantile: float,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Turn the correlations in `tile` with the samples of `labels` into those rows of `scores`."""
    first = np.int64(0)
    for label in range(len(labels)):
        if labels[label] and sizes[label]:
            quantile_of_rows(tile, first, sizes[label], quantile)
            for lane in range(len(rows)):
                scores[np.uint64(rows[lane]), label] = tile[first, lane]
            first += sizes[label]
