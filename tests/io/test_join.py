import anndata
import numpy as np
import pandas as pd
import pytest
from input_files import (
    BARCODES,
    COUNTS,
    GENES,
    IDS,
    choices,
    example,
    save,
    values_of,
    write_10x,
    write_10x_h5,
    write_h5ad,
)

import cellkind as ck
from cellkind.io.read import input_files


def test_genes_meet_by_id_and_no_cell_is_lost(tmp_path):
    ids = [f"{IDS[2]}.7", "ENSG00000010610.2", f"{IDS[0]}.1"]
    other = example(COUNTS[:, :3], ["LYZ_old", "CD4", "CD3E"], gene_ids=ids)
    cells = ck.read(write_10x(tmp_path / "a"), write_10x(tmp_path / "b", other))
    assert list(cells.var_names) == [*GENES, "CD4"]
    expected = np.zeros((6, 6))
    expected[:3, :5], expected[3:, [2, 5, 0]] = COUNTS, COUNTS[:, :3]
    np.testing.assert_array_equal(values_of(cells), expected)
    assert list(cells.obs_names) == [f"{name}_{barcode}" for name in "ab" for barcode in BARCODES]
    assert list(cells.obs["barcode"]) == BARCODES * 2
    assert list(cells.obs["sample"]) == list("aaabbb")


def test_one_symbol_with_two_ids_stays_two_genes(tmp_path):
    other = example(gene_ids=[*IDS[:4], "ENSG00000000001"])
    cells = ck.read(write_10x(tmp_path / "a"), write_10x(tmp_path / "b", other))
    assert list(cells.var_names) == [*GENES, "ACTB-1"]


@pytest.mark.parametrize("genes", [GENES, IDS])
def test_a_sample_with_only_symbols_or_only_ids(tmp_path, genes):
    table = save(tmp_path / "b.csv", example(genes=genes).to_df().T[::-1].to_csv())
    cells = ck.read(write_10x(tmp_path / "a"), table)
    np.testing.assert_array_equal(values_of(cells), np.vstack([COUNTS, COUNTS]))


def test_metadata_and_features_set_aside_are_joined(tmp_path):
    first = example(feature_types=["Gene Expression"] * 4 + ["Antibody Capture"])
    first.obs["age"], first.obs["label"], first.obs["ok"] = 3, "T", True
    second = example(barcodes=list("xyz"))
    second.obs["age"], second.obs["label"], second.obsm["X_pca"] = 4.5, 7, np.ones((3, 2))
    paths = write_h5ad(tmp_path / "a.h5ad", first), write_h5ad(tmp_path / "b.h5ad", second)
    ck.read(*paths).write_h5ad(tmp_path / "joined.h5ad")
    cells = anndata.read_h5ad(tmp_path / "joined.h5ad")
    assert list(cells.obs_names) == [*BARCODES, *"xyz"]
    assert list(cells.obs.iloc[-1][["age", "label"]]) == [4.5, "7"]
    assert list(cells.obs["ok"].isna()) == [False] * 3 + [True] * 3
    assert list(cells.obsm["antibody_capture"].toarray()[:, 0]) == [31, 18, 0, 0, 0, 0]
    assert "Left out X_pca" in choices(cells)


def test_samples_of_one_name_are_told_apart(tmp_path):
    cells = ck.read(write_10x(tmp_path / "day1/pbmc"), write_10x(tmp_path / "day2/pbmc"))
    assert list(cells.obs["sample"].cat.categories) == ["day1_pbmc", "day2_pbmc"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (example(np.log1p(COUNTS)), "b is log"),
        (example(genes=[f"ENSMUSG{at:011}" for at in range(5)]), "b is mouse"),
        (example(genes=list("vwxyz")), "share no gene"),
    ],
)
def test_samples_that_do_not_go_together(tmp_path, other, cause):
    with pytest.raises(ck.CellkindError, match=cause):
        ck.read(write_10x(tmp_path / "a"), write_h5ad(tmp_path / "b.h5ad", other))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sample_sheet(tmp_path, suffix):
    write_10x(tmp_path / "runs/1"), write_10x_h5(tmp_path / "runs/2.h5")
    table = pd.DataFrame(
        {"Sample": ["02", "NA"], "Path": ["runs\\1", "runs/2.h5"], "drug/dose": ["none ", ""]}
    )
    path = tmp_path / f"samples.{suffix}"
    table.to_excel(path, index=False) if suffix == "xlsx" else table.to_csv(
        path, index=False, sep=";"
    )
    cells = ck.read(path)
    assert list(cells.obs["sample"]) == ["02"] * 3 + ["NA"] * 3
    assert list(cells.obs["drug_dose"].dropna()) == ["none"] * 3
    assert len(files := input_files(path)) == 5
    assert files[0] == path


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,one\nb,three\n", "three: There is no such file"),
        ("a,one\na,two\n", "'a' has several rows"),
        ("a,one\nb,one\n", "given twice"),
        ("a,one\nb,\n", r"A row \(b\) has no path"),
        ("a,.\n", "holds 2 samples"),
        ("", "no rows"),
    ],
)
def test_mistakes_in_a_sample_sheet(tmp_path, rows, cause):
    write_10x(tmp_path / "one"), write_10x(tmp_path / "two")
    with pytest.raises(ck.CellkindError, match=cause):
        input_files(save(tmp_path / "samples.csv", "sample,path\n" + rows))


def test_genes_that_are_numbered_meet_by_their_symbols(tmp_path):
    for name, order in ("a", slice(None)), ("b", slice(None, None, -1)):
        var = pd.DataFrame({"feature_name": GENES[order]}, list("01234"))
        write_h5ad(tmp_path / f"{name}.h5ad", anndata.AnnData(COUNTS[:, order].copy(), var=var))
    cells = ck.read(tmp_path / "a.h5ad", tmp_path / "b.h5ad")
    assert list(cells.var_names) == GENES
    np.testing.assert_array_equal(values_of(cells), np.vstack([COUNTS, COUNTS]))


def test_small_corrected_counts_are_still_counts_once_joined(tmp_path):
    corrected = np.float32([[0.9, 0, 2.7, 0, 9], [0, 1.8, 0, 0, 0.9], [4.5, 0, 0, 0.9, 0]])
    for name in "ab":
        cells = example()
        cells.layers["counts"] = corrected
        write_h5ad(tmp_path / f"{name}.h5ad", cells)
    cells = ck.normalize(ck.read(tmp_path / "a.h5ad", tmp_path / "b.h5ad"))
    np.testing.assert_allclose(cells.X.expm1().sum(axis=1), 10_000, rtol=1e-5)
