import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panels import genes

from cellkind.genes import find_genes, known_share, match_genes, symbols_of

HUMAN = ["CD3E", "HLA-DRA", "CXCL8", "MS4A1", "FCGR3A", "GNLY", "CD8B", "LYZ", "TP53"]
HUMAN_IDS = [198851, 204287, 169429, 156738, 203747, 115523, 172116, 90382, 141510]
HUMAN_IDS = [f"ENSG{number:011}" for number in HUMAN_IDS]
MOUSE = ["Cd3e", "H2-Aa", "Trp53", "Lyz2", "Cd8b1", "Ly6c2", "Selenop", "Zfp36l3", "Retnla"]


@pytest.mark.parametrize(
    "names",
    [
        HUMAN_IDS,
        [f"{gene}.12" for gene in HUMAN_IDS],
        [f"{gene}.3_2" for gene in HUMAN_IDS],
        [f"GRCh38_{gene}" for gene in HUMAN_IDS],
        [f"{gene}|{name}" for gene, name in zip(HUMAN_IDS, HUMAN, strict=True)],
        [f"{name}_{gene}" for gene, name in zip(HUMAN_IDS, HUMAN, strict=True)],
        [name.lower() for name in HUMAN],
        [name.title() for name in HUMAN],
        [f" {name} " for name in HUMAN],
        [f"hg19_{name}" for name in HUMAN],
        [f"GRCh38---{name}" for name in HUMAN],
        [name.replace("-", ".") for name in HUMAN],
        [name.replace("-", "_") for name in HUMAN],
        [name.replace("CXCL8", "IL8") for name in HUMAN],
    ],
)
@pytest.mark.parametrize("others", [HUMAN, HUMAN_IDS])
def test_every_spelling_matches_symbols_and_ids_both_ways(names, others):
    backwards = list(range(len(HUMAN)))[::-1]
    assert match_genes(genes(*names), genes(*others[::-1])).tolist() == backwards
    assert match_genes(genes(*others), genes(*names[::-1])).tolist() == backwards


def test_a_prefix_of_any_name_is_removed():
    names = [f"G{number}" for number in range(40)]
    prefixed = genes(*(f"myref__{name}" for name in names))
    assert match_genes(prefixed, genes(*names)).tolist() == list(range(40))


def test_ids_retired_since_hg19_are_known():
    assert match_genes(genes("ENSG00000161570"), genes("CCL4", "CCL5")).tolist() == [1]


def test_an_exact_name_wins_and_closes_its_row_to_aliases():
    assert match_genes(genes("IL8", *HUMAN), genes(*HUMAN))[[0, 3]].tolist() == [-1, 2]
    assert match_genes(genes("IL8"), genes(*HUMAN, "IL8")).tolist() == [len(HUMAN)]


def test_an_alias_of_several_genes_matches_nothing():
    # Each of these has been called p40.
    assert match_genes(genes("P40"), genes("IL9", "RPSA", "PSMD7", "LANCL1", *HUMAN))[0] == -1


def test_without_aliases_only_spelling_is_forgiven():
    found = match_genes(genes("IL8", "cd3e", "LYZ", "LYZ-1"), genes(*HUMAN), aliases=False)
    assert found.tolist() == [-1, 0, 7, -1]


def test_ids_in_a_column_settle_a_symbol_that_changed_its_meaning():
    old = genes("NAA38", "LSMD1", gene_ids=["ENSG00000128534", "ENSG00000183011"])
    new = genes("NAA38", "LSM8", Accession=["ENSG00000183011", "ENSG00000128534"])
    assert match_genes(old, new).tolist() == [1, 0]


def test_repeats_share_a_row_but_real_numbered_symbols_do_not():
    cells = genes("LYZ", "LYZ", "LYZ-1", "LYZ.2", "NKX2", "NKX2-1")
    assert match_genes(cells, genes("LYZ", "LYZ", "NKX2", *HUMAN)).tolist() == [0, 0, 0, 0, 2, -1]


def test_nan_and_na_are_names():
    assert match_genes(genes("nan", "NA", "x"), genes("NA", "nan")).tolist() == [1, 0, -1]


def test_orthologs_cross_both_ways():
    plain = match_genes(genes(*MOUSE), genes(*HUMAN))
    assert plain[:5].tolist() == [0, -1, -1, -1, -1]
    crossed = match_genes(genes(*MOUSE), genes(*HUMAN_IDS), orthologs=True)
    assert crossed[[0, 2, 3, 4, 5]].tolist() == [0, 8, 7, 6, -1]
    assert match_genes(genes(*HUMAN), genes(*MOUSE), orthologs=True)[6:].tolist() == [4, 3, 2]


def test_old_mouse_symbols_and_mouse_ids():
    found = match_genes(genes("Sepp1", "ENSMUSG00000032093.7"), genes(*MOUSE))
    assert found.tolist() == [6, 0]


def test_a_mixed_genome_gives_the_genes_of_the_right_species():
    mixed = genes(*(f"mm10___{name}" for name in MOUSE), *(f"GRCh38_{name}" for name in HUMAN))
    assert match_genes(mixed, genes(*HUMAN)).tolist() == [-1] * len(MOUSE) + list(range(len(HUMAN)))


@given(*[st.lists(st.text("abAB", min_size=1, max_size=3), max_size=12)] * 2)
def test_made_up_names_match_as_the_obvious_rule_says(names, others):
    exact = {others.index(name) for name in names if name in others}
    still_open = [row for row in range(len(others)) if row not in exact]

    def row_of(name):
        if name in others:
            return others.index(name)
        return next((row for row in still_open if others[row].upper() == name.upper()), -1)

    found = match_genes(genes(*names), genes(*others), aliases=False)
    assert found.tolist() == [row_of(name) for name in names]


@given(st.lists(st.text(max_size=20), max_size=8))
def test_any_text_gives_rows_in_range(names):
    found = match_genes(genes(*names), genes(*HUMAN), orthologs=True)
    assert len(found) == len(names) and np.all((found >= -1) & (found < len(HUMAN)))


def test_typed_names_are_found_each_on_its_own():
    typed = ["cd3e", "IL8", "CXCL8", HUMAN_IDS[3], "nothing", ""]
    for table in genes(*HUMAN), genes(*HUMAN_IDS):
        assert find_genes(table, typed).tolist() == [0, 2, 2, 3, -1, -1]


def test_symbols_come_from_the_file_before_the_tables():
    table = genes(HUMAN_IDS[2], HUMAN_IDS[0], "ENSG09999999999", "x", symbol=["IL8", None, "", "y"])
    assert symbols_of(table).tolist() == ["IL8", "CD3E", "ENSG09999999999", "x"]


def test_known_share_counts_ids_symbols_and_old_symbols():
    assert known_share(["CD3E", "Trp53", "IL8", HUMAN_IDS[0], "AAACATACAACCAC-1"]) == 0.8
    assert known_share([]) == 0


@pytest.mark.parametrize(("column", "names"), [("feature_name", HUMAN), ("feature_id", HUMAN_IDS)])
def test_row_numbers_are_no_names_where_a_column_has_them(column, names):
    def numbered(chosen):
        return genes(*[str(row) for row in range(len(chosen))], **{column: chosen})

    assert match_genes(numbered(names), numbered(names[::-1])).tolist() == [*range(9)][::-1]
    assert match_genes(numbered(names[:3]), numbered(names[2:])).tolist() == [-1, -1, 0]
