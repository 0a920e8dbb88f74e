"""Clustering cells by their scores, with Ward's method."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from cellkind.annotation.singler.results import PRIMARY
from cellkind.annotation.singler.stored import SCORE_CLUSTER, scores_of
from cellkind.errors import CellkindError, whole_number
from cellkind.graph.communities import by_falling_size
from cellkind.graph.kmeans import kmeans
from cellkind.journal import note, step

MOST_CLUSTERS = 500
_CENTRES = 2000


@step
def cluster_by_scores(
    cells: AnnData,
    *,
    n_clusters: int = 10,
    result: str = PRIMARY,
    exact_cells: int = 5000,
    key: str = SCORE_CLUSTER,
) -> AnnData:
    """Ward clustering of the cubed first-pass scores, standardised within each cell.

    Writes `obs["singler_score_cluster"]`, or `obs[key]`, numbered from "0" by falling size. A cell
    without scores is in no cluster.

    Args:
        result: Whose scores: "singler", "singler_main" or another key of `stored_results`.
        exact_cells: More cells than this are first gathered into 2,000 k-means groups.
    """
    whole_number(n_clusters, "n_clusters", 1, MOST_CLUSTERS)
    scores = scores_of(cells, result).to_numpy()
    scored = ~np.isnan(scores).any(axis=1)
    if not scored.any():
        raise CellkindError("None of these cells has scores to cluster by.")
    points = scores[scored]
    points **= 3
    points -= points.mean(axis=1, keepdims=True)
    points /= np.maximum(points.std(axis=1, ddof=1, keepdims=True), np.finfo(points.dtype).tiny)
    groups = np.arange(len(points))
    if len(points) > exact_cells:
        points, groups = kmeans(points, min(_CENTRES, len(points)), rounds=10, sample_per_centre=25)
        note(f"Ward's method started from {len(points):,} k-means groups (see exact_cells).")
    clusters = ward(points, np.bincount(groups), n_clusters)[groups]
    codes = np.full(cells.n_obs, -1)
    codes[scored] = by_falling_size(clusters)
    cells.obs[key] = pd.Categorical.from_codes(codes, [str(n) for n in range(codes.max() + 1)])
    return cells


def ward(points: np.ndarray, weights: np.ndarray, n_clusters: int) -> np.ndarray:
    """Cut the Ward tree of weighted points, which is built without a table of distances."""
    centres, sizes, n = points.astype(np.float64), weights.astype(np.float64), len(points)
    merged = np.zeros(n, bool)
    chain: list[int] = []
    merges: list[tuple[Any, ...]] = []  # the cost and the two clusters
    while len(merges) < n - 1:
        chain = chain or [int(merged.argmin())]
        last = chain[-1]
        costs = cdist(centres[[last]], centres, "sqeuclidean")[0]
        costs *= sizes * sizes[last] / (sizes + sizes[last])
        costs[merged] = costs[last] = np.inf
        if len(chain) == 1 or costs.min() < costs[chain[-2]]:
            chain.append(int(costs.argmin()))
            continue
        pair, chain = chain[-2:], chain[:-2]
        merges.append((costs[pair[0]], *pair))
        centres[last] = sizes[pair] @ centres[pair] / sizes[pair].sum()
        sizes[last], merged[pair[0]] = sizes[pair].sum(), True
    made = np.array([pair for _, *pair in sorted(merges)[: max(n - n_clusters, 0)]], int)
    links = sparse.coo_matrix((np.ones(len(made)), tuple(made.reshape(-1, 2).T)), (n, n))
    return connected_components(links, directed=False)[1]
