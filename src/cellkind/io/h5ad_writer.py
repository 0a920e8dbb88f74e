"""Writing an AnnData as h5ad, a block at a time for the matrices that are recipes."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem

from cellkind.io.atomic import draining
from cellkind.io.tables import storable_names
from cellkind.journal import note
from cellkind.matrix import Matrix
from cellkind.matrix.slots import RECIPES, get_slot, layer_of_slot
from cellkind.matrix.sources import OnDisk, open_store
from cellkind.parallel import ranges

_CHUNK_VALUES = 2**18
_COPY_VALUES = 2**22


def write_h5ad(cells: AnnData, path: Path) -> None:
    """Write all that the cells hold, without changing them."""
    parts = {
        "obs": cells.obs,
        "var": cells.var,
        **{name: dict(getattr(cells, name)) for name in ("obsm", "varm", "obsp", "varp")},
        "layers": {name: layer for name, layer in cells.layers.items() if name is not None},
        "uns": {key: value for key, value in cells.uns.items() if key != RECIPES},
        "X": cells.X,
        "raw": cells.raw,
    }
    with _unbuffered_file(path) as file, draining(path):
        _mark(file, "anndata")
        for key, part in parts.items():
            if part is not None:
                write_elem(file, key, _portable(part))
        for name in cells.uns.get(RECIPES, ()):
            matrix, genes = get_slot(cells, name)
            if name == "raw":
                _mark(file.create_group("raw"), "raw")
                write_elem(file["raw"], "var", _portable(genes))
            key = {"X": "X", "raw": "raw/X"}.get(name, f"layers/{layer_of_slot(name)}")
            _write_matrix(file, key, matrix)


@contextmanager
def _unbuffered_file(path: Path) -> Iterator[h5py.File]:
    """A new file in which a full disk fails the write itself. Failing on release crashes HDF5."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 1, 0, 0)
    file = h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access))
    try:
        yield file
    finally:
        try:
            file.close()
        except RuntimeError as error:
            raise OSError(errno.ENOSPC, str(error)) from error


def _portable(part: Any) -> Any:
    """Text in the encodings that every version of anndata, and R's readers, understand."""
    if isinstance(part, dict):
        return dict(zip(_keys(part), map(_portable, part.values()), strict=True))
    if not isinstance(part, pd.DataFrame):
        return part
    index = _as_objects(part.index).rename(None if part.index.name in part else part.index.name)
    table = part.set_axis(index).set_axis(_keys(part.columns), axis="columns")
    for name, column in list(table.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            names = _as_objects(column.cat.categories)
            table[name] = pd.Categorical.from_codes(column.cat.codes, names, column.cat.ordered)
        elif pd.api.types.is_string_dtype(column.dtype):
            codes, names = pd.factorize(column)
            if len(names) < len(column) or not len(column):
                codes_of_text, texts = pd.factorize(names.astype(str), sort=True)
                codes = np.append(codes_of_text, -1)[codes]
                table[name] = pd.Categorical.from_codes(codes, _as_objects(texts))
            else:
                table[name] = pd.Series(column.astype(str).to_numpy(object), table.index, object)
    return table


def _keys(names: Iterable[object]) -> list[str]:
    """Names that HDF5 can hold: distinct, not empty, and without its separator."""
    names = list(map(str, names))
    keys = storable_names(names).tolist()
    for name, key in zip(names, keys, strict=True):
        if key != name:
            note(f"An h5ad file cannot hold the name '{name}', so it is '{key}' there.")
    return keys


def _as_objects(names: pd.Index) -> pd.Index:
    return names.astype(object) if pd.api.types.is_string_dtype(names.dtype) else names


def _mark(group: h5py.Group, encoding: str) -> None:
    group.attrs.update({"encoding-type": encoding, "encoding-version": "0.1.0"})


def _write_matrix(file: h5py.File, key: str, matrix: Matrix) -> None:
    if isinstance(matrix.source, OnDisk) and matrix.is_whole_source:
        # Copied as it is, since it may hold scaled values, which blocks do not.
        with open_store(matrix.source.path) as store:
            _copy(store[matrix.source.key], file, key)
        return
    group = file.create_group(key)
    _mark(group, "csr_matrix")
    group.attrs["shape"] = (matrix.n_cells, matrix.n_genes)
    growing = {"shape": (0,), "maxshape": (None,), "chunks": (_CHUNK_VALUES,)}
    genes = group.create_dataset("indices", dtype=np.int32, **growing)
    values = group.create_dataset("data", dtype=np.float32, **growing)
    indptr = [np.zeros(1, np.int64)]
    for block in matrix.blocks():
        start = indptr[-1][-1]
        indptr.append(start + block.indptr[1:])
        for dataset, more in ((genes, block.genes), (values, block.values)):
            dataset.resize((start + len(more),))
            dataset[start:] = more
    # SciPy's routines that work in place, which Scanpy calls, need one width for both indices.
    fits = len(values) <= np.iinfo(np.int32).max
    group["indptr"] = np.concatenate(indptr).astype(np.int32 if fits else np.int64)


def _copy(element: Any, parent: h5py.Group, key: str) -> None:
    if hasattr(element, "shape"):
        copy = parent.create_dataset(key, element.shape, element.dtype)
        for rows in _pieces(element.shape):
            copy[rows] = element[rows]
    else:
        copy = parent.create_group(key)
        for name in ("indptr", "indices", "data"):
            _copy(element[name], copy, name)
    copy.attrs.update(element.attrs)


def _pieces(shape: tuple[int, ...]) -> Iterator[slice]:
    rows_at_once = max(1, _COPY_VALUES // int(np.prod(shape[1:])))
    return (slice(*piece) for piece in ranges(shape[0], rows_at_once))
