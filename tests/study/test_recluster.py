import numpy as np
import pytest
from simulate import typed_cells

import cellkind as ck
from cellkind.io.stored import open_stored


@pytest.fixture
def whole():
    cells = ck.normalize(typed_cells())
    cells.obs["batch"] = np.arange(cells.n_obs) % 2
    return cells


def test_equals_the_same_steps_on_those_cells_alone(whole):
    def analyse(cells):
        ck.scale(ck.sctransform(cells, n_genes=100), regress=["batch"])
        ck.harmony(ck.pca(cells, components=10), "batch")
        return ck.markers(ck.cluster(ck.neighbors(cells, pcs=5, k=10), resolution=0.2))

    chosen = (whole.obs["label"] != "type 0").to_numpy()
    expected = analyse(whole[chosen].copy())
    before = analyse(whole).copy()
    subset = ck.recluster(whole, chosen)
    np.testing.assert_array_equal(subset.obsm["X_pca_harmony"], expected.obsm["X_pca_harmony"])
    assert subset.obs["cluster"].equals(expected.obs["cluster"])
    assert subset.uns["markers"].equals(expected.uns["markers"])
    assert ck.compare_clusterings(subset, "cluster", "label").adjusted_rand_index == 1
    assert subset.obs["parent_cluster"].tolist() == whole.obs["cluster"][chosen].tolist()
    assert whole.obs.equals(before.obs) and ck.record(whole) == ck.record(before)


def test_options_win_and_a_subset_of_a_subset_inherits_them(whole, tmp_path):
    subset = ck.recluster(whole, range(100), pcs=4, resolution=2.0)
    smallest = ck.recluster(subset, subset.obs_names[:10])
    assert ck.record(smallest)["cluster"]["settings"]["resolution"] == 2
    assert smallest.uns["neighbors"]["params"]["n_pcs"] == 4
    assert smallest.obsm["X_umap"].shape == (10, 2)
    smallest.write_h5ad(tmp_path / "subset.h5ad")


def test_values_on_disk_give_the_same(whole, tmp_path):
    whole.write_h5ad(tmp_path / "cells.h5ad")
    stored = ck.recluster(open_stored(tmp_path / "cells.h5ad"), range(0, 300, 2))
    expected = ck.recluster(whole, range(0, 300, 2))
    np.testing.assert_array_equal(stored.obsm["X_umap"], expected.obsm["X_umap"])


def test_too_few_cells_are_refused(whole):
    with pytest.raises(ck.CellkindError, match="needs 10 cells, not 3"):
        ck.recluster(whole, [0, 1, 2])


def test_settings_given_as_an_array_are_kept(whole):
    ck.scale(whole, regress=whole.obs.columns[-1:])
    assert ck.recluster(whole, range(100)).uns["scale"]["regress"] == ["batch"]
