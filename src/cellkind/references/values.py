"""Telling what a reference's values are, and bringing them to a log scale."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError, counted
from cellkind.journal import note
from cellkind.matrix import Matrix, find_values, row_totals
from cellkind.matrix.slots import layer_of_slot, slot_meant
from cellkind.matrix.values import LARGEST_LOG_VALUE
from cellkind.references.reference import dense, label_means

SCALES = ("counts", "linear", "log")
_FEWEST_CELLS, _FEWEST_CELLS_PER_LABEL = 100, 10
# Among replicates, sorted bulk samples score over 0.9, and even deep single cells under 0.7.
_STEADY_DETECTION = 0.8
_SAMPLED_ROWS = 5000
_ROUGHLY_A_MILLION = (4e5, 2.5e6)


def values_and_genes(
    data: AnnData, rows: np.ndarray, layer: str | None
) -> tuple[Any, pd.DataFrame]:
    """Some samples of the matrix to use, as a dense or CSR array in float32, and its genes."""
    slot = slot_meant(data, layer) if layer else "X"
    array: Any = {"X": data.X, "raw": None}.get(slot, data.layers.get(layer_of_slot(slot)))
    raw_is_wider = not layer and data.raw is not None and data.raw.n_vars > data.n_vars
    # Unlike cells, a bulk table may have missing values and negative logs, so it is no `Matrix`.
    if (isinstance(array, np.ndarray) or sparse.issparse(array)) and not raw_is_wider:
        if sparse.issparse(array):
            return _tidy(sparse.csr_matrix(array)[rows]), data.var
        # Judged on all labels alike: a choice of rows has other means than the whole.
        if layer or not _is_centred(array[:: len(array) // _SAMPLED_ROWS + 1]):
            return _tidy(array[rows]), data.var
    found = find_values(data, layer)
    return found.matrix.cells(rows).to_scipy(), found.genes


def complete_genes(values: Any, genes: pd.DataFrame) -> np.ndarray:
    """The columns that have no missing value, and of a repeated name the one with the most."""
    totals = np.asarray(values.sum(axis=0, dtype=np.float64)).ravel()
    usable = np.flatnonzero(np.isfinite(totals))
    if not len(usable):
        raise CellkindError(
            "Every gene of the reference has a missing value. Remove the samples that are empty."
        )
    if missing := len(totals) - len(usable):
        note(f"Left out {counted(missing, 'gene')} of the reference with missing values.")
    usable = usable[np.argsort(-totals[usable], kind="stable")]
    repeated = genes.index[usable].duplicated()
    if repeated.any():
        note(
            f"Left out {counted(repeated.sum(), 'repeated gene')} of the reference; "
            "the one with the highest mean stands for each name."
        )
    return np.sort(usable[~repeated])


def looks_single_cell(values: Any, labels: np.ndarray) -> bool:
    """Whether there are many samples, and a gene seen in one is often missed in its replicates."""
    codes, distinct = pd.factorize(labels)
    if len(codes) < max(_FEWEST_CELLS, _FEWEST_CELLS_PER_LABEL * len(distinct)):
        return False
    detection = label_means(values != 0, labels)
    times_seen = detection * np.bincount(codes)[:, None]
    return bool((detection * times_seen).sum() < _STEADY_DETECTION * times_seen.sum())


def on_log_scale(values: Any, name: str, scale: str | None, single_cell: bool) -> Any:
    """Log values exactly as they are, and others logged: CSR for single cells, else dense."""
    values = values if single_cell else dense(values)
    found = scale or _scale_of(values, single_cell)
    if found == "log" and not single_cell:
        return values
    if values.min() < 0:
        raise CellkindError(
            f"The reference {name} has negative values, which only a bulk reference on a log scale "
            "may have. Give counts, or log values that were not scaled."
        )
    if found != "log" and not scale:
        done = "normalised and logged" if single_cell or found == "counts" else "logged"
        note(
            f"Took the values of {name} as {found} and {done} them "
            "('cellkind reference build --scale' overrides this)."
        )
    if single_cell:
        if found == "log":
            return _tidy(sparse.csr_matrix(values))
        matrix = Matrix.of(values)
        return matrix.log_normalized(row_totals(matrix)).to_scipy()
    values = values.astype(np.float64)
    if found == "counts":
        values *= 1e6 / values.sum(axis=1, keepdims=True).clip(min=1)
    return np.log2(values + 1).astype(np.float32)


def _scale_of(values: Any, single_cell: bool) -> str:
    stored = values.data if sparse.issparse(values) else values
    if stored.min(initial=0) < 0 or np.any(stored != np.floor(stored)):
        return "log" if stored.max() <= LARGEST_LOG_VALUE else "linear"
    if single_cell:
        return "counts"
    # Values per million are often published rounded. Scaling them again would undo a better method.
    low, high = _ROUGHLY_A_MILLION
    totals = values.sum(axis=1)
    return "linear" if low < totals.min() and totals.max() < high else "counts"


def _is_centred(values: np.ndarray) -> bool:
    """Whether each gene was scaled to a mean of 0, which destroys the order of a sample's genes."""
    if not (values < 0).any():
        return False
    with np.errstate(invalid="ignore"):
        return bool(np.mean(np.abs(values.mean(axis=0)) <= 0.25 * values.std(axis=0)) > 0.9)


def _tidy(values: Any) -> Any:
    """Values that are already a copy, in float32 and with sorted indices."""
    if not sparse.issparse(values):
        return np.ascontiguousarray(values, np.float32)
    values = values.astype(np.float32, copy=False)
    values.sum_duplicates()
    values.eliminate_zeros()
    return values
