import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulate import as_cells, count_arrays

import cellkind as ck


@given(count_arrays(), st.integers(0, 100))
def test_equals_summing_by_hand(counts, seed):
    random = np.random.default_rng(seed)
    samples, types = random.choice(["a", "b", "c"], len(counts)), random.choice(2, len(counts))
    sums = ck.pseudobulk(as_cells(counts, sample=samples, cell_type=types))
    assert sums.X.dtype.kind == "i" and sums.obs["n_cells"].sum() == len(counts)
    for row, (name, pair) in zip(sums.X, sums.obs.iterrows(), strict=True):
        assert name == f"{pair['sample']}_{pair['cell_type']}"
        members = (samples == pair["sample"]) & (types == pair["cell_type"])
        np.testing.assert_array_equal(row, counts[members].sum(axis=0))


def study():
    return as_cells(
        np.arange(12.0).reshape(6, 2),
        sample=["a", "a", "a", "a_b", "a_b", "a_b"],
        cell_type=["b_c", "b_c", None, "c", "c", "T/NK"],
        condition=["ill"] * 3 + ["well"] * 3,
        age=[np.nan] * 3 + [50] * 3,
        depth=range(6),
    )


def test_sums_counts_not_logs_and_describes_samples(tmp_path):
    sums = ck.pseudobulk(ck.normalize(study()))
    assert sums.X.tolist() == [[2, 4], [10, 11], [14, 16]]
    assert list(sums.obs) == ["sample", "cell_type", "condition", "age", "n_cells"]
    assert sums.obs["condition"].tolist() == ["ill", "well", "well"]
    assert sums.obs_names.is_unique  # "a" with "b_c" and "a_b" with "c"
    sums.write_h5ad(tmp_path / "sums.h5ad")


def test_small_groups_can_be_left_out(caplog):
    assert ck.pseudobulk(study(), min_cells=2).obs["n_cells"].tolist() == [2, 2]
    assert "Left out 1 sum of" in caplog.text
    with pytest.raises(ck.CellkindError, match="Lower --min-cells"):
        ck.pseudobulk(study(), min_cells=3)


def test_fractions_are_rounded_and_logs_refused(caplog):
    cells = study()
    cells.X = cells.X * 10.3
    assert ck.pseudobulk(cells).X[0].tolist() == [21, 41]
    assert "rounded" in caplog.text
    cells.X = np.log1p(cells.X)
    with pytest.raises(ck.CellkindError, match="needs counts"):
        ck.pseudobulk(cells)
