"""Cells that were cut down to some genes give the results of all the genes in `raw`."""

import numpy as np
import pandas as pd
import pytest
from simulate import typed_cells

import cellkind as ck
from cellkind.io.result_tables import with_symbols
from cellkind.io.stored import open_stored


@pytest.fixture
def whole():
    cells = typed_cells()
    cells.obs["sample"] = np.arange(cells.n_obs) % 2
    return cells


def cut_down(whole, raw, own="logs and counts"):
    cells = ck.normalize(whole.copy())
    cells.raw = whole if raw == "counts" else cells
    cells = cells[:, :60].copy()
    if own == "scaled":
        cells.X = cells.X.toarray() - 1
        del cells.layers["counts"]
    return cells


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("own", ["scaled", "logs and counts"])
@pytest.mark.parametrize("raw", ["counts", "logs"])
def test_tests_scores_and_subsets(whole, raw, own, on_disk, tmp_path):
    cells = cut_down(whole, raw, own)
    if raw == "logs":
        del ck.normalize(whole).layers["counts"]
    if on_disk:
        cells.write_h5ad(tmp_path / "cells.h5ad")
        cells = open_stored(tmp_path / "cells.h5ad")
    chosen = (whole.obs["label"] != "type 0").to_numpy()
    pd.testing.assert_frame_equal(ck.compare(cells, chosen), ck.compare(whole, chosen))
    for each in cells, whole:
        ck.score_gene_sets(ck.markers(each, groups="label"), ["gene7", "gene300"])
    assert cells.uns["markers"].equals(whole.uns["markers"])
    np.testing.assert_array_equal(cells.obs["score_genes"], whole.obs["score_genes"])
    assert "all 400 genes of 'raw'" in ck.record(cells)["markers"]["choices"][0]

    subset, expected = ck.recluster(cells, chosen), ck.recluster(whole, chosen)
    np.testing.assert_array_equal(subset.obsm["X_pca"], expected.obsm["X_pca"])
    assert subset.uns["markers"].equals(expected.uns["markers"])
    ck.write(subset, tmp_path / "subset", report=False)
    assert ck.read(tmp_path / "subset").shape == (200, 400)
    assert cells.n_vars == 60


def test_sums_take_the_counts_of_raw_or_say_that_it_has_none(whole, caplog):
    expected = ck.pseudobulk(whole, groups="label").to_df()
    assert ck.pseudobulk(cut_down(whole, "counts"), groups="label").to_df().equals(expected)
    sums = ck.pseudobulk(cut_down(whole, "logs"), groups="label")
    assert sums.to_df().equals(expected.iloc[:, :60])
    assert "only 60 of its 400 genes" in caplog.text


def test_plots_and_tables_know_the_genes_of_raw(whole):
    whole.var["symbol"] = whole.var_names
    whole.var_names = [str(row) for row in range(whole.n_vars)]
    cells = cut_down(whole, "logs")
    cells.obsm["X_umap"] = np.random.default_rng(0).normal(size=(cells.n_obs, 2))
    assert ck.pl.embedding(cells, "gene300").axes[0].get_title("left") == "gene300"
    figure = ck.pl.dot_plot(cells, "gene300", groups="label")
    assert [text.get_text() for text in figure.axes[0].get_xticklabels()] == ["gene300"]
    assert with_symbols(pd.DataFrame({"gene": ["300"]}), cells)["symbol"][0] == "gene300"
