"""The reference file: an h5ad that says its version and that its values are ready."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError
from cellkind.io.atomic import explaining_write_errors, replacing
from cellkind.io.h5ad_writer import write_h5ad
from cellkind.matrix.sources import open_store
from cellkind.references.labels import LABEL, MAIN_LABEL
from cellkind.references.reference import Reference

KEY = "cellkind_reference"
VERSION = 1


def as_anndata(reference: Reference) -> AnnData:
    """The reference as it is stored."""
    labels = {LABEL: reference.labels, MAIN_LABEL: reference.main_labels}
    columns = {name: pd.Categorical(each) for name, each in labels.items() if each is not None}
    obs = pd.DataFrame(columns, _plain(reference.samples))
    texts = reference.genes.select_dtypes(exclude=["number", "bool"])
    columns = {name: pd.Categorical(_plain(texts[name])) for name in texts}
    data = AnnData(reference.values, obs, pd.DataFrame(columns, _plain(texts.index)))
    return stamped(data, reference.name, single_cell=reference.single_cell)


def stamped(data: AnnData, name: str, *, single_cell: bool) -> AnnData:
    """Mark values as being on a log scale, so that loading them guesses nothing."""
    data.uns[KEY] = json.dumps({"version": VERSION, "name": name, "single_cell": single_cell})
    return data


def stamp_of(data: AnnData) -> dict[str, Any]:
    """The `name` and `single_cell` of a stored reference; empty for any other data."""
    stamp = json.loads(data.uns.get(KEY, "{}"))
    if stamp and stamp["version"] != VERSION:
        raise CellkindError(
            f"This reference is in format {stamp['version']}, and this cellkind reads format "
            f"{VERSION}. Upgrade cellkind, or build the reference again."
        )
    return stamp


def is_reference_file(path: Path) -> bool:
    """Whether `write_reference` wrote this file."""
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    with open_store(path) as store:
        return f"uns/{KEY}" in store


def write_reference(reference: Reference, path: Path) -> None:
    """Write the file whole or not at all."""
    with explaining_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as unfinished:
        write_h5ad(as_anndata(reference), unfinished)


def _plain(names: pd.Index | pd.Series) -> pd.Index:
    text = [str(name) for name in np.asarray(names.to_numpy(object, na_value=""))]
    return pd.Index(text, dtype=object)
