"""A block turned gene by gene."""

import numpy as np

from cellkind.jit import kernel
from cellkind.matrix.block import Block


def tagged(tags: np.ndarray) -> np.dtype:
    """A value packed with the tag of its cell."""
    return np.dtype([("value", np.float32), ("tag", tags.dtype)])


def by_gene(block: Block, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each gene's entries start, and the `tagged` entries, given a tag for each cell."""
    entries = np.empty(len(block.genes), tagged(tags))
    return _transpose(block, tags, entries), entries


@kernel
def _transpose(block: Block, tags: np.ndarray, entries: np.ndarray) -> np.ndarray:
    pointer = np.zeros(block.n_genes + 2, np.uint32)
    for gene in block.genes:
        pointer[np.uint32(gene + 2)] += 1
    for gene in range(block.n_genes):
        pointer[gene + 2] += pointer[gene + 1]
    for cell in range(len(tags)):
        for entry in range(np.uint64(block.indptr[cell]), np.uint64(block.indptr[cell + 1])):
            cursor = np.uint32(block.genes[entry] + 1)
            packed = entries[pointer[cursor]]
            packed["value"], packed["tag"] = block.values[entry], tags[cell]
            pointer[cursor] += 1
    return pointer[:-1]
