"""The matrices of an AnnData by name ("X", "raw" or a layer), as arrays or as recipes.

A recipe, such as that of a matrix left on disk, is absent from `X` and `layers`. It is in `uns`
with the names of its cells and genes, so the AnnData can be subset like any other.
A layer that is itself called "X" or "raw" has the name "layers/X" or "layers/raw".
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError, listing
from cellkind.matrix.blocked import Matrix

RECIPES = "cellkind_recipes"


@dataclass(frozen=True, eq=False)
class Stored:
    """A recipe, with the names of its rows and the table of its columns."""

    matrix: Matrix
    cells: pd.Index
    genes: pd.DataFrame

    def __deepcopy__(self, memo: object) -> Self:
        return self


def slot_of_layer(layer: str) -> str:
    """A layer's name among all matrices."""
    return f"layers/{layer}" if layer in ("X", "raw") else layer


def layer_of_slot(name: str) -> str:
    """A layer's own name."""
    return name.removeprefix("layers/")


def slot_names(cells: AnnData) -> list[str]:
    """The names of all matrices."""
    layers = [slot_of_layer(name) for name in cells.layers if name is not None]
    arrays = ["X"] * (cells.X is not None) + layers + ["raw"] * (cells.raw is not None)
    return arrays + list(cells.uns.get(RECIPES, ()))


def slot_meant(cells: AnnData, name: str) -> str:
    """The matrix that a user means: "raw" is a layer of that name only if there is no `raw`."""
    names = slot_names(cells)
    return slot_of_layer(name) if name not in names and slot_of_layer(name) in names else name


def get_slot(cells: AnnData, name: str) -> tuple[Matrix, pd.DataFrame]:
    """One matrix and the table of its genes."""
    if name not in slot_names(cells):
        raise CellkindError(
            f"There is no matrix '{name}'. The matrices are: {listing(slot_names(cells))}."
        )
    if (stored := cells.uns.get(RECIPES, {}).get(name)) is not None:
        matrix = stored.matrix
        if not stored.cells.equals(cells.obs_names):
            matrix = matrix.cells(_positions(stored.cells, cells.obs_names))
        if name == "raw":
            return matrix, stored.genes
        if not stored.genes.index.equals(cells.var_names):
            matrix = matrix.genes(_positions(stored.genes.index, cells.var_names))
        return matrix, cells.var
    if name == "raw":
        return Matrix.of(cells.raw.X), cells.raw.var
    return Matrix.of(cells.X if name == "X" else cells.layers[layer_of_slot(name)]), cells.var


def set_slot(cells: AnnData, name: str, matrix: Matrix, sizes: np.ndarray | None = None) -> None:
    """Make a matrix `X` or a layer: as a recipe if it is lazy, otherwise as CSR."""
    if matrix.lazy:
        set_recipe(cells, name, matrix)
    elif name == "X":
        cells.X = matrix.to_scipy(sizes)
    else:
        cells.layers[layer_of_slot(name)] = matrix.to_scipy(sizes)


def set_recipe(
    cells: AnnData, name: str, matrix: Matrix, genes: pd.DataFrame | None = None
) -> None:
    """Give the cells a matrix without loading it. Only "raw" has `genes` of its own."""
    stored = Stored(matrix, cells.obs_names, cells.var[[]] if genes is None else genes)
    cells.uns[RECIPES] = {**cells.uns.get(RECIPES, {}), name: stored}


def without_copies(cells: AnnData) -> AnnData:
    """Turn `X` and the layers into recipes, so that later steps make no copies of them.

    For callers that only write the result. A matrix that each pass would have to convert stays.
    """
    left_alone = {"raw", *cells.uns.get(RECIPES, ())}
    for name in [name for name in slot_names(cells) if name not in left_alone]:
        array = cells.X if name == "X" else cells.layers[layer_of_slot(name)]
        if getattr(array, "format", None) == "csr" and array.has_canonical_format:
            set_recipe(cells, name, replace(Matrix.of(array), lazy=True))
            if name == "X":
                cells.X = None
            else:
                del cells.layers[layer_of_slot(name)]
    return cells


def _positions(stored: pd.Index, wanted: pd.Index) -> pd.Index:
    if not stored.is_unique or (found := stored.get_indexer(wanted)).min(initial=0) < 0:
        raise CellkindError(
            "Cells or genes were renamed while their values are on disk. "
            "Read the file with on_disk=False to rename them."
        )
    return found
