import json

import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st

from cellkind import CellkindError
from cellkind.io.saved_labels import FILE, apply_saved_labels, read_edits, save_label, undo_label

COMPUTED = {"a": "T", "b": "T", "c": "B", "d": None}
EDITS = st.tuples(
    st.sampled_from(["T", "new", "=1+1", "é/😀"]),
    st.lists(st.sampled_from([*COMPUTED, "gone"]), min_size=1),
)


def cells_with(**columns):
    return AnnData(obs=pd.DataFrame(columns, list(COMPUTED), dtype="category"))


@given(actions=st.lists(EDITS | st.just("undo"), max_size=6))
def test_edits_and_undos_equal_a_dictionary(tmp_path_factory, actions):
    folder, history = tmp_path_factory.mktemp("labels"), [COMPUTED]
    for action in actions:
        if action != "undo":
            save_label(folder, *action)
            history.append(history[-1] | dict.fromkeys(action[1], action[0]))
        elif len(history) > 1:
            undo_label(folder)
            history.pop()
    obs = apply_saved_labels(cells_with(cell_type=COMPUTED), folder).obs
    assert obs["cell_type"].equals(cells_with(cell_type=COMPUTED).obs["cell_type"])
    assert len(edits := read_edits(folder)) == len(history) - 1
    assert ("edited_label" in obs) == any({*edit.cells} != {"gone"} for edit in edits)
    expected = {cell: label for cell, label in history[-1].items() if label and cell != "gone"}
    assert obs.iloc[:, -1].dropna().to_dict() == expected


def test_other_cells_keep_their_cluster_or_are_unlabelled(tmp_path, caplog):
    save_label(tmp_path, " mine ", ["b", "gone"])
    clustered = apply_saved_labels(cells_with(cluster=[0, 0, 1, 1]), tmp_path)
    assert clustered.obs["edited_label"].tolist() == ["0", "mine", "1", "1"]
    assert "1 of their cells are not in this result" in caplog.text
    bare = apply_saved_labels(cells_with(), tmp_path)
    assert bare.obs["edited_label"].tolist()[:2] == ["unlabelled", "mine"]


def test_barcodes_that_another_sample_shares_by_chance_get_no_label(tmp_path, caplog):
    first, second = ([f"{name}{number}" for number in range(100)] for name in "ab")
    save_label(tmp_path, "mine", first)

    def edited(names, removed=()):
        cells = AnnData(obs=pd.DataFrame(index=names))
        cells.uns["removed"] = pd.DataFrame({"cell": removed})
        labels = apply_saved_labels(cells, tmp_path).obs.get("edited_label", [])
        return list(labels).count("mine")

    assert edited(second + first[:3]) == 0
    assert "Left out 1 edit of saved_labels.json" in caplog.text
    assert edited(second + first[:3], removed=first[3:]) == 3  # the same cells, stricter QC
    assert edited(first[:3]) == 3  # a subset
    assert edited(first + second) == 100


def test_one_labelled_cell_is_told_from_its_namesake_in_another_sample(tmp_path):
    first, second = ([f"{name}{number}" for number in range(3000)] for name in "ab")
    save_label(tmp_path, "mine", first[:1], pd.Index(first))

    def is_labelled(names):
        cells = apply_saved_labels(AnnData(obs=pd.DataFrame(index=names)), tmp_path)
        return "edited_label" in cells.obs

    assert not is_labelled(first[:90] + second)
    assert all(map(is_labelled, [first, first[:500], first[:5], first + second]))


def test_a_pasted_label_is_the_typed_one(tmp_path):
    save_label(tmp_path, "CD4\xa0T\u2009cell\xa0", ["a"])
    assert read_edits(tmp_path)[0].label == "CD4 T cell"


@pytest.mark.parametrize("label", ["", "  ", "two\nlines", "x" * 201, "\ud800"])
def test_a_bad_label_is_refused(tmp_path, label):
    with pytest.raises(CellkindError, match="one line"):
        save_label(tmp_path, label, ["a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1, "edi', "cannot be read"),
        ("[]", "cannot be read"),
        ('{"format": 1, "edits": [{"label": "x"}]}', "cannot be read"),
        ('{"format": 2}', "Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_never_written_over(tmp_path, text, message):
    (tmp_path / FILE).write_text(text)
    with pytest.raises(CellkindError, match=message):
        save_label(tmp_path, "x", ["a"])
    assert (tmp_path / FILE).read_text() == text


def test_the_file_is_plain_versioned_json(tmp_path):
    save_label(tmp_path, "é", ["a"], ["a", "b"])
    stored = json.loads((tmp_path / FILE).read_bytes())
    assert stored == {"format": 1, "edits": [{"label": "é", "cells": ["a"], "among": ["a", "b"]}]}
    undo_label(tmp_path)
    assert read_edits(tmp_path) == []
    assert [path.name for path in tmp_path.iterdir()] == [FILE]
