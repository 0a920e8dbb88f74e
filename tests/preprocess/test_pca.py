import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from simulate import as_cells, count_arrays, log_normalized, typed_cells

import cellkind as ck


def dense_scaled(counts, cap):
    logs = log_normalized(counts).astype(np.float32).astype(float)
    sd = logs.std(axis=0, ddof=1)
    return np.minimum((logs - logs.mean(axis=0)) / np.where(sd > 1e-6, sd, np.inf), cap)


@given(count_arrays(min_cells=4, min_genes=3), st.sampled_from([1.0, 10.0]))
def test_pca_equals_a_dense_svd(counts, cap):
    assume(counts.any())
    cells = as_cells(counts)
    cells.var["highly_variable"] = True
    ck.pca(ck.scale(cells, max_value=cap), components=3)
    scaled = dense_scaled(counts, cap)
    singular = np.linalg.svd(scaled, compute_uv=False)[:3]
    np.testing.assert_allclose(np.linalg.norm(cells.obsm["X_pca"], axis=0), singular, atol=1e-4)
    np.testing.assert_allclose(cells.obsm["X_pca"], scaled @ cells.varm["PCs"], atol=1e-4)


def test_a_subset_is_scaled_afresh_over_many_blocks():
    cells = ck.pca(ck.variable_genes(typed_cells(10_000, 60)))
    subset = ck.pca(cells[:9000].copy(), components=2)
    singular = np.linalg.svd(dense_scaled(subset.X.toarray(), 10), compute_uv=False)[:2]
    np.testing.assert_allclose(subset.uns["pca"]["variance"], singular**2 / 8999, rtol=1e-6)


def test_components_are_capped_by_the_cells():
    assert ck.pca(ck.variable_genes(typed_cells(40, 300))).obsm["X_pca"].shape == (40, 39)


def test_few_components_of_many_equal_the_first_of_all():
    cells = ck.variable_genes(typed_cells(400, 300))
    few, every = (ck.pca(cells.copy(), components=n).obsm["X_pca"] for n in (20, 300))
    np.testing.assert_allclose(few, every[:, :20], atol=1e-5)


def test_repeated_cells_leave_empty_components():
    cells = ck.pca(
        ck.variable_genes(as_cells(np.tile(typed_cells(3).X.toarray(), (100, 1)))), components=20
    )
    np.testing.assert_allclose(cells.uns["pca"]["variance_ratio"][:2].sum(), 1)
    np.testing.assert_allclose(cells.obsm["X_pca"][:, 2:], 0, atol=1e-5)


def test_values_that_changed_are_scaled_afresh():
    cells = ck.pca(ck.variable_genes(ck.normalize(typed_cells())), components=3)
    before = cells.obsm["X_pca"]
    cells.X = cells.X * 2
    np.testing.assert_allclose(ck.pca(cells, components=3).obsm["X_pca"], before, atol=1e-4)
