"""Clustering some of the cells again, on the genes that vary among them alone."""

from collections.abc import Callable
from typing import Any

from anndata import AnnData

from cellkind import columns
from cellkind.differential.markers import markers
from cellkind.errors import CellkindError
from cellkind.graph.steps import cluster, neighbors, umap
from cellkind.journal import note, record
from cellkind.matrix.slots import RECIPES, get_slot, set_slot
from cellkind.matrix.values import with_all_genes
from cellkind.preprocess.harmony import harmony
from cellkind.preprocess.normalize import normalize
from cellkind.preprocess.pca import pca
from cellkind.preprocess.scale import scale
from cellkind.preprocess.sctransform import sctransform
from cellkind.preprocess.variable_genes import variable_genes

FEWEST_CELLS = 10
_OF_THE_WHOLE = ("cluster_colors", "cluster_labels", "markers", "removed", "unknown_groups")


def recluster(
    cells: AnnData,
    which: Any,
    *,
    resolution: float | None = None,
    pcs: int | None = None,
    algorithm: str | None = None,
    seed: int | None = None,
) -> AnnData:
    """New cells, with their own variable genes, PCA, clusters, UMAP and markers.

    Each step keeps the settings that it had for the whole, including sctransform, regression and
    batch correction, unless an option here is given. Labels stay, and the old clusters become
    `obs["parent_cluster"]`.

    Args:
        which: A mask, positions or cell names.
    """
    chosen = columns.cell_mask(cells.obs_names, which)
    if chosen.sum() < FEWEST_CELLS:
        raise CellkindError(f"Clustering needs {FEWEST_CELLS} cells, not {chosen.sum()}.")
    before = record(cells)
    subset = _on_all_genes(_subset(cells, chosen), needs_counts="sctransform" in before)

    def again(step: Callable[..., AnnData], **options: Any) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        step(subset, **before.get(step.__name__, {}).get("settings", {}) | given)

    gene_steps: dict[str, Callable[..., AnnData]] = {
        "variable_genes": variable_genes,
        "sctransform": sctransform,
    }
    for name in [name for name in before if name in gene_steps] or ["variable_genes"]:
        again(gene_steps[name])
    again(scale)
    again(pca)
    if "X_pca_harmony" in cells.obsm:
        if "harmony" in before:
            again(harmony, pcs=pcs)
        else:
            note("Another program corrected the batches, so the subset's are left uncorrected.")
    again(neighbors, pcs=pcs)
    again(cluster, key="cluster", resolution=resolution, algorithm=algorithm, seed=seed)
    again(umap, pcs=pcs, seed=seed)
    again(markers, groups="cluster")
    return subset


def _subset(cells: AnnData, chosen: Any) -> AnnData:
    """A copy of some cells, without what described the whole."""
    subset = cells[chosen].copy()
    subset.obsm.pop("X_tsne", None)
    for key in _OF_THE_WHOLE:
        subset.uns.pop(key, None)
    if "cluster" in subset.obs:
        subset.obs["parent_cluster"] = subset.obs.pop("cluster")
    return subset


def _on_all_genes(subset: AnnData, *, needs_counts: bool) -> AnnData:
    """The genes that vary within a subset are seldom those that the whole was cut down to."""
    whole = with_all_genes(subset, needs_counts=needs_counts)
    if whole is subset:
        return subset
    uns = {key: value for key, value in subset.uns.items() if key != RECIPES}
    widened = AnnData(obs=subset.obs, var=whole.var, obsm=dict(subset.obsm), uns=uns)
    set_slot(widened, "X", get_slot(whole, "X")[0])
    return normalize(widened)
