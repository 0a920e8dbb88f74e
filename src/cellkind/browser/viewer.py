"""The answers that need the data: any gene, explanations, comparisons, new clusters and labels."""

import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.annotation.singler.explain import ExplainedRound, explain
from cellkind.annotation.singler.score_clusters import cluster_by_scores
from cellkind.annotation.singler.stored import KEY, scores_of, stored_results
from cellkind.browser.cell_columns import CLUSTERS, MOST_CATEGORIES, Columns, Heading
from cellkind.browser.content import content
from cellkind.browser.packing import Json, expression_codes, gene_column, packed_embedding, records
from cellkind.differential.markers import compare
from cellkind.errors import CellkindError
from cellkind.io import saved_labels
from cellkind.io.read import read
from cellkind.io.result import result_file
from cellkind.journal import recording
from cellkind.matrix import log_values
from cellkind.matrix.sums import total_of
from cellkind.matrix.values import with_all_genes
from cellkind.memory import budget
from cellkind.parallel import on_threads
from cellkind.plots.gene_labels import GeneLabels
from cellkind.study.recluster import recluster

# A gene is found much faster in memory, so the viewer loads more than a run would.
LARGEST_LOADED, _SHARE_OF_MEMORY = 4 * 2**30, 0.4
_NAMED_GENES = 10


class Viewer:
    """One result folder, read once. A set of cells is a mask."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        self._file = result_file(folder)
        self.identity = self.identity_on_disk()
        fits = self._file.stat().st_size < min(LARGEST_LOADED, budget(None) * _SHARE_OF_MEMORY)
        with recording("read"):  # apart from the record of the run, whose own reading must stay
            self.cells = read(self.folder, on_disk=not fits)
            whole = with_all_genes(self.cells)
        self._values, self._genes = log_values(whole), GeneLabels(whole.var)
        self._blocks = list(self._values.blocks()) if fits else None
        self._editing = threading.Lock()
        if fits:  # so that the first gene asked for waits for no compiler
            self.gene(whole.var_names[0])

    def identity_on_disk(self) -> str:
        """What changes when a new run replaces the result."""
        if not self._file.exists():
            return ""
        status = self._file.stat()
        return f"{status.st_size}-{status.st_mtime_ns}"

    def content(self) -> Json:
        """What the page starts from."""
        with self._editing:
            edits = self._edits()
            columns = list(Columns(self.cells))
        return content(self.cells, self._genes) | {
            "live": True,
            "id": self.identity,
            "columns": columns,
            "edits": edits,
            "genes": self._genes.shown,
            "gene_ids": self._genes.ids(np.arange(self._values.n_genes)),
            "scores": bool(stored_results(self.cells)),
        }

    def gene(self, name: str) -> Json:
        """A gene's log values as a column."""
        row = self._genes.rows([name])[0]
        if row < 0:
            raise CellkindError(f"There is no gene '{name}' in this result.")
        of_gene = partial(total_of, wanted=np.array([row], np.int32))
        if self._blocks is None:
            values = self._values.collect(of_gene)
        else:
            values = np.concatenate(list(on_threads(of_gene, self._blocks)))
        return gene_column(self._genes.shown[row], expression_codes(values))

    def scores(self, cells: np.ndarray, result: str) -> Json:
        """A row of first-pass scores for each cell that has any."""
        scores = scores_of(self.cells, result)[cells].dropna()
        return {"labels": scores.columns.tolist(), "rows": scores.round(4).to_numpy().tolist()}

    def explain(self, cell: int, result: str) -> Json:
        """The rounds that led to a cell's SingleR label."""
        found = explain(self.cells, cell, result=result)
        rounds = [_round(each, found.cell_values) for each in found.rounds]
        return {"label": found.label, "reference": found.reference, "rounds": rounds}

    def compare(self, first: np.ndarray, second: np.ndarray | None = None) -> Json:
        """The genes that differ between two sets, or between one and the rest."""
        return {"genes": records(self._genes.in_table(compare(self.cells, first, second)))}

    def recluster(self, cells: np.ndarray, resolution: float) -> Json:
        """New clusters of some cells, and their own UMAP."""
        subset = recluster(self.cells, cells, resolution=resolution)
        points = np.full((len(cells), 2), np.nan)
        points[cells] = subset.obsm["X_umap"]
        return {
            "column": self._clusters("Subcluster", subset.obs["cluster"], cells),
            "embedding": packed_embedding("subset", "UMAP of selection", points),
        }

    def cluster_by_scores(self, cells: np.ndarray, groups: int, result: str) -> Json:
        """Some cells grouped by their scores alone."""
        scores = scores_of(self.cells, result)[cells]
        subset = AnnData(obs=scores[[]], uns={KEY: self.cells.uns[KEY]})
        subset.obsm[f"{result}_scores"] = scores
        cluster_by_scores(subset, n_clusters=groups, result=result, key="group")
        return {"column": self._clusters("Score cluster", subset.obs["group"], cells)}

    def label(self, cells: np.ndarray, label: str) -> Json:
        """Save a label for some cells."""
        names = self.cells.obs_names[cells].tolist()
        with self._editing:
            saved_labels.save_label(self.folder, label, names, self.cells.obs_names)
            return self._edited()

    def undo(self) -> Json:
        """Take back the latest label."""
        with self._editing:
            saved_labels.undo_label(self.folder)
            return self._edited()

    def _edited(self) -> Json:
        edits, name = self._edits(), saved_labels.COLUMN
        labels = self.cells.obs.get(name)
        column = None if labels is None else Columns(self.cells).pack(name, labels)
        return {"edits": edits, "column": column}

    def _edits(self) -> list[Json]:
        edits = saved_labels.refresh_column(self.cells, self.folder)
        return [{"label": edit.label, "size": len(edit.cells)} for edit in edits]

    def _clusters(self, title: str, clusters: pd.Series, cells: np.ndarray) -> Json:
        codes = np.full(len(cells), -1)
        codes[cells] = clusters.cat.codes
        values = pd.Series(pd.Categorical.from_codes(codes, clusters.cat.categories))
        if column := Columns(self.cells).pack(title, values, Heading(title, CLUSTERS)):
            return column
        raise CellkindError(f"That gives over {MOST_CATEGORIES:,} clusters. Lower the resolution.")


def _round(explained: ExplainedRound, cell_values: pd.Series) -> Json:
    correlations = explained.correlations.groupby("label")["correlation"]
    spread = correlations.quantile(np.linspace(0, 1, 5)).unstack().fillna(0)
    detected = cell_values[cell_values.index.isin(explained.genes) & (cell_values > 0)]
    labels = [
        {"name": name, "score": score, "spread": spread.loc[name].tolist()}
        | {"kept": name in explained.kept}
        for name, score in explained.scores.fillna(0).items()
    ]
    return {
        "labels": labels,
        "n_genes": len(explained.genes),
        "n_detected": len(detected),
        "genes": detected.nlargest(_NAMED_GENES).index.tolist(),
    }
