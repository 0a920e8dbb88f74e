import gzip

import numpy as np
import pandas as pd
import pytest
from annotation.singler import twin

import cellkind as ck
from cellkind.annotation.singler.lengths import read_lengths


def test_a_gtf_gives_the_bases_in_any_exon(tmp_path):
    rows = [
        ("X", "gene", 1, 900, "a"),
        ("X", "exon", 151, 250, "a"),
        ("X", "exon", 101, 200, "a"),
        ("X", "exon", 120, 130, "a"),
        ("X", "exon", 110, 119, "b"),
        ("X", "exon", 301, 310, "a"),
        ("Y", "exon", 5001, 6000, "a"),
    ]
    lines = [
        f'{sequence}\tsource\t{kind}\t{start}\t{end}\t.\t+\t.\thavana_gene_id "h"; '
        f'gene_id "{gene}"; gene_name "{gene.upper()}";'
        for sequence, kind, start, end, gene in rows
    ]
    path = tmp_path / "genes.gtf.gz"
    path.write_bytes(gzip.compress("\r\n".join(["#!genome-build made up", *lines]).encode()))
    assert read_lengths(path).to_dict("index") == {
        "a": {"gene_name": "A", "length": 160},
        "b": {"gene_name": "B", "length": 10},
    }


@pytest.mark.parametrize(
    "text",
    ["a,160\nb,10\n", "gene\tbases\na\t160\nb\t10\n", "Geneid,Chr,Length\na,1,160\nb,1,10\n"],
)
def test_tables(tmp_path, text):
    (tmp_path / "lengths.csv").write_text(text)
    assert read_lengths(tmp_path / "lengths.csv")["length"].to_dict() == {"a": 160, "b": 10}


def test_counts_are_divided_and_genes_without_a_length_go():
    cells, reference = twin.made_up()
    lengths = pd.Series(np.random.default_rng(0).integers(200, 9000, 280), cells.var_names[20:])
    divided = cells[:, 20:].copy()
    divided.X = divided.X.toarray() / lengths.to_numpy(np.float32)
    ck.annotate(divided, reference, singler_only=True)
    ck.annotate(cells, reference, singler_only=True, gene_lengths=lengths[::-1])
    pd.testing.assert_frame_equal(ck.scores_of(cells), ck.scores_of(divided), check_exact=True)
    assert ck.explain(cells, 3).rounds[0].scores.equals(ck.explain(divided, 3).rounds[0].scores)
    with pytest.raises(ck.CellkindError, match="needs counts"):
        ck.annotate(divided, reference, gene_lengths=lengths)


@pytest.mark.parametrize(
    ("lengths", "message"),
    [({"g1": 0}, "positive"), ({"g1": "long"}, "positive"), ({"other": 5}, "fit none")],
)
def test_bad_lengths(lengths, message):
    with pytest.raises(ck.CellkindError, match=message):
        ck.annotate(*twin.made_up(), gene_lengths=lengths)


@pytest.mark.parametrize("written", ["1.600", "1,600", "1 600", "1.600,0", "1600.0"])
def test_a_table_that_a_spreadsheet_saved(tmp_path, written):
    (tmp_path / "lengths.csv").write_text(f"length;gene\n{written};7-Sep\n200;CD4\n90;LYZ\n")
    lengths = read_lengths(tmp_path / "lengths.csv")["length"]
    assert lengths.to_dict() == {"SEPT7": 1600, "CD4": 200, "LYZ": 90}
