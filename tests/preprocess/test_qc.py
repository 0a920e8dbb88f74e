import numpy as np
import pytest
from hypothesis import assume, given
from scipy import sparse
from simulate import as_cells, count_arrays, log_normalized, typed_cells

import cellkind as ck
from cellkind.matrix import find_values

GENES = ["MT-CO1", *(f"gene{i}" for i in range(3999))]


def cells_with(n_genes, percent_mt, **obs):
    counts = np.zeros((len(n_genes), len(GENES)), np.float32)
    for row, genes, percent in zip(counts, n_genes, percent_mt, strict=True):
        row[1:genes] = 10
        row[0] = round(row.sum() * percent / (100 - percent))
    return as_cells(sparse.csr_matrix(counts), GENES, **obs)


@given(count_arrays(min_genes=4))
def test_measures_equal_numpy(counts):
    assume(counts.any())
    genes = [f"gene{i}" for i in range(counts.shape[1])]
    genes[1], genes[-1] = "MT-CO1", "MT-ND1"
    obs = ck.qc(as_cells(counts, genes), min_genes=0, max_mt=101).obs
    counts = counts[counts.any(axis=1)].astype(float)
    np.testing.assert_array_equal(obs["n_counts"], counts.sum(axis=1))
    np.testing.assert_array_equal(obs["n_genes"], (counts > 0).sum(axis=1))
    np.testing.assert_allclose(obs["percent_mt"], 100 * counts[:, [1, -1]].sum(1) / counts.sum(1))


def test_limits_adapt_to_each_sample():
    usual = np.linspace(-1, 1, 49)
    percent_mt = [*(3 + usual), 20, *(20 + 4 * usual), 60]
    cells = cells_with([1000] * 100, percent_mt, sample=["blood"] * 50 + ["heart"] * 50)
    removed = ck.qc(cells).uns["removed"]
    assert removed["cell"].tolist() == ["cell49", "cell99"]
    assert removed["reason"].str.contains("mitochondrial").all()


def test_a_small_population_of_small_cells_stays():
    cells = cells_with([3000] * 95 + [300] * 4 + [50], [3] * 100)
    removed = ck.qc(cells).uns["removed"]
    assert removed[["cell", "reason"]].to_numpy().tolist() == [["cell99", "fewer than 200 genes"]]


def test_every_broken_limit_is_a_reason():
    cells = cells_with([500, 0, 900, 100], [1, 0, 30, 1])
    passed = ck.qc(cells, min_genes=200, max_genes=800, max_mt=5, min_counts=2000, max_counts=9000)
    assert passed.uns["removed"]["reason"].tolist() == [
        "no counts",
        "800 genes or more; 9000 counts or more; 5 % mitochondrial or more",
        "fewer than 200 genes; fewer than 2000 counts",
    ]
    assert (passed.n_obs, cells.n_obs) == (1, 4)


def test_no_cell_left_shows_each_limit():
    with pytest.raises(ck.CellkindError, match="2 for fewer than 600 genes, 1 for 5 % mito"):
        ck.qc(cells_with([500, 500, 900], [1, 1, 30]), min_genes=600, max_mt=5)


def test_no_mitochondrial_gene_is_not_zero_percent(caplog):
    passed = ck.qc(typed_cells()[:, 5:].copy())
    assert passed.n_obs == 300
    assert passed.obs["percent_mt"].isna().all()
    assert "No mitochondrial gene" in caplog.text


def test_log_values_are_measured_and_never_logged_twice():
    cells = typed_cells()
    from_counts = ck.qc(cells)
    cells.X = logs = log_normalized(cells.X.toarray())
    from_logs = ck.variable_genes(ck.normalize(ck.qc(cells)))
    np.testing.assert_allclose(from_logs.obs["percent_mt"], from_counts.obs["percent_mt"], 1e-5)
    np.testing.assert_allclose(from_logs.X.toarray(), logs, rtol=1e-6)
    assert from_logs.obs["n_counts"].isna().all()
    assert "variance of the log" in ck.record(from_logs)["variable_genes"]["choices"][0]


def test_a_limit_on_counts_is_not_ignored_for_log_values():
    with pytest.raises(ck.CellkindError, match="needs counts"):
        ck.qc(as_cells(log_normalized(typed_cells().X.toarray())), min_counts=500)


def test_normalizing_twice_changes_nothing():
    cells = typed_cells()
    counts = cells.X.toarray()
    ck.normalize(ck.normalize(cells))
    np.testing.assert_allclose(cells.X.toarray(), log_normalized(counts), rtol=1e-6)
    np.testing.assert_array_equal(cells.layers["counts"].toarray(), counts)


def test_what_else_is_known_of_a_cell_stays():
    cells = cells_with([500, 0, 900], [1, 0, 1], donor=["a", "b", "c"], n_counts=[7, 8, 9])
    cells.obsm["antibodies"] = np.arange(3)[:, None]
    cells.layers["unspliced"] = cells.X * 2
    passed = ck.qc(cells)
    assert passed.obs["donor"].tolist() == ["a", "c"]
    assert passed.obs["n_counts_original"].tolist() == [7, 9]
    assert passed.obsm["antibodies"].tolist() == [[0], [2]]
    assert (passed.layers["unspliced"] != passed.X * 2).nnz == 0


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(
    ("layer", "kind"), [("counts", "linear"), ("corrected", "linear"), ("logs", "log")]
)
def test_later_steps_get_the_matrix_that_was_asked_for(layer, kind, on_disk, tmp_path):
    cells = typed_cells()
    whole, depths = cells.X.toarray(), 1 + np.arange(cells.n_obs)[:, None] % 4
    small = np.minimum(whole, 4) * 0.9 * depths
    cells.layers = {
        "counts": small,
        "corrected": whole * 50.5,
        "logs": np.log1p(whole),
        "uncorrected": whole,
    }
    cells.write_h5ad(tmp_path / "cells.h5ad")
    stored = ck.read(tmp_path / "cells.h5ad", on_disk=on_disk, unfiltered=True)
    passed = ck.qc(stored, layer=layer)
    found = find_values(passed)
    assert found.kind == kind
    wanted = cells[passed.obs_names].layers[layer]
    np.testing.assert_allclose(found.matrix.load().to_dense(), wanted, rtol=1e-6)


def test_a_fraction_is_not_taken_for_a_percent():
    with pytest.raises(ck.CellkindError, match="For 5%, give 5"):
        ck.qc(typed_cells(), max_mt=0.05)
