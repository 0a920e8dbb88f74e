import pickle

import anndata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from simulate import as_cells, count_arrays, log_normalized, typed_cells

import cellkind as ck
from cellkind.io.stored import open_stored
from cellkind.matrix import Matrix, group_sums, row_totals
from cellkind.matrix.slots import get_slot, without_copies
from cellkind.matrix.sums import gene_moments, mean_and_variance

FORMS = [np.asarray, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array]


def dense(matrix):
    return matrix.to_scipy().toarray()


@given(count_arrays(), st.sampled_from(FORMS), st.randoms(use_true_random=True))
def test_a_recipe_equals_indexing(counts, form, random):
    cells = np.array(random.choices(range(len(counts)), k=7))
    genes = np.array(random.sample(range(counts.shape[1]), k=(counts.shape[1] + 1) // 2))
    matrix = Matrix.of(form(counts))
    chosen = matrix.log_normalized(row_totals(matrix)).cells(cells).genes(genes)
    np.testing.assert_allclose(dense(chosen), log_normalized(counts)[cells][:, genes], rtol=1e-6)


@given(count_arrays())
def test_genes_that_meet_are_summed(counts):
    places = np.arange(counts.shape[1])[::-1] % 4 - 1
    sums = np.column_stack([counts[:, places == place].sum(axis=1) for place in range(3)])
    np.testing.assert_array_equal(dense(Matrix.of(counts).regrouped(places, 3)), sums)


@given(count_arrays(min_cells=2))
def test_sums_equal_numpy(counts):
    matrix, codes = Matrix.of(counts), np.arange(len(counts)) % 4 - 1
    by_group = [counts[codes == code].sum(axis=0) for code in range(3)]
    np.testing.assert_array_equal(group_sums(matrix, codes, 3), by_group)
    mean, variance = mean_and_variance(matrix)
    np.testing.assert_allclose(mean, counts.mean(axis=0, dtype=float))
    np.testing.assert_allclose(variance, counts.var(axis=0, ddof=1, dtype=float), atol=1e-9)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_untidy_sparse_data_is_repaired_on_a_copy(index_type):
    untidy = sparse.csr_matrix((3, 4), dtype=np.uint8)
    untidy.data = np.array([200, 0, 200, 7], np.uint8)
    untidy.indices = np.array([2, 1, 2, 0], index_type)
    untidy.indptr = np.array([0, 4, 4, 4], np.int64)
    block = Matrix.of(untidy).load()
    assert (block.genes.tolist(), block.values.tolist()) == ([0, 2], [7, 400])
    assert block.indptr.tolist() == [0, 2, 2, 2]
    assert (untidy.indices.tolist(), untidy.data.tolist()) == ([2, 1, 2, 0], [200, 0, 200, 7])


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("indices", 3, "genes that it lacks"),
        ("indices", -1, "genes that it lacks"),
        ("indptr", 99, "offsets"),
        ("data", np.nan, "NaN"),
        ("data", np.inf, "infinity"),
        ("data", -1, "negatives"),
    ],
)
def test_damage_never_reaches_a_kernel(field, value, cause):
    damaged = sparse.csr_matrix(np.ones((3, 3), np.float32))
    getattr(damaged, field)[2] = value
    with pytest.raises(ck.CellkindError, match=cause):
        row_totals(Matrix.of(damaged))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_disk_equals_memory_through_subsets(tmp_path, form, suffix):
    counts = np.random.default_rng(0).poisson(0.5, (5000, 12)).astype(np.float32)
    path = tmp_path / f"cells.{suffix}"
    getattr(as_cells(form(counts)), f"write_{suffix}")(path)
    rows, genes = [4999, 3, 2500, 4], [7, 2]
    matrix, _ = get_slot(open_stored(path)[rows][:, genes].copy(), "X")
    np.testing.assert_array_equal(dense(matrix), counts[rows][:, genes])
    whole, _ = get_slot(open_stored(path), "X")
    np.testing.assert_array_equal(dense(whole), counts)
    assert len(pickle.dumps(whole.cells(slice(10)))) < 1000


def test_backed_anndata_is_read(tmp_path):
    counts = np.arange(12, dtype=np.float32).reshape(4, 3)
    as_cells(sparse.csr_matrix(counts)).write_h5ad(tmp_path / "cells.h5ad")
    matrix, _ = get_slot(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"), "X")
    np.testing.assert_array_equal(dense(matrix), counts)


def test_offsets_past_32_bits(tmp_path):
    """The first cell claims 2^31 values that were never written, so the file stays small."""
    import h5py

    from cellkind.matrix.sources import OnDisk

    start = 2**31 + 5
    with h5py.File(tmp_path / "long.h5", "w") as file:
        file["X/indptr"] = np.array([0, start, start + 2])
        for name, tail in (("indices", np.int32([1, 3])), ("data", np.float32([7, 9]))):
            file.create_dataset(f"X/{name}", (start + 2,), tail.dtype, chunks=(64,))[start:] = tail
    matrix = Matrix.of(OnDisk(tmp_path / "long.h5", "X", (2, 4))).cells(slice(1, 2))
    assert dense(matrix).tolist() == [[0, 7, 0, 9]]


@given(count_arrays())
def test_genes_listed_backwards_are_turned_on_a_copy(counts):
    backwards = sparse.csr_matrix(counts[:, ::-1].astype(np.float32))
    backwards.indices = counts.shape[1] - 1 - backwards.indices
    listed = backwards.indices.copy()
    block, tidy = Matrix.of(backwards).load(), sparse.csr_matrix(counts)
    np.testing.assert_array_equal(block.genes, tidy.indices)
    np.testing.assert_array_equal(block.values, tidy.data)
    np.testing.assert_array_equal(backwards.indices, listed)


@given(count_arrays(min_genes=4), st.sampled_from([1, 2, 5, -1]))
def test_moments_of_some_genes_equal_numpy(counts, step):
    genes = np.arange(1, counts.shape[1])[::step]
    some = counts[:, genes].astype(float)
    twin = [(some > 0).sum(axis=0), some.sum(axis=0), (some**2).sum(axis=0)]
    np.testing.assert_array_equal(gene_moments(Matrix.of(counts).genes(genes)), twin)


def test_the_totals_of_qc_are_not_used_for_other_genes_or_cells():
    cells = typed_cells()
    counts = cells.X.toarray()
    passed = ck.qc(without_copies(cells), min_genes=1, max_mt=100)
    assert passed.X is None
    for rows, genes in (slice(None, None, -2), slice(None)), (slice(None), slice(50)):
        logs, _ = get_slot(ck.normalize(passed[rows, genes].copy()), "X")
        np.testing.assert_allclose(dense(logs), log_normalized(counts[rows, genes]), rtol=1e-6)
