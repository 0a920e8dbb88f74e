import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from simulate import as_cells

import cellkind as ck
from cellkind.matrix import extents, find_values
from cellkind.matrix.extents import Extents

VALUES = np.arange(5000) % 251
READ_DIRECTLY = {
    "contiguous": {},
    "chunked": {"chunks": (7,)},
    "one chunk": {"chunks": (8000,), "maxshape": (None,)},
    "gzipped": {"chunks": (300,), "compression": "gzip"},
}
LEFT_TO_HDF5 = {
    "lzf": {"compression": "lzf"},
    "shuffled": {"compression": "gzip", "shuffle": True},
    "with checksums": {"fletcher32": True},
}
TYPES = ["f4", ">f8", "u1", "i8"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("extents") / "arrays.h5"
    with h5py.File(path, "w") as file:
        for name, options in (READ_DIRECTLY | LEFT_TO_HDF5).items():
            for dtype in TYPES:
                file.create_dataset(f"{name}/{dtype}", data=VALUES.astype(dtype), **options)
        file.create_dataset("unwritten", (50,), "f4")
        file.create_dataset("with holes", (50,), "f4", chunks=(10,))[30:] = 1
        file.create_dataset("empty", (0,), "f4", chunks=(10,), maxshape=(None,))
        file["table"], file["text"] = np.ones((2, 2)), [b"a"]
    with h5py.File(path) as file:
        yield file


@given(st.sampled_from([*READ_DIRECTLY]), st.sampled_from(TYPES), st.slices(len(VALUES) + 9))
def test_a_stretch_equals_the_library_s(file, name, dtype, stretch):
    stretch = slice(stretch.start, stretch.stop)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extents, "_PIECE_VALUES", 999)
        found = Extents.of(file[name][dtype])[stretch]
    np.testing.assert_array_equal(found, VALUES.astype(dtype)[stretch], strict=True)


@pytest.mark.parametrize(
    "name",
    [*(f"{name}/f4" for name in LEFT_TO_HDF5), "unwritten", "with holes", "empty", "table", "text"],
)
def test_other_storage_is_left_to_the_library(file, name):
    assert Extents.of(file[name]) is None


def counts_file(path, seed=0, **options):
    counts = np.random.default_rng(seed).poisson(2, (300, 200)).astype(np.float32)
    as_cells(sparse.csr_matrix(counts)).write_h5ad(path, **options)
    return counts


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_file_that_is_saved_anew_is_read_anew(tmp_path, on_disk):
    for seed in range(2):
        counts = counts_file(tmp_path / "cells.h5ad", seed)
        cells = ck.read(tmp_path / "cells.h5ad", on_disk=on_disk, unfiltered=True)
        np.testing.assert_array_equal(find_values(cells).matrix.load().to_dense(), counts)


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_damaged_chunk_is_named(tmp_path, on_disk):
    counts_file(path := tmp_path / "cells.h5ad", compression="gzip")
    with h5py.File(path) as file:
        chunk = file["X/data"].id.get_chunk_info(0)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(bytes(20))
    with pytest.raises(ck.CellkindError, match="damaged"):
        ck.read(path, on_disk=on_disk)


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_the_user_has_open_is_read(tmp_path, mode, on_disk):
    counts = counts_file(path := tmp_path / "cells.h5ad")
    with h5py.File(path, mode) as file:
        if mode == "r+":
            for name in ("data", "indices"):  # unchunked, so that small edits wait in a buffer
                file["X"][name] = file["X"].pop(name)[:]
            file.flush()
            values = file["X/data"]
            values[0] = counts[0, np.flatnonzero(counts[0])[0]] = 777
        cells = ck.read(path, on_disk=on_disk, unfiltered=True)
        np.testing.assert_array_equal(find_values(cells).matrix.load().to_dense(), counts)


@pytest.mark.parametrize("dtype", ["f2", ">f4"])
def test_types_that_scipy_lacks_are_converted(tmp_path, dtype):
    counts = counts_file(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "r+") as file:
        file["X/data"] = file["X"].pop("data")[:].astype(dtype)
    np.testing.assert_array_equal(ck.read(path, unfiltered=True)[:5].copy().X.toarray(), counts[:5])
