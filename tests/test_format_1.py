"""What cellkind 0.1.0 wrote keeps opening whole. Never write `format_1.tar.xz` again.

It holds 60 cells of `simulate.typed_cells` as `counts.h5ad`, a bulk and a single-cell reference
built from other such cells, and one label saved in the result of:

    cellkind run counts.h5ad -r bulk-reference.h5ad -r cells-reference.h5ad -o result --no-report
        --sctransform --regress n_counts --pcs 5 --neighbors 8 --n-genes 40 --resolution 0.8
"""

import json
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import cellkind as ck
from cellkind.annotation.singler.stored import stored_results
from cellkind.matrix import counts, log_values


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_result_opens_with_every_field_and_its_saved_label(old, on_disk):
    cells = ck.read(old / "result", on_disk=on_disk)
    stored = anndata.read_h5ad(old / "result/result.h5ad")
    edited = cells.obs.pop("edited_label")
    assert list(edited) == ["my cells"] * 2 + list(stored.obs["cell_type"][2:])
    for found, expected in (cells.obs, stored.obs), (cells.var, stored.var):
        assert found.to_csv() == expected.to_csv()
    for field in "obsm", "varm", "obsp", "uns":
        assert set(getattr(cells, field)) >= set(getattr(stored, field))
    assert (log_values(cells).to_scipy() != stored.X).nnz == 0
    assert (counts(cells, "This test").to_scipy() != stored.layers["counts"]).nnz == 0
    assert ck.record(cells)["cluster"]["settings"]["resolution"] == 0.8


def test_its_labels_are_explained(old):
    cells = ck.read(old / "result")
    assert len(stored_results(cells)) == 5
    for key, _, _, parts in stored_results(cells):
        for cell in cells.obs_names[:4]:
            why = ck.explain(cells, cell, result=key)
            assert why.label == cells.obs.loc[cell, f"{key}_label"]
            if not parts:
                scores = why.rounds[0].scores
                stored = ck.scores_of(cells, key).loc[cell, scores.index]
                np.testing.assert_allclose(scores, stored, rtol=1e-6)


def test_its_settings_are_replayed_on_a_subset(old):
    cells = ck.read(old / "result")
    subset = ck.recluster(cells, cells.obs["cell_type"] != "B naive")
    before, after = ck.record(cells), ck.record(subset)
    for step in "sctransform", "scale", "pca", "neighbors", "cluster", "umap", "markers":
        assert after[step]["settings"].items() >= before[step]["settings"].items()
    assert subset.var["highly_variable"].sum() == 40
    assert subset.uns["neighbors"]["params"]["n_pcs"] == 5
    assert abs(np.corrcoef(subset.obsm["X_pca"][:, 0], subset.obs["n_counts"])[0, 1]) < 1e-4


def test_it_is_written_again_with_a_report_and_nothing_lost(old):
    folder = old / "result"
    table, files = pd.read_csv(folder / "cells.csv"), {path.name for path in folder.iterdir()}
    ck.write(ck.read(folder), folder)
    assert {path.name for path in folder.iterdir()} == files | {"report.html"}
    pd.testing.assert_frame_equal(pd.read_csv(folder / "cells.csv")[table.columns], table)
    assert "annotate" in json.loads((folder / "run.json").read_bytes())["steps"]
    assert "my cells" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "single_cell"), [("bulk", False), ("cells", True)])
def test_a_reference_opens_as_stored_and_gives_the_scores_that_it_gave(old, name, single_cell):
    path = old / f"{name}-reference.h5ad"
    reference, stored = ck.load_reference(path), anndata.read_h5ad(path)
    assert reference.single_cell == single_cell
    assert (reference.values != stored.X).sum() == 0
    assert list(reference.labels) == list(stored.obs["label"])
    if single_cell:
        assert list(reference.main_labels) == list(stored.obs["label_main"])
    expected = ck.scores_of(ck.read(old / "result"), f"singler_{name}_reference")
    cells = ck.annotate(ck.read(old / "counts.h5ad")[1:].copy(), path, singler_only=True)
    np.testing.assert_allclose(ck.scores_of(cells), expected, rtol=1e-6)
