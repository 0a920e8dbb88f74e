"""`report.html`: the page with as much of the data as can be sent to a colleague."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.annotation.singler.stored import scores_of, stored_results
from cellkind.browser.cell_columns import Columns
from cellkind.browser.content import best_markers, content
from cellkind.browser.document import document
from cellkind.browser.packing import Json, expression_codes, gene_column, packed, packed_numbers
from cellkind.io.atomic import replacing
from cellkind.journal import note
from cellkind.matrix import Block, log_values
from cellkind.matrix.values import with_all_genes
from cellkind.plots.gene_labels import GeneLabels

# Together these keep the report for 100,000 cells under 25 MB, even if their values are noise.
COLUMN_BYTES, COLUMN_BYTES_PER_CELL = 6_000_000, 24
GENE_VALUES, FEWEST_GENES, MOST_GENES = 8_000_000, 30, 500
SCORE_VALUES = 3_000_000


def write_report(cells: AnnData, path: str | Path) -> None:
    """Write one HTML file about the cells, which opens from disk with no network.

    It holds the cells' names, their embeddings, the columns of `obs` and the best marker genes.
    """
    whole = with_all_genes(cells)
    labels = GeneLabels(whole.var)
    rows = _best_genes(cells, labels)
    result = content(cells, labels) | {
        "live": False,
        "columns": _columns(cells),
        "genes": labels.at(rows),
        "gene_ids": labels.ids(rows),
        "stored_genes": _gene_columns(whole, rows, labels.at(rows)),
        "scores": _scores(cells),
    }
    with replacing(path) as unfinished, unfinished.open("w", encoding="utf-8") as file:
        file.writelines(document(result))


def _columns(cells: AnnData) -> list[Json]:
    columns: list[Json] = []
    room = max(COLUMN_BYTES, COLUMN_BYTES_PER_CELL * cells.n_obs)
    for column in Columns(cells):
        if (room := room - len(column["packed"]["data"])) < 0:
            note(f"The report has room for {len(columns)} columns; cellkind view shows all.")
            break
        columns.append(column)
    return columns


def _best_genes(cells: AnnData, labels: GeneLabels) -> np.ndarray:
    """Every group's first gene, then every group's second, and so on while there is room."""
    markers = best_markers(cells)
    unknown = cells.uns.get("unknown_groups", {"genes": []})["genes"]
    ranked = [
        *zip(markers.groupby("cluster").cumcount(), markers["gene"], strict=True),
        *(pair for genes in unknown for pair in enumerate(genes.split(", "))),
    ]
    rows = pd.unique(labels.rows([gene for _, gene in sorted(ranked)]))
    return rows[rows >= 0][: np.clip(GENE_VALUES // cells.n_obs, FEWEST_GENES, MOST_GENES)]


def _gene_columns(cells: AnnData, rows: np.ndarray, names: list[str]) -> dict[str, Json]:
    if not names:
        return {}
    rising, places = np.unique(rows, return_inverse=True)
    codes = log_values(cells).genes(rising).collect(_dense_codes)
    return {name: gene_column(name, codes[:, at]) for name, at in zip(names, places, strict=True)}


def _dense_codes(block: Block) -> np.ndarray:
    return expression_codes(block.to_dense())


def _scores(cells: AnnData) -> Json | None:
    """The scores of all cells or, if they are too many, of a sample that spares rare labels."""
    if not stored_results(cells):
        return None
    scores = scores_of(cells)
    labels = cells.obs["singler_label"]
    scored = np.flatnonzero(labels.notna())
    sizes = labels.map(labels.value_counts()).to_numpy(float, na_value=np.nan)[scored]
    turns = np.random.default_rng(0).random(len(scored)) * np.sqrt(sizes)
    rows = np.sort(scored[np.argsort(turns)[: SCORE_VALUES // scores.shape[1]]])
    held = np.zeros(cells.n_obs, np.uint8)
    held[rows] = 1
    return {
        "labels": scores.columns.tolist(),
        "held": packed(held),
        **packed_numbers(scores.to_numpy()[rows], last_code=255),
    }
