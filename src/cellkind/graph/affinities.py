"""t-SNE's graph: neighbour distances as probabilities of a given perplexity, made symmetric."""

import numpy as np
from scipy import sparse

from cellkind.graph.snn import list_matrix
from cellkind.parallel import over_ranges

ROWS_PER_PIECE = 1024
HALVINGS = 18
LOG_RATES = 16  # the search spans e^-16 to e^16 times one over the mean squared distance


def affinities(indices: np.ndarray, distances: np.ndarray, perplexity: float) -> sparse.csr_matrix:
    """The weight of each pair, summing to 1, from lists that start with the point itself."""
    weights = np.empty(distances[:, 1:].shape, np.float32)

    def weigh(start: int, stop: int) -> None:
        shares = _shares(distances[start:stop, 1:] ** 2, perplexity)
        weights[start:stop] = shares / (2 * len(weights))

    over_ranges(weigh, len(weights), ROWS_PER_PIECE)
    one_way = list_matrix(indices[:, 1:], weights)
    return one_way + one_way.T.tocsr()


def _shares(squares: np.ndarray, perplexity: float) -> np.ndarray:
    """For each row, the Gaussian weights whose entropy is the log of the perplexity."""
    squares -= squares[:, :1]
    mean = squares.mean(axis=1, keepdims=True)
    squares /= np.where(mean > 0, mean, 1)
    log_rate = np.zeros((len(squares), 1), np.float32)
    for halving in range(1, HALVINGS + 1):
        exponents = np.minimum(squares * np.exp(log_rate), 40)
        weights = np.exp(-exponents)
        total = np.einsum("ij->i", weights)
        entropy = np.log(total) + np.einsum("ij,ij->i", weights, exponents) / total
        log_rate[:, 0] += np.sign(entropy - np.log(perplexity)) * LOG_RATES / 2**halving
    return weights / total[:, None]
