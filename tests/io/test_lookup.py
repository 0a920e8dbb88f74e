import pandas as pd
import pytest

import cellkind as ck
from cellkind.io.lookup import rows_for


def labels_for(names, **columns):
    rows = rows_for(pd.DataFrame(columns, dtype=object), pd.Index(names), "sample")
    return rows["label"].dropna().to_dict()


def test_names_are_found_as_written_or_as_r_spells_them():
    assert labels_for(["X1.a", "b.1"], label=["B", "T"], name=["b-1", "1-a"]) == {
        "X1.a": "T",
        "b.1": "B",
    }


def test_names_that_r_would_spell_alike_stay_apart():
    names = ["CD4+", "CD4-", "B"]
    found = labels_for(names, name=["CD4-", "CD4+"], label=["other", "helper"])
    assert found == {"CD4+": "helper", "CD4-": "other"}
    assert labels_for(names, name=["CD4-", "B"], label=["x", "y"]) == {"CD4-": "x", "B": "y"}


def test_the_column_with_most_names_wins_over_one_that_repeats_a_few():
    names = ["B", "B-1", "T", "T-1"]
    assert labels_for(names, label=list("BBTT"), name=names) == dict(
        zip(names, "BBTT", strict=True)
    )


def test_repeats_matter_only_if_they_differ_and_are_asked_for():
    table = {"name": list("aabxx"), "label": list("BBTBT")}
    assert labels_for(["a", "b"], **table) == {"a": "B", "b": "T"}
    with pytest.raises(ck.CellkindError, match="several rows for the sample 'x'"):
        labels_for(["a", "x"], **table)


def test_a_table_with_no_header_does_not_lose_its_first_row():
    with pytest.raises(ck.CellkindError, match=r"sample 'a'\. Add a header"):
        labels_for(["a", "b", "c"], a=["b", "c"], label=["B", "T"])
