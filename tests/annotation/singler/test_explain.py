import anndata
import numpy as np
import pytest
from annotation.singler import twin

import cellkind as ck
from cellkind.annotation.singler.stored import stored_results


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "singler-2019"}, {"genes": "sd", "sd_threshold": 0.5}, {"clusters": "truth"}],
)
def test_a_stored_result_retraces_every_label(tmp_path, options):
    cells, reference = twin.made_up(n_cells=8)
    other = reference[:8, 40:].copy()
    ck.annotate(cells, [reference, other], margin=0.3, singler_only=True, **options)
    cells[:, ::-1].copy().write_h5ad(tmp_path / "result.h5ad")
    cells = anndata.read_h5ad(tmp_path / "result.h5ad")
    assert len(stored_results(cells)) == 6
    for key, _, _, parts in stored_results(cells):
        for cell in cells.obs_names[:3]:
            why = ck.explain(cells, cell, result=key)
            assert why.label == cells.obs.loc[cell, f"{key}_label"]
            if parts:
                assert why.reference == cells.obs.loc[cell, f"{key}_reference"]
                continue
            first, last = why.rounds[0].scores, why.rounds[-1].scores
            np.testing.assert_allclose(first, ck.scores_of(cells, key).loc[cell, first.index], 1e-6)
            assert last.iloc[0] - last.iloc[1] == cells.obs.loc[cell, f"{key}_delta"]


def test_rounds_hold_the_correlations_behind_their_scores():
    cells, reference = twin.made_up()
    ck.annotate(cells, reference, margin=0.3, marker_constant=40, singler_only=True)
    why = ck.explain(cells, 5)
    assert [list(each.scores.index.sort_values()) for each in why.rounds[1:]] == [
        sorted(why.rounds[0].kept)
    ]
    for each in why.rounds:
        counts = cells[5, each.genes].X.toarray()[0]
        np.testing.assert_array_equal(why.cell_values[each.genes], counts)
        for sample, label, correlation in each.correlations.itertuples(index=False):
            assert label == reference.obs.loc[sample, "label"]
            values = reference[sample, each.genes].X[0]
            np.testing.assert_allclose(why.reference_values.loc[sample, each.genes], values, 1e-6)
            assert correlation == pytest.approx(twin.spearman(counts, values))
        quantiles = each.correlations.groupby("label")["correlation"].quantile(0.8)
        np.testing.assert_allclose(each.scores, quantiles[each.scores.index])


def test_what_cannot_be_explained():
    cells, reference = twin.made_up()
    with pytest.raises(ck.CellkindError, match=r"ck\.annotate"):
        ck.explain(cells, 0)
    cells.X = cells.X.multiply((np.arange(60) > 0)[:, None]).tocsr()
    ck.annotate(cells, reference, singler_only=True)
    assert ck.explain(cells, 0)[2:4] == (None, [])
    for data, cell, result, message in [
        (cells, "nobody", "singler", "named 'nobody'"),
        (cells, 60, "singler", "no cell 60"),
        (cells, 1.5, "singler", "no cell 1.5"),
        (cells, 1, "other", "singler, singler_main"),
        (cells[:, :100], 1, "singler", "gone"),
    ]:
        with pytest.raises(ck.CellkindError, match=message):
            ck.explain(data, cell, result=result)
    cells.uns["singler"]["version"] = 2
    with pytest.raises(ck.CellkindError, match="format 2"):
        ck.explain(cells, 1)


def test_genes_that_share_a_symbol_are_told_apart():
    cells, reference = twin.made_up()
    for each in cells, reference:
        each.var["symbol"] = ["TWICE", "TWICE", *each.var_names[2:]]
        each.var_names = [f"ENSDARG{row:011}" for row in range(each.n_vars)]
    ck.annotate(cells, reference, genes=list(cells.var_names[:40]), singler_only=True)
    genes = ck.explain(cells, 0).rounds[0].genes
    assert list(genes[:3]) == ["TWICE (ENSDARG00000000000)", "TWICE (ENSDARG00000000001)", "g2"]


def test_a_cluster_that_lost_cells_is_not_explained_by_the_rest():
    cells, reference = twin.made_up()
    ck.annotate(cells, reference, clusters="truth", singler_only=True)
    whole_clusters = cells[cells.obs["truth"] != "T CD8"]
    assert ck.explain(whole_clusters, 0).label == cells.obs["singler_label"].iloc[0]
    with pytest.raises(ck.CellkindError, match="whole cluster"):
        ck.explain(cells[:8], 0)
