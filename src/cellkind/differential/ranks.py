"""Each gene's rank sums for all groups at once, from one sort of its non-zero values.

Ranking needs a gene's values over all cells, and cells come in blocks. So each block is turned
gene by gene into a scratch file, which is then read back a band of genes at a time.
"""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from cellkind.io.atomic import explaining_write_errors
from cellkind.jit import kernel
from cellkind.matrix import Matrix
from cellkind.matrix.by_gene import by_gene, tagged
from cellkind.parallel import on_threads

_BLOCK_CELLS = 2048
_BAND_ENTRIES = 2**20
_SCRATCH_IN_MEMORY = 2**26
# An entry is sorted as one integer: its positive float32's bits, which sort as it does, then its
# group. In the scratch file it is packed into 5 or 6 bytes.
_GROUP_BITS = np.uint64(32)
_GROUP_MASK = np.uint64(2**32 - 1)


class RankSums(NamedTuple):
    """Genes x groups sums, and each gene's sum of t^3 - t over its ties."""

    ranks: np.ndarray
    detected: np.ndarray
    unlogged: np.ndarray
    ties: np.ndarray


def rank_sums(logs: Matrix, codes: np.ndarray, n_groups: int) -> RankSums:
    """Rank every gene over all cells; `codes` gives each cell's group, from 0."""
    sizes = np.bincount(codes, minlength=n_groups)
    with (
        explaining_write_errors(Path(tempfile.gettempdir())),
        tempfile.SpooledTemporaryFile(_SCRATCH_IN_MEMORY) as scratch,
    ):
        pointers, codes = [], codes.astype(np.min_scalar_type(n_groups - 1))
        for pointer, entries in logs.map(by_gene, codes, size=_BLOCK_CELLS):
            pointers.append(pointer)
            scratch.write(entries.view(np.uint8).data)
        bands = _bands(scratch, np.stack(pointers), tagged(codes))
        parts = list(on_threads(lambda band: _rank_band(*band, sizes), bands))
    return RankSums(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _bands(
    scratch: IO[bytes], pointers: np.ndarray, packed: np.dtype
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each band of genes, every block's entries in turn, and its pointers into them."""
    block_starts = np.cumsum(pointers[:, -1], dtype=np.int64) - pointers[:, -1]
    # With many blocks, bands grow so that the reads do not become tiny.
    band_entries = max(_BAND_ENTRIES, 2**12 * len(pointers))
    band_of_gene = pointers[:, :-1].sum(axis=0, dtype=np.int64) // band_entries
    edges = [0, *np.flatnonzero(np.diff(band_of_gene)) + 1, len(band_of_gene)]
    for first, last in pairwise(edges):
        band = pointers[:, first : last + 1].astype(np.int64)
        sizes = band[:, -1] - band[:, 0]
        places = np.cumsum(sizes) - sizes
        entries = np.empty(sizes.sum(), packed)
        for start, place, size in zip(block_starts + band[:, 0], places, sizes, strict=True):
            scratch.seek(int(start) * entries.itemsize)
            scratch.readinto(entries[place : place + size].view(np.uint8).data)  # type: ignore[attr-defined]
        yield entries, band - band[:, :1] + places[:, None]


def _rank_band(entries: np.ndarray, pointers: np.ndarray, sizes: np.ndarray) -> RankSums:
    ends = np.cumsum(np.diff(pointers).sum(axis=0))
    gathered = np.empty(len(entries), np.uint64)
    _gather(entries, pointers, gathered)
    for start, end in zip([0, *ends[:-1].tolist()], ends.tolist(), strict=True):
        if end - start > 1:
            gathered[start:end].sort()
    return RankSums(*_sum_ranks(gathered, ends, sizes))


@kernel
def _gather(entries: np.ndarray, pointers: np.ndarray, gathered: np.ndarray) -> None:
    end = np.uint64(0)
    for gene in range(pointers.shape[1] - 1):
        for block in range(len(pointers)):
            for entry in range(
                np.uint64(pointers[block, gene]), np.uint64(pointers[block, gene + 1])
            ):
                packed = entries[entry]
                bits = np.float32(packed["value"]).view(np.uint32)
                gathered[end] = np.uint64(bits) << _GROUP_BITS | packed["tag"]
                end += np.uint64(1)


@kernel
def _sum_ranks(
    entries: np.ndarray, ends: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    shape = (len(ends), len(sizes))
    ranks, detected, unlogged = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    ties = np.zeros(len(ends))
    n_cells = 0
    for size in sizes:
        n_cells += size
    start = 0
    for gene in range(len(ends)):
        end = ends[gene]
        zeros = float(n_cells - (end - start))
        tie_sum, below = zeros**3 - zeros, zeros
        while start < end:
            bits, stop = entries[np.uint64(start)] >> _GROUP_BITS, start + 1
            while stop < end and entries[np.uint64(stop)] >> _GROUP_BITS == bits:
                stop += 1
            tied = float(stop - start)
            rank = below + (tied + 1) / 2
            value = np.exp(np.float64(np.uint32(bits).view(np.float32))) - 1
            for entry in range(np.uint64(start), np.uint64(stop)):
                group = entries[entry] & _GROUP_MASK
                ranks[gene, group] += rank
                detected[gene, group] += 1
                unlogged[gene, group] += value
            tie_sum += tied**3 - tied
            below += tied
            start = stop
        for group in range(len(sizes)):
            ranks[gene, group] += (sizes[group] - detected[gene, group]) * (zeros + 1) / 2
        ties[gene] = tie_sum
    return ranks, detected, unlogged, ties
