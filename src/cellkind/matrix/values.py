"""Finding the expression values among an AnnData's matrices, and telling what they are."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.columns import among
from cellkind.errors import CellkindError, listing
from cellkind.journal import note
from cellkind.matrix.block import NegativeValuesError
from cellkind.matrix.blocked import Matrix
from cellkind.matrix.slots import get_slot, set_recipe, slot_meant, slot_names
from cellkind.matrix.sums import row_totals

Kind = Literal["counts", "linear", "log"]

# log2 of a million is 20, and no log scale in use goes much beyond that.
LARGEST_LOG_VALUE = 30
_MOST_VARIABLE_GENES = 6000
_RAW_HAS_NO_COUNTS = "'raw' has no counts, so only {:,} of its {:,} genes are used."
_SAMPLED_STRETCHES, _STRETCH_CELLS = 8, 32
# Layers that hold a part of each gene's molecules, or values that a model made up.
NOT_THE_COUNTS = {"spliced", "unspliced", "ambiguous", "nascent", "mature", "scale.data"}
_AS_EXPECTED = {("counts", "counts"), ("counts", "linear"), ("X", "counts")}


class Values(NamedTuple):
    """Expression values. "linear" means not logged and not whole numbers, such as TPM."""

    matrix: Matrix
    genes: pd.DataFrame
    kind: Kind
    slot: str


def find_values(cells: AnnData, layer: str | None = None) -> Values:
    """The least processed values that the cells have, or those of the matrix named `layer`."""
    if cells.n_obs == 0:
        raise CellkindError("There are no cells.")
    names = slot_names(cells)
    usual = [name for name in ("counts", "X") if name in names]
    others = [name for name in names if name not in {*usual, *NOT_THE_COUNTS}]
    found = []
    for name in [slot_meant(cells, layer)] if layer else usual + others or names:
        matrix, genes = get_slot(cells, name)
        kind = kind_of(matrix)
        if name == "counts" and kind == "log" and not _sums_to_a_constant(matrix):
            kind = "linear"  # corrected counts, as from ambient-RNA removal, can all be small
        if kind and (name, kind) in _AS_EXPECTED:
            return Values(matrix, genes, kind, name)
        if kind:
            found.append(Values(matrix, genes, kind, name))
    if not found:
        raise CellkindError(
            f"There are only scaled values (negatives) in {listing([layer] if layer else names)}. "
            "Give a file with counts or log-normalised values."
            if names
            else "There are no expression values, only tables about the cells and genes."
        )
    best = min(found, key=lambda each: (each.kind != "counts", -each.matrix.n_genes))
    if best.slot not in usual and not layer:
        what = "counts" if best.kind == "counts" else f"{best.kind} values"
        note(f"Took the {what} in '{best.slot}' (--layer chooses another matrix).")
    return best


def whole_layer(cells: AnnData, layer: str | None, *, needs_counts: bool = False) -> str | None:
    """The matrix for QC and labels: "raw", if the others hold just the variable genes.

    Unlike `with_all_genes`, this gives up counts for it, so a mere filter of genes is not enough.
    """
    if layer or "raw" not in slot_names(cells):
        return layer
    matrix, genes = get_slot(cells, "raw")
    if cells.n_vars > min(len(genes) / 2, _MOST_VARIABLE_GENES) or not (kind := kind_of(matrix)):
        return None
    if needs_counts and kind == "log":
        note(_RAW_HAS_NO_COUNTS.format(cells.n_vars, len(genes)))
        return find_values(cells).slot
    note(
        f"Took the {'log values' if kind == 'log' else 'counts'} in 'raw', which has "
        f"{len(genes):,} genes and not {cells.n_vars:,} (--layer chooses another matrix)."
    )
    return "raw"


def counts(cells: AnnData, purpose: str) -> Matrix:
    """The counts of the genes in `var`, or an error saying that `purpose` needs them."""
    found = find_values(cells)
    if found.kind == "log":
        raise CellkindError(f"{purpose} needs counts, and these cells have only log values.")
    return on_var_genes(cells, found)


def log_values(cells: AnnData) -> Matrix:
    """The log values of the genes in `var`: `X` if it holds them, else made from the counts."""
    if "X" in slot_names(cells):
        matrix, _ = get_slot(cells, "X")
        if kind_of(matrix) == "log" and ("log1p" in cells.uns or "counts" in slot_names(cells)):
            return matrix
    found = find_values(cells)
    matrix = on_var_genes(cells, found)
    return matrix if found.kind == "log" else matrix.log_normalized(row_totals(found.matrix))


def with_all_genes(cells: AnnData, *, needs_counts: bool = False) -> AnnData:
    """The cells; or, if they were cut down to some of the genes of `raw`, its values alone."""
    if "raw" not in slot_names(cells):
        return cells
    matrix, genes = get_slot(cells, "raw")
    if len(genes) <= cells.n_vars or (kind := kind_of(matrix)) is None:
        return cells
    if needs_counts and kind == "log":
        note(_RAW_HAS_NO_COUNTS.format(cells.n_vars, len(genes)))
        return cells
    note(f"Took all {len(genes):,} genes of 'raw', not the {cells.n_vars:,} of 'X'.")
    whole = AnnData(obs=cells.obs[[]], var=genes.copy())
    set_recipe(whole, "X", matrix)
    return whole


def on_var_genes(cells: AnnData, found: Values) -> Matrix:
    """The values of the genes in `var`, which may be fewer than those in `raw`."""
    if found.genes.index.equals(cells.var_names):
        return found.matrix
    names = found.genes.index
    if not names.is_unique or not among(cells.var_names, names).all():
        raise CellkindError("The genes of 'raw' do not match those of 'X'. Run ck.qc first.")
    return found.matrix.genes(names.get_indexer(cells.var_names))


def kind_of(matrix: Matrix) -> Kind | None:
    """What a matrix holds, judged from a few hundred cells; None for scaled values."""
    try:
        values = sample(matrix).load().values
    except NegativeValuesError:
        return None
    if np.all(values == np.floor(values)):
        return "counts"
    return "log" if values.max() <= LARGEST_LOG_VALUE else "linear"


def sample(matrix: Matrix) -> Matrix:
    """A few hundred cells from all over the matrix."""
    starts = np.linspace(0, matrix.n_cells, _SAMPLED_STRETCHES, endpoint=False).astype(int)
    rows = np.unique(starts[:, None] + np.arange(_STRETCH_CELLS))
    return matrix.cells(rows[rows < matrix.n_cells])


def _sums_to_a_constant(matrix: Matrix) -> bool:
    """Whether the values, with the log undone, give the same total in every cell."""
    totals = np.asarray(sample(matrix).load().to_scipy().expm1().sum(axis=1)).ravel()
    totals = totals[totals > 0]
    return bool(totals.std() < 0.2 * totals.mean())
