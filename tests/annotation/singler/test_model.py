"""Training, scoring and tuning together, against the slow twin."""

import numpy as np
import pytest
from annotation.singler import twin
from hypothesis import example, given
from hypothesis import strategies as st

from cellkind.annotation.singler import engine
from cellkind.annotation.singler.correlations import MOST_GENES, MOST_GENES_SWEPT
from cellkind.errors import CellkindError
from cellkind.matrix import Matrix
from cellkind.parallel import workers

METHODS = ["singler", "singler-2019"]


def classified(model, cells, cells_for_a_table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "CELLS_FOR_A_TABLE", cells_for_a_table)
        return model.classify(Matrix.of(cells))


def assert_as_twin(cells, values, codes, genes="de", **options):
    """Both ways of correlating agree to the bit, and with the twin. Returns the labels checked."""
    model = twin.model_of(values, codes, genes, **options)
    calls, swept = classified(model, cells, 1), classified(model, cells, len(cells) + 1)
    for by_table, by_sweep in zip(calls, swept, strict=True):
        np.testing.assert_array_equal(by_table, by_sweep)
    n_checked = 0
    for row, cell in enumerate(cells):
        scores, label, delta = twin.classify(cell, values, codes, genes, model.settings)
        np.testing.assert_allclose(calls.scores[row], scores, rtol=0, atol=1e-12)
        if label is not None:
            assert calls.label[row] == label
            n_checked += 1
        if delta is not None:
            assert calls.delta[row] == pytest.approx(delta, abs=1e-12)
    return n_checked


@given(
    seed=st.integers(0, 10_000),
    sizes=st.lists(st.integers(1, 4), min_size=2, max_size=6),
    decimals=st.sampled_from([0, 1, 6]),
    whole=st.booleans(),
    detected=st.sampled_from([0.03, 0.4, 1]),
    genes=st.sampled_from(["de", "sd"]),
    options=st.fixed_dictionaries(
        {
            "quantile": st.sampled_from([0, 0.33, 0.8, 1]),
            "margin": st.sampled_from([0.05, 0.2, 2]),
            "marker_constant": st.sampled_from([6, 40, 500]),
            "tune": st.sampled_from([True, True, False]),
        }
    ),
)
@example(0, [1, 1], 0, True, 0.4, "de", {})
@example(1, [1, 1, 1, 1, 1], 6, False, 1, "de", {"margin": 0.2})
@example(2, [35, 3, 2], 1, True, 0.4, "de", {"margin": 0.2})
@pytest.mark.parametrize("method", METHODS)
def test_as_twin(method, seed, sizes, decimals, whole, detected, genes, options):
    random, n_genes = np.random.default_rng(seed), 130
    codes = random.permutation(np.arange(len(sizes)).repeat(sizes))
    means = random.normal(1, 2, (len(sizes), n_genes))
    values = (means[codes] + random.normal(0, 1, (len(codes), n_genes))).round(decimals)
    cells = random.gamma(1, 2, (5, n_genes)) * (random.random((5, n_genes)) < detected)
    cells = np.ceil(cells) if whole else cells
    cells[2] = 0
    floor = -np.inf if seed % 2 else 0
    cells, values = cells.astype(np.float32), values.clip(floor).astype(np.float32)
    assert assert_as_twin(cells, values, codes, genes, method=method, **options) >= 1


@pytest.mark.parametrize("method", METHODS)
def test_sd_rounds_take_at_least_500_genes(method):
    random = np.random.default_rng(0)
    values = random.normal(5, 0.6, (5, 1500)).astype(np.float32)
    cells = random.poisson(1, (8, 1500)).astype(np.float32)
    assert assert_as_twin(cells, values, np.arange(5), "sd", method=method, margin=0.1) == 8


def test_more_markers_than_16_bits_hold():
    random = np.random.default_rng(0)
    values = random.normal(5, 1, (4, 70_000)).astype(np.float32)
    cells = np.exp(values[:3] + random.normal(0, 1, (3, 70_000))).astype(np.float32)
    cells[0, ::2], cells[1] = 0, cells[1].round()
    model = twin.model_of(values, np.arange(4), "sd", sd_threshold=0)
    assert model.choice.genes_for(np.ones((1, 4), bool)).sum() == 70_000
    assert assert_as_twin(cells, values, np.arange(4), "sd", sd_threshold=0) == 3


@pytest.mark.parametrize("n_genes", [MOST_GENES_SWEPT, MOST_GENES_SWEPT + 1, MOST_GENES])
def test_the_largest_sums_do_not_overflow(n_genes):
    rising = np.arange(1, n_genes + 1, dtype=np.float32)
    model = twin.model_of(np.array([rising, -rising]), np.arange(2), "sd", sd_threshold=0)
    for cells_for_a_table in (1, 2):
        scores = classified(model, rising[None], cells_for_a_table).scores
        np.testing.assert_allclose(scores, [[1, -1]], rtol=0, atol=1e-15)


def test_more_genes_than_that_are_refused():
    with pytest.raises(CellkindError, match="limits"):
        twin.model_of(
            np.eye(2, MOST_GENES + 1, dtype=np.float32), np.arange(2), "sd", sd_threshold=0
        )


@pytest.mark.parametrize("method", METHODS)
def test_a_cell_does_not_depend_on_its_company(method):
    random = np.random.default_rng(0)
    values = (random.normal(0, 0.4, (36, 400)) + random.normal(5, 1, 400)).astype(np.float32)
    cells = random.poisson(np.exp(values[random.integers(36, size=900)] - 6))
    model = twin.model_of(values, np.arange(36) // 3, method=method, marker_constant=30)
    with workers(threads=1):
        together = model.classify(Matrix.of(cells))
    with workers(threads=7):
        apart = model.classify(Matrix.of(cells[::-1]))
    assert (together.label != together.first_label).any()
    for one, other in zip(together, apart, strict=True):
        np.testing.assert_array_equal(one, other[::-1])
    for row in range(0, 900, 100):
        expected = twin.classify(cells[row], values, np.arange(36) // 3, "de", model.settings)
        assert together.label[row] == expected[1]


def test_an_exact_tie_goes_to_the_first_label():
    values = np.random.default_rng(0).normal(5, 1, (2, 100)).astype(np.float32)[[0, 1, 1]]
    calls = twin.model_of(values, np.arange(3)).classify(Matrix.of(values[1:2]))
    assert (calls.label[0], calls.delta[0]) == (1, 0)
