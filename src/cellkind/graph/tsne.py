"""t-SNE's gradient descent, with momentum and a gain for each coordinate."""

import numpy as np
from scipy import sparse

from cellkind import journal
from cellkind.graph.repulsion import Tree, add_pushes, curve_order, fill_tree
from cellkind.jit import kernel
from cellkind.parallel import over_ranges

# Each phase's exaggeration of the pull, and its iterations.
PHASES = ((12, 125), (1, 375))
MOMENTUM = 0.8
LONGEST_STEP = 5.0
ITERATIONS_PER_ORDER = 10
POINTS_PER_PIECE = 768


def descend_tsne(graph: sparse.csr_matrix, start: np.ndarray) -> np.ndarray:
    """The positions (n x 2, float32) that t-SNE reaches from `start`."""
    count = len(start)
    positions, tree = np.array(start, np.float32), Tree.over(count)
    pulls, pushes = np.empty((2, count, 2), np.float32)
    edges = graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32), graph.data
    done, order = 0, np.empty(0)

    def forces(first: int, last: int) -> float:
        add_pulls(*edges, positions, pulls, first, last)
        return add_pushes(tree, order, pushes, first, last)

    for exaggeration, iterations in PHASES:
        steps, gains = np.zeros_like(positions), np.ones_like(positions)
        for _ in range(iterations):
            if done % ITERATIONS_PER_ORDER == 0:
                order = curve_order(positions)
                journal.progress(done, sum(phase[1] for phase in PHASES))
            fill_tree(tree, positions, order)
            total = sum(over_ranges(forces, count, POINTS_PER_PIECE))
            # The learning rate is count / exaggeration.
            _move(positions, pulls, pushes, count, count / exaggeration / total, steps, gains)
            done += 1
    return positions


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def add_pulls(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    positions: np.ndarray,
    pulls: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Set each point's sum over its edges of weight x offset / (1 + d^2)."""
    for point in range(start, stop):
        x, y = positions[point, 0], positions[point, 1]
        pull_x = pull_y = np.float32(0)
        for edge in range(starts[point], starts[point + 1]):
            dx, dy = x - positions[targets[edge], 0], y - positions[targets[edge], 1]
            weight = weights[edge] / (np.float32(1) + dx * dx + dy * dy)
            pull_x += weight * dx
            pull_y += weight * dy
        pulls[point, 0], pulls[point, 1] = pull_x, pull_y


@kernel(_nrt=False)
def _move(
    positions: np.ndarray,
    pulls: np.ndarray,
    pushes: np.ndarray,
    pull_rate: int,
    push_rate: float,
    steps: np.ndarray,
    gains: np.ndarray,
) -> None:
    for point in range(len(positions)):
        for axis in range(2):
            force = push_rate * pushes[point, axis] - pull_rate * pulls[point, axis]
            gain, step = gains[point, axis], steps[point, axis]
            gains[point, axis] = gain = gain + 0.2 if force * step > 0 else 0.8 * gain + 0.01
            step = min(max(MOMENTUM * step + gain * force, -LONGEST_STEP), LONGEST_STEP)
            steps[point, axis] = step
            positions[point, axis] += step
