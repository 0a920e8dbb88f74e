"""Telling which side of a bare table holds the genes, and which of its columns names them."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError, listing
from cellkind.genes import known_share
from cellkind.genes.names import sampled
from cellkind.io.names import gene_table, genes_are_rows
from cellkind.io.options import Options
from cellkind.io.tables import typed
from cellkind.journal import note

_BARCODE = re.compile(r"[ACGT]{8}")
_CLEAR_LEAD = 0.25
_SAMPLED = 500


def oriented(
    values: sparse.spmatrix,
    side: pd.DataFrame,
    columns: pd.DataFrame,
    options: Options,
    usual: str | None = None,
) -> AnnData:
    """Cells x genes from a table's numbers, its columns of text and a frame of its other columns.

    `usual` is the side with the genes by the format's custom, for when the names do not tell.
    """
    texts = [list(text) for _, text in side.items()]
    lead = max(map(_gene_likeness, texts), default=0) - _gene_likeness(list(columns.index))
    if options.genes_in or abs(lead) >= _CLEAR_LEAD:
        in_rows = genes_are_rows(options, lead > 0, "The table has known genes or barcodes")
    elif usual:
        in_rows = genes_are_rows(options, usual == "rows", "The table's names are not known")
    else:
        raise CellkindError(
            f"There seem to be no expression values: neither the rows "
            f"({listing(texts[0] if texts else (), 3)}) nor the columns "
            f"({listing(columns.index, 3)}) are named like genes or cell barcodes. "
            "If one side is genes, say which with --genes-in rows or --genes-in columns."
        )
    if not in_rows:
        return AnnData(sparse.csr_matrix(values), obs=_cells(side), var=columns)
    return AnnData(sparse.csr_matrix(values.T), obs=columns, var=_genes(side))


def is_transposed(cells: AnnData) -> bool:
    """Whether the genes are named like barcodes, and the cells like genes."""
    genes, names = cells.var_names.tolist(), cells.obs_names
    return _barcode_share(genes) > 0.5 and _gene_likeness(names.tolist()) > _CLEAR_LEAD


def _barcode_share(names: list[str]) -> float:
    sample = sampled(names, _SAMPLED)
    return sum(bool(_BARCODE.search(name)) for name in sample) / max(len(sample), 1)


def _gene_likeness(names: list[str]) -> float:
    """From -1 for cell barcodes to 1 for known genes."""
    barcodes = _barcode_share(names)
    return -barcodes if barcodes > 0.5 else known_share(sampled(names, _SAMPLED))


def _cells(side: pd.DataFrame) -> pd.DataFrame:
    if not side.shape[1]:
        return pd.DataFrame(index=pd.Index([f"cell{row + 1}" for row in range(len(side))]))
    key = min(side, key=lambda key: _gene_likeness(list(side[key])) > -0.5)
    return _others(side, [key]).set_axis(side[key].to_numpy())


def _genes(side: pd.DataFrame) -> pd.DataFrame:
    """Named by the column of symbols, with the column of Ensembl ids beside it."""
    if not side.shape[1]:
        raise CellkindError("Its rows have no names. Add a first column with the genes.")
    ids = next((key for key in side if side[key].str.match("ENS[A-Z]*G").mean() > 0.5), None)
    shares = {key: known_share(side[key]) for key in side if key != ids}
    names = max(shares, key=shares.__getitem__, default=None)
    if names is None or (ids is not None and shares[names] < _CLEAR_LEAD):
        names, ids = ids, None
    genes = gene_table(side[names], None if ids is None else side[ids])
    others = _others(side, [names, ids])
    return genes.assign(**{key: others[key].array for key in others if key not in genes})


def _others(side: pd.DataFrame, used: list) -> pd.DataFrame:
    others = typed(side.drop(columns=[key for key in used if key is not None]))
    if numeric := list(others.select_dtypes(np.number)):
        note(f"Took the columns {listing(numeric)} as annotation, not as expression values.")
    return others
