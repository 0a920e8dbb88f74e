"""Points stored 64 to a tile, and the exhaustive search among them."""

import numpy as np
from numpy.typing import ArrayLike

from cellkind.errors import CellkindError
from cellkind.jit import kernel
from cellkind.lanes import WIDTH, aligned_zeros, below, first_lane, full, load, multiply_add, store
from cellkind.parallel import over_ranges

LANES = 2 * WIDTH  # two sums at once keep the processor busy
LARGEST_COORDINATE = 1e15  # squared distances must fit in float32
PAIRS_PER_PIECE = 4_000_000


def as_points(points: ArrayLike) -> np.ndarray:
    """Rows of finite float32 coordinates, in the one layout that the kernels are compiled for."""
    rows = np.require(points, np.float32, ["C", "W", "E"])
    if rows.ndim != 2 or rows.size == 0:
        raise CellkindError(f"Expected cells x coordinates, not an array of shape {rows.shape}.")
    if not -LARGEST_COORDINATE < rows.min() <= rows.max() < LARGEST_COORDINATE:
        raise CellkindError(
            "The cells' coordinates hold missing, infinite or absurdly large values. "
            "Remove those cells, or run ck.pca again."
        )
    return rows


def pack(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Tiles x dims x 64 coordinates of `members` (tiles x 64 rows of `points`; -1 gives NaN)."""
    tiles = aligned_zeros((len(members), points.shape[1], LANES), np.float32)

    def fill(start: int, stop: int) -> None:
        rows = points.take(members[start:stop], axis=0)
        rows[members[start:stop] < 0] = np.nan
        tiles[start:stop] = rows.transpose(0, 2, 1)

    over_ranges(fill, len(members), 128)
    return tiles


def empty_lists(count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices and squared distances for `keep_nearest` to fill."""
    return np.zeros((count, k), np.int32), np.full((count, k), np.inf, np.float32)


def closest(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of its `k` nearest points and their squared distances."""
    members = np.full((-(-len(points) // LANES), LANES), -1, np.int32)
    members.ravel()[: len(points)] = np.arange(len(points))
    tiles = pack(points, members)
    found, squares = empty_lists(len(queries), k)

    def search(start: int, stop: int) -> None:
        piece, scratch = slice(start, stop), np.empty(LANES, np.float32)
        _compare_all(queries[piece], tiles, members, found[piece], squares[piece], scratch)

    over_ranges(search, len(queries), np.clip(PAIRS_PER_PIECE // len(points), 64, 2048))
    return found, squares


@kernel(_nrt=False, forceinline=True)
def squared_distances(tile: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the squared distances from `point` to the 64 points of a tile."""
    left = right = full(np.float32(0))
    for dimension in range(len(point)):
        value = full(point[dimension])
        gap = load(tile, 2 * dimension) - value
        left = multiply_add(gap, gap, left)
        gap = load(tile, 2 * dimension + 1) - value
        right = multiply_add(gap, gap, right)
    store(out, 0, left)
    store(out, 1, right)


@kernel(_nrt=False, forceinline=True)
def lanes_below(values: np.ndarray, limit: np.float32) -> int:
    """One bit for each of 64 values, set where it is under `limit`."""
    return below(load(values, 0), full(limit)) | below(load(values, 1), full(limit)) << WIDTH


@kernel(_nrt=False)
def _compare_all(
    queries: np.ndarray,
    tiles: np.ndarray,
    members: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for tile in range(len(tiles)):
        for query in range(len(queries)):
            squared_distances(tiles[tile], queries[query], scratch)
            lanes = lanes_below(scratch, squares[query, -1])
            if lanes:
                keep_nearest(lanes, scratch, members[tile], found[query], squares[query])


@kernel(_nrt=False)
def keep_nearest(
    lanes: int, offered: np.ndarray, members: np.ndarray, found: np.ndarray, squares: np.ndarray
) -> None:
    """Insert the given lanes of a tile into one sorted list. At a tie the earlier entry stays."""
    one = np.uint64(1)
    last = np.uint64(len(found)) - one
    while lanes:
        lane = np.uint64(first_lane(lanes))
        lanes &= lanes - 1
        square = offered[lane]
        if square < squares[last]:
            place = last
            while place and square < squares[place - one]:
                squares[place] = squares[place - one]
                found[place] = found[place - one]
                place -= one
            squares[place] = square
            found[place] = members[lane]
