from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from simulate import as_cells, count_arrays, log_normalized, typed_cells

import cellkind as ck
from cellkind.matrix import Matrix
from cellkind.preprocess import standardized


@given(count_arrays(min_cells=3, min_genes=3))
def test_vst_equals_its_dense_twin(counts):
    assume((counts.std(axis=0) > 0).sum() > 1)
    genes = ck.variable_genes(as_cells(counts), n_genes=2).var
    varies = counts.std(axis=0) > 0
    counts = counts[:, varies].astype(float)
    z = (counts - counts.mean(axis=0)) / np.sqrt(genes["variance_expected"].to_numpy()[varies])
    twin = (np.minimum(z, np.sqrt(len(z))) ** 2).sum(axis=0) / (len(z) - 1)
    np.testing.assert_allclose(genes["variance_standardized"][varies], twin, rtol=1e-8)
    assert genes["highly_variable"][varies].sum() == 2


def test_plain_variance():
    cells = typed_cells()
    top = np.argsort(-log_normalized(cells.X.toarray()).var(axis=0))[:20]
    ck.variable_genes(cells, n_genes=20, method="variance")
    assert cells.var["highly_variable_rank"].iloc[top].tolist() == list(range(20))


def test_a_singular_loess_fit_still_finds_the_variable_gene():
    random = np.random.default_rng(0)
    counts = np.zeros((40, 1000), np.float32)
    counts[random.integers(40, size=800), np.arange(800)] = 1
    counts[:, 800:] = random.poisson(random.uniform(0.5, 5, 200), (40, 200))
    counts[:, 900] = [20] * 5 + [0] * 35
    assert ck.variable_genes(as_cells(counts)).var["highly_variable_rank"].idxmin() == "gene900"


def test_identical_cells_are_refused():
    with pytest.raises(ck.CellkindError, match="Fewer than 2 genes vary"):
        ck.variable_genes(as_cells(np.ones((10, 10))))


@pytest.mark.parametrize(
    ("scale", "most_kept", "passes"), [(1, 10**6, 1), (1, 10, 2), (0.01, 10**6, 2)]
)
def test_outliers_are_capped_in_one_pass_where_that_is_sure(monkeypatch, scale, most_kept, passes):
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(-3, 2, 200), (3000, 200)).astype(np.float32)
    counts[random.integers(3000, size=60), random.integers(200, size=60)] += 150
    counts *= np.float32(scale)
    chosen = np.arange(200) % 9 > 0
    second_pass = mock.Mock(wraps=standardized._above)
    monkeypatch.setattr(standardized, "_above", second_pass)
    monkeypatch.setattr(standardized, "_MOST_KEPT", most_kept)
    values = counts[:, chosen].astype(float)
    expected = scale * (values.mean(axis=0) + 0.01)
    found = standardized.Spread.of(Matrix.of(counts).genes(chosen)).standardized_variance(expected)
    z = (values - values.mean(axis=0)) / np.sqrt(expected)
    assert (z > np.sqrt(3000)).sum() > 20
    np.testing.assert_allclose(found, (np.minimum(z, np.sqrt(3000)) ** 2).sum(axis=0) / 2999)
    assert 1 + second_pass.called == passes
