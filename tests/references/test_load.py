import json

import anndata
import numpy as np
import pandas as pd
import pytest
from panels import bulk_panel
from scipy import sparse

import cellkind as ck
from cellkind.references.store import KEY


@pytest.fixture
def panel():
    return bulk_panel()


def refused(message, source, **options):
    with pytest.raises(ck.CellkindError, match=message):
        ck.load_reference(source, **options)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_array]
)
def test_log_values_are_used_exactly_negatives_too(panel, form, caplog):
    values = panel.X - 2
    panel.X = form(values)
    reference = ck.load_reference(panel)
    np.testing.assert_array_equal(reference.values, values)
    assert reference.values.flags.c_contiguous and not reference.single_cell
    assert reference.species == "human" and not caplog.text


def test_linear_values_give_the_log_ones(panel, caplog):
    logs, panel.X = panel.X, np.exp2(panel.X) - 1
    np.testing.assert_allclose(ck.load_reference(panel).values, logs, rtol=1e-6)
    assert "as linear" in caplog.text
    np.testing.assert_array_equal(ck.load_reference(panel, scale="log").values, panel.X)


def test_bulk_counts_lose_their_depth(panel):
    counts = np.rint(np.exp2(panel.X))
    panel.X = counts * np.arange(1, panel.n_obs + 1)[:, None]
    expected = np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1)
    np.testing.assert_allclose(ck.load_reference(panel).values, expected, rtol=1e-6)


def test_single_cells_are_told_and_normalised_without_being_changed():
    cells = ck.demo_cells()
    counts = cells.X.toarray()
    reference = ck.load_reference(cells, labels="published_label")
    expected = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    assert reference.single_cell
    np.testing.assert_allclose(reference.values.toarray(), expected, rtol=1e-6)
    np.testing.assert_array_equal(cells.X.toarray(), counts)
    assert not ck.load_reference(cells, labels="published_label", single_cell=False).single_cell


def test_many_bulk_replicates_are_not_single_cells():
    panel = bulk_panel(replicates=40)
    panel.X[:, 50:] = 0
    assert not ck.load_reference(panel).single_cell


def test_scaled_values_give_way_to_counts_or_are_refused():
    cells = ck.demo_cells()
    expected = ck.load_reference(cells, labels="published_label").values
    counts, dense = cells.X, cells.X.toarray()
    cells.X = (dense - dense.mean(axis=0)) / dense.std(axis=0)
    refused("only scaled values", cells, labels="published_label")
    cells.layers["counts"] = counts
    assert (ck.load_reference(cells, labels="published_label").values != expected).nnz == 0


@pytest.mark.parametrize("options", [{"drop": ["T cell", "NK cell"]}, {"most_per_label": 30}])
def test_scaled_values_are_told_when_only_some_cells_are_used(options):
    cells = ck.normalize(ck.demo_cells())
    logs, cells.X = cells.X.toarray(), cells.layers["counts"]
    expected = ck.load_reference(cells, labels="published_label", **options).values
    cells.X = (logs - logs.mean(axis=0)) / logs.std(axis=0)
    found = ck.load_reference(cells, labels="published_label", **options)
    assert found.single_cell and (found.values != expected).nnz == 0


def test_the_usual_columns_may_be_in_capitals(panel):
    panel.obs["label.main"] = panel.obs["label"].str[0]
    expected = ck.load_reference(panel)
    panel.obs.columns = panel.obs.columns.str.title()
    found = ck.load_reference(panel)
    assert list(found.labels) == list(expected.labels)
    assert list(found.main_labels) == list(expected.main_labels)


def test_a_misspelt_option_is_not_ignored(panel):
    with pytest.raises(TypeError, match="main_label"):
        ck.load_reference(panel, main_label="label")


def test_large_labels_are_thinned(caplog):
    reference = ck.load_reference(ck.demo_cells(), labels="published_label", most_per_label=40)
    assert sorted(pd.Series(reference.labels).value_counts()) == [13, 31, 40, 40, 40]
    assert "3 large labels" in caplog.text


