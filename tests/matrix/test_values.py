import numpy as np
import pytest
from simulate import as_cells, log_normalized, typed_cells

import cellkind as ck
from cellkind.browser.viewer import Viewer
from cellkind.matrix import counts, find_values, log_values

COUNTS = np.random.default_rng(0).poisson(2, (30, 50)).astype(np.float32)
LOGS = log_normalized(COUNTS)
SCALED = LOGS - LOGS.mean(axis=0)


@pytest.mark.parametrize(
    ("x", "layers", "slot", "kind"),
    [
        (COUNTS, {}, "X", "counts"),
        (LOGS, {}, "X", "log"),
        (np.expm1(LOGS), {}, "X", "linear"),
        (LOGS, {"counts": COUNTS}, "counts", "counts"),
        (SCALED, {"logs": LOGS, "umi": COUNTS}, "umi", "counts"),
        (SCALED, {"logs": LOGS}, "logs", "log"),
        (LOGS, {"spliced": COUNTS}, "X", "log"),
        (LOGS, {"counts": COUNTS * 0.9}, "counts", "linear"),
        (LOGS, {"counts": LOGS}, "counts", "log"),
    ],
)
def test_the_least_processed_values_are_found(x, layers, slot, kind):
    cells = as_cells(x)
    cells.layers.update(layers)
    found = find_values(cells)
    assert (found.slot, found.kind) == (slot, kind)


def test_raw_with_more_genes():
    cells = as_cells(SCALED)[:, 10:20].copy()
    cells.raw = as_cells(COUNTS)
    assert find_values(cells).matrix.n_genes == 50
    np.testing.assert_array_equal(counts(cells, "").to_scipy().toarray(), COUNTS[:, 10:20])
    np.testing.assert_allclose(log_values(cells).to_scipy().toarray(), LOGS[:, 10:20], rtol=1e-6)


def test_a_users_own_log_values_are_used():
    cells = as_cells(LOGS / 2)
    cells.layers["counts"] = COUNTS
    np.testing.assert_allclose(log_values(cells).to_scipy().toarray(), LOGS / 2, rtol=1e-6)


def test_refusals_name_the_cause():
    with pytest.raises(ck.CellkindError, match="only scaled values"):
        find_values(as_cells(SCALED))
    with pytest.raises(ck.CellkindError, match="matrices are: X"):
        find_values(as_cells(COUNTS), "umi")
    with pytest.raises(ck.CellkindError, match="Summing needs counts"):
        counts(as_cells(LOGS), "Summing")


@pytest.mark.parametrize("logged", [False, True])
def test_counts_of_the_variable_genes_do_not_hide_the_rest(logged, tmp_path):
    whole, reference = typed_cells(), typed_cells(seed=1)
    cells = ck.normalize(whole.copy()) if logged else whole.copy()
    cells.raw, cells.layers["counts"] = cells, whole.X
    cells = cells[:, 100:200].copy()
    np.testing.assert_allclose(
        ck.qc(cells).obs["percent_mt"], ck.qc(whole).obs["percent_mt"], rtol=1e-5
    )
    assert ck.qc(cells, layer="counts").n_vars == 100
    scores = [ck.annotate(each, reference).obsm["singler_scores"] for each in (cells, whole)]
    np.testing.assert_allclose(*scores)
    assert ck.explain(cells, 0).label == "type 0"
    ck.write(ck.markers(cells, groups="label"), tmp_path)
    assert len(Viewer(tmp_path).content()["genes"]) == 400


@pytest.mark.parametrize("options", [{"sctransform": True}, {"min_counts": 1}])
def test_a_run_that_needs_counts_leaves_a_logged_raw(options):
    cells = typed_cells()
    cells.raw = ck.normalize(cells.copy())
    assert ck.run(cells[:, :150].copy(), annotate=False, **options).n_vars == 150
