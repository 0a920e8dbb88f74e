"""Where a matrix's rows come from: an array in memory, or an element of an h5ad or zarr store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.matrix.block import Block, checked, from_array
from cellkind.matrix.extents import Extents


class InMemory:
    """Any array that AnnData holds: dense, CSR, CSC, backed or Dask."""

    def __init__(self, array: Any) -> None:
        if getattr(array, "format", None) == "csc" and not sparse.issparse(array):
            array = array.to_memory()
        self.array = array.tocsr() if sparse.issparse(array) else array
        self.shape: tuple[int, int] = array.shape

    @property
    def n_values(self) -> int:
        """Stored values; of a dense array, a guess that half are zeros."""
        return getattr(self.array, "nnz", self.shape[0] * self.shape[1] // 2)

    def read(self, start: int, stop: int) -> Block:
        array = self.array
        if sparse.issparse(array):
            return _sparse_rows(array.data, array.indices, array.indptr, start, stop, self.shape[1])
        rows = array[start:stop]
        return from_array(rows.compute() if hasattr(rows, "compute") else rows)


@dataclass(frozen=True)
class OnDisk:
    """A CSR or dense element of a store. It is only a path, so it can be sent to a worker."""

    path: Path
    key: str
    shape: tuple[int, int]

    def read(self, start: int, stop: int) -> Block:
        with _explaining_read_errors(self.path):
            status = self.path.stat()
            if parts := _direct_parts(self, status.st_ino, status.st_size, status.st_mtime_ns):
                return _sparse_rows(*parts, start, stop, self.shape[1])
        with open_store(self.path) as store:
            element = store[self.key]
            if hasattr(element, "shape"):
                return from_array(element[start:stop])
            parts = element["data"], element["indices"], element["indptr"]
            return _sparse_rows(*parts, start, stop, self.shape[1])


Source = InMemory | OnDisk


@contextmanager
def open_store(path: Path) -> Iterator[Any]:
    """The root group of an h5ad file or a zarr folder, for reading."""
    with _explaining_read_errors(path):
        if path.is_dir():
            import zarr

            yield zarr.open_group(path, mode="r")
        else:
            with open_hdf5(path) as file:
                yield file


def open_hdf5(path: Path) -> h5py.File:
    """For reading, without the lock that many network file systems refuse."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:  # HDF5 insists on the lock if the user's program has the file open with one
        return h5py.File(path, "r")


@contextmanager
def _explaining_read_errors(path: Path) -> Iterator[None]:
    if not path.exists():
        raise CellkindError(
            f"{path} cannot be seen from here. It must stay in place while it is read, and "
            "Dask workers need it under the same path, for example on a shared file system."
        )
    try:
        yield
    except OSError as error:
        raise CellkindError(f"{path} is damaged or cannot be read: {error}") from error


def direct_parts(element: Any) -> tuple[Any, Any, Any] | None:
    """A CSR element's values, genes and offsets, if they can be read without its library."""
    if hasattr(element, "shape"):
        return None
    values, genes = Extents.of(element["data"]), Extents.of(element["indices"])
    return (values, genes, element["indptr"][:]) if values and genes else None


@lru_cache(16)
def _direct_parts(source: OnDisk, *_version_of_file: int) -> tuple[Any, Any, Any] | None:
    with open_store(source.path) as store:
        return direct_parts(store[source.key])


def _sparse_rows(
    values: Any, genes: Any, indptr: Any, start: int, stop: int, n_genes: int
) -> Block:
    indptr = indptr[start : stop + 1]
    first, last = int(indptr[0]), int(indptr[-1])
    if not 0 <= first <= last:
        raise CellkindError("The sparse matrix is damaged: its offsets fall or overflow.")
    return checked(indptr, genes[first:last], values[first:last], n_genes)
