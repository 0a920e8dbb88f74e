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
