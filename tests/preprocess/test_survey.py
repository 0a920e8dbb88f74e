import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cellkind.matrix import Matrix
from cellkind.preprocess.survey import survey


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([1, 30, 2500]),
    st.sampled_from([0, 1, 3, 40]),
    st.sampled_from([0, 4]),
    st.sampled_from([1, 0.37]),
)
def test_one_pass_equals_dropping_genes_and_then_measuring(seed, n_cells, min_cells, least, scale):
    random = np.random.default_rng(seed)
    counts = np.float32(scale * random.poisson(random.lognormal(-4, 3, 40), (n_cells, 40)))
    mt = random.random(40) < 0.3
    kept, measures = survey(
        Matrix.of(counts), mt, is_log=False, min_cells=min_cells, least_genes=least
    )
    twin = (counts[(counts > 0).sum(axis=1) >= least] > 0).sum(axis=0) >= min_cells
    np.testing.assert_array_equal(kept, twin)
    left = counts.astype(float) * twin
    np.testing.assert_allclose(
        measures, [left.sum(axis=1), (left > 0).sum(axis=1), left @ mt], atol=1e-9
    )
