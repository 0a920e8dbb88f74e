"""Opening an h5ad file or zarr store with its matrices left on disk."""

from pathlib import Path
from typing import Any

from anndata import AnnData
from anndata.io import read_elem

from cellkind.errors import CellkindError
from cellkind.journal import note
from cellkind.matrix import Matrix
from cellkind.matrix.slots import set_recipe, slot_of_layer
from cellkind.matrix.sources import OnDisk, open_store
from cellkind.memory import BYTES_PER_VALUE, budget, bytes_for_labels, bytes_for_run, check_fits
from cellkind.parallel import on_cluster

# Streaming costs little time, but in Python `X` is worth having for as long as it is modest.
LARGEST_IN_MEMORY, LARGEST_FOR_COMMANDS = 2e9, 0.25e9
_SHARE_OF_BUDGET = 0.6
_TABLES = ("obs", "var", "obsm", "varm", "obsp", "varp", "uns")


def should_stream(
    path: str | Path, memory: str | float | None = None, largest: float = LARGEST_IN_MEMORY
) -> bool:
    """Whether to leave this store's matrices on disk. Refuses what fits neither way."""
    with open_store(Path(path)) as store:
        if "encoding-type" not in store.attrs:  # anndata before 0.8, which only it can read
            return False
        elements = [store[key] for key in _matrix_keys(store).values()]
        if not elements:
            return False
        size, n_cells = sum(map(_bytes, elements)), _shape(elements[0])[0]
        if any(map(_is_csc, elements)):
            job = f"{path} is stored gene by gene (CSC) and cannot be streamed like CSR. It"
            check_fits(bytes_for_labels(n_cells, 2 * size), memory, job)
            return False
        compressed = any(map(_is_compressed, elements))
    if on_cluster() or bytes_for_run(n_cells, size) > budget(memory) * _SHARE_OF_BUDGET:
        return True
    # Every pass would unpack a compressed store again.
    return size > largest and not compressed


def open_stored(path: str | Path) -> AnnData:
    """The tables in memory, and `X`, the layers and `raw` as recipes (see `matrix.slots`)."""
    path = Path(path).resolve()
    with open_store(path) as store:
        if "encoding-type" not in store.attrs:
            raise CellkindError(f"{path} is too old to be read in blocks. Save it again.")
        cells = AnnData(**{key: read_elem(store[key]) for key in _TABLES if key in store})
        for name, key in _matrix_keys(store).items():
            element = store[key]
            if _is_csc(element):
                raise CellkindError(
                    f"'{key}' is stored gene by gene (CSC), and only CSR or dense stays on disk. "
                    "Read it into memory (--in-memory), or save it again as CSR."
                )
            genes = read_elem(store["raw/var"]) if key == "raw/X" else None
            shape = _shape(element)
            if shape != (cells.n_obs, cells.n_vars if genes is None else len(genes)):
                raise CellkindError(f"{path} is damaged: '{key}' does not fit its cells and genes.")
            set_recipe(cells, name, Matrix.of(OnDisk(path, key, shape)), genes)
    note(f"The values of {path.name} stay on disk and are read in blocks.")
    return cells


def _matrix_keys(store: Any) -> dict[str, str]:
    keys = {"X": "X", **{slot_of_layer(name): f"layers/{name}" for name in store.get("layers", ())}}
    if "raw" in store and not hasattr(store["raw"], "shape"):
        keys["raw"] = "raw/X"
    return {name: key for name, key in keys.items() if key in store and _shape(store[key])}


def _shape(element: Any) -> Any:
    shape = element.shape if hasattr(element, "shape") else element.attrs["shape"]
    return () if shape is None else tuple(map(int, shape))


def _is_csc(element: Any) -> bool:
    return element.attrs.get("encoding-type") == "csc_matrix"


def _is_compressed(element: Any) -> bool:
    values = element if hasattr(element, "shape") else element["data"]
    return bool(getattr(values, "compression", None))  # zarr's codecs are quick, and run on threads


def _bytes(element: Any) -> int:
    if hasattr(element, "shape"):
        return int(element.size) * element.dtype.itemsize
    return int(element["data"].size) * BYTES_PER_VALUE
