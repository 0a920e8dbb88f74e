"""Each gene's rank sums for all groups at once, from one sort of its non-zero values.

Ranking needs a gene's values over all cells, and cells come in blocks. So each block is turned
gene by gene into a scratch file, which is then read back a band of genes at a time. A large
matrix goes through the file a third of its genes at a time, which reuses the same space.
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
from cellkind.matrix.values import sample
from cellkind.parallel import on_threads

# Small blocks are turned within the cache, but many blocks make for many small reads.
_BLOCKS, _FEWEST_BLOCK_CELLS, _MOST_BLOCK_CELLS = 64, 512, 2048
_BAND_ENTRIES = 2**20
_SCRATCH_IN_MEMORY = 2**26
_ROUNDS = 3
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
    sizes, tags = (
        np.bincount(codes, minlength=n_groups),
        codes.astype(np.min_scalar_type(n_groups - 1)),
    )
    size = min(max(logs.n_cells // _BLOCKS, _FEWEST_BLOCK_CELLS), _MOST_BLOCK_CELLS)
    parts: list[RankSums] = []
    rounds = _rounds(logs)
    with (
        explaining_write_errors(Path(tempfile.gettempdir())),
        tempfile.SpooledTemporaryFile(1 if len(rounds) > 1 else _SCRATCH_IN_MEMORY) as scratch,
    ):
        for genes in rounds:
            pointers = []
            scratch.seek(0)
            for pointer, entries in logs.genes(genes).map(by_gene, tags, size=size):
                pointers.append(pointer)
                scratch.write(entries.view(np.uint8).data)
            bands = _bands(scratch, np.stack(pointers), tagged(tags))
            parts += on_threads(lambda band: _rank_band(*band, sizes), bands)
    return RankSums(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _rounds(logs: Matrix) -> list[np.ndarray]:
    """The genes in runs of about equally many entries; one run if those are few."""
    some = sample(logs).load()
    genes = np.arange(logs.n_genes)
    if 5 * len(some.genes) * logs.n_cells <= _SCRATCH_IN_MEMORY * some.n_cells:
        return [genes]
    edges = np.quantile(some.genes, np.arange(1, _ROUNDS) / _ROUNDS).astype(int)
    return [run for run in np.split(genes, edges) if len(run)]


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
    linear = np.exp(gathered.view(np.float32)[int(np.little_endian) :: 2], dtype=np.float64)
    bounds, detected = np.zeros((2, len(ends), len(sizes)), np.int64)
    unlogged, ties = np.zeros(detected.shape), np.zeros(len(ends))
    _sum_places(gathered, linear, ends, bounds, detected, unlogged, ties)
    zeros = (sizes.sum() - detected.sum(axis=1, keepdims=True)).astype(np.float64)
    ranks = bounds / 2 + (sizes + detected) * (zeros + 1) / 2
    return RankSums(ranks, detected, unlogged, ties + np.ravel(zeros**3 - zeros))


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


@kernel(_nrt=False)
def _sum_places(
    entries: np.ndarray,
    linear: np.ndarray,
    ends: np.ndarray,
    bounds: np.ndarray,
    detected: np.ndarray,
    unlogged: np.ndarray,
    ties: np.ndarray,
) -> None:
    """`bounds` sums the first and the last place of each entry's tie, among the sorted non-zeros.

    One walk finds the first and another the last: a loop over each tie would end unpredictably.
    """
    start = 0
    for gene in range(len(ends)):
        size, bound, tie_sum = ends[gene] - start, 0, 0.0
        previous = np.uint64(0)
        for place in range(size):
            entry = np.uint64(start + place)
            bits, group = entries[entry] >> _GROUP_BITS, entries[entry] & _GROUP_MASK
            bound, previous = bound if bits == previous else place, bits
            bounds[gene, group] += bound
            detected[gene, group] += 1
            unlogged[gene, group] += linear[entry] - 1
            tie_sum += (place - bound) * (place - bound + 1)  # over a tie, (t^3 - t) / 3
        previous = np.uint64(0)
        for place in range(size - 1, -1, -1):
            entry = np.uint64(start + place)
            bits, group = entries[entry] >> _GROUP_BITS, entries[entry] & _GROUP_MASK
            bound, previous = bound if bits == previous else place, bits
            bounds[gene, group] += bound
        start, ties[gene] = ends[gene], 3 * tie_sum
