"""Cell Ranger's and Space Ranger's HDF5 matrices."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError, listing
from cellkind.io.compressed import compressed_rows
from cellkind.io.formats.hdf5 import load, tenx_groups
from cellkind.io.limits import check_shape
from cellkind.io.names import gene_table
from cellkind.io.options import Options, chosen
from cellkind.matrix.sources import open_hdf5


def read_tenx_h5(files: tuple[Path, ...], options: Options) -> AnnData:
    """Read the counts. Genomes that are stored apart come side by side, as in newer files."""
    with open_hdf5(files[0]) as file:
        names = tenx_groups(file)
        if options.genome and len(names) > 1:
            names = [chosen(options.genome, names, "genome")]
        counts, barcodes, genes = zip(*(_read_group(file[name]) for name in names), strict=True)
    obs = pd.DataFrame(index=pd.Index(barcodes[0]))
    if len(names) == 1:
        return AnnData(counts[0], obs=obs, var=genes[0])
    if not all(np.array_equal(each, barcodes[0]) for each in barcodes):
        raise CellkindError(
            f"Its genomes have different cells. Choose one with --genome: {listing(names)}."
        )
    var = pd.concat(genes).astype({"genome": "category"})
    return AnnData(sparse.hstack(counts, format="csr"), obs=obs, var=var)


def _read_group(group: h5py.Group) -> tuple[sparse.csr_matrix, np.ndarray, pd.DataFrame]:
    n_genes, n_cells = map(int, load(group["shape"]))
    check_shape(n_genes, n_cells)
    barcodes = load(group["barcodes"])
    if "features" in group:
        features = group["features"]
        id_ = "gene_id" if "gene_id" in features else "id"  # a probe's id is not its gene's
        wanted = {"feature_types": "feature_type", "genome": "genome"}
        wanted |= {"probe_ids": "id"} if id_ != "id" else {}
        columns = {ours: load(features[key]) for ours, key in wanted.items() if key in features}
        genes = gene_table(load(features["name"]), load(features[id_]), columns)
    else:
        ids = load(group["genes"])
        genes = gene_table(load(group["gene_names"]), ids, {"genome": [group.name[1:]] * len(ids)})
    if (len(genes), len(barcodes)) != (n_genes, n_cells):
        raise CellkindError(
            f"The matrix is {n_genes:,} x {n_cells:,}, but there are {len(genes):,} features and "
            f"{len(barcodes):,} barcodes. Save the file again from its source."
        )
    arrays = load(group["indptr"]), load(group["indices"]), load(group["data"])
    return compressed_rows(*arrays, (n_cells, n_genes)), barcodes, genes
