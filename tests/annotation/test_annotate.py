import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from annotation.singler.twin import made_up
from scipy import sparse

import cellkind as ck
from cellkind.annotation.singler.stored import stored_results
from cellkind.io.stored import open_stored


def singler(cells, reference, **options):
    return ck.annotate(cells.copy(), reference, singler_only=True, **options)


def assert_same_labels(first, second):
    pd.testing.assert_frame_equal(first.obs, second.obs, check_exact=True)
    pd.testing.assert_frame_equal(ck.scores_of(first), ck.scores_of(second), check_exact=True)


def test_fine_and_main_labels_in_one_run():
    cells, reference = made_up()
    found = singler(cells, reference)
    assert list(found.obs["singler_label"]) == list(cells.obs["truth"])
    alone = singler(cells, reference, labels="label_main")
    for field in ("label", "first_label", "delta", "pruned"):
        assert list(found.obs[f"singler_main_{field}"]) == list(alone.obs[f"singler_{field}"])
    assert [each.level for each in stored_results(found)] == ["fine", "main"]
    assert "singler_main_label" not in singler(cells, reference, main_labels=False).obs


def test_labels_with_a_slash_survive_a_file(tmp_path):
    found = singler(*made_up())
    found.write_h5ad(tmp_path / "result.h5ad")
    again = anndata.read_h5ad(tmp_path / "result.h5ad")
    assert list(ck.scores_of(again)) == ["B naive", "B/plasma", "T CD4", "T CD8"]
    np.testing.assert_array_equal(again.obsm["singler_scores"], ck.scores_of(found))


def test_logs_disk_threads_and_gene_order_change_nothing(tmp_path):
    cells, reference = made_up()
    expected = singler(cells, reference, threads=1)
    logged = cells.copy()
    logged.X = sparse.csc_matrix(cells.X.multiply(1e4 / cells.X.sum(axis=1))).log1p()
    cells.write_h5ad(tmp_path / "cells.h5ad", convert_strings_to_categoricals=False)
    for same in (logged, cells[:, ::-1], open_stored(tmp_path / "cells.h5ad")):
        assert_same_labels(singler(same, reference, threads=3), expected)


def test_repeats_of_a_gene_are_summed():
    cells, reference = made_up()
    half = (cells.X / 2).floor()
    with pytest.warns(UserWarning, match="not unique"):
        split = AnnData(
            sparse.hstack([half, cells.X - half]), cells.obs, pd.concat([cells.var] * 2)
        )
    ck.annotate(split, reference, singler_only=True)
    assert_same_labels(split, singler(cells, reference))
    assert ck.explain(split, 0).label == split.obs["singler_label"].iloc[0]


@pytest.mark.parametrize("n_references", [1, 2])
def test_an_empty_cell_stays_and_has_no_label(n_references):
    cells, reference = made_up()
    cells.X = cells.X.multiply((np.arange(60) != 7)[:, None]).tocsr()
    found = singler(cells, [reference] * n_references)
    assert list(np.flatnonzero(found.obs["singler_label"].isna())) == [7]
    assert found.obs["singler_pruned"].iloc[7]
    assert ck.scores_of(found).iloc[7].isna().all()


