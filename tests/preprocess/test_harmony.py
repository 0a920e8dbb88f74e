import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad

import cellkind as ck
from cellkind.graph.nearest import nearest_neighbors
from cellkind.preprocess import harmony


def shifted(n_cells=600):
    rng = np.random.default_rng(0)
    batch, kind = np.arange(n_cells) % 2, rng.integers(3, size=n_cells)
    points = rng.normal(size=(n_cells, 10))
    points[np.arange(n_cells), kind] += 15
    points[:, 5] += 6 * batch
    obs = pd.DataFrame({"batch": batch, "label": kind}, index=np.arange(n_cells).astype(str))
    return AnnData(obs=obs, obsm={"X_pca": points.astype(np.float32)})


def alike(cells, key, name):
    """The share of a cell's 30 neighbours that have its value of a column."""
    near = nearest_neighbors(np.ascontiguousarray(cells.obsm[key][:, :30]), 31)[0][:, 1:]
    codes = pd.factorize(cells.obs[name])[0]
    return np.mean(codes[near] == codes[:, None])


def test_mixes_batches_and_keeps_types():
    cells = ck.harmony(shifted(), "batch")
    assert alike(cells, "X_pca", "batch") > 0.95
    assert alike(cells, "X_pca_harmony", "batch") < 0.6
    assert alike(cells, "X_pca_harmony", "label") > 0.99


def test_threads_change_nothing():
    results = []
    for threads in (1, 2):
        with ck.workers(threads=threads):
            results.append(ck.harmony(shifted(3000), ["batch", "label"]).obsm["X_pca_harmony"])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("n_cells", [4, 10, 40])
def test_few_cells(n_cells):
    corrected = ck.harmony(shifted(n_cells), "batch").obsm["X_pca_harmony"]
    assert corrected.shape == (n_cells, 10) and np.isfinite(corrected).all()


def test_one_batch_is_left_alone(caplog):
    cells = shifted()
    cells.obs["batch"] = "only"
    assert "X_pca_harmony" not in ck.harmony(cells, "batch").obsm
    assert "nothing to correct" in caplog.text


def test_refusals(monkeypatch):
    cells = shifted()
    cells.obs["gaps"], cells.obs["barcode"] = [None, *"a" * 599], cells.obs_names
    for batch, message in (
        ("gaps", "no value for 1 cell"),
        ("barcode", "at most 300"),
        ("x", "columns"),
    ):
        with pytest.raises(ck.CellkindError, match=message):
            ck.harmony(cells, batch)
    with pytest.raises(ck.CellkindError, match="theta of 0 or more"):
        ck.harmony(cells, "batch", theta=np.nan)
    monkeypatch.setattr(harmony, "find_spec", lambda name: None)
    with pytest.raises(ck.CellkindError, match="'batch' extra"):
        harmony.check_batches(cells.obs, "batch")


def test_kang_mixes_and_keeps_its_types(shared):
    cells = ck.normalize(read_h5ad(shared / "data/labelled/kang_2batch_1556.h5ad"))
    ck.harmony(ck.pca(ck.variable_genes(cells)), "batch")
    assert alike(cells, "X_pca", "batch") > 0.85
    assert alike(cells, "X_pca_harmony", "batch") < 0.62
    assert alike(cells, "X_pca_harmony", "label") > alike(cells, "X_pca", "label") - 0.02
