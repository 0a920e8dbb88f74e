"""vst's variance of capped z-scores, nearly always from one pass over the counts.

The cap, mean + sqrt(expected variance x cells), is known only after that pass. But counts vary at
least as Poisson's do, so a count that passes it has a square of about its gene's total or more.
The pass keeps those few counts, and their excess is taken off afterwards.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from cellkind.jit import kernel
from cellkind.matrix import Block, Matrix
from cellkind.matrix.sums import mean_and_variance_from

Entries = tuple[np.ndarray, np.ndarray]

_SHARE_OF_TOTAL = 0.75
_MOST_KEPT = 5_000_000  # read counts and TPM are large too often, and get a second pass


@dataclass(frozen=True)
class Spread:
    """Each gene's mean and variance, and the genes and values of the large counts, if kept."""

    counts: Matrix
    mean: np.ndarray
    variance: np.ndarray
    large: Entries | None

    @classmethod
    def of(cls, counts: Matrix) -> Self:
        wider, columns = counts.unselected()
        places = np.full(wider.n_genes, -1, np.int32)
        places[columns] = np.arange(len(columns))
        moments, large, n_large = np.zeros((wider.n_genes, 2)), [], 0
        for more, genes, values in wider.map(_moments_and_large_values):
            moments += more
            still = (values**2 > _SHARE_OF_TOTAL * moments[genes, 0]) & (places[genes] >= 0)
            if (n_large := n_large + int(still.sum())) <= _MOST_KEPT:
                large.append((places[genes[still]], values[still]))
        sums, squares = moments[columns].T
        mean, variance = mean_and_variance_from(sums, squares, counts.n_cells)
        return cls(counts, mean, variance, _joined(large) if n_large <= _MOST_KEPT else None)

    def standardized_variance(self, expected: np.ndarray) -> np.ndarray:
        """The variance over the expected one, with z-scores capped above at sqrt(cells)."""
        n, mean, varies = self.counts.n_cells, self.mean, expected > 0
        cap = np.where(varies, mean + np.sqrt(expected * n), np.inf)
        if self.large and np.all(cap**2 >= _SHARE_OF_TOTAL * mean * n):
            genes, values = self.large
        else:
            genes, values = _joined(self.counts.map(partial(_above, cap=cap)))
        excess = ((values - mean[genes]).clip(0) ** 2 - expected[genes] * n).clip(0)
        squares = self.variance * (n - 1) - np.bincount(genes, excess, len(mean))
        return np.divide(squares, expected * (n - 1), out=np.zeros(len(mean)), where=varies)


def _joined(parts: Iterable[Entries]) -> Entries:
    genes, values = zip(*parts, strict=True)
    return np.concatenate(genes), np.concatenate(values)


def _above(block: Block, cap: np.ndarray) -> Entries:
    above = block.values > cap[block.genes]
    return block.genes[above], block.values[above]


def _moments_and_large_values(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    moments, entries = np.zeros((block.n_genes, 2)), np.empty(len(block.genes), np.uint32)
    entries = entries[: _add_moments(block, moments.ravel(), entries)]
    return moments, block.genes[entries], block.values[entries].astype(np.float64)


@kernel(_nrt=False)
def _add_moments(block: Block, moments: np.ndarray, large: np.ndarray) -> int:
    """Add to each gene's sum and sum of squares, and list the entries that are large beside it."""
    found = 0
    for entry in range(len(block.genes)):
        at, value = np.uint32(2 * block.genes[entry]), np.float64(block.values[entry])
        total = moments[at] + value
        moments[at], moments[at + 1] = total, moments[at + 1] + value * value
        large[np.uint64(found)] = entry
        found += value * value > _SHARE_OF_TOTAL * total
    kept = 0
    for entry in large[:found]:
        large[kept], value = entry, np.float64(block.values[entry])
        kept += value * value > _SHARE_OF_TOTAL * moments[2 * block.genes[entry]]
    return kept