def test_cluster_mode_labels_the_sums():
    cells, reference = made_up()
    cells.obs["group"] = np.r_[np.nan, np.arange(59) // 20]
    sums = pd.DataFrame(cells.X.toarray()).groupby(cells.obs["group"].to_numpy()).sum()
    expected = singler(AnnData(sums.to_numpy(), var=cells.var), reference)
    found = singler(cells, reference, clusters="group")
    table = found.uns["cluster_labels"]
    assert list(table["n_cells"]) == [20, 20, 19]
    pd.testing.assert_frame_equal(table.iloc[:, 1:], expected.obs.set_axis(table.index))
    members = np.arange(59) // 20
    assert list(found.obs["singler_label"][1:]) == list(table["singler_label"].iloc[members])
    np.testing.assert_array_equal(ck.scores_of(found)[1:], ck.scores_of(expected).iloc[members])
    assert pd.isna(found.obs["singler_label"].iloc[0])
    assert ck.explain(found, 0).label is None

    cells.obs["cluster"] = cells.obs["group"]
    both = singler(cells, reference)
    pd.testing.assert_frame_equal(both.uns["cluster_labels"], table)
    assert list(both.obs["singler_label"]) == list(cells.obs["truth"])


def test_several_references_in_any_order():
    cells, reference = made_up()
    parts = [reference[reference.obs["label"].isin(labels)].copy() for labels in (
        ["B naive", "T CD4"], ["B/plasma", "T CD8"], ["B naive", "T CD4"]
    )]  # fmt: skip
    found = singler(cells, parts)
    assert list(found.obs["singler_label"]) == list(cells.obs["truth"])
    assert_same_labels(singler(cells, [parts[1], parts[2], parts[0]]), found)
    beside = [list(found.obs[f"{key}_label"]) for key in stored_results(found)[0].parts]
    assert all(list(singler(cells, part).obs["singler_label"]) in beside for part in parts)


def test_a_dict_names_the_references():
    cells, reference = made_up()
    is_b = reference.obs["label_main"] == "B"
    found = singler(cells, {"T": reference[~is_b].copy(), "B": reference[is_b].copy()})
    assert list(found.obs["singler_reference"]) == list(cells.obs["truth"].str[0])
    assert set(found.obs["singler_T_label"]) == {"T CD4", "T CD8"}


def test_a_single_cell_reference_gets_auc_markers_and_is_aggregated():
    cells, _ = made_up(n_cells=1100)
    reference = cells[60:].copy()
    found = singler(cells[:60], reference, labels="truth")
    assert (found.obs["singler_label"] == found.obs["truth"]).mean() > 0.9
    assert len(ck.explain(found, 0).reference_values) == 4 * 16
    chosen = singler(cells[:60], reference, labels="truth", marker_method="auc", aggregate=True)
    assert_same_labels(found, chosen)
    every_cell = singler(cells[:60], reference, labels="truth", aggregate=False)
    assert len(ck.explain(every_cell, 0).reference_values) == 1040


def test_an_earlier_annotation_goes_and_all_else_stays():
    cells, reference = made_up()
    cells.obs["cell_type"], cells.obsm["X_umap"] = "mine", np.zeros((60, 2))
    cells.obs["singler_in_r"], counts = "mine too", cells.X.copy()
    assert set(singler(cells, reference).obs["cell_type"]) == {"mine"}
    ck.annotate(cells, [reference, reference[:8].copy()], clusters="truth")
    assert set(cells.obs["cell_type_original"]) == {"mine"}
    ck.annotate(cells, reference, main_labels=False, singler_only=True)
    fields = ["label", "first_label", "delta", "pruned", "p_value"]
    own = ["truth", "singler_in_r", "cell_type_original"]
    assert list(cells.obs) == own + [f"singler_{field}" for field in fields]
    assert set(cells.obsm) == {"X_umap", "singler_scores"}
    assert set(cells.uns) == {"cellkind", "singler"}
    assert (counts != cells.X).nnz == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "singler, singler-2019"),
        ({"quantile": 80}, "from 0 to 1"),
        ({"quantile": "high"}, "from 0 to 1"),
        ({"margin": float("nan")}, "--margin"),
        ({"marker_method": "t"}, "auc"),
        ({"marker_constant": 0}, "positive"),
        ({"markers_per_pair": 2.5}, "whole number"),
        ({"genes": "sd", "sd_threshold": 50}, "Lower --sd-threshold"),
        ({"clusters": "absent"}, "columns are: truth"),
        ({"reference": []}, "no reference"),
    ],
)
def test_bad_options_change_nothing(options, message):
    cells, reference = made_up()
    with pytest.raises(ck.CellkindError, match=message):
        ck.annotate(cells, **{"reference": reference} | options)
    assert list(cells.obs) == ["truth"]


def test_a_column_of_the_users_is_kept_even_if_an_earlier_annotation_had_its_name():
    cells, reference = made_up()
    ck.annotate(ck.annotate(cells, reference), reference, singler_only=True)
    cells.obs["cell_type"] = "mine"
    assert set(ck.annotate(cells, reference).obs["cell_type_original"]) == {"mine"}