def test_missing_values_and_repeated_genes_are_dropped_and_counted(panel, caplog):
    names = list(panel.var_names)
    panel.X[0, 1], panel.X[5, 2], panel.X[:, 3] = np.nan, -np.inf, 0.5
    panel.var_names = [*names[:3], names[4], *names[4:]]
    reference = ck.load_reference(panel)
    np.testing.assert_array_equal(reference.values, np.delete(panel.X, [1, 2, 3], axis=1))
    assert "2 genes" in caplog.text and "1 repeated" in caplog.text


def test_labels_are_trimmed_and_missing_ones_dropped(panel, caplog):
    panel.obs["label"] = ["B ", " B", None, "NK", "nan", "", np.nan, "NA", *["T/NK"] * 4]
    assert list(ck.load_reference(panel).labels) == ["B", "B", "NK", *["T/NK"] * 4]
    assert "Left out 5 of" in caplog.text


def test_numbers_as_labels(panel):
    panel.obs["label"] = [1] * 6 + [2] * 5 + [np.nan]
    assert set(ck.load_reference(panel).labels) == {"1", "2"}


def test_main_labels(panel):
    panel.obs = panel.obs.rename(columns={"label": "label.fine"})
    panel.obs["label.main"] = [None] * 6 + ["T"] * 6
    panel.obs["donor"] = ["a", "b"] * 6
    assert list(ck.load_reference(panel).main_labels[::3]) == ["B", "NK", "T", "T"]
    assert set(ck.load_reference(panel, main_labels="donor").main_labels) == {"a", "b"}
    assert ck.load_reference(panel, labels="donor").main_labels is None
    assert set(ck.load_reference(panel, drop=["T"]).labels) == {"B", "NK"}


def test_dropping_and_merging(panel):
    reference = ck.load_reference(panel, drop=["B"], merge={"T4": "T", "T8": "T"})
    assert list(reference.labels) == ["NK"] * 3 + ["T"] * 6
    np.testing.assert_array_equal(reference.values, panel.X[3:])


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("no column 'type'.*columns are: label", {"labels": "type"}),
        ("no column 'broad'", {"main_labels": "broad"}),
        ("no label 'Q'.*B, NK, T4, T8", {"drop": ["Q"]}),
        ("at least two labels", {"drop": ["B", "NK", "T4"]}),
        ("needs a name", {"merge": {"B": " "}}),
        ("--scale must be", {"scale": "tpm"}),
        ("at least 1", {"most_per_label": 0}),
        ("no matrix 'tpm'", {"layer": "tpm"}),
    ],
)
def test_bad_options(panel, message, options):
    refused(message, panel, **options)


def test_bad_sources(panel, tmp_path):
    refused("Did you mean blueprint_encode", "blueprint")
    refused("no such file", tmp_path / "absent.h5ad")
    refused("a name, a path or an AnnData", 7)
    refused("no genes", panel[:, :0].copy())
    refused("at least two labels", panel[:0].copy())
    panel.X[0] = np.nan
    refused("Every gene", panel)


def test_a_table_with_its_labels_in_any_order(panel, tmp_path):
    panel.obs_names = [f"{row}-a" for row in range(panel.n_obs)]
    table = panel.to_df().T.rename(columns=lambda name: f"X{name.replace('-', '.')}")  # as R does
    table.iloc[0, 0] = np.nan
    table.to_csv(tmp_path / "values.tsv", sep="\t", na_rep="NA")
    panel.obs.iloc[:0:-1].assign(donor="d").to_csv(tmp_path / "labels.csv")
    for labels in f"{tmp_path}/labels.csv", f"{tmp_path}/labels.csv:label":
        reference = ck.load_reference(tmp_path / "values.tsv", labels=labels)
        assert list(reference.labels) == list(panel.obs["label"][1:])
        np.testing.assert_array_equal(reference.values, panel.X[1:])


