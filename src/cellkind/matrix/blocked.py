"""A cells x genes matrix that is only ever read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from cellkind.journal import progress
from cellkind.matrix.block import Block, from_array, log_normalized, stacked, with_cells, with_genes
from cellkind.matrix.sources import InMemory, OnDisk, Source
from cellkind.memory import BYTES_PER_VALUE
from cellkind.parallel import on_cluster, on_threads, on_workers, ranges

Result = TypeVar("Result")

BLOCK_CELLS = 1024
_LONGEST_READ = 2048


@dataclass(frozen=True, eq=False)
class Matrix:
    """A source and a recipe: which cells, which genes, and whether to log-normalise.

    Selecting and normalising return a new recipe and read nothing.
    """

    source: Source
    rows: np.ndarray
    n_genes: int
    places: np.ndarray | None = None  # for each gene of the source, its column here or -1
    totals: np.ndarray | None = None  # for each cell, the total to log-normalise by
    known_sums: np.ndarray | None = None  # each cell's sum, if a step has it; that saves a pass
    lazy: bool = False  # steps store their recipes of it, and make no copies

    @classmethod
    def of(cls, array: Any) -> Self:
        """All of an array or a source."""
        source = array if isinstance(array, OnDisk) else InMemory(array)
        return cls(source, np.arange(source.shape[0]), source.shape[1], lazy=source is array)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def n_cells(self) -> int:
        return len(self.rows)

    @property
    def on_disk(self) -> bool:
        return isinstance(self.source, OnDisk)

    @property
    def bytes_held(self) -> int:
        """The memory that the source's values take as CSR."""
        return 0 if isinstance(self.source, OnDisk) else self.source.n_values * BYTES_PER_VALUE

    @property
    def is_whole_source(self) -> bool:
        """Whether the recipe changes nothing."""
        all_rows = np.array_equal(self.rows, np.arange(self.source.shape[0]))
        return all_rows and self.places is None and self.totals is None

    def cells(self, which: np.ndarray | slice) -> Self:
        """Some cells, by mask, positions or slice."""
        per_cell = {"rows": self.rows, "totals": self.totals, "known_sums": self.known_sums}
        chosen: dict[str, Any] = {
            name: array[which] for name, array in per_cell.items() if array is not None
        }
        return replace(self, **chosen)

    def genes(self, which: np.ndarray) -> Self:
        """Some genes, by mask or distinct positions. Rising positions are fastest."""
        chosen = np.arange(self.n_genes)[which]
        places = np.full(self.n_genes, -1)
        places[chosen] = np.arange(len(chosen))
        return self.regrouped(places, len(chosen))

    def regrouped(self, places: np.ndarray, n_genes: int) -> Self:
        """Gene g moved to column `places[g]`, or dropped for -1. Genes that meet are summed."""
        if n_genes == self.n_genes and np.array_equal(places, np.arange(n_genes)):
            return self
        if self.places is not None:
            places = np.append(places, -1)[self.places]
        return replace(self, places=places.astype(np.int32), n_genes=int(n_genes), known_sums=None)

    def unselected(self) -> tuple[Self, np.ndarray]:
        """A matrix that is quicker to sum by gene, and the columns of these genes in it.

        Moving the values to their columns takes about as long as summing them.
        """
        if self.places is not None and 4 * self.n_genes >= len(self.places):
            kept = np.flatnonzero(self.places >= 0)
            if np.array_equal(self.places[kept], np.arange(self.n_genes)):
                return replace(self, places=None, n_genes=len(self.places), known_sums=None), kept
        return self, np.arange(self.n_genes)

    def log_normalized(self, totals: np.ndarray) -> Self:
        """log1p(count / total x 10,000), given each cell's total."""
        return replace(self, totals=np.array(totals, np.float64), known_sums=None)

    def map(
        self, function: Callable[..., Result], *per_cell: np.ndarray, size: int = BLOCK_CELLS
    ) -> Iterator[Result]:
        """`function(block, *its rows of each per_cell array)` for each block, in block order.

        It runs on threads or on Dask, so it must be pure; bind other arguments with
        `functools.partial`. Block edges depend on `size` alone.
        """
        edges = ranges(self.n_cells, size)
        parts = (
            (self.cells(slice(*edge))._portable(), [array[slice(*edge)] for array in per_cell])
            for edge in edges
        )
        for done, result in enumerate(on_workers(partial(_apply, function), parts), 1):
            progress(done, len(edges))
            yield result

    def collect(
        self, function: Callable[..., np.ndarray], *per_cell: np.ndarray, size: int = BLOCK_CELLS
    ) -> np.ndarray:
        """`map` for a function that returns a row per cell, joined into one array."""
        joined = np.empty(0)
        for number, part in enumerate(self.map(function, *per_cell, size=size)):
            if number == 0:
                joined = np.empty((self.n_cells, *part.shape[1:]), part.dtype)
            joined[number * size : number * size + len(part)] = part
        return joined

    def sum(
        self, function: Callable[..., np.ndarray], *per_cell: np.ndarray, size: int = BLOCK_CELLS
    ) -> np.ndarray:
        """`map` for a function that returns partial sums, added in block order in float64."""
        parts = self.map(function, *per_cell, size=size)
        total = np.array(next(parts), np.float64)
        for part in parts:
            total += part
        return total

    def blocks(self) -> Iterator[Block]:
        """The blocks themselves, read on this machine."""
        edges = ranges(self.n_cells, BLOCK_CELLS)
        return on_threads(lambda edge: self.cells(slice(*edge)).load(), edges)

    def load(self) -> Block:
        """All cells as one block; for small selections."""
        if not self.n_cells:
            return from_array(sparse.csr_matrix((0, self.n_genes)))
        if np.any(self.rows[1:] < self.rows[:-1]):
            order = np.argsort(self.rows, kind="stable")
            return with_cells(self.cells(order).load(), np.argsort(order))
        # Short stretches keep the memory small, and read little in vain for scattered cells.
        passed = self.rows - self.rows[0]
        if self.places is None:
            passed -= np.arange(self.n_cells)
        breaks = np.flatnonzero(np.diff(passed // _LONGEST_READ)) + 1
        block = stacked([self._stretch(rows) for rows in np.split(self.rows, breaks)])
        return block if self.totals is None else log_normalized(block, self.totals)

    def sizes(self) -> np.ndarray:
        """How many genes each cell has a value for."""
        return self.collect(_sizes)

    def to_scipy(self, sizes: np.ndarray | None = None) -> sparse.csr_matrix:
        """All cells in memory, as CSR in float32. Known `sizes` save a pass."""
        return as_one_csr([self], sizes)

    def _stretch(self, rows: np.ndarray) -> Block:
        block = self.source.read(int(rows[0]), int(rows[-1]) + 1)
        if self.places is not None:
            return with_genes(block, rows - rows[0], self.places, self.n_genes)
        return block if np.all(np.diff(rows) == 1) else with_cells(block, rows - rows[0])

    def _portable(self) -> "Matrix":
        """What a worker is given: a path and rows if on disk, otherwise these cells alone."""
        return Matrix.of(self.load().to_scipy()) if on_cluster() and not self.on_disk else self


def as_one_csr(matrices: Sequence[Matrix], sizes: np.ndarray | None = None) -> sparse.csr_matrix:
    """The cells of matrices of the same genes, one after another. Known `sizes` save a pass."""
    if sizes is None:
        sizes = np.concatenate([matrix.sizes() for matrix in matrices])
    indptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=indptr[1:])
    genes, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    pieces = [
        matrix.cells(slice(*edge))
        for matrix in matrices
        for edge in ranges(matrix.n_cells, BLOCK_CELLS)
    ]
    starts = indptr[np.cumsum([0, *(piece.n_cells for piece in pieces)])]

    def fill(number: int) -> None:
        block, entries = pieces[number].load(), slice(starts[number], starts[number + 1])
        genes[entries], values[entries] = block.genes, block.values

    list(on_threads(fill, range(len(pieces))))
    return Block(indptr, genes, values, matrices[0].n_genes).to_scipy()


def _apply(function: Callable[..., Result], part: tuple[Matrix, list[np.ndarray]]) -> Result:
    matrix, per_cell = part
    return function(matrix.load(), *per_cell)


def _sizes(block: Block) -> np.ndarray:
    return np.diff(block.indptr)
