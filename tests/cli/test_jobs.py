import hashlib
import json
import re
import shlex
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.io
from simulate import log_normalized, typed_cells

import cellkind as ck

CELL_COLUMNS = (
    "cell sample n_counts n_genes percent_mt cluster umap_1 umap_2 singler_label "
    "singler_first_label singler_delta singler_pruned cell_type confidence"
)


def test_the_demo_labels_cells_that_its_reference_lacks(command, tmp_path):
    status, said = command("demo", "-o", "demo")
    cells = ck.read("demo")
    matches = (cells.obs["cell_type"].astype(str) == cells.obs["published_label"].astype(str)).sum()
    assert status == 0
    assert f"{matches} of {cells.n_obs} labels" in said
    assert matches > 0.85 * cells.n_obs
    assert (tmp_path / "demo/report.html").is_file()


def test_pbmc3k(command, shared, expected, tmp_path):
    job = ["run", shared / "data/pbmc3k/hg19", "-r", shared / "data/references/dice_60.h5ad"]
    for threads in (1, 2):
        assert command(*job, "--preset", "pbmc3k", "--threads", threads, "-o", threads)[0] == 0
    assert (tmp_path / "1/cells.csv").read_bytes() == (tmp_path / "2/cells.csv").read_bytes()

    cells = pd.read_csv("1/cells.csv")
    assert cells.columns[:14].tolist() == CELL_COLUMNS.split()
    assert len(pd.read_csv("1/removed.csv")) == 2700 - len(cells) == 62
    types = pd.read_csv("1/clusters.csv", index_col="cluster")["cell_type"]
    assert len(types) == 9
    ours = cells["cluster"].groupby(expected("seurat-5.5.1/cells")["cluster"]).median()
    for seurats, name in {0: "T cells", 1: "Mono", 2: "T cells", 3: "B cells", 6: "NK"}.items():
        assert types[int(ours[seurats])].startswith(name)

    manifest = json.loads((tmp_path / "1/run.json").read_text())
    assert manifest["format_version"] == 1
    assert [len(each["sha256"]) for each in manifest["inputs"]] == [64] * 4
    assert manifest["steps"]["neighbors"]["settings"]["pcs"] == 10
    assert all(step["seconds"] >= 0 for step in manifest["steps"].values())


def test_scanpy_opens_the_result_and_plots_its_umap(command, made):
    import matplotlib
    import scanpy

    matplotlib.use("Agg")
    assert command("run", made / "cells.h5ad", "-r", made / "reference.h5ad", "-o", "out")[0] == 0
    cells = scanpy.read_h5ad("out/result.h5ad")
    drawn = scanpy.pl.umap(cells, color="cell_type", show=False).collections[0].get_offsets()
    np.testing.assert_allclose(np.sort(drawn, axis=0), np.sort(cells.obsm["X_umap"], axis=0))
    np.testing.assert_allclose(
        cells.X.toarray(), log_normalized(cells.layers["counts"].toarray()), rtol=1e-6
    )
    assert (cells.obs["cell_type"].astype(str) == cells.obs["label"].astype(str)).mean() > 0.99


@pytest.mark.parametrize("where", ["--in-memory", "--on-disk"])
def test_annotate_keeps_all_of_an_existing_analysis(command, made, where):
    before = typed_cells()
    before.raw = before.copy()
    before = before[:, :100].copy()
    before.layers["other"] = before.X * 2
    before.X = before.X.toarray() - 3
    before.obs["cell_type"] = pd.Categorical(["mine"] * 300)
    before.obsm["X_umap"] = np.arange(600.0).reshape(300, 2)
    before.uns["protocol"] = "v3"
    before.write_h5ad("analysis.h5ad")
    job = ["annotate", "analysis.h5ad", "-r", made / "reference.h5ad", "-o", "out", where]
    assert command(*job)[0] == 0
    after = anndata.read_h5ad("out/result.h5ad")
    np.testing.assert_array_equal(after.X, before.X)
    np.testing.assert_array_equal(after.obsm["X_umap"], before.obsm["X_umap"])
    assert (after.raw.X != before.raw.X).nnz == 0
    assert (after.layers["other"] != before.layers["other"]).nnz == 0
    assert after.uns["protocol"] == "v3"
    assert set(after.obs["cell_type_original"]) == {"mine"}
    assert after.obs["singler_label"].tolist() == before.obs["label"].tolist()