def test_tables_of_labels_that_name_no_sample_or_one_twice(panel, tmp_path):
    path = tmp_path / "labels.csv"
    pd.DataFrame({"type": list("xy") * 6}).to_csv(path, index=False)
    assert list(ck.load_reference(panel, labels=str(path)).labels) == list("xy") * 6
    path.write_text("id,label\nother,B\n")
    refused("No column of .* names the reference's samples", panel, labels=str(path))
    path.write_text("id,label\ns0,B\ns0,T\n")
    refused("several rows for the sample 's0'", panel, labels=str(path))


def test_a_tables_header_is_its_labels_unless_it_only_numbers_samples(panel, tmp_path):
    path = tmp_path / "values.csv"
    panel.to_df().set_axis(list(panel.obs["label"])).T.to_csv(path)
    assert list(ck.load_reference(path).labels) == list(panel.obs["label"])
    panel.to_df().T.to_csv(path)
    refused("--labels FILE", path)


@pytest.mark.parametrize("single_cell", [False, True])
def test_a_built_file_loads_as_it_was(tmp_path, single_cell, caplog):
    options = {"labels": "published_subtype", "main_labels": "published_label"}
    path = tmp_path / "new" / "blood.h5ad"
    built = ck.build_reference(ck.demo_cells(), path, single_cell=single_cell, **options)
    caplog.clear()
    loaded = ck.load_reference(path)
    assert repr(loaded) == repr(built) and not caplog.text
    assert (sparse.csr_matrix(loaded.values) != sparse.csr_matrix(built.values)).nnz == 0
    assert list(loaded.labels) == list(built.labels)
    assert list(loaded.main_labels) == list(built.main_labels)


def test_a_later_format_is_refused(panel):
    panel.uns[KEY] = json.dumps({"version": 2})
    refused("format 2", panel)


def test_building_replaces_only_a_built_reference(panel, tmp_path):
    panel.write_h5ad(source := tmp_path / "panel.h5ad")
    ck.build_reference(source, built := tmp_path / "built.h5ad")
    ck.build_reference(source, built, drop=["B"])
    assert "B" not in ck.load_reference(built).labels
    for given, output in (built, built), (built, source), (source, tmp_path / "built.csv"):
        with pytest.raises(ck.CellkindError, match="-o"):
            ck.build_reference(given, output)
    assert KEY not in anndata.read_h5ad(source).uns


def test_published_tables_equal_their_conversions(shared, tmp_path):
    data, tables = shared / "data", shared / "data/readers/tables"
    (gse,) = tables.glob("GSE60424*")
    anndata.read_h5ad(data / "references/gse60424.h5ad").obs.to_csv(tmp_path / "gse.csv")
    for file, labels, converted in [
        (
            data / "readers/r/singler_reference_list.RData",
            "label",
            "references/mouse_lung_myeloid_40",
        ),
        (gse, f"{tmp_path}/gse.csv", "references/gse60424"),
        (
            tables / "sc_dropseq.count.csv.gz",
            f"{tables}/sc_dropseq.metadata.csv.gz:cell_line_demuxlet",
            "labelled/cellbench_dropseq",
        ),
    ]:
        built = ck.build_reference(file, tmp_path / "built.h5ad", labels=labels)
        expected = ck.load_reference(data / f"{converted}.h5ad")
        assert list(built.labels) == list(expected.labels)
        assert repr(built).partition(":")[2] == repr(expected).partition(":")[2]
        assert abs(built.values - expected.values).max() == 0


def test_a_published_signature_matrix(shared):
    reference = ck.load_reference(shared / "data/readers/tables/sigmatrixRNAseq.txt")
    assert reference.values.shape == (17, 1296) and reference.labels[0] == "Monocytes C"
    assert reference.values[0, 0] == pytest.approx(np.log2(45.7207350056025 + 1))
