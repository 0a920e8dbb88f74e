"""Command lines and files as people really make them."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from simulate import typed_cells

import cellkind as ck

QUICK = ["--no-report", "--singler-only"]


@pytest.fixture
def cells(command):
    """Saved as cells.h5ad, beside the references a.h5ad and b.h5ad."""
    typed_cells(30, seed=1).write_h5ad("a.h5ad")
    typed_cells(30, seed=2).write_h5ad("b.h5ad")
    (cells := typed_cells(90)).write_h5ad("cells.h5ad")
    return cells


def test_names_after_a_reference_are_references(command, cells):
    assert command("annotate", "cells.h5ad", "-r", "a.h5ad", "b.h5ad", *QUICK, "-o", "out")[0] == 0
    table = pd.read_csv("out/cells.csv")
    assert len(table) == cells.n_obs
    assert {"singler_a_label", "singler_b_label"} <= set(table)


def test_counts_in_a_layer_called_raw_are_named_once_and_kept(command, cells):
    cells.layers["raw"], cells.X = cells.X, np.log1p(cells.X)
    cells.raw = cells.copy()
    cells.write_h5ad("cells.h5ad")
    _, said = command("annotate", "cells.h5ad", "-r", "a.h5ad", *QUICK, "--on-disk", "-o", "out")
    assert said.count("Took the counts in 'layers/raw'") == 1
    assert (anndata.read_h5ad("out/result.h5ad").layers["raw"] != cells.layers["raw"]).sum() == 0


def test_an_input_may_follow_the_flags(command, cells):
    assert command("annotate", *QUICK, "-o", "out", "-r", "a.h5ad", "cells.h5ad")[0] == 0
    assert len(pd.read_csv("out/cells.csv")) == cells.n_obs


@pytest.mark.parametrize(
    "flags", [["-r", "out"], ["-r", "cells.h5ad", "--labels", "out/cells.csv:singler_label"]]
)
def test_a_result_that_gives_the_labels_is_not_replaced(command, cells, flags):
    command("annotate", "cells.h5ad", "-r", "a.h5ad", *QUICK, "-o", "out")
    status, said = command("annotate", "b.h5ad", *flags, "-o", "out")
    assert status == 1
    assert "would replace the input" in said


def test_a_files_column_is_not_looked_for_in_a_named_reference(command, cells):
    status, said = command("annotate", "cells.h5ad", "-r", "pbmc-starter", "--labels", "type")
    assert status == 1
    assert "pbmc-starter has no column 'type'" in said


def test_run_has_the_flags_that_its_notes_name(command, cells):
    flags = ["--marker-method", "auc", "--no-aggregate", "--no-aliases"]
    assert command("run", "cells.h5ad", "-r", "a.h5ad", *flags, *QUICK, "-o", "out")[0] == 0
    used = json.loads(Path("out/run.json").read_text())["steps"]["annotate"]["settings"]
    assert (used["marker_method"], used["aggregate"], used["aliases"]) == ("auc", False, False)


def test_numbered_groups_with_a_gap(command, cells):
    cells.obs["sample"] = cells.obs["cluster"] = np.resize([1, 2, np.nan], cells.n_obs)
    cells.write_h5ad("cells.h5ad")
    assert ck.read("cells.h5ad").obs["sample"].cat.categories.tolist() == ["1", "2", "cells"]
    plain, shown = (command("compare", "cells.h5ad", "--first", f"cluster={n}") for n in (1, 1.0))
    assert plain == shown
    assert plain[0] == 0


def test_crosstab_takes_the_labels_that_there_are(command, cells):
    command("run", "cells.h5ad", "-r", "a.h5ad", *QUICK, "-o", "out")
    assert command("crosstab", "out")[1].startswith("cluster,type 0,type 1,type 2")


@pytest.mark.parametrize("name", ["ENSG{:011}", "{}"])
def test_markers_of_numbered_genes_have_symbols(command, cells, name):
    cells.var["feature_name"] = cells.var_names
    cells.var_names = [name.format(number) for number in range(cells.n_vars)]
    cells.write_h5ad("cells.h5ad")
    assert command("run", "cells.h5ad", "--no-annotate", "--no-report", "-o", "out")[0] == 0
    markers = pd.read_csv("out/markers.csv", dtype=str)
    assert markers["symbol"].tolist() == cells.var["feature_name"][markers["gene"]].tolist()
    assert pd.read_csv("out/clusters.csv")["top_markers"][0].split()[0] == markers["symbol"][0]
    assert command("compare", "out", "--first", "cluster=0")[1].splitlines()[0].endswith(",symbol")


@pytest.mark.parametrize("on_disk", [False, True])
def test_dates_are_repaired_wherever_the_values_are(cells, on_disk):
    cells.var_names = [*cells.var_names[:-2], "Sept7", "7-Sep"]
    cells.raw = cells
    cells.write_h5ad("cells.h5ad")
    ck.write(ck.read("cells.h5ad", on_disk=on_disk), "out", report=False)
    written = anndata.read_h5ad("out/result.h5ad")
    assert written.var_names[-2:].tolist() == ["Sept7", "Sept7-1"]
    assert written.raw.var_names.equals(written.var_names)
    assert (written.X != cells.X).nnz == 0


def test_an_h5ad_with_genes_in_rows(command):
    cells = ck.demo_cells()[:50].copy()
    cells.obs_names = [
        "".join(each) for each in np.random.default_rng(0).choice([*"ACGT"], (50, 16))
    ]
    cells.T.write_h5ad("turned.h5ad")
    found = ck.read("turned.h5ad")
    assert found.obs_names.tolist() == cells.obs_names.tolist()
    assert (found.X != cells.X).nnz == 0
    assert ck.read("turned.h5ad", genes_in="columns", unfiltered=True).n_vars == 50


def test_a_result_written_beside_its_counts_says_which_is_read(cells):
    ck.write(cells, "out", report=False)
    Path("out/matrix.mtx.gz").touch()
    assert "not matrix.mtx.gz" in ck.record(ck.read("out"))["read"]["choices"][0]


def test_scanpy_takes_a_result_that_was_streamed(command, cells):
    import scanpy

    command("run", "cells.h5ad", "--on-disk", "--no-annotate", "--no-report", "-o", "out")
    result = scanpy.read_h5ad("out/result.h5ad")
    scanpy.tl.rank_genes_groups(result, "cluster")
    assert len(result.uns["rank_genes_groups"]["names"]) == cells.n_vars


def test_a_result_named_like_its_table(cells):
    ck.write(cells, "counts.csv", report=False)
    assert ck.read("counts.csv").shape == cells.shape
