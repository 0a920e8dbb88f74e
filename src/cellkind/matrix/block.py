"""A few thousand cells in the one form that every kernel reads."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.jit import kernel

NORMALIZED_TOTAL = 10_000.0


class Block(NamedTuple):
    """Compressed sparse rows that kernels may trust and must not change.

    Within a cell the genes rise strictly, and every stored value is positive and finite.
    A block can be passed to a kernel whole.
    """

    indptr: np.ndarray  # int64, from 0
    genes: np.ndarray  # int32
    values: np.ndarray  # float32
    n_genes: int

    @property
    def n_cells(self) -> int:
        return len(self.indptr) - 1

    def to_scipy(self) -> sparse.csr_matrix:
        """The same arrays as a SciPy matrix."""
        shape = (self.n_cells, self.n_genes)
        return sparse.csr_matrix((self.values, self.genes, self.indptr), shape=shape)

    def to_dense(self) -> np.ndarray:
        """A new cells x genes array; for a few genes."""
        return self.to_scipy().toarray()


def checked(indptr: np.ndarray, genes: np.ndarray, values: np.ndarray, n_genes: int) -> Block:
    """Make a block of untrusted arrays, copying only if they need repair."""
    if np.any(indptr[1:] < indptr[:-1]) or not indptr[-1] - indptr[0] == len(genes) == len(values):
        raise CellkindError("The sparse matrix is damaged: its offsets do not fit its values.")
    if genes.dtype != np.int32:
        genes = genes.astype(np.int64).clip(-1, n_genes)  # narrowing must not wrap into range
    block = Block(
        (indptr - indptr[0]).astype(np.int64),
        np.require(genes, np.int32, ["C", "W"]),
        np.require(values, np.float32, ["C", "W"]),
        int(n_genes),
    )
    return block if _is_clean(block) else _repaired(block)


def from_array(array: Any) -> Block:
    """Make a block of a small dense or sparse array."""
    rows = sparse.csr_matrix(array if sparse.issparse(array) else np.asarray(array, np.float32))
    return checked(rows.indptr, rows.indices, rows.data, rows.shape[1])


def stacked(blocks: list[Block]) -> Block:
    """The cells of several blocks as one."""
    if len(blocks) == 1:
        return blocks[0]
    sizes = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)])
    genes = np.concatenate([block.genes for block in blocks])
    values = np.concatenate([block.values for block in blocks])
    return Block(np.cumsum(sizes, dtype=np.int64), genes, values, blocks[0].n_genes)


def cell_range(block: Block, start: int, stop: int) -> Block:
    """Adjacent cells, without a copy."""
    indptr = block.indptr[start : stop + 1]
    entries = slice(indptr[0], indptr[-1])
    return Block(indptr - indptr[0], block.genes[entries], block.values[entries], block.n_genes)


def with_cells(block: Block, cells: np.ndarray) -> Block:
    """The cells at these positions."""
    return _take_cells(block, cells.astype(np.int64))


def with_entries(block: Block, entries: np.ndarray) -> Block:
    """All cells, with only the entries at these rising positions."""
    indptr = np.searchsorted(entries, block.indptr).astype(np.int64)
    return Block(indptr, block.genes[entries], block.values[entries], block.n_genes)


def with_genes(block: Block, cells: np.ndarray, places: np.ndarray, n_genes: int) -> Block:
    """Some cells, with gene g in column `places[g]`; -1 drops it, and genes that meet add up."""
    moved = Block(*_move_genes(block, cells.astype(np.int64), places), n_genes)
    in_order = np.all(np.diff(places[places >= 0]) > 0)
    return moved if in_order else _tidied(moved.to_scipy())


def log_normalized(block: Block, totals: np.ndarray) -> Block:
    """log1p(count / the cell's total x 10,000)."""
    return block._replace(values=_log_normalize(block, totals))


def _repaired(block: Block) -> Block:
    copy = block._replace(genes=block.genes.copy(), values=block.values.copy())
    turn_falling_rows(copy.indptr, copy.genes, copy.values)
    if _is_clean(copy):
        return copy
    if block.genes.min() < 0 or block.genes.max() >= block.n_genes:
        raise CellkindError("The sparse matrix is damaged: it points to genes that it lacks.")
    if not np.isfinite(block.values).all():
        raise CellkindError(
            "The expression values include NaN or infinity. Give the counts they came from."
        )
    if block.values.min() < 0:
        raise NegativeValuesError(
            "The expression values include negatives, so they were scaled or corrected. "
            "Give counts or log-normalised values."
        )
    return _tidied(copy.to_scipy())


def _tidied(rows: sparse.csr_matrix) -> Block:
    rows.sum_duplicates()
    rows.eliminate_zeros()
    indptr, genes = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    return Block(indptr, genes, rows.data, int(rows.shape[1]))


class NegativeValuesError(CellkindError):
    """The matrix holds scaled values; another one in the same file may do."""


@kernel
def _is_clean(block: Block) -> bool:
    # No early exits, so that the loops vectorise.
    clean = True
    values = block.values
    for entry in range(len(values)):
        clean &= (values[entry] > 0) & (values[entry] < np.inf)
    for cell in range(len(block.indptr) - 1):
        genes = block.genes[block.indptr[cell] : block.indptr[cell + 1]]
        if len(genes):
            clean &= (genes[0] >= 0) & (genes[-1] < block.n_genes)
            later = genes[1:]
            for entry in range(len(later)):
                clean &= genes[entry] < later[entry]
    return clean


@kernel
def turn_falling_rows(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    """Cell Ranger lists a cell's genes backwards, and h5ad files made from its output do too."""
    for row in range(len(indptr) - 1):
        left, right = indptr[row], indptr[row + 1] - 1
        if left < right and indices[left] > indices[right]:
            while left < right:
                indices[left], indices[right] = indices[right], indices[left]
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1


@kernel
def _take_cells(block: Block, cells: np.ndarray) -> Block:
    indptr = np.zeros(len(cells) + 1, np.int64)
    for place, cell in enumerate(cells):
        indptr[place + 1] = indptr[place] + block.indptr[cell + 1] - block.indptr[cell]
    genes, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for place, cell in enumerate(cells):
        source, target = np.uint64(block.indptr[cell]), np.uint64(indptr[place])
        for entry in range(np.uint64(indptr[place + 1] - indptr[place])):
            genes[target + entry] = block.genes[source + entry]
            values[target + entry] = block.values[source + entry]
    return Block(indptr, genes, values, block.n_genes)


@kernel
def _move_genes(
    block: Block, cells: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = 0
    for cell in cells:
        most += block.indptr[cell + 1] - block.indptr[cell]
    indptr = np.zeros(len(cells) + 1, np.int64)
    genes, values = np.empty(most, np.int32), np.empty(most, np.float32)
    end = np.uint64(0)
    for row, cell in enumerate(cells):
        for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
            # Always write, and step on only for a kept gene: a branch here is unpredictable.
            place = places[np.uint32(block.genes[entry])]
            genes[end], values[end] = place, block.values[entry]
            end += np.uint64(place >= 0)
        indptr[row + 1] = end
    return indptr, genes[: indptr[-1]], values[: indptr[-1]]


@kernel
def _log_normalize(block: Block, totals: np.ndarray) -> np.ndarray:
    logs = np.empty(len(block.values), np.float32)
    # Nearly all counts are small integers, whose logs are taken once per cell.
    small = np.zeros(32, np.float32)
    for cell in range(len(totals)):
        for count in range(1, len(small)):
            small[count] = np.log1p(count / totals[cell] * NORMALIZED_TOTAL)
        for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
            value = block.values[entry]
            if value < len(small) and value == int(value):
                logs[entry] = small[np.uint64(value)]
            else:
                logs[entry] = np.log1p(value / totals[cell] * NORMALIZED_TOTAL)
    return logs
