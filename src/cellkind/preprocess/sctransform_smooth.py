"""Giving each gene the parameters typical of its abundance, which one gene's counts cannot fix."""

import numpy as np

from cellkind.preprocess.qc_limits import SD_PER_MAD
from cellkind.preprocess.sctransform_fit import Model

FITTED_GENES = 2000
_WIDENING = 3
# The method states its bandwidth as twice the distance between the kernel's quartiles.
_SD_PER_BANDWIDTH = 0.25 / 0.6745
_OUTLIER_MADS = 10
_GRID_POINTS = 1024
_NARROWEST = 1e-3


def spread_evenly(abundance: np.ndarray) -> np.ndarray:
    """Rising positions of the genes to fit: drawn so that rare abundances are well covered."""
    if len(abundance) <= FITTED_GENES:
        return np.arange(len(abundance))
    grid = np.linspace(abundance.min(), abundance.max(), _GRID_POINTS)
    width = 0.9 * _spread(abundance) * len(abundance) ** -0.2
    tally, _ = np.histogram(abundance, _GRID_POINTS)
    density = np.interp(abundance, grid, _bell(grid, grid, width) @ tally)
    # Drawing in turn, with chances in proportion to 1 / density, takes a gene with probability
    # 1 - exp(-rate / density). Taking genes at even steps of that needs no random numbers.
    rate = 1.0
    for _ in range(200):
        chances = -np.expm1(-rate / density)
        rate *= FITTED_GENES / chances.sum()
    order = np.argsort(abundance, kind="stable")
    steps = np.diff(np.floor(np.cumsum(chances[order]) + 0.5), prepend=0)
    return np.sort(order[steps > 0])


def smoothed(model: Model, abundance: np.ndarray, wanted: np.ndarray) -> Model:
    """Kernel regression of the parameters on log10 geometric mean, at the `wanted` abundances."""
    # Theta may be infinite; the factor by which it widens the variance is tame.
    widening = np.log10(1 + 10**abundance / model.theta)
    parameters = np.column_stack([model.intercept, model.slope, widening])
    typical = ~_outliers(parameters, abundance)
    parameters, abundance = parameters[typical], abundance[typical]
    grid = np.linspace(abundance.min(), abundance.max(), _GRID_POINTS)
    weights = _bell(grid, abundance, sheather_jones(abundance) * _WIDENING * _SD_PER_BANDWIDTH)
    curves = weights @ parameters / weights.sum(axis=1, keepdims=True)
    intercept, slope, widening = (np.interp(wanted, grid, curve) for curve in curves.T)
    return Model(intercept, slope, 10**wanted / np.expm1(widening * np.log(10)))


def sheather_jones(values: np.ndarray) -> float:
    """The "solve the equation" bandwidth of Sheather and Jones (1991) for a normal kernel."""
    n, spread = len(values), _spread(values)
    tally, edges = np.histogram(values, _GRID_POINTS)
    pairs = np.correlate(tally, tally, "full") / (n * max(n - 1, 1))
    gaps = np.arange(1 - _GRID_POINTS, _GRID_POINTS) * (edges[1] - edges[0])

    def roughness(order: int, width: float) -> float:
        """The integral of the density's squared derivative of this order."""
        hermite = np.polynomial.HermiteE.basis(2 * order)(gaps / width)
        bell = np.exp(-((gaps / width) ** 2) / 2) / np.sqrt(2 * np.pi)
        return abs(pairs @ (hermite * bell)) / width ** (2 * order + 1)

    second = roughness(2, 1.241 * spread * n ** (-1 / 7))
    third = roughness(3, 1.230 * spread * n ** (-1 / 9))
    width = spread * n**-0.2
    for _ in range(30):
        pilot = 1.357 * (second / third) ** (1 / 7) * width ** (5 / 7)
        width = max((2 * np.sqrt(np.pi) * n * roughness(2, pilot)) ** -0.2, _NARROWEST)
    return width


def _outliers(parameters: np.ndarray, abundance: np.ndarray) -> np.ndarray:
    """The genes with a parameter far from those of similar genes, wherever the bins' edges fall."""
    places = (abundance - abundance.min()) / max(
        np.ptp(abundance) * sheather_jones(abundance) / 2, _NARROWEST
    )
    far = np.ones(parameters.shape, bool)
    for bins in (np.floor(places), np.floor(places + 0.5)):
        for members in bins == np.unique(bins)[:, None]:
            distances = np.abs(parameters[members] - np.median(parameters[members], axis=0))
            far[members] &= distances > _OUTLIER_MADS * SD_PER_MAD * np.median(distances, axis=0)
    outliers = far.sum(axis=1) > 0
    return outliers & ~outliers.all()  # among very few genes, each may stand out in some way


def _spread(values: np.ndarray) -> float:
    between_quartiles = np.ptp(np.percentile(values, [25, 75])) / 1.349
    return max(min(values.std(), between_quartiles or np.inf), _NARROWEST)


def _bell(points: np.ndarray, values: np.ndarray, sd: float) -> np.ndarray:
    """Normal weights, points x values, with 1 for a point's nearest value so that none vanish."""
    squares = ((points[:, None] - values) / sd) ** 2
    return np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
