"""Loom files: a dense genes x cells matrix in HDF5, with attributes along both sides."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.io.formats.hdf5 import load
from cellkind.io.limits import check_shape
from cellkind.io.options import Options
from cellkind.matrix.sources import open_hdf5

_CELL_NAMES = ("CellID", "obs_names", "cell_id", "cell_names", "barcode", "colnames")
_GENE_NAMES = ("Gene", "var_names", "gene_name", "gene_names", "gene_symbol", "rownames")
_GENE_IDS = ("Accession", "gene_id")
_VALUES_PER_READ = 1 << 24
MOST_DENSE_VALUES = 10**11


def read_loom(files: tuple[Path, ...], options: Options) -> AnnData:
    """The matrix and layers as sparse rows; attributes as `obs`, `var`, `obsm` and `varm`."""
    with open_hdf5(files[0]) as file:
        n_genes, n_cells = file["matrix"].shape
        check_shape(n_genes, n_cells)
        if n_genes * n_cells > MOST_DENSE_VALUES:
            raise CellkindError(
                f"It claims {n_genes:,} x {n_cells:,} values, and the limit for a loom file is "
                f"{MOST_DENSE_VALUES:,}. If the size is right, save the data as h5ad."
            )
        var, varm = _attributes(file["row_attrs"], n_genes, _GENE_NAMES + _GENE_IDS)
        if var.index.name is None:
            raise CellkindError("Its genes have no names. Add the row attribute 'Gene'.")
        if "gene_ids" not in var and (ids := [key for key in _GENE_IDS if key in var]):
            var = var.rename(columns={ids[0]: "gene_ids"})
        obs, obsm = _attributes(file.get("col_attrs", {}), n_cells, _CELL_NAMES)
        return AnnData(
            _by_cell(file["matrix"]),
            obs=obs.rename_axis(None),
            var=var.rename_axis(None),
            obsm=obsm,
            varm=varm,
            layers={name: _by_cell(layer) for name, layer in file.get("layers", {}).items()},
            obsp={name: _graph(g, n_cells) for name, g in file.get("col_graphs", {}).items()},
        )


def _attributes(
    group: h5py.Group, length: int, name_keys: tuple[str, ...]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    arrays = {key: load(item) for key, item in group.items() if isinstance(item, h5py.Dataset)}
    if wrong := [key for key, array in arrays.items() if array.shape[:1] != (length,)]:
        raise CellkindError(f"The attribute '{wrong[0]}' does not fit the matrix. Save it again.")
    key = next((key for key in name_keys if key in arrays), None)
    names = pd.Index(arrays.pop(key) if key else range(length), name=key).astype(str)
    columns = {
        name: pd.Categorical(array) if array.dtype == object else array
        for name, array in arrays.items()
        if array.ndim == 1 and not array.dtype.names
    }
    others = {name: array for name, array in arrays.items() if name not in columns}
    return pd.DataFrame(columns, index=names), others


def _by_cell(matrix: h5py.Dataset) -> sparse.csr_matrix:
    n_genes, n_cells = matrix.shape
    if matrix.shape != matrix.file["matrix"].shape:
        raise CellkindError(f"The layer {matrix.name} does not fit the matrix. Save it again.")
    step = max(_VALUES_PER_READ // max(n_genes, 1), 1)
    parts = [
        sparse.csc_matrix(matrix[:, start : start + step].astype(np.float32, copy=False)).T
        for start in range(0, max(n_cells, 1), step)
    ]
    return sparse.vstack(parts, format="csr")


def _graph(group: h5py.Group, n_cells: int) -> sparse.csr_matrix:
    first, second, weights = (load(group[key]).ravel() for key in "abw")
    ends = first.astype(np.int64), second.astype(np.int64)
    return sparse.coo_matrix((weights, ends), shape=(n_cells, n_cells)).tocsr()  # checks its ends
