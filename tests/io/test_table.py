import csv
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from input_files import (
    BARCODES,
    COUNTS,
    GENES,
    IDS,
    assert_is_example,
    assert_refused,
    save,
    values_of,
)
from simulate import count_arrays

import cellkind as ck
from cellkind.io.read import read_as_stored

TABLE = pd.DataFrame(COUNTS.T.astype(int), GENES, BARCODES)
TEXT = TABLE.to_csv()
WAYS = {
    "genes in rows": TEXT,
    "genes in columns": TABLE.T.to_csv(),
    "tabs": TABLE.to_csv(sep="\t", index_label="gene"),
    "short header": TABLE.to_csv(index_label=False),
    "R's write.table": TABLE.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "aligned with spaces": TABLE.to_string(),
    "all quoted": TABLE.to_csv(quoting=csv.QUOTE_ALL),
    "decimal commas": TABLE.astype(float).to_csv(sep=";", decimal=","),
    "decimal commas and short header": (TABLE * 1.0).to_csv(
        sep=";", decimal=",", index_label=False
    ),
    "quoted decimal commas": TABLE.astype(float).to_csv(decimal=","),
    "thousands": TABLE.map("{:,.1f}".format).to_csv(),
    "exponents": TABLE.astype(float).to_csv(float_format="%.5e"),
    "BOM": "\ufeff" + TEXT,
    "UTF-16": TABLE.to_csv(sep="\t").encode("utf-16"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "title": "Table S1. Counts, all cells\n\n" + TEXT,
    "padded title": "Zählungen,,,\n,,,\n".encode("cp1252") + TEXT.encode(),
    "comment": "# made by a pipeline, v2\n" + TEXT,
    "blank lines": "\n" + TEXT.replace("\n", "\n\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "spaces around fields": TEXT.replace(",", " , "),
    "no last newline": TEXT.strip(),
    "numbered rows": TABLE.rename_axis("gene").reset_index().to_csv(),
    "totals": pd.concat([TABLE, TABLE.sum().to_frame("Total").T]).assign(Total=9).to_csv(),
    "long": TABLE.stack().rename_axis(["gene", "cell"]).rename("count").to_csv(sep="\t"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["counts.csv", "counts.txt.gz"])
def test_every_way_of_saving_gives_the_same_cells(tmp_path, way, name):
    assert_is_example(cells := ck.read(save(tmp_path / name, WAYS[way])))
    assert (cells.X.format, cells.X.dtype, cells.X.indices.dtype) == ("csr", np.float32, np.int32)


def test_a_workbook(tmp_path):
    TABLE.to_excel(tmp_path / "counts.xlsx", startrow=2)
    assert_is_example(ck.read(tmp_path / "counts.xlsx"))


@given(
    count_arrays(2, 2), st.sampled_from([",.", "\t.", "\t,", ";,", " ."]), st.sampled_from([1, 7])
)
def test_numbers_equal_those_saved(tmp_path_factory, counts, marks, divisor):
    counts[0, 0] = 1
    table = pd.DataFrame(counts / divisor).add_prefix("g").add_prefix("c", axis=0)
    text = table.to_csv(sep=marks[0], decimal=marks[1], index_label="cell")
    found = read_as_stored(save(tmp_path_factory.mktemp("t") / "a.csv", text), genes_in="columns")
    assert (list(found.obs_names), list(found.var_names)) == (list(table.index), list(table))
    np.testing.assert_array_equal(found.X.toarray(), table)


def test_barcodes_tell_the_orientation_of_unknown_genes(tmp_path):
    table = TABLE.set_axis([f"unknown{at}" for at in range(5)])
    for text in table.to_csv(), table.T.to_csv():
        np.testing.assert_array_equal(values_of(ck.read(save(tmp_path / "a.csv", text))), COUNTS)


def test_it_asks_when_neither_side_tells(tmp_path):
    table = pd.DataFrame(COUNTS).add_prefix("column_").add_prefix("row_", axis=0)
    assert_refused(path := save(tmp_path / "a.csv", table.to_csv()), "--genes-in rows or")
    np.testing.assert_array_equal(values_of(ck.read(path, genes_in="columns")), COUNTS)
    np.testing.assert_array_equal(values_of(ck.read(path, genes_in="rows")), COUNTS.T)


@pytest.mark.parametrize(("written", "mark", "other"), [("1.520", ",", "."), ("1,520", ".", ",")])
def test_it_asks_when_a_number_may_have_decimals_or_thousands(tmp_path, written, mark, other):
    path = save(tmp_path / "a.csv", TABLE.to_csv(sep=";").replace("1520", written))
    assert_refused(path, f"line 4, column '{BARCODES[0]}' is {written}, .* --decimal")
    assert_is_example(ck.read(path, decimal=mark))
    assert ck.read(path, decimal=other).X[0, 2] == np.float32(1.52)


def test_a_later_number_settles_an_earlier_one(tmp_path):
    text = TABLE.to_csv(sep=";").replace("1520", "1.520").replace(";31", ";31,0")
    assert_is_example(ck.read(save(tmp_path / "a.csv", text)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("NKG7,0,", "NKG7,", "Line 6 has 3 fields where the header has 4"),
        ("NKG7,0,", "NKG7,0,1,2,", "Line 6 has 6 fields"),
        ("CD3E,0,", "CD3E,0,1,", "Line 3 has 5 fields"),
        ("NKG7", '"NKG7', "Line 6 opens a quote"),
        ("45", "many", "line 6, column 'AAACATTGAGCTAC-1' is 'many', not a number"),
        ("45", "NA", "line 6, .* is 'NA'"),
        ("45", "inf", "line 6, .* is 'inf'"),
        ("45", "-45", "only scaled values"),
        (TEXT.splitlines()[0], "CD4,0,0,1", "Add a header"),
    ],
)
def test_bad_lines(tmp_path, old, new, cause):
    assert_refused(save(tmp_path / "a.csv", "\n" + TEXT.replace(old, new)), cause)


def test_annotation_columns_are_no_cells(tmp_path):
    table = pd.DataFrame(
        {"Geneid": IDS, "symbol": GENES, "Chr": "1;1", "Length": 900, "biotype": "x"}
    )
    text = table.join(TABLE.reset_index(drop=True)).to_csv(sep="\t", index=False)
    assert_is_example(cells := ck.read(save(tmp_path / "featureCounts.txt", text)))
    assert list(cells.var) == ["gene_ids", "Chr", "Length", "biotype"]


def test_the_numbers_that_seurat_and_scanpy_keep_for_cells_are_no_genes(tmp_path):
    names = ["nCount_RNA", "percent.mt", "seurat_clusters", "n_genes_by_counts", "leiden"]
    table = TABLE.T.assign(**dict.fromkeys(names, 3))
    assert_is_example(cells := ck.read(save(tmp_path / "a.csv", table.to_csv())))
    assert list(cells.obs) == [*names, "sample"]


def test_a_row_or_column_of_labels_describes_the_cells(tmp_path):
    table = TABLE.T.assign(label=["B", "T", "T"])[["label", *GENES]]
    for text in table.to_csv(), table.T.to_csv():
        assert_is_example(cells := ck.read(save(tmp_path / "a.csv", text)))
        assert list(cells.obs["label"]) == ["B", "T", "T"]


def test_names_stay_text_and_dates_become_symbols(tmp_path):
    table = TABLE.set_axis(["NA", "nan", "7-Sep", "1-Mar", "CD3E"])
    cells = ck.read(save(tmp_path / "a.csv", table.to_csv()))
    assert list(cells.var_names) == ["NA", "nan", "SEPT7", "1-Mar", "CD3E"]


def test_a_reference_keeps_missing_values_negatives_and_repeats(tmp_path):
    text = "gene,B,B,T\nCD3E,NA,-0.5,8\nLYZ,1,,2\nLYZ,0,3,4\n"
    found = read_as_stored(save(tmp_path / "a.csv", text))
    assert (list(found.obs_names), list(found.var_names)) == (list("BBT"), ["CD3E", "LYZ", "LYZ"])
    np.testing.assert_array_equal(
        found.X.T.toarray(), [[np.nan, -0.5, 8], [1, np.nan, 2], [0, 3, 4]]
    )


def test_a_wide_table_is_never_dense(tmp_path):
    n_cells, n_genes = 10_000, 4000
    header = "".join(f",AAAACCCC{at}" for at in range(n_cells))
    row = ("," + "0," * 99 + "2") * (n_cells // 100)
    path = save(tmp_path / "wide.csv", header + "".join(f"\ng{at}{row}" for at in range(n_genes)))
    ck.read(save(tmp_path / "small.csv", TEXT))
    tracemalloc.start()
    cells = ck.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cells.X.sum() == 2 * n_cells * n_genes / 100
    assert peak < 1.5 * n_cells * n_genes  # as text it has 2 bytes per value, and as float32 4
