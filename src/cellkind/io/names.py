"""The names of cells and genes: which side is which, and what happens to repeats."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from cellkind.errors import counted, listing
from cellkind.genes import repair_dates
from cellkind.io.options import Options
from cellkind.io.tables import storable_name
from cellkind.journal import note
from cellkind.matrix.slots import RECIPES, get_slot, set_recipe


def gene_table(
    names: Iterable[str], ids: Iterable[str] | None = None, columns: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """A `var` table. A gene without a name goes by its id."""
    index = np.array(list(names), object)
    table = {storable_name(key): pd.Categorical(value) for key, value in (columns or {}).items()}
    if ids is None:
        return pd.DataFrame(table, index=pd.Index(index))
    ids = np.array(list(ids), object)
    return pd.DataFrame({"gene_ids": ids, **table}, index=np.where(index == "", ids, index))


def genes_are_rows(options: Options, likely: bool, reason: str) -> bool:
    """The user's orientation, or else the likely one, which is noted."""
    if options.genes_in:
        return options.genes_in == "rows"
    side = "rows" if likely else "columns"
    note(f"{reason}; took its {side} as genes (--genes-in overrides this).")
    return likely


def without_repeats(names: pd.Index, kind: str) -> pd.Index:
    """The first of each name as it is, and later ones with "-1", "-2" and so on."""
    if names.is_unique:
        return names
    repeated = names[names.duplicated()].unique()
    note(
        f"Found {counted(len(repeated), f'{kind} name')} more than once ({listing(repeated, 3)}). "
        "All are kept, and later ones end in -1, -2 and so on."
    )
    return make_index_unique(names.astype(object))


def name_uniquely(cells: AnnData) -> None:
    """Apply `without_repeats` to cells and genes. Renamed genes stay in `var["gene_symbols"]`."""
    if not cells.obs_names.is_unique:
        stored = {name: get_slot(cells, name) for name in cells.uns.get(RECIPES, ())}
        cells.obs_names = without_repeats(cells.obs_names, "cell")
        for name, (matrix, genes) in stored.items():
            set_recipe(cells, name, matrix, genes if name == "raw" else None)
    _rename_genes(cells, _unique_genes)


def repair_gene_names(cells: AnnData) -> None:
    """Turn dates that a spreadsheet made of symbols back into symbols."""
    _rename_genes(cells, _without_dates)


def _rename_genes(cells: AnnData, rename: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
    """Rename in every table of genes. `rename` returns a table itself to leave it as it is."""
    stored = {name: get_slot(cells, name) for name in cells.uns.get(RECIPES, ())}
    if (genes := rename(cells.var)) is not cells.var:
        cells.var = genes
    if cells.raw is not None and (genes := rename(cells.raw.var)) is not cells.raw.var:
        cells.raw = AnnData(cells.raw.X, var=genes, varm=dict(cells.raw.varm))
    for name, (matrix, genes) in stored.items():
        set_recipe(cells, name, matrix, rename(genes) if name == "raw" else None)


def _without_dates(genes: pd.DataFrame) -> pd.DataFrame:
    names = genes.index.tolist()
    return genes if (repaired := repair_dates(names)) == names else genes.set_axis(repaired)


def _unique_genes(genes: pd.DataFrame) -> pd.DataFrame:
    if genes.index.is_unique:
        return genes
    if "gene_symbols" not in genes:
        genes = genes.assign(gene_symbols=genes.index.astype(object))
    return genes.set_axis(without_repeats(genes.index, "gene").rename(None))
