import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.stats import mannwhitneyu, rankdata
from simulate import as_cells, count_arrays, log_normalized, typed_cells

import cellkind as ck
from cellkind.differential import ranks
from cellkind.matrix import Matrix

SEURAT_NAMES = {
    "p_value": "p_val",
    "p_adjusted": "p_val_adj",
    "log2_fold_change": "avg_log2FC",
    "pct_in": "pct.1",
    "pct_out": "pct.2",
}


@pytest.fixture
def cells(tutorial, expected):
    """With Seurat's spelling of repeated names and of underscores."""
    renamed = tutorial.copy()
    renamed.var_names = expected("seurat-5.5.1/genes").iloc[:, 0].to_numpy()
    return renamed


def assert_equals_seurat(ours, seurat, keys):
    ours = ours.astype(dict.fromkeys(keys, str))
    both = ours.merge(seurat.astype(dict.fromkeys(keys, str)), on=keys)
    assert len(ours) == len(seurat) == len(both)
    for name, theirs in SEURAT_NAMES.items():
        close = {"rtol": 1e-3, "atol": 1e-300} if name.startswith("p_") else {"atol": 1e-6}
        np.testing.assert_allclose(both[name], both[theirs], **close)


def test_all_markers_equal_seurat_4(cells, expected):
    cells.obs["cluster"] = expected("seurat-4.3.0/cells")["cluster"].to_numpy()
    found = ck.markers(cells).uns["markers"]
    assert_equals_seurat(found, expected("seurat-4.3.0/markers"), ["cluster", "gene"])


def test_one_cluster_equals_seurat_5(cells, expected):
    in_cluster = expected("seurat-5.5.1/cells")["cluster"] == 3
    seurat = expected("seurat-5.5.1/markers_cluster3").rename(columns={"Unnamed: 0": "gene"})
    assert_equals_seurat(ck.compare(cells, in_cluster, fold_change="seurat5"), seurat, ["gene"])


@given(count_arrays(min_cells=9))
def test_two_sets_equal_scipy(counts):
    cells, side = as_cells(counts), np.arange(len(counts)) % 3
    found = ck.compare(cells, side == 0, side == 1, min_fold_change=0, min_detected=0)
    found = found.set_index("gene").loc[cells.var_names]
    logs = log_normalized(counts).astype(np.float32).astype(float)
    first, second = logs[side == 0], logs[side == 1]
    twin = np.nan_to_num(mannwhitneyu(first, second, method="asymptotic").pvalue, nan=1)
    np.testing.assert_allclose(found["p_value"], twin, rtol=1e-9)
    change = np.log2(np.expm1(first).mean(axis=0) + 1) - np.log2(np.expm1(second).mean(axis=0) + 1)
    np.testing.assert_allclose(found["log2_fold_change"], change, atol=1e-9)


@pytest.mark.parametrize("n_groups", [7, 300])
def test_rank_sums_over_many_blocks_and_bands_on_disk(monkeypatch, n_groups):
    monkeypatch.setattr(ranks, "_BAND_ENTRIES", 1)
    monkeypatch.setattr(ranks, "_SCRATCH_IN_MEMORY", 1)
    values, codes = typed_cells(5000, 30).X.toarray(), np.arange(5000) % n_groups
    twin = pd.DataFrame(rankdata(values.astype(float), axis=0)).groupby(codes).sum().T
    np.testing.assert_array_equal(ranks.rank_sums(Matrix.of(values), codes, n_groups).ranks, twin)


def test_a_cluster_of_one_cell_is_skipped(caplog):
    cells = typed_cells()
    cells.obs["cluster"] = ["alone", None, *cells.obs["label"][2:]]
    found = ck.markers(cells).uns["markers"]
    assert set(found["cluster"]) == {"type 0", "type 1", "type 2"}
    assert (found.groupby("cluster", observed=True)["log2_fold_change"].first() > 1).all()
    assert "No markers for cluster alone" in caplog.text


def test_one_cluster_gives_an_empty_table():
    cells = typed_cells()
    cells.obs["cluster"] = "0"
    assert ck.markers(cells).uns["markers"].shape == (0, 7)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([0, 1, 2], [2, 3, 4], r"share 1 cell\."),
        ([0, 1], None, "needs 3 cells"),
        (["cell0", "cell1", "nobody"], None, "do not exist: nobody"),
        ([True, False], None, "does not fit"),
    ],
)
def test_bad_sets_are_refused(first, second, cause):
    with pytest.raises(ck.CellkindError, match=cause):
        ck.compare(typed_cells(), first, second)


def test_the_users_own_markers_are_kept():
    cells = typed_cells()
    cells.uns["markers"] = {"T": ["CD3D"]}
    ck.markers(ck.markers(cells, groups="label"), groups="label")
    assert {key for key in cells.uns if "markers" in key} == {"markers", "markers_original"}
    assert cells.uns["markers_original"] == {"T": ["CD3D"]}
