"""What PCA sees of the cells: scaled values that exist only a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from cellkind.jit import kernel
from cellkind.matrix import Block, Matrix
from cellkind.preprocess.products import panel_products, standardized

# Each block returns genes x genes sums, so blocks are large.
CROSS_PRODUCT_CELLS = 8192
# Other dense work goes faster in blocks that stay in the cache.
DENSE_CELLS = 512


class Features(Protocol):
    """A cells x genes matrix Z, of which PCA needs two products."""

    def cross_product(self) -> np.ndarray:
        """Z'Z, of which only the upper triangle need be right."""

    def times(self, loadings: np.ndarray) -> np.ndarray:
        """Z @ loadings, in float32."""


@dataclass(frozen=True)
class Scaled:
    """Capped z-scores. A zero is never capped, so Z is a sparse matrix less a constant a gene."""

    logs: Matrix
    mean: np.ndarray
    sd: np.ndarray
    max_value: float

    def cross_product(self) -> np.ndarray:
        commonest_first = np.argsort(-self.mean * self._factor, kind="stable")
        products = partial(_capped_products, cap=self._cap, order=commonest_first)
        sums = self.logs.sum(products, size=CROSS_PRODUCT_CELLS)
        return standardized(sums, commonest_first, self.logs.n_cells, self.mean, self._factor)

    def times(self, loadings: np.ndarray) -> np.ndarray:
        weights = np.ascontiguousarray(self._factor[:, None] * loadings)
        origin = -self.mean @ weights
        return self.logs.collect(partial(_times, cap=self._cap, weights=weights, origin=origin))

    @property
    def _factor(self) -> np.ndarray:
        return np.divide(1, self.sd, out=np.zeros(len(self.sd)), where=self.sd > 0)

    @property
    def _cap(self) -> np.ndarray:
        """The log value at which a gene's z-score reaches `max_value`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(self.sd > 0, self.mean + self.max_value * self.sd, 0).astype(np.float32)


@dataclass(frozen=True)
class Dense:
    """Values with no zeros to skip: `values(block, *its rows of per_cell)`, new and in float32."""

    matrix: Matrix
    values: Callable[..., np.ndarray]
    per_cell: tuple[Any, ...] = ()

    def cross_product(self) -> np.ndarray:
        product = partial(_dense_cross_product, values=self.values)
        return self.matrix.sum(product, *self.per_cell, size=CROSS_PRODUCT_CELLS // 2)

    def times(self, loadings: np.ndarray) -> np.ndarray:
        product = partial(_dense_times, values=self.values, loadings=loadings.astype(np.float32))
        return self.matrix.collect(product, *self.per_cell, size=DENSE_CELLS)


def _dense_cross_product(*parts: Any, values: Callable[..., np.ndarray]) -> np.ndarray:
    dense = values(*parts)
    return dense.T @ dense


def _dense_times(
    *parts: Any, values: Callable[..., np.ndarray], loadings: np.ndarray
) -> np.ndarray:
    return values(*parts) @ loadings


def _capped_products(block: Block, cap: np.ndarray, order: np.ndarray) -> np.ndarray:
    return panel_products(block._replace(values=np.minimum(block.values, cap[block.genes])), order)


@kernel
def _times(block: Block, cap: np.ndarray, weights: np.ndarray, origin: np.ndarray) -> np.ndarray:
    scores = np.empty((len(block.indptr) - 1, len(origin)), np.float32)
    score = np.empty(len(origin))
    for cell in range(len(scores)):
        for axis in range(len(score)):
            score[axis] = origin[axis]
        for entry in range(block.indptr[cell], block.indptr[cell + 1]):
            gene = np.uint32(block.genes[entry])
            value = np.float64(min(block.values[entry], cap[gene]))
            for axis in range(len(score)):
                score[axis] += value * weights[gene, axis]
        for axis in range(len(score)):
            scores[cell, axis] = score[axis]
    return scores
