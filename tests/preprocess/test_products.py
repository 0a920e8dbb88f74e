import numpy as np
import pytest

from cellkind.matrix.block import from_array
from cellkind.preprocess.products import panel_products, standardized


@pytest.mark.parametrize(("n_cells", "n_genes"), [(1, 1), (5, 31), (70, 32), (70, 33), (4500, 100)])
def test_products_equal_the_dense_ones_in_any_gene_order(n_cells, n_genes):
    random = np.random.default_rng(n_genes)
    values = random.random((n_cells, n_genes), np.float32)
    values[random.random(values.shape) < random.random(n_genes)] = 0
    order, (mean, factor) = random.permutation(n_genes), random.random((2, n_genes))
    found = standardized(panel_products(from_array(values), order), order, n_cells, mean, factor)
    scaled = (values - mean) * factor
    np.testing.assert_allclose(found, np.triu(scaled.T @ scaled), atol=1e-9)
