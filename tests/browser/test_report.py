"""What `write_report` puts in the file."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from browser.unpacking import codes_of, numbers_of, result_in

import cellkind as ck
from cellkind import journal
from cellkind.browser import report
from cellkind.plots.palette import colors_for


@pytest.fixture
def reported(tmp_path):
    def write(cells):
        report.write_report(cells, tmp_path / "report.html")
        return result_in((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


def test_columns_genes_and_scores_are_those_of_the_cells(reported, analysed):
    result = reported(analysed)
    for column in result["columns"]:
        if column["name"] in analysed.obs.select_dtypes("category"):
            names = np.array([None, *column["categories"]])[codes_of(column["packed"])]
            assert pd.Series(names).fillna("nan").tolist() == [
                *map(str, analysed.obs[column["name"]])
            ]
            colors = dict(zip(column["categories"], column["colors"], strict=True))
            assert colors == colors_for(analysed, column["name"])
    assert set(analysed.uns["markers"].groupby("cluster", observed=True).head(3)["gene"]) <= set(
        result["stored_genes"]
    )
    for gene, column in list(result["stored_genes"].items())[::25]:
        assert np.allclose(numbers_of(column), analysed[:, gene].X.toarray().ravel(), atol=0.051)
    scores = analysed.obsm["singler_scores"].to_numpy().ravel()
    assert np.allclose(numbers_of(result["scores"]), scores, atol=0.004)


def test_values_left_on_disk_give_the_same_report(reported, written):
    from_disk, from_memory = (reported(ck.read(written, on_disk=each)) for each in (True, False))
    assert from_disk | {"methods": None} == from_memory | {"methods": None}


def test_a_sample_of_the_scores_favours_rare_labels(reported, analysed, monkeypatch):
    monkeypatch.setattr(report, "SCORE_VALUES", 600)
    scores = reported(analysed)["scores"]
    held = codes_of(scores["held"]).astype(bool)
    expected = analysed.obsm["singler_scores"][held].to_numpy().ravel()
    assert len(expected) == 600 and np.allclose(numbers_of(scores), expected, atol=0.004)
    labels = analysed.obs["singler_label"]
    shares, sizes = labels[held].value_counts() / labels.value_counts(), labels.value_counts()
    assert shares[sizes.idxmin()] > 1.5 * shares[sizes.idxmax()]


def test_100_000_cells_of_noise_with_many_columns_stay_under_25_mb(tmp_path, caplog):
    rng, n, genes = np.random.default_rng(0), 100_000, [f"g{number}" for number in range(90)]
    obs = pd.DataFrame(rng.random((n, 60)), [rng.bytes(8).hex() for _ in range(n)]).add_prefix("c")
    values = rng.random((n, len(genes)), np.float32) * 8
    cells = AnnData(values, obs, pd.DataFrame(index=genes), obsm={"X_umap": rng.random((n, 2))})
    cells.uns["markers"] = pd.DataFrame({"cluster": "0", "gene": genes, "log2_fold_change": 1.0})
    cells.uns["markers"].loc[::2, "cluster"] = "1"
    report.write_report(cells, tmp_path / "report.html")
    room_for_scores = report.SCORE_VALUES * 4 / 3
    assert (tmp_path / "report.html").stat().st_size + room_for_scores < 25e6
    assert "has room for" in caplog.text


def test_quality_counts_every_cell_once(reported, demo):
    cells = ck.qc(demo[0], min_genes=230, max_counts=900)
    quality, removed = reported(cells)["quality"], cells.uns["removed"]
    assert len(removed) and sum(row["cells"] for row in quality["reasons"]) == len(removed)
    genes = quality["measures"][0]
    for row, histogram in zip(quality["samples"], genes["samples"], strict=True):
        own = cells.obs[cells.obs["sample"] == row["sample"]]
        assert row["kept"] == sum(histogram["kept"]) == len(own)
        assert (
            row["removed"] == sum(histogram["removed"]) == sum(removed["sample"] == row["sample"])
        )
        assert row["median_genes"] == own["n_genes"].median()
        assert histogram["limits"] == [pytest.approx(np.log10(230))]


def test_the_methods_tell_of_the_steps_that_ran_and_of_no_folder(reported, demo, tmp_path):
    demo[0].write_h5ad(tmp_path / "cells.h5ad")
    cells = ck.read(tmp_path / "cells.h5ad")
    options = {"algorithm": "leiden", "resolution": 0.8, "pcs": 12, "regress": "n_counts"}
    methods = reported(ck.run(cells, annotate=False, min_genes=150, **options))["methods"]
    for phrase in "at least 150 genes", "out n_counts", "first 12", "[2] at resolution 0.8":
        assert phrase in methods["paragraph"]
    assert "SingleR" not in methods["paragraph"]
    assert [text.split()[0] for text in methods["citations"]] == ["Stuart", "Traag", "McInnes"]
    assert "cells.h5ad" in str(methods) and tmp_path.name not in str(methods)


def test_the_methods_tell_of_a_presets_gene_filter(reported, demo):
    cells = ck.run(demo[0], annotate=False, preset="pbmc3k")
    assert "seen in at least 3 cells" in reported(cells)["methods"]["paragraph"]


@pytest.mark.parametrize("path", ["/home/me/private/counts/", r"C:\Users\me\private\counts"])
def test_a_choice_names_no_folder(reported, demo, path):
    with journal.recording("read") as entry:
        journal.note(f"Did not read old.h5ad in {path}")
    cells = demo[0].copy()
    journal.add_entry(cells, "read", entry | {"settings": {"paths": [path]}})
    methods = reported(cells)["methods"]
    assert "old.h5ad in counts" in methods["choices"][0] and "private" not in str(methods)


def test_the_summary_never_takes_given_labels_for_computed_ones(reported, demo):
    cells = demo[0].copy()
    cells.obs["cell_type"] = "my own"
    result = reported(ck.annotate(cells, demo[1], singler_only=True))
    commonest = cells.obs["singler_label"].value_counts(normalize=True)
    assert f"{commonest.index[0]} ({commonest.iloc[0]:.0%})" in result["summary"]["sentences"][1]
    assert "my own" not in str(result["summary"])
    assert result["columns"][0]["name"] == "singler_label"


def test_writing_a_report_needs_neither_matplotlib_nor_flask():
    code = "import sys, cellkind.browser.report; print({'matplotlib', 'flask'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_columns_and_embeddings_of_every_kind_are_drawn_or_left_out(reported):
    n = 1200
    obs = pd.DataFrame(
        {
            "sample": np.resize([3, 1, np.nan], n),
            "n_genes": pd.array(np.resize([200, None, 900], n), "Int64"),
            "flag": pd.array(np.resize([True, None], n), "boolean"),
            "text": pd.array(np.resize(["b", None, "a"], n), "string"),
            "day": pd.to_datetime(np.resize(["2020-01-02"], n)),
            "empty": np.nan,
            "barcode": [f"b{number}" for number in range(n)],
        },
        [f"é{number}" for number in range(n)],
    )
    arrays = {"spatial": np.ones((n, 2), int), "X_umap": np.full((n, 2), np.nan)}
    arrays |= {"X_pca": np.ones((n, 1)), "cube": np.ones((n, 2, 2)), "table": obs[["flag", "day"]]}
    result = reported(AnnData(obs=obs, obsm=arrays, uns={"markers": {"from": "another tool"}}))
    columns = {column["name"]: column for column in result["columns"]}
    assert list(columns) == ["sample", "n_genes", "flag", "text", "day"]
    assert np.array_equal(numbers_of(columns["n_genes"])[:3], [200, np.nan, 900], equal_nan=True)
    assert codes_of(columns["text"]["packed"])[:3].tolist() == [2, 0, 1]
    assert [embedding["name"] for embedding in result["embeddings"]] == ["spatial"]
    assert codes_of(result["names"]).tobytes().decode().split("\0") == obs.index.tolist()
