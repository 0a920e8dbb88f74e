import subprocess
import sys

import anndata
import numpy as np
import pytest
import r_files as r
from input_files import (
    BARCODES,
    COUNTS,
    GENES,
    assert_is_example,
    assert_refused,
    choices,
    example,
    save,
    write_10x,
    write_10x_h5,
    write_h5ad,
    write_loom,
)
from simulate import typed_cells

import cellkind as ck
from cellkind.io.result import write_result
from cellkind.io.saved_labels import save_label
from cellkind.matrix import find_values
from cellkind.matrix.slots import without_copies

TYPES = ["Antibody Capture", "Multiplexing Capture", "CRISPR Guide Capture", "Peaks"]


def with_other_features():
    others = np.arange(12).reshape(3, 4) * 1000
    names, types = ["CD3E", "tag/1", "guide", "chr1:1-9", *GENES], TYPES + ["Gene Expression"] * 5
    with pytest.warns(UserWarning, match="not unique"):
        return example(np.hstack([others, COUNTS]), names, feature_types=types), others


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize("way", ["folder", "h5", "h5ad", "raw", "on disk"])
def test_other_features_are_set_aside_and_kept(tmp_path, way):
    cells, others = with_other_features()
    if way == "raw":
        cells.raw, cells.X = cells.copy(), cells.X.toarray() - 1
    writer = {"folder": write_10x, "h5": write_10x_h5}.get(way, write_h5ad)
    assert_is_example(
        cells := ck.read(writer(tmp_path / "a.h5ad", cells), on_disk=way == "on disk")
    )
    assert (cells.X is None) == (way == "on disk")
    cells.uns.pop("cellkind_recipes", None)
    cells = anndata.read_h5ad(write_h5ad(tmp_path / "saved.h5ad", cells))
    keys = [kind.lower().replace(" ", "_") for kind in TYPES]
    np.testing.assert_array_equal(np.hstack([cells.obsm[key].toarray() for key in keys]), others)
    assert list(cells.uns["features"]["multiplexing_capture"].index) == ["tag/1"]


def test_without_types_only_unmistakable_names_are_set_aside(tmp_path):
    names = [*GENES, "CD3_TotalSeqB", "HTO-1", "chr1:100-200", "__no_feature"]
    table = example(np.hstack([COUNTS, np.ones((3, 4))]), names).to_df()
    assert_is_example(cells := ck.read(save(tmp_path / "a.csv", table.to_csv())))
    assert set(cells.obsm) == {"antibodies", "hashtags", "peaks", "unassigned"}


def test_biotypes_are_genes(tmp_path):
    cells = example(feature_type=["protein_coding"] * 4 + ["lncRNA"])
    assert_is_example(ck.read(write_h5ad(tmp_path / "a.h5ad", cells)))


def test_antibodies_alone_are_refused(tmp_path):
    cells = example(feature_types=["Antibody Capture"] * 5)
    assert_refused(write_10x(tmp_path, cells), "no genes, only Antibody Capture")


@pytest.mark.filterwarnings("ignore:.* names are not unique")
@pytest.mark.parametrize("on_disk", [False, True])
def test_repeated_names_in_an_h5ad(tmp_path, on_disk):
    cells = example(genes=list("AABCD"), barcodes=list("xxy"))
    cells.raw = cells.copy()
    cells = ck.read(write_h5ad(tmp_path / "a.h5ad", cells), on_disk=on_disk)
    assert list(cells.obs_names) == ["x", "x-1", "y"]
    for layer in "X", "raw":
        found = find_values(cells[1:], layer)
        assert list(found.genes.index) == ["A", "A-1", "B", "C", "D"]
        np.testing.assert_array_equal(found.matrix.to_scipy().toarray(), COUNTS[1:])


@pytest.mark.parametrize("name", ["raw", "X"])
@pytest.mark.parametrize("way", ["memory", "recipes", "disk"])
def test_a_layer_is_not_taken_for_its_namesake(tmp_path, name, way):
    cells = example(np.log1p(COUNTS))
    cells.raw, cells.layers[name] = cells.copy(), example().X
    cells = ck.read(write_h5ad(tmp_path / "a.h5ad", cells), on_disk=way == "disk")
    cells = without_copies(cells) if way == "recipes" else cells
    kinds = [find_values(cells, layer).kind for layer in (None, f"layers/{name}", name)]
    assert kinds == ["counts", "counts", "log"]
    write_result(cells, tmp_path / "result")
    saved = anndata.read_h5ad(tmp_path / "result" / "result.h5ad")
    np.testing.assert_array_equal(saved.layers[name].toarray(), COUNTS)
    for logs in saved.X, saved.raw.X:
        np.testing.assert_allclose(logs.toarray(), np.log1p(COUNTS), rtol=1e-6)


