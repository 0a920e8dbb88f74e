import numpy as np
import pandas as pd
import pytest

from cellkind.columns import best_labels, cell_mask


def test_the_best_labels_are_the_most_finished():
    assert best_labels(["cluster", "cell_type", "singler_label"]) == "cell_type"
    assert best_labels(["cluster", "singler_label"]) == "singler_label"
    assert best_labels(["sample"]) is None


@pytest.mark.parametrize("which", ["12", ["12"], 12, np.int64(12), np.arange(20) == 12])
def test_one_cell_is_one_cell_however_it_is_given(which):
    assert np.flatnonzero(cell_mask(pd.RangeIndex(20).astype(str), which)).tolist() == [12]


def test_a_mask_that_names_its_cells_may_be_in_any_order_and_have_gaps():
    mask = pd.Series([True, None, False], ["c", "a", "b"], "boolean")
    assert cell_mask(pd.Index(["a", "b", "c"]), mask).tolist() == [False, False, True]
    unnamed = mask.reset_index(drop=True)
    assert cell_mask(pd.Index(["a", "b", "c"]), unnamed).tolist() == [True, False, False]