def test_two_folders_with_other_genes_and_the_same_barcodes(command, made, tmp_path):
    for sample, n_types, n_genes in (("a", 3, 400), ("b", 2, 350)):
        cells = typed_cells(seed=n_types)[:, :n_genes]
        cells = cells[cells.obs["label"].cat.codes < n_types]
        (folder := tmp_path / sample).mkdir()
        scipy.io.mmwrite(folder / "matrix.mtx", cells.X.T.astype(int))
        (folder / "barcodes.tsv").write_text("\n".join(cells.obs_names))
        (folder / "genes.tsv").write_text("\n".join(f"{g}\t{g}" for g in cells.var_names))
    assert command("run", "a", "b", "-r", made / "reference.h5ad", "-o", "out")[0] == 0
    assert pd.read_csv("out/cells.csv")["cell"].nunique() == 500
    shares = pd.read_csv("out/proportions.csv", index_col="sample")[["type 0", "type 1", "type 2"]]
    np.testing.assert_allclose(shares, [[1 / 3] * 3, [0.5, 0.5, 0]], atol=0.01)


def test_several_inputs_with_a_named_layer(command):
    for name in "ab":
        cells = typed_cells()
        cells.layers["clean"] = cells.X * 2
        cells.write_h5ad(f"{name}.h5ad")
    assert command("run", "a.h5ad", "b.h5ad", "--layer", "clean", "--no-annotate")[0] == 0
    assert pd.read_csv("cellkind-result/cells.csv")["n_counts"].sum() == 4 * cells.X.sum()


def test_without_the_default_panel_the_rest_is_written(command, tmp_path):
    ck.demo_cells().write_h5ad("blood.h5ad")
    status, said = command("run", "blood.h5ad", "-o", "my result")
    assert status == 1
    assert "cluster" in pd.read_csv("my result/cells.csv")
    assert "cell_type" not in pd.read_csv("my result/cells.csv")
    _, *finish = shlex.split(said.splitlines()[-1])
    assert finish[:4] == ["annotate", "my result", "-r", "blueprint_encode"]
    assert command(*finish[:3], "pbmc-starter", *finish[4:])[0] == 0
    assert {"umap_1", "cell_type"} <= set(pd.read_csv("my result-labelled/cells.csv"))
    assert (tmp_path / "my result-labelled/markers.csv").is_file()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-r", "nowhere.h5ad"], "nowhere.h5ad"),
        (["-r", "pbmc-starter"], "genes in common"),
        (["-r", "{made}/reference.h5ad", "--labels", "kind"], "no column 'kind'.*label"),
        (["-r", "{made}/reference.h5ad", "--genes", "none.txt"], "none.txt"),
        (["--no-annotate", "--batch", "donor"], "no column 'donor'"),
        (["--no-annotate", "--regress", "age"], "no column 'age'"),
        (["--no-annotate", "--memory", "100MB"], "needs about"),
        (["--no-annotate", "--memory", "lots"], "such as 8GB"),
        (["--no-annotate", "-o", "{made}/cells.h5ad/out"], "is a file"),
    ],
)
def test_mistakes_are_reported_before_the_slow_steps(command, made, tmp_path, flags, cause):
    status, said = command("run", made / "cells.h5ad", *(each.format(made=made) for each in flags))
    assert status == 1
    assert re.search(f"Error: .*{cause}", said)
    assert "Quality control" not in said
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_written_over(command, made, tmp_path):
    typed_cells().write_h5ad("cells.h5ad")
    assert command("run", "cells.h5ad", "--no-annotate", "--no-report", "-o", "out")[0] == 0
    before = (tmp_path / "out/result.h5ad").read_bytes()
    for source in ("out", "out/result.h5ad"):
        status, said = command("annotate", source, "-r", made / "reference.h5ad", "-o", "out")
        assert (status, "would replace the input" in said) == (1, True)
    assert (tmp_path / "out/result.h5ad").read_bytes() == before


def test_help_imports_nothing_heavy():
    script = "import sys, cellkind.cli.main as m; m.execute(['run', '-h']); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "--resolution" in said
    assert not {"numpy", "pandas", "numba", "anndata"} & set(said.split())


def test_the_command_gives_what_python_does(command, made):
    assert command("run", made / "cells.h5ad", "--no-annotate", "--no-report", "-o", "out")[0] == 0
    written, held = ck.read("out"), ck.run(ck.read(made / "cells.h5ad"), annotate=False)
    assert (written.X != held.X).nnz == (written.layers["counts"] != held.layers["counts"]).nnz == 0
    np.testing.assert_array_equal(written.obsm["X_umap"], held.obsm["X_umap"])


def test_each_input_is_hashed(command, made, tmp_path):
    inputs = [made / "cells.h5ad", made / "reference.h5ad"]
    assert command("annotate", inputs[0], "-r", inputs[1], "--no-report", "-o", "out")[0] == 0
    found = json.loads((tmp_path / "out/run.json").read_text())["inputs"]
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in inputs]
    assert [each["sha256"] for each in found] == hashes
