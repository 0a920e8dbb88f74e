import csv
import datetime

import pandas as pd
import pytest
from input_files import (
    save,
)

import cellkind as ck
from cellkind.io.tables import read_table, typed

LABELS = pd.DataFrame(
    {
        "cell": ["007", "NA", "c3"],
        "label": ["naïve B", "T cell, CD4; new", ""],
        "age": ["1", "2", "3"],
    }
)


def ways(table):
    text = table.to_csv(index=False)
    yield text
    yield table.to_csv(index=False, sep=";").encode("cp1252")
    yield table.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16")
    yield table.to_csv(index=False, quoting=csv.QUOTE_ALL).encode("utf-8-sig")
    yield table.to_csv(index=False, sep=" ", quoting=csv.QUOTE_ALL)
    yield "My labels\n\n" + text.replace("\n", "\n\n")
    yield "sep=;\n" + table.to_csv(index=False, sep=";")
    yield text.replace("\n", ",\n")
    yield text.replace("ï", "i\u0308").replace(" ", "\xa0").replace("007", " 007 ")


@pytest.mark.parametrize("columns", [["cell", "label"], list(LABELS)])
def test_every_way_of_saving_gives_the_same_text(tmp_path, columns):
    for text in ways(LABELS[columns]):
        found = read_table(save(tmp_path / "labels.csv", text))
        assert found.to_dict("list") == LABELS[columns].to_dict("list"), text


@pytest.mark.parametrize("separator", ",\t ")
def test_row_names_without_a_heading(tmp_path, separator):
    text = '"label"\n"s1","B cell"\n"s2","T"\n'.replace(",", separator)
    found = read_table(save(tmp_path / "labels.txt", text))
    assert found.to_dict("list") == {"row_name": ["s1", "s2"], "label": ["B cell", "T"]}


def test_a_single_column(tmp_path):
    found = read_table(save(tmp_path / "labels.txt", "label\nB cell\nT cell\nNK cell\n"))
    assert found.to_dict("list") == {"label": ["B cell", "T cell", "NK cell"]}


def test_a_heading_over_several_columns_and_a_row_of_totals(tmp_path):
    text = "Details,,,Values\ncell,label,donor,age\nc1,B,x,3\nc2,T,y,4\nTotal,,,7\n"
    assert list(read_table(save(tmp_path / "labels.csv", text))["cell"]) == ["c1", "c2"]


def test_a_workbook_gives_text(tmp_path):
    table = pd.DataFrame(
        {"cell": [1, 2], "label": ["B\nnew", None], "day": datetime.date(2024, 3, 1)}
    )
    with pd.ExcelWriter(tmp_path / "labels.xlsx") as book:
        pd.DataFrame({"Read me": ["notes"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Labels", index=False, startrow=1, startcol=1)
    found = read_table(tmp_path / "labels.xlsx").to_dict("list")
    assert found == {"cell": ["1", "2"], "label": ["B new", ""], "day": ["2024-03-01"] * 2}


def test_a_ragged_line(tmp_path):
    with pytest.raises(ck.CellkindError, match=r"labels.csv: Line 4 has 3 fields"):
        read_table(save(tmp_path / "labels.csv", "cell,label\na,B\nb,B\nc,T, CD4\nd,B\n"))


def test_columns_become_numbers_only_if_nothing_is_lost():
    table = typed(pd.DataFrame({"a/b": ["1,5", "NA"], "plate": ["01", "2"], "label": ["B", ""]}))
    assert table.iloc[0].to_dict() == {"a_b": 1.5, "plate": "01", "label": "B"}
    assert list(table.iloc[1].isna()) == [True, False, True]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,5", "2.000"], [1.5, 2000]),
        (["1 234", "7"], [1234, 7]),
        (["1,234", "7"], ["1,234", "7"]),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["1.5e-10", "1.5e-100"], [1.5e-10, 1.5e-100]),
    ],
)
def test_numbers_as_people_write_them(texts, expected):
    found = typed(pd.DataFrame({"x": texts}, dtype=object))["x"].tolist()
    assert found == pytest.approx(expected)


def test_columns_whose_stored_names_meet_are_all_kept():
    table = typed(pd.DataFrame({"a/b": ["1"], "a_b": ["2"], "_index": ["3"]}))
    assert table.iloc[0].to_dict() == {"a_b": 1, "a_b-1": 2, "_index_": 3}


@pytest.mark.parametrize(("depth", "share"), [("12.500", "0,25"), ("12,500", "0.25")])
def test_one_column_settles_the_decimal_mark_of_another(depth, share):
    table = typed(pd.DataFrame({"depth": [depth], "share": [share], "plate": ["3"]}))
    assert table.to_csv(index=False).split() == ["depth,share,plate", "12500,0.25,3"]
