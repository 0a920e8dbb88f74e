"""Which cells resemble each other, found without any reference."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData
from scipy import sparse

from cellkind.graph.communities import find_communities
from cellkind.graph.nearest import nearest_neighbors
from cellkind.graph.snn import snn_graph
from cellkind.matrix import Matrix
from cellkind.matrix.slots import set_recipe
from cellkind.matrix.sums import mean_and_variance
from cellkind.preprocess.pca import pca
from cellkind.preprocess.variable_genes import variable_genes

NEIGHBORS = 20
PCS = 30
VARIABLE_GENES = 2000
FEWEST_CELLS = 30
# In fewer cells most types have only a handful, and neighbours would outvote them.
FEWEST_TO_VOTE = 100
RESOLUTION = 1.0
FADING = 4


class Neighborhoods(NamedTuple):
    """Each cell's nearest cells, itself first, with weights that sum to 1; and its community."""

    cells: np.ndarray
    weights: np.ndarray
    communities: np.ndarray

    def averaging(self, rows: slice | np.ndarray) -> sparse.csr_matrix:
        """The matrix that turns a value for every cell into the neighbourhood means of `rows`."""
        cells, weights = self.cells[rows], self.weights[rows]
        starts = np.arange(len(cells) + 1) * cells.shape[1]
        shape = (len(cells), len(self.cells))
        return sparse.csr_matrix((weights.ravel(), cells.ravel(), starts), shape)

    def votes(self, codes: np.ndarray, n_codes: int, rows: slice | np.ndarray) -> np.ndarray:
        """For `rows`, the share of the neighbourhood that has each code. Code -1 abstains."""
        theirs = codes[self.cells[rows]] + 1
        places = np.arange(len(theirs))[:, None] * (n_codes + 1) + theirs
        size = len(theirs) * (n_codes + 1)
        shares = np.bincount(places.ravel(), self.weights[rows].ravel(), size)
        return shares.reshape(-1, n_codes + 1)[:, 1:].astype(np.float32)

    def among_their_own(self, rows: np.ndarray, codes: np.ndarray) -> "Neighborhoods":
        """A copy in which the cells `rows` listen only to neighbours with their own code."""
        weights = self.weights.copy()
        kept = weights[rows] * (codes[self.cells[rows]] == codes[rows, None])
        weights[rows] = kept / kept.sum(axis=1, keepdims=True)
        return self._replace(weights=weights)


def find_neighborhoods(counts: Matrix, analysed: AnnData | None) -> Neighborhoods:
    """Neighbourhoods from the counts, reusing what `ck.neighbors` left in `analysed`.

    A graph that another tool made is not used: it may have been corrected, or made of anything.
    """
    n_cells = counts.n_cells
    # A small data set has small populations, which a long list would mix.
    k = min(NEIGHBORS, round(n_cells**0.5 / 2))
    made = {} if analysed is None else analysed.uns.get("neighbors", {}).get("params", {})
    if analysed is not None and made.get("method") == "snn" and "X_pca" in analysed.obsm:
        points = np.asarray(analysed.obsm["X_pca"])[:, :PCS]
        as_needed = made.get("use_rep") == "X_pca" and made.get("n_pcs", 0) >= PCS
        if as_needed and (lists := _stored_lists(analysed, k)) is not None:
            return _weighted(*lists, analysed.obsp["connectivities"])
    else:
        points = _principal_components(counts)
    if n_cells < FEWEST_CELLS or not points.shape[1]:
        alone = np.arange(n_cells, dtype=np.int32)
        return Neighborhoods(alone[:, None], np.ones((n_cells, 1), np.float32), alone)
    cells, distances = nearest_neighbors(points, k)
    return _weighted(cells, distances, snn_graph(cells))


def _stored_lists(analysed: AnnData, k: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The stored neighbours, if every cell still has exactly `k` of them, counting itself."""
    if not {"distances", "connectivities"} <= set(analysed.obsp):
        return None
    stored = sparse.csr_matrix(analysed.obsp["distances"])
    if (np.diff(stored.indptr) != k - 1).any():
        return None
    shape, own = (analysed.n_obs, k - 1), np.arange(analysed.n_obs, dtype=np.int32)
    distances = np.pad(stored.data.reshape(shape), [(0, 0), (1, 0)]).astype(np.float32)
    return np.column_stack([own, stored.indices.reshape(shape)]), distances


def _principal_components(counts: Matrix) -> np.ndarray:
    """The PCs that `run` would find; none if too few cells or genes differ."""
    if counts.n_cells < FEWEST_CELLS:
        return np.empty((counts.n_cells, 0))
    varying = int(np.count_nonzero(mean_and_variance(counts)[1]))
    if varying < 2:
        return np.empty((counts.n_cells, 0))
    scratch = AnnData(shape=(counts.n_cells, counts.n_genes))
    set_recipe(scratch, "counts", counts)
    variable_genes(scratch, n_genes=min(VARIABLE_GENES, varying))
    return pca(scratch, components=min(PCS, varying, counts.n_cells - 1)).obsm["X_pca"]


def _weighted(cells: np.ndarray, distances: np.ndarray, graph: sparse.csr_matrix) -> Neighborhoods:
    """A neighbour counts less the further the cell lies outside that neighbour's own list.

    A rare type has to fill its lists with strangers, who then have little say.
    """
    weights = distances.max(axis=1)[cells]
    inside = weights >= distances
    np.divide(weights, distances, out=weights, where=~inside)
    weights[inside] = 1
    weights **= FADING
    weights[:, 1:] *= len(cells) >= FEWEST_TO_VOTE
    weights /= weights.sum(axis=1, keepdims=True)
    communities, _ = find_communities(graph, resolution=RESOLUTION, starts=1)
    return Neighborhoods(cells, weights, communities)
