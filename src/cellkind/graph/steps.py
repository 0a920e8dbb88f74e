"""The steps that work on the PCs: neighbours, clusters, UMAP and t-SNE."""

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind import journal
from cellkind.columns import made_by
from cellkind.errors import CellkindError, whole_number
from cellkind.graph.communities import MOST_STARTS, default_starts, find_communities
from cellkind.graph.embedding import tsne_embedding, umap_embedding
from cellkind.graph.nearest import EXACT_UP_TO, RECALL, nearest_neighbors
from cellkind.graph.snn import list_matrix, plain_graph, snn_graph
from cellkind.graph.tiles import as_points
from cellkind.journal import step

DEFAULT_PCS = 30
FEWEST_CELLS = 3
MOST_NEIGHBORS = 1000


@step
def neighbors(
    cells: AnnData, *, pcs: int = DEFAULT_PCS, k: int = 20, recall: float = RECALL
) -> AnnData:
    """Find each cell's nearest neighbours in PC space, and the shared-neighbour (SNN) graph.

    Writes `obsp["distances"]`, `obsp["connectivities"]` (the SNN graph) and `uns["neighbors"]`.

    Args:
        pcs: How many PCs to use; those corrected for batch, if there are any.
        k: Neighbours of a cell, counting itself.
        recall: The share of true neighbours to find. Up to 20,000 cells, all are found.
    """
    points = _points(cells, pcs)
    k = _neighbor_count(k, len(points))
    if 0 < recall < 1 and len(points) > EXACT_UP_TO:
        journal.note(f"Finding {recall:.0%} of the true neighbours, for speed (--recall 1: all).")
    indices, distances = nearest_neighbors(points, k, recall=recall)
    cells.obsp["distances"] = list_matrix(indices[:, 1:], distances[:, 1:])
    cells.obsp["connectivities"] = snn_graph(indices)
    cells.uns["neighbors"] = {
        "connectivities_key": "connectivities",
        "distances_key": "distances",
        "params": {
            "method": "snn",
            "metric": "euclidean",
            "n_neighbors": k,
            "n_pcs": points.shape[1],
            "use_rep": _representation(cells),
        },
    }
    return cells


@step
def cluster(
    cells: AnnData,
    *,
    resolution: float = 0.5,
    algorithm: str = "louvain",
    graph: str = "snn",
    key: str = "cluster",
    starts: int | None = None,
    seed: int = 0,
) -> AnnData:
    """Group the cells by the graph that `neighbors` made.

    Writes `obs[key]`: "0", "1" and so on, by falling size. The step's record has the modularity.

    Args:
        resolution: Higher gives more and smaller clusters.
        algorithm: "louvain" or "leiden".
        graph: "snn", or "knn" for the plain neighbour graph.
        starts: Random starts: 10 for Louvain, fewer on large data; 2 for Leiden.
    """
    if graph == "snn":
        weights = made_by("neighbors", cells.obsp, "connectivities")
    elif graph == "knn":
        weights = plain_graph(made_by("neighbors", cells.obsp, "distances"))
    else:
        raise CellkindError(f"The graph must be 'snn' or 'knn', not '{graph}'.")
    if starts is None:
        starts = default_starts(weights, algorithm)
        if algorithm == "louvain" and starts < MOST_STARTS:
            journal.note(f"Clustering from {starts} random starts, for speed (--starts sets more).")
    whole_number(starts, "starts", 1)
    whole_number(seed, "seed", 0)
    labels, modularity = find_communities(
        weights,
        resolution=resolution,
        algorithm=algorithm,
        starts=starts,
        seed=seed,
        neighbors=cells.obsp.get("distances"),
    )
    names = pd.Index([str(label) for label in range(labels.max() + 1)])
    cells.obs[key] = pd.Categorical.from_codes(labels, names)
    journal.fact("modularity", modularity)
    return cells


@step
def umap(
    cells: AnnData,
    *,
    pcs: int | None = None,
    k: int = 30,
    metric: str = "cosine",
    min_dist: float = 0.3,
    epochs: int | None = None,
    seed: int = 0,
) -> AnnData:
    """Lay the cells out in two dimensions with UMAP, at Seurat's settings.

    Writes `obsm["X_umap"]`.

    Args:
        pcs: How many PCs to use; by default as many as `neighbors` used, or else 30.
        k: UMAP's own neighbours of a cell, counting itself.
        metric: "cosine" or "euclidean".
        min_dist: From 0 to 1; lower packs similar cells more tightly.
        epochs: 500 by default, and 200 above 10,000 cells.
    """
    points = _points(cells, pcs)
    if not 0 <= min_dist <= 1:
        raise CellkindError(f"min_dist must be from 0 to 1, not {min_dist}.")
    if epochs is None:
        epochs = 500 if len(points) <= 10_000 else 200
    whole_number(epochs, "epochs", 1)
    whole_number(seed, "seed", 0)
    k = _neighbor_count(k, len(points))
    cells.obsm["X_umap"] = umap_embedding(
        points, k=k, metric=metric, min_dist=min_dist, epochs=epochs, seed=seed
    )
    return cells


@step
def tsne(
    cells: AnnData, *, pcs: int | None = None, perplexity: float = 30, seed: int = 0
) -> AnnData:
    """Lay the cells out in two dimensions with t-SNE.

    Writes `obsm["X_tsne"]`.

    Args:
        pcs: How many PCs to use; by default as many as `neighbors` used, or else 30.
        perplexity: Roughly how many neighbours each cell keeps close.
    """
    points = _points(cells, pcs)
    if not 1 <= perplexity <= MOST_NEIGHBORS // 3:
        raise CellkindError(
            f"The perplexity must be from 1 to {MOST_NEIGHBORS // 3}, not {perplexity}."
        )
    whole_number(seed, "seed", 0)
    if perplexity > (most := max((len(points) - 1) // 3, 1)):
        journal.note(f"Using a perplexity of {most}, as there are only {len(points)} cells.")
        perplexity = most
    cells.obsm["X_tsne"] = tsne_embedding(points, perplexity=perplexity, seed=seed)
    return cells


def _representation(cells: AnnData) -> str:
    return "X_pca_harmony" if "X_pca_harmony" in cells.obsm else "X_pca"


def _points(cells: AnnData, pcs: int | None) -> np.ndarray:
    scores = np.asarray(made_by("pca", cells.obsm, _representation(cells)))
    if len(scores) < FEWEST_CELLS:
        raise CellkindError(
            f"A graph needs at least {FEWEST_CELLS} cells, and there are {len(scores)}."
        )
    if pcs is None:
        pcs = cells.uns.get("neighbors", {}).get("params", {}).get("n_pcs") or DEFAULT_PCS
    whole_number(pcs, "pcs", 1)
    if pcs > scores.shape[1]:
        journal.note(f"Using {scores.shape[1]} PCs, not {pcs}, as no more were computed.")
    return as_points(scores[:, :pcs])


def _neighbor_count(k: int, count: int) -> int:
    whole_number(k, "k", 2, MOST_NEIGHBORS)
    # With every cell on every list, all cells would look alike.
    if k > (most := max(count // 2, 2)):
        journal.note(f"Using {most} neighbours, not {k}, as there are only {count} cells.")
    return min(k, most)