@pytest.mark.parametrize("on_disk", [False, True])
def test_raw_means_a_layer_where_there_is_no_other(tmp_path, on_disk):
    cells = example(COUNTS + 1)
    cells.layers["raw"] = example().X
    cells = ck.read(write_h5ad(tmp_path / "a.h5ad", cells), on_disk=on_disk, layer="raw")
    np.testing.assert_array_equal(find_values(cells, "raw").matrix.to_scipy().toarray(), COUNTS)


def test_metadata_joins_by_cell_name(tmp_path):
    rows = [f"B,{BARCODES[2].replace('-', '.')},7", f"T,{BARCODES[0]},8.5", "NK,other,1"]
    table = save(tmp_path / "about.csv", "\n".join(["label,barcode,age", *rows]))
    cells = ck.read(write_10x(tmp_path / "a"), metadata=table)
    assert cells.obs[["label", "age"]].dropna().to_numpy().tolist() == [["T", 8.5], ["B", 7]]
    assert "about.csv lacks 1 cell," in choices(cells)
    with pytest.raises(ck.CellkindError, match=r"about.csv: No column names these cells"):
        ck.read(tmp_path / "a", metadata=save(table, "cell,label\nx,T\n"))


def test_a_result_comes_with_its_saved_labels(tmp_path):
    write_result(ck.read(write_10x(tmp_path / "a")), tmp_path / "out")
    save_label(tmp_path / "out", "mine", BARCODES[:1])
    for path in tmp_path / "out", tmp_path / "out" / "result.h5ad":
        assert_is_example(cells := ck.read(path))
        assert cells.obs["edited_label"].iloc[0] == "mine"
    assert_is_example(ck.read(tmp_path))


@pytest.mark.parametrize(
    "options", [{"genes_in": "left"}, {"decimal": ";"}, {"min_droplet_counts": -1}, {"layer": "no"}]
)
def test_bad_options(tmp_path, options):
    with pytest.raises(ck.CellkindError, match=r"must be|no matrix 'no'"):
        ck.read(write_10x(tmp_path), **options)


def test_a_10x_folder_loads_no_other_formats_library(tmp_path):
    code = (
        "import sys, anndata, cellkind; before = set(sys.modules); cellkind.read(sys.argv[1]);"
        "print(sorted({'rdata', 'openpyxl', 'pyarrow', 'scipy.stats'} & set(sys.modules) - before))"
    )
    command = [sys.executable, "-c", code, write_10x(tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_same_counts_in_every_format_give_the_same_labels(tmp_path):
    cells, reference = typed_cells(60), typed_cells(90, seed=1)
    cells.obs_names = [f"AAAACCCC-{at}" for at in range(60)]
    genes, barcodes, table = list(cells.var_names), list(cells.obs_names), cells.to_df()
    counts = r.dgc(cells.X.T, genes, barcodes)
    cells.write_zarr(tmp_path / "a.zarr")
    table.to_excel(tmp_path / "a.xlsx")
    paths = [
        write_10x(tmp_path / "folder", cells),
        write_10x_h5(tmp_path / "a.h5", cells),
        write_h5ad(tmp_path / "a.h5ad", cells),
        write_loom(tmp_path / "a.loom", cells),
        tmp_path / "a.zarr",
        tmp_path / "a.xlsx",
        save(tmp_path / "a.csv.gz", table.T.to_csv(index_label=False)),
        save(tmp_path / "b.csv", table.to_csv(sep=";", decimal=",", lineterminator="\r\n")),
        save(tmp_path / "c.txt", ("Counts\n\n" + table.T.to_csv(sep="\t")).encode("utf-16")),
        r.write_rds(tmp_path / "a.rds", counts),
        r.write_rds(
            tmp_path / "b.rds", r.seurat({"RNA": r.s4("Assay", {"counts": counts})}, barcodes)
        ),
        r.write_rda(tmp_path / "c.rda", x=r.experiment({"counts": counts}, genes, barcodes)),
    ]
    columns = ["singler_label", "singler_delta", "cell_type", "confidence"]
    expected = ck.annotate(cells.copy(), reference).obs
    assert list(expected["singler_label"]) == list(cells.obs["label"])
    for path in paths:
        assert ck.annotate(ck.read(path), reference).obs[columns].equals(expected[columns]), path
