"""The CSV tables of a result."""

import pandas as pd
from anndata import AnnData

from cellkind.genes import symbols_of
from cellkind.io import saved_labels
from cellkind.journal import record, unrecorded
from cellkind.matrix.values import with_all_genes

_CELL_COLUMNS = (
    "sample",
    "n_counts",
    "n_genes",
    "percent_mt",
    "cluster",
    "umap_1",
    "umap_2",
    "singler_label",
    "singler_first_label",
    "singler_delta",
    "singler_pruned",
    "cell_type",
    "confidence",
)
_FURTHER = ("unknown_group", saved_labels.COLUMN)
_TOP_MARKERS = 10


def result_tables(cells: AnnData) -> dict[str, pd.DataFrame]:
    """Each table that these cells have the fields for, by file name."""
    tables = {"cells.csv": cell_table(cells)}
    if _cluster_column(cells) in cells.obs:
        tables["clusters.csv"] = cluster_table(cells)
    if {"sample", "cell_type"} <= set(cells.obs) and cells.obs["sample"].nunique() > 1:
        tables["proportions.csv"] = _shares(cells, "sample").reset_index(allow_duplicates=True)
    for key in ("markers", "removed", "unknown_groups"):
        if isinstance(cells.uns.get(key), pd.DataFrame):
            tables[f"{key}.csv"] = cells.uns[key]
    if "gene" in tables.get("markers.csv", ()):
        tables["markers.csv"] = with_symbols(tables["markers.csv"], cells)
    return tables


def with_symbols(table: pd.DataFrame, cells: AnnData) -> pd.DataFrame:
    """A table with a column `gene`, and `symbol` too if the cells name their genes by id."""
    symbols = _symbols(cells, table["gene"])
    if "symbol" in table or (symbols == table["gene"].astype(str)).all():
        return table
    return table.assign(symbol=symbols)


def cell_table(cells: AnnData) -> pd.DataFrame:
    """A row for each cell, with the fixed columns first."""
    known = {str(name): column.array for name, column in cells.obs.items()}
    axes = []
    for embedding in ("umap", "tsne"):
        if f"X_{embedding}" in cells.obsm:
            for axis, positions in enumerate(pd.DataFrame(cells.obsm[f"X_{embedding}"]).T.values):
                axes.append(f"{embedding}_{axis + 1}")
                known[axes[-1]] = positions
    further = [name for name in known if name.startswith("singler_") or name in _FURTHER]
    names = dict.fromkeys([*_CELL_COLUMNS, *further, *axes])
    return pd.DataFrame({"cell": cells.obs_names, **{n: known[n] for n in names if n in known}})


def cluster_table(cells: AnnData) -> pd.DataFrame:
    """A row for each cluster: its size, its commonest type, SingleR's label and its top genes."""
    by = _cluster_column(cells)
    table = cells.obs.groupby(by, observed=True).size().to_frame("n_cells")
    if "cell_type" in cells.obs:
        shares = _shares(cells, by)
        table["cell_type"], table["share"] = shares.idxmax(axis=1), shares.max(axis=1).round(3)
    table.index = table.index.astype(str)
    if isinstance(labels := cells.uns.get("cluster_labels"), pd.DataFrame):
        table = table.join(labels.set_axis(labels.index.astype(str)).drop(columns="n_cells"))
    marked = record(cells).get("markers", {}).get("settings", {}).get("groups")
    if "markers" in cells.uns and marked in cells.obs and _same_groups(cells.obs, by, marked):
        markers = cells.uns["markers"]
        raised = markers[markers["log2_fold_change"] > 0].astype({"cluster": str, "gene": str})
        top = raised.groupby("cluster").head(_TOP_MARKERS)
        table["top_markers"] = _symbols(cells, top["gene"]).groupby(top["cluster"]).agg(" ".join)
    return table.rename_axis("cluster").reset_index()


def _symbols(cells: AnnData, genes: pd.Series) -> pd.Series:
    """What a biologist calls these genes, which the cells may name by id."""
    with unrecorded():
        table = with_all_genes(cells).var
    symbol_of = dict(zip(table.index.tolist(), symbols_of(table).tolist(), strict=True))
    return genes.astype(str).map(lambda gene: symbol_of.get(gene, gene))


def _cluster_column(cells: AnnData) -> str:
    labelled = "singler_cluster" in cells.obs and "cluster_labels" in cells.uns
    return "singler_cluster" if labelled else "cluster"


def _shares(cells: AnnData, by: str) -> pd.DataFrame:
    sizes = cells.obs.groupby([by, "cell_type"], observed=True).size().unstack(fill_value=0)
    return sizes.div(sizes.sum(axis=1), axis=0).set_axis(sizes.columns.astype(str), axis="columns")


def _same_groups(obs: pd.DataFrame, first: str, second: str) -> bool:
    return first == second or obs[first].astype(str).equals(obs[second].astype(str))
