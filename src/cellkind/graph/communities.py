"""Louvain and Leiden: communities of high modularity, numbered as Seurat numbers clusters."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.graph.kmeans import renumbered
from cellkind.graph.network import Network
from cellkind.parallel import on_threads

MOST_STARTS = 10
FEWEST_STARTS = 2
ENTRIES_FOR_ALL_STARTS = 12_000_000
MOST_PASSES = 3
RUNS = 4096
LEAST_GAIN = 5e-5


class _Method(NamedTuple):
    resolution: float
    leiden: bool


class _Result(NamedTuple):
    labels: np.ndarray
    modularity: float


def default_starts(graph: sparse.spmatrix, algorithm: str) -> int:
    """How many random starts a graph of this size gets: an even number, to keep cores busy."""
    if algorithm == "leiden":  # its refinement makes up for a poor start
        return FEWEST_STARTS
    affordable = ENTRIES_FOR_ALL_STARTS // max(graph.nnz, 1) // 2 * 2
    return min(max(affordable, FEWEST_STARTS), MOST_STARTS)


def find_communities(
    graph: Any,
    *,
    resolution: float,
    algorithm: str = "louvain",
    starts: int | None = None,
    seed: int = 0,
    neighbors: Any = None,
) -> tuple[np.ndarray, float]:
    """Each node's community (int32, from 0 by falling size), and the modularity reached.

    A community of one node then joins the one to which it has the highest mean weight.

    Args:
        graph: A symmetric sparse matrix of weights. Its diagonal is ignored.
        starts: Random starts; by default 10, and as few as 2 for Leiden and on large graphs.
        neighbors: A sparse matrix with entries at each node's nearest neighbours. With it, a node
            that has no edge joins the community of most of them. Without, it stays alone.
    """
    if algorithm not in ("louvain", "leiden"):
        raise CellkindError(f"The algorithm must be 'louvain' or 'leiden', not '{algorithm}'.")
    if not 0 <= resolution < np.inf:
        raise CellkindError(f"The resolution must be 0 or more, not {resolution}. Try 0.5.")
    graph = sparse.csr_matrix(graph)
    network = Network.of(graph)
    labels, modularity = np.arange(network.size, dtype=np.int32), 0.0
    if network.strengths.any():
        method = _Method(resolution, algorithm == "leiden")
        random = np.random.default_rng(seed)
        starts = starts or default_starts(graph, algorithm)
        labels, modularity = _search(network, method, starts, random)
    _place_singletons(labels, graph, by_mean_weight=True)
    if neighbors is not None:
        _place_singletons(labels, sparse.csr_matrix(neighbors), by_mean_weight=False)
    return by_falling_size(labels), modularity


def _search(network: Network, method: _Method, starts: int, random: np.random.Generator) -> _Result:
    """The best start, or a better mix of the starts.

    Starts differ in a few large choices. The groups of nodes that no start separates make a tiny
    graph, on which those choices can be tried again at almost no cost.
    """
    results = _from_singletons(network, method, starts, random)
    cores = np.zeros(network.size, np.int64)
    for labels, _ in results:
        cores = pd.factorize(cores * network.size + labels)[0]
    mixed = _best(_from_singletons(network.merged(cores), method, MOST_STARTS, random))
    return _best([*results, _improve(network, method, mixed.labels[cores], random)])


def _best(results: list[_Result]) -> _Result:
    return max(results, key=lambda result: result.modularity)


def _from_singletons(
    network: Network, method: _Method, starts: int, random: np.random.Generator
) -> list[_Result]:
    alone = np.arange(network.size, dtype=np.int32)
    return list(on_threads(partial(_improve, network, method, alone), random.spawn(starts)))


def _improve(
    network: Network, method: _Method, labels: np.ndarray, random: np.random.Generator
) -> _Result:
    """Passes over all levels, each from the result of the last, while they gain."""
    result = _Result(labels, -np.inf)
    for _ in range(MOST_PASSES):
        before, result = result, _one_pass(network, method, result.labels, random)
        if result.modularity - before.modularity < LEAST_GAIN:
            break
    return result


def _one_pass(
    network: Network, method: _Method, labels: np.ndarray, random: np.random.Generator
) -> _Result:
    """Move nodes, merge each community (Leiden: each well-knit part) into a node, and repeat."""
    resolution, leiden = method
    total = network.strengths.sum()
    penalty = resolution / total
    node_of = np.arange(network.size, dtype=np.int32)
    while True:
        order = _visiting_order(network.size, random)
        communities, labels = renumbered(network.moved(labels, order, penalty))
        if len(communities) == network.size:
            break
        parts = renumbered(network.refined(labels, order, penalty))[1] if leiden else labels
        if parts.max() + 1 == network.size:
            parts = labels
        network, node_of = network.merged(parts), parts[node_of]
        labels_of_parts = np.empty(network.size, np.int32)
        labels_of_parts[parts] = labels
        labels = labels_of_parts
    between = network.weights.sum(dtype=np.float64) / total
    by_chance = np.sum((network.strengths / total) ** 2)
    return _Result(node_of, float(1 - between - resolution * by_chance))


def _visiting_order(size: int, random: np.random.Generator) -> np.ndarray:
    """Random, but on a large graph in short runs of nodes, which read memory in order."""
    run = -(-size // RUNS)
    order = (run * random.permutation(-(-size // run))[:, None] + np.arange(run)).ravel()
    return order[order < size].astype(np.uint32)


def _place_singletons(
    labels: np.ndarray, graph: sparse.csr_matrix, *, by_mean_weight: bool
) -> None:
    """Move each lone node to a larger community: by mean weight, or else by number of entries."""
    sizes = np.bincount(labels)[labels]
    alone = np.flatnonzero(sizes == 1)
    rows = graph[alone].tocoo()
    votes = rows.data / sizes[rows.col] if by_mean_weight else np.ones(rows.nnz)
    votes *= sizes[rows.col] > 1
    tally = sparse.csr_matrix((votes, (rows.row, labels[rows.col])), shape=rows.shape)
    tally.eliminate_zeros()
    if (linked := tally.getnnz(axis=1) > 0).any():
        labels[alone[linked]] = np.ravel(tally[linked].argmax(axis=1))


def by_falling_size(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 by falling size."""
    labels = pd.factorize(labels)[0]  # so that equal sizes go by their first node
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)[labels]
