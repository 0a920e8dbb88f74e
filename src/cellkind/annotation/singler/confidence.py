"""SingleR's two ways to tell a doubtful label."""

import numpy as np

from cellkind.preprocess.qc_limits import SD_PER_MAD

MADS = 3
SIGNIFICANCE = 0.05


def lead_over_median(ordered: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each cell's score for its label, less the median of its row of sorted scores."""
    n_labels = ordered.shape[1]
    return own - (ordered[:, (n_labels - 1) // 2] + ordered[:, n_labels // 2]) / 2


def low_for_their_label(leads: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether a lead is over three MADs below the median of the cells with that label."""
    low = np.zeros(len(labels), bool)
    for label in np.flatnonzero(np.bincount(labels[labels >= 0])):
        members = np.flatnonzero(labels == label)
        own = leads[members]
        middle = np.median(own)
        low[members] = own < middle - MADS * SD_PER_MAD * np.median(np.abs(own - middle))
    return low


def outlier_p_values(ordered: np.ndarray) -> np.ndarray:
    """The chi-squared test that the most extreme of each row of sorted scores is an outlier."""
    from scipy.special import erfc

    mean = ordered.mean(axis=1)
    extreme = np.maximum(ordered[:, -1] - mean, mean - ordered[:, 0])
    variance = ordered.var(axis=1, ddof=1)
    statistic = np.divide(extreme**2, variance, np.zeros(len(mean)), where=variance != 0)
    return erfc(np.sqrt(statistic / 2))
