"""Nearest neighbours: exact while that is cheap, and at a measured recall beyond.

Points are put in k-means buckets. A point skips each bucket whose wall is farther away than its
current k-th neighbour, which misses nothing. The approximate search also skips a bucket if the
squared distance to its centre exceeds that to the point's own centre by `reach` times that to the
k-th neighbour. How short the reach may be is read from the true neighbours of a sample.
"""

import numpy as np
from numpy.typing import ArrayLike

from cellkind import journal
from cellkind.errors import CellkindError
from cellkind.graph.kmeans import kmeans
from cellkind.graph.tiles import (
    LANES,
    as_points,
    closest,
    empty_lists,
    keep_nearest,
    lanes_below,
    pack,
    squared_distances,
)
from cellkind.jit import kernel
from cellkind.lanes import first_lane
from cellkind.parallel import on_threads

EXACT_UP_TO = 20_000
RECALL = 0.99
SAMPLE = 1000
LEAST_REACH = 0.01
UNLIMITED_REACH = 1e30  # finite, because it is multiplied by distances of zero


def nearest_neighbors(
    points: ArrayLike, k: int, *, metric: str = "euclidean", recall: float = RECALL
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's `k` nearest points, itself first: int32 rows and float32 distances, n x k.

    Args:
        metric: "euclidean", or "cosine" for one minus the cosine.
        recall: The share of true neighbours to find. Up to 20,000 points, all are found.
    """
    points = as_points(points)
    if metric not in ("euclidean", "cosine"):
        raise CellkindError(f"The metric must be 'euclidean' or 'cosine', not '{metric}'.")
    if not 1 <= k <= len(points):
        raise CellkindError(f"Cannot find {k} neighbours among {len(points)} cells.")
    if not 0 < recall <= 1:
        raise CellkindError(f"The recall must be above 0 and at most 1, not {recall}.")
    if metric == "cosine":
        points = _directions(points)
    count = min(int(1.5 * len(points) ** 0.5), len(points) // (4 * LANES) + 1)
    centres, buckets = kmeans(points, count, rounds=5, sample_per_centre=40)
    exact = recall == 1 or len(points) <= EXACT_UP_TO
    reach = UNLIMITED_REACH if exact else _reach_for(recall, points, k, centres, buckets)
    found, squares = _search(points, k, centres, buckets, reach)
    squares[:, 0] = 0
    if metric == "cosine":
        return found, np.multiply(squares, 0.5, out=squares)
    return found, np.sqrt(squares, out=squares)


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...d,...d->...", vectors, vectors)


def _directions(points: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(_squares(points))
    return points / np.where(lengths > 0, lengths, 1)[:, None]


def _reach_for(
    recall: float, points: np.ndarray, k: int, centres: np.ndarray, buckets: np.ndarray
) -> float:
    """The reach at which a sample of points finds that share of its true neighbours."""
    sample = np.random.default_rng(0).choice(len(points), SAMPLE, replace=False)
    queries = points[sample]
    neighbors, squares = closest(queries, points, k)
    to_centres = _squares(centres[buckets[neighbors]] - queries[:, None])
    excess = to_centres - _squares(centres[buckets[sample]] - queries)[:, None]
    last = squares[:, -1:]
    needed = np.divide(excess, last, out=np.zeros_like(excess), where=last > 0)
    return max(float(np.quantile(needed, recall)), LEAST_REACH)


def _search(
    points: np.ndarray, k: int, centres: np.ndarray, buckets: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    members, first_tile = _tile_members(buckets)
    tiles = pack(points, members)
    found = np.empty((len(points), k), np.int32)
    squares = np.empty((len(points), k), np.float32)

    def search_from(home: int) -> None:
        own = members[first_tile[home] : first_tile[home + 1]].ravel()
        own = own[own >= 0]
        gaps = np.sqrt(_squares(centres - centres[home]))
        gaps[home] = -1
        lists = empty_lists(len(own), k)
        lists[0][:, 0], lists[1][:, 0] = own, -1
        _visit_buckets(
            points[own],
            *lists,
            tiles,
            members,
            first_tile,
            centres,
            np.argsort(gaps, kind="stable"),
            gaps,
            np.float32(reach),
            np.zeros((2, len(own) + LANES), np.float32),
            np.empty(LANES, np.float32),
            np.empty(len(own), np.uint32),
        )
        found[own], squares[own] = lists

    # Buckets near one another read the same tiles, which are then still in the cache.
    homes = np.argsort(kmeans(centres, len(centres) // 32 + 1, rounds=3)[1], kind="stable")
    for done, _ in enumerate(on_threads(search_from, homes), 1):
        journal.progress(done, len(centres))
    return found, squares


def _tile_members(buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points of each tile, padded with -1, and where each bucket's tiles start."""
    sizes = np.bincount(buckets)
    padding = -sizes % LANES
    first_tile = np.concatenate([[0], np.cumsum(sizes + padding) // LANES])
    order = np.argsort(buckets, kind="stable").astype(np.int32)
    members = np.insert(order, np.repeat(np.cumsum(sizes), padding), -1)
    return members.reshape(-1, LANES), first_tile


@kernel(_nrt=False)
def _visit_buckets(
    queries: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
    tiles: np.ndarray,
    members: np.ndarray,
    first_tile: np.ndarray,
    centres: np.ndarray,
    nearest_first: np.ndarray,
    gaps: np.ndarray,
    reach: np.float32,
    state: np.ndarray,
    scratch: np.ndarray,
    visitors: np.ndarray,
) -> None:
    """Fill the lists of one bucket's points."""
    home = nearest_first[0]
    start, stop = first_tile[home], first_tile[home + 1]
    to_home, radius = state[0], state[1]
    for tile in range(start, stop):
        squared_distances(tiles[tile], centres[home], to_home[(tile - start) * LANES :])
    for query in range(len(queries)):
        # Starting at its own tile spreads the links of identical points, which would else be hubs.
        for step in range(stop - start):
            tile = start + (query // LANES + step) % (stop - start)
            squared_distances(tiles[tile], queries[query], scratch)
            if step == 0:
                scratch[query % LANES] = np.inf
            lanes = lanes_below(scratch, squares[query, -1])
            keep_nearest(lanes, scratch, members[tile], found[query], squares[query])
            if squares[query, -1] <= 0:
                break
        radius[query] = np.sqrt(max(squares[query, -1], np.float32(0)))
    for bucket in nearest_first[1:]:
        count = 0
        for tile in range(start, stop):
            first = (tile - start) * LANES
            squared_distances(tiles[tile], centres[bucket], scratch)
            twice_gap = gaps[bucket] + gaps[bucket]
            for lane in range(LANES):
                at = np.uint64(first + lane)
                scratch[lane] -= to_home[at] + min(twice_gap, reach * radius[at]) * radius[at]
            lanes = lanes_below(scratch, np.float32(0))
            while lanes:
                visitors[count] = first + first_lane(lanes)
                lanes &= lanes - 1
                count += 1
        for tile in range(first_tile[bucket], first_tile[bucket + 1]):
            for visitor in visitors[:count]:
                squared_distances(tiles[tile], queries[visitor], scratch)
                lanes = lanes_below(scratch, squares[visitor, -1])
                if lanes:
                    keep_nearest(lanes, scratch, members[tile], found[visitor], squares[visitor])
                    radius[visitor] = np.sqrt(squares[visitor, -1])
