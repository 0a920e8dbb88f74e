"""What the page shows of a result, whether it is saved or served."""

import pandas as pd
from anndata import AnnData

from cellkind.annotation.singler.stored import was_called
from cellkind.browser.embeddings import embeddings
from cellkind.browser.methods import methods
from cellkind.browser.packing import Json, packed_names, records
from cellkind.browser.quality import quality
from cellkind.browser.summary import summary
from cellkind.journal import record
from cellkind.plots.gene_labels import GeneLabels
from cellkind.plots.palette import MISSING_COLOR, RAMPS

MARKERS_PER_CLUSTER = 50


def content(cells: AnnData, labels: GeneLabels) -> Json:
    """All but the columns, genes and scores, of which a report holds only as much as fits."""
    marker_groups = record(cells).get("markers", {}).get("settings", {}).get("groups", "cluster")
    return {
        "n_cells": cells.n_obs,
        "names": packed_names(cells.obs_names),
        "embeddings": embeddings(cells),
        "ramps": RAMPS,
        "missing_color": MISSING_COLOR,
        "called": was_called(cells),
        "summary": summary(cells),
        "markers": records(labels.in_table(best_markers(cells))),
        "marker_groups": marker_groups,
        "unknown_groups": records(cells.uns.get("unknown_groups", pd.DataFrame())),
        "quality": quality(cells),
        "methods": methods(cells),
    }


def best_markers(cells: AnnData) -> pd.DataFrame:
    """The first raised genes of each cluster."""
    markers = cells.uns.get("markers")
    if not isinstance(markers, pd.DataFrame) or "log2_fold_change" not in markers:
        return pd.DataFrame(columns=["cluster", "gene"])
    raised = markers[markers["log2_fold_change"] > 0].astype({"cluster": str, "gene": str})
    return raised.groupby("cluster").head(MARKERS_PER_CLUSTER)
