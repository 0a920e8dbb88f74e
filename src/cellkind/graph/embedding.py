"""Two-dimensional pictures of points: UMAP and t-SNE."""

import numpy as np

from cellkind.graph.affinities import affinities
from cellkind.graph.fuzzy import fuzzy_union, one_way_weights
from cellkind.graph.kmeans import kmeans
from cellkind.graph.layout import descend
from cellkind.graph.nearest import nearest_neighbors
from cellkind.graph.spectral import spectral_start
from cellkind.graph.tsne import descend_tsne

GROUPS = 256
RECALL = 0.9  # the farthest neighbours, which are the ones missed, have little weight


def umap_embedding(
    points: np.ndarray, *, k: int, metric: str, min_dist: float, epochs: int, seed: int
) -> np.ndarray:
    """UMAP positions, n x 2 in float32 and centred on 0."""
    random = np.random.default_rng(seed)
    centres, groups, order = _grouped(points, seed)
    graph = one_way_weights(*nearest_neighbors(points[order], k, metric=metric, recall=RECALL))
    graph = fuzzy_union(graph)
    start = spectral_start(graph, groups[order], centres, random)
    return _centred(descend(graph, start, min_dist, epochs, random), order)


def tsne_embedding(points: np.ndarray, *, perplexity: float, seed: int) -> np.ndarray:
    """t-SNE positions, n x 2 in float32 and centred on 0."""
    leading = points[:, :2] - points[:, :2].mean(axis=0)
    start = np.random.default_rng(seed).normal(0, 1e-6, (len(points), 2))
    start[:, : leading.shape[1]] += 1e-4 * leading / (leading.std() or 1)
    _, _, order = _grouped(points, seed)
    k = min(int(3 * perplexity) + 1, len(points))
    graph = affinities(*nearest_neighbors(points[order], k, recall=RECALL), perplexity)
    return _centred(descend_tsne(graph, start[order]), order)


def _grouped(points: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """k-means centres and groups, and an order in which neighbours lie close in memory."""
    centres, groups = kmeans(points, GROUPS, seed=seed, rounds=3, sample_per_centre=40)
    return centres, groups, np.argsort(groups, kind="stable")


def _centred(ordered: np.ndarray, order: np.ndarray) -> np.ndarray:
    positions = np.empty_like(ordered)
    positions[order] = ordered
    return positions - positions.mean(axis=0, dtype=np.float64).astype(np.float32)
