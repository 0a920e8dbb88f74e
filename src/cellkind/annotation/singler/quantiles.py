"""Quantiles of 32 columns at once."""

import numpy as np

from cellkind.jit import kernel
from cellkind.lanes import WIDTH, full, higher, load, lower, store


@kernel
def quantile_of_rows(tile: np.ndarray, first: np.int64, n: int, quantile: float) -> None:
    """Leave in row `first` each column's quantile, linearly interpolated, over `n` rows from it.

    The rows are sorted by Batcher's merge exchange. Its comparisons do not depend on the data, so
    all columns go through it together and no branch is mispredicted.
    """
    top = 1
    while 2 * top < n:
        top *= 2
    bit = top
    while bit:
        merged, wanted, distance = top, 0, bit
        while distance:
            for row in range(n - distance):
                if row & bit == wanted:
                    low, high = load(tile, first + row), load(tile, first + row + distance)
                    store(tile, first + row, lower(low, high))
                    store(tile, first + row + distance, higher(low, high))
            merged, wanted, distance = merged // 2, bit, merged - bit
        bit //= 2
    below = int(quantile * (n - 1))
    low, high = load(tile, first + below), load(tile, first + min(below + 1, n - 1))
    store(tile, first, low + (high - low) * full(quantile * (n - 1) - below))


@kernel
def column_medians(values: np.ndarray) -> np.ndarray:
    """The median of each column of a float32 array, in float64."""
    n_rows, n_columns = values.shape
    medians, tile = np.empty(n_columns), np.zeros((n_rows, WIDTH))
    for start in range(0, n_columns, WIDTH):
        width = min(WIDTH, n_columns - start)
        for row in range(n_rows):
            for lane in range(width):
                tile[row, lane] = values[row, np.uint64(start + lane)]
        quantile_of_rows(tile, np.int64(0), n_rows, 0.5)
        for lane in range(width):
            medians[start + lane] = tile[0, lane]
    return medians
