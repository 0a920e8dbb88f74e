"""t-SNE's push of all points on all, by Barnes and Hut's method for 32 points at a time.

Points are put in order along a Hilbert curve, so that neighbours in the order are neighbours in
the picture. The tree then needs no building: each node joins the next four of the level below.
"""

from typing import NamedTuple

import numpy as np

from cellkind.jit import kernel
from cellkind.lanes import WIDTH, full, load, multiply_add, store

CHILDREN = 4
CURVE_LEVELS = 14
ANGLE = 0.3  # a node counts as one point if its radius is under this share of its distance
X, Y, SIZE, RADIUS = range(4)


class Tree(NamedTuple):
    """The points, then each level above them. The last node is the root."""

    nodes: np.ndarray  # X, Y, SIZE and RADIUS of each
    children: np.ndarray  # the first and one past the last

    @classmethod
    def over(cls, count: int) -> "Tree":
        children, start, stop = [np.zeros((count, 2), np.int64)], 0, count
        while stop - start > 1:
            firsts = np.arange(start, stop, CHILDREN)
            children.append(np.column_stack([firsts, np.minimum(firsts + CHILDREN, stop)]))
            start, stop = stop, stop + len(firsts)
        return cls(np.zeros((stop, 4), np.float32), np.concatenate(children).astype(np.uint32))


@kernel(_nrt=False)
def hilbert_places(grid: np.ndarray, places: np.ndarray) -> None:
    """How far along the curve each point of a square grid of 2^14 a side lies."""
    for point in range(len(grid)):
        x, y, place = grid[point, 0], grid[point, 1], 0
        for level in range(CURVE_LEVELS - 1, -1, -1):
            right, up = x >> level & 1, y >> level & 1
            place = 4 * place + (3 * right ^ up)
            # The curve's lower quarters are mirror images of it, in one diagonal or the other.
            x, y = (x, y) if up else (y ^ -right, x ^ -right)
        places[point] = place


def curve_order(positions: np.ndarray) -> np.ndarray:
    """The points in the order in which a Hilbert curve meets them."""
    low, span = positions.min(), np.ptp(positions) or 1
    grid = ((positions - low) / span * (2**CURVE_LEVELS - 1)).astype(np.int64)
    hilbert_places(grid, places := np.empty(len(grid), np.int64))
    return np.argsort(places, kind="stable").astype(np.uint32)


@kernel(_nrt=False)
def fill_tree(tree: Tree, positions: np.ndarray, order: np.ndarray) -> None:
    """Give each node the centre and number of its points, and a radius that holds them."""
    nodes = tree.nodes
    for node, point in enumerate(order):
        nodes[node, X], nodes[node, Y] = positions[point, 0], positions[point, 1]
        nodes[node, SIZE] = 1
    for node in range(len(order), len(nodes)):
        x = y = size = radius = np.float32(0)
        first, last = tree.children[node, 0], tree.children[node, 1]
        for child in range(first, last):
            x += nodes[child, X] * nodes[child, SIZE]
            y += nodes[child, Y] * nodes[child, SIZE]
            size += nodes[child, SIZE]
        x, y = x / size, y / size
        for child in range(first, last):
            dx, dy = nodes[child, X] - x, nodes[child, Y] - y
            radius = max(radius, np.sqrt(dx * dx + dy * dy) + nodes[child, RADIUS])
        nodes[node, X], nodes[node, Y], nodes[node, SIZE], nodes[node, RADIUS] = x, y, size, radius


@kernel
def add_pushes(tree: Tree, order: np.ndarray, pushes: np.ndarray, start: int, stop: int) -> float:
    """With q = 1 / (1 + d^2), set each point's sum of q^2 x offset, and return the sum of all q."""
    nodes, zero, one = tree.nodes, np.float32(0), np.float32(1)
    lanes, waiting = np.zeros((3, WIDTH), np.float32), np.empty(32 * CHILDREN, np.uint32)
    total = 0.0
    for first in range(start, stop, WIDTH):
        left = bottom = np.float32(np.inf)
        right = top = -left
        for lane in range(WIDTH):
            node = min(first + lane, stop - 1)
            lanes[X, lane], lanes[Y, lane] = x, y = nodes[node, X], nodes[node, Y]
            left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
        xs, ys = load(lanes, X), load(lanes, Y)
        push_x = push_y = sums = full(zero)
        waiting[0], depth = len(nodes) - 1, np.uint64(1)
        while depth:
            depth -= np.uint64(1)
            node = waiting[depth]
            x, y, radius = nodes[node, X], nodes[node, Y], nodes[node, RADIUS]
            gap_x, gap_y = max(left - x, x - right, zero), max(bottom - y, y - top, zero)
            # q is smooth within a distance of 1, so small nodes count as points even nearby.
            if radius * radius > np.float32(ANGLE**2) * (one + gap_x * gap_x + gap_y * gap_y):
                for child in range(tree.children[node, 0], tree.children[node, 1]):
                    waiting[depth] = child
                    depth += np.uint64(1)
                continue
            dx, dy = xs - full(x), ys - full(y)
            q = full(one) / multiply_add(dx, dx, multiply_add(dy, dy, full(one)))
            weight = q * full(nodes[node, SIZE])
            sums += weight
            push_x = multiply_add(weight * q, dx, push_x)
            push_y = multiply_add(weight * q, dy, push_y)
        store(lanes, X, push_x)
        store(lanes, Y, push_y)
        store(lanes, 2, sums)
        for lane in range(min(WIDTH, stop - first)):
            point = order[first + lane]
            pushes[point, 0], pushes[point, 1] = lanes[X, lane], lanes[Y, lane]
            total += lanes[2, lane] - 1  # less its q with itself
    return total
