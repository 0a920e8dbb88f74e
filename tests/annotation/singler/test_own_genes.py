import numpy as np
import pytest
from annotation.singler import twin

import cellkind as ck
from cellkind.annotation.singler.own_genes import parse_genes


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("g1\ng2\n", ["g1", "g2"]),
        ("g1\n7-Sep\nCD4\nCD8A\n", ["g1", "SEPT7", "CD4", "CD8A"]),
        ("Gene,score\ng1,3\ng2,1\n", ["g1", "g2"]),
        ("label,gene\nB,g1\nT,g2\nT,g3\n", {"B": ["g1"], "T": ["g2", "g3"]}),
        ("B,T\ng1,g2\n,g3\n", {"B": "g1", "T ": ["g2", "g3"]}),
        ("label,versus,gene\nB,T,g1\nT,B,g2\n", {"B": {"T": ["g1"]}, "T": {"B": ["g2"]}}),
    ],
)
def test_a_file_says_the_same_as_python(tmp_path, text, given):
    (tmp_path / "genes.csv").write_text(text)
    assert parse_genes(str(tmp_path / "genes.csv")) == parse_genes(given)


def test_a_table_whose_labels_have_another_heading_is_not_flattened_in_silence(tmp_path, caplog):
    (tmp_path / "genes.csv").write_text("type,gene\nB,g1\nT,g2\n")
    assert parse_genes(tmp_path / "genes.csv") == parse_genes(["g1", "g2"])
    assert "no column 'label'" in caplog.text


def test_a_list_is_used_in_every_round():
    cells, reference = twin.made_up()
    names = list(cells.var_names[:50])
    ck.annotate(cells, reference, genes=[*names, "absent"], margin=0.3, singler_only=True)
    rounds = ck.explain(cells, 0).rounds
    assert len(rounds) > 1
    assert all(list(each.genes) == names for each in rounds)
    assert any("absent" in line for line in ck.record(cells)["annotate"]["choices"])


def test_a_labels_list_counts_while_it_is_in_play():
    cells, reference = twin.made_up()
    labels = sorted(set(reference.obs["label"]))
    lists = dict(zip(labels, np.reshape(cells.var_names.to_numpy()[:200], (4, 50)), strict=True))
    ck.annotate(cells, reference, genes=lists, margin=0.3, singler_only=True)
    rounds = ck.explain(cells, 0).rounds
    assert [len(each.genes) for each in rounds] == [200, 100]
    assert set(rounds[1].genes) == {gene for label in rounds[0].kept for gene in lists[label]}


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ("DE", "de, sd or a file"),
        (500, "list of names"),
        ([], "Only 0 genes"),
        (["absent"], "Only 0 genes"),
        ({"NK": ["g1"]}, "reference lacks: NK"),
        ({"T CD4": ["g1"]}, "no genes for: B naive"),
    ],
)
def test_bad_genes(genes, message):
    with pytest.raises(ck.CellkindError, match=message):
        ck.annotate(*twin.made_up(), genes=genes)
