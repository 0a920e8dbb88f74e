"""AnnData's own formats, h5ad and zarr."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anndata
import numpy as np
from anndata import AnnData
from anndata.experimental import read_dispatched
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.io.compressed import check_sparse
from cellkind.io.formats.hdf5 import datasets, n_bytes
from cellkind.io.limits import check_memory, check_shape
from cellkind.io.names import genes_are_rows
from cellkind.io.options import Options
from cellkind.io.orientation import is_transposed
from cellkind.io.stored import open_stored, should_stream
from cellkind.matrix.sources import direct_parts, open_store


def read_anndata(files: tuple[Path, ...], options: Options) -> AnnData:
    """Everything in the store. Large matrices stay on disk."""
    path = files[0]
    on_disk = should_stream(path, options.memory) if options.on_disk is None else options.on_disk
    with open_store(path) as store:
        _check_claims(store)
        loaded = [key for key in store if not (on_disk and key in ("X", "layers", "raw"))]
        check_memory(sum(n_bytes(store[key]) for key in loaded))
    if on_disk:
        cells = open_stored(path)
    else:
        cells = anndata.read_zarr(path) if path.is_dir() else _read_h5ad(path)
    for matrix in _arrays(cells):
        if sparse.issparse(matrix):
            shape = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
            check_sparse(matrix.indptr, matrix.indices, len(matrix.data), shape)
    if is_transposed(cells) and genes_are_rows(options, True, "The file has barcodes as its genes"):
        if on_disk:
            raise CellkindError("A file with genes in rows cannot stay on disk. Use --in-memory.")
        cells = cells.T
    # Every step reads by cell, so this is done once here and not in each of them.
    if _is_by_gene(cells.X):
        cells.X = cells.X.tocsr()
    for name, layer in list(cells.layers.items()):
        if _is_by_gene(layer):
            cells.layers[name] = layer.tocsr()
    return cells


def _read_h5ad(path: Path) -> AnnData:
    with open_store(path) as store:
        if "encoding-type" in store.attrs and "raw.X" not in store and store["obs"].attrs:
            return read_dispatched(store, _read_element)
    return anndata.read_h5ad(path)  # from before anndata 0.8


def _read_element(read: Callable[[Any], Any], _name: str, element: Any, *, iospec: Any) -> Any:
    """As anndata reads it, but CSR on all threads."""
    if iospec.encoding_type != "csr_matrix" or not (parts := direct_parts(element)):
        return read(element)
    values, genes, indptr = (part[:] for part in parts)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype == np.float16:  # which SciPy cannot compute with
        values = values.astype(np.float32)
    return sparse.csr_matrix((values, genes, indptr), tuple(element.attrs["shape"]))


def _check_claims(store: Any) -> None:
    """Refuse absurd or clashing sizes before anything is loaded or left on disk."""
    for column in *datasets(store["obs"]), *datasets(store["var"]):
        check_shape(*column.shape)
    for key in "X", "raw/X", *(f"layers/{name}" for name in store.get("layers", ())):
        if f"{key}/indptr" in store:
            data, indices, indptr = (
                store[f"{key}/{part}"] for part in ("data", "indices", "indptr")
            )
            if not data.shape == indices.shape == (indptr[-1],):
                raise CellkindError(
                    f"The sparse matrix '{key}' is damaged: its offsets do not fit its values. "
                    "Save the file again from its source."
                )


def _is_by_gene(array: Any) -> bool:
    return sparse.issparse(array) and array.format == "csc"


def _arrays(cells: AnnData) -> Iterator[Any]:
    yield cells.X
    yield None if cells.raw is None else cells.raw.X
    for field in cells.layers, cells.obsm, cells.obsp, cells.varm, cells.varp:
        yield from (array for key, array in field.items() if key is not None)
