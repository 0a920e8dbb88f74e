import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import entropy
from sklearn.manifold import TSNE

from cellkind.graph import affinities as weighting
from cellkind.graph.affinities import affinities
from cellkind.graph.embedding import tsne_embedding
from cellkind.graph.nearest import nearest_neighbors
from cellkind.graph.repulsion import Tree, add_pushes, curve_order, fill_tree
from cellkind.graph.tsne import add_pulls
from cellkind.parallel import workers


def offsets_and_closeness(positions):
    offsets = positions[:, None].astype(float) - positions
    return offsets, (1 - np.eye(len(positions))) / (1 + (offsets**2).sum(axis=2))


@given(st.sampled_from([3, 32, 33, 700]), st.sampled_from([1e-4, 2, 30]), st.integers(0, 999))
def test_pushes_are_near_the_exact_ones(blobs, count, scale, seed):
    positions = blobs(count, dims=2, apart=2, seed=seed) * np.float32(scale)
    tree, order, pushes = Tree.over(count), curve_order(positions), np.empty_like(positions)
    fill_tree(tree, positions, order)
    total = add_pushes(tree, order, pushes, 0, count)
    offsets, closeness = offsets_and_closeness(positions)
    exact = np.einsum("ij,ijk->ik", closeness**2, offsets)
    assert total == pytest.approx(closeness.sum(), rel=0.05)
    assert np.linalg.norm(pushes - exact) < 0.1 * np.linalg.norm(exact)


def test_pulls_equal_the_dense_ones(blobs):
    positions, graph = blobs(90, dims=2), sparse.random(90, 90, 0.4, "csr", np.float32, 0)
    edges = graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32), graph.data
    add_pulls(*edges, positions, pulls := np.empty_like(positions), 0, 90)
    offsets, closeness = offsets_and_closeness(positions)
    exact = np.einsum("ij,ijk->ik", graph.toarray() * closeness, offsets)
    np.testing.assert_allclose(pulls, exact, atol=1e-5)


def test_the_curve_goes_from_each_square_to_a_touching_one():
    grid = np.indices((16, 16), np.float32).reshape(2, -1).T
    steps = np.abs(np.diff(grid[curve_order(grid)], axis=0)).sum(axis=1)
    assert (steps == 1).all()


@pytest.mark.parametrize("perplexity", [2, 30])
def test_each_point_gets_the_perplexity(blobs, perplexity):
    indices, distances = nearest_neighbors(blobs(300), 3 * perplexity + 1)
    shares = weighting._shares(distances[:, 1:] ** 2, perplexity)
    np.testing.assert_allclose(np.exp(entropy(shares, axis=1)), perplexity, rtol=1e-3)
    graph = affinities(indices, distances, perplexity)
    assert graph.sum() == pytest.approx(1, 1e-4)
    assert (graph != graph.T).nnz == 0


def test_the_loss_is_as_low_as_scikit_learns_on_any_number_of_threads(blobs):
    points = blobs(900, apart=2)
    pictures = []
    for threads in (1, 2):
        with workers(threads=threads):
            pictures.append(tsne_embedding(points, perplexity=30, seed=0))
    np.testing.assert_array_equal(*pictures)
    wanted = affinities(*nearest_neighbors(points, 91), 30).toarray().ravel()
    ours, theirs = (
        entropy(wanted, offsets_and_closeness(each)[1].ravel())
        for each in (pictures[0], TSNE(random_state=0).fit_transform(points))
    )
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("points", [np.zeros((50, 3)), np.eye(3), np.arange(40)[:, None]])
def test_odd_points_get_finite_positions(points):
    assert np.isfinite(tsne_embedding(points.astype(np.float32), perplexity=1, seed=0)).all()
