"""Checking a file's sparse arrays before SciPy or a kernel follows them."""

from typing import Any

import numpy as np
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.io.limits import check_shape
from cellkind.matrix.block import turn_falling_rows
from cellkind.parallel import over_ranges


def check_sparse(indptr: np.ndarray, indices: np.ndarray, n_values: int, shape: Any) -> None:
    """Refuse compressed rows that would send SciPy's C code outside its arrays."""
    check_shape(*shape)
    if (
        indptr.shape != (shape[0] + 1,)
        or indices.shape != (n_values,)
        or indptr.dtype.kind not in "iu"
        or indptr[0] != 0
        or indptr[-1] != n_values
        or np.any(indptr[1:] < indptr[:-1])
    ):
        raise CellkindError(
            "The sparse matrix is damaged: its offsets fall, overflow or do not fit its values. "
            "Save the file again from its source."
        )
    # Seen as unsigned, a negative index is huge, so one pass checks both ends.
    if n_values and (
        indices.dtype.kind not in "iu"
        or indices.view(indices.dtype.str.replace("i", "u")).max()
        >= min(shape[1], np.iinfo(indices.dtype).max + 1)
    ):
        raise CellkindError(
            "The sparse matrix is damaged: it points to rows or columns that it lacks. "
            "Save the file again from its source."
        )


def compressed_rows(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    """CSR in float32, with int32 indices if they fit, from untrusted arrays that it may change."""
    check_sparse(indptr, indices, len(values), shape)
    with np.errstate(over="ignore"):  # infinite values are refused by name later
        values = np.require(values, np.float32, ["C", "W"])
    indices, offsets = np.require(indices, np.int32, ["C", "W"]), indptr.astype(np.int64)
    # Turning them here spares every pass a copy.
    over_ranges(lambda a, b: turn_falling_rows(offsets[a : b + 1], indices, values), shape[0], 8192)
    return sparse.csr_matrix((values, indices, offsets), shape=shape)
