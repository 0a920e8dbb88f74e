"""Seurat objects of versions 2 to 5."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError
from cellkind.io.features import keep_aside
from cellkind.io.formats.r_data import R
from cellkind.io.options import Options, chosen
from cellkind.io.tables import storable_name
from cellkind.journal import note

_SCALED = "scale.data"
_LAYER_KIND = re.compile(r"(counts|data|scale\.data)(\..*)?")


class _Layer(NamedTuple):
    matrix: R
    genes: list[str]
    cells: list[str]


def from_seurat(seurat: R, options: Options) -> AnnData:
    """Counts in `X`, normalised values in `layers["data"]`, and other assays in `obsm`."""
    obs = seurat["meta.data"].frame()
    if names := seurat["cell.names"].strings():
        obs = obs.reindex(names)
    if (ident := (seurat["active.ident"] or seurat["ident"]).column()) is not None:
        obs["ident"] = obs.get("ident", ident)
    # Version 2 has the slots of an assay at its top.
    assays = seurat["assays"].elements or {"RNA": seurat, **seurat["assay"].elements}
    usual = [
        name for name in ("RNA", "Spatial", *seurat["active.assay"].strings()) if name in assays
    ]
    main = chosen(options.assay or [*usual, *assays][0], list(assays), "assay")
    if len(assays) > 1 and not options.assay:
        note(f"Took the genes from the assay '{main}' (--assay chooses another).")
    cells = _from_assay(assays[main], obs)
    for name in [name for name in assays if name != main]:
        other = _from_assay(assays[name], obs[[]])
        if other.X is not None:
            keep_aside(cells, name, other.X, other.var)
    for name, reduction in (seurat["reductions"] or seurat["dr"]).elements.items():
        key = storable_name(name)
        cells.obsm[f"X_{key}"] = _aligned(reduction["cell.embeddings"], obs.index, np.nan)
        loadings = reduction["feature.loadings"] or reduction["gene.loadings"]
        if loadings.shape and loadings.shape[0]:
            cells.varm[f"{key}_loadings"] = _aligned(loadings, cells.var_names, 0)
    for name, graph in (seurat["graphs"].elements or {"snn": seurat["snn"]}).items():
        if graph.shape == (cells.n_obs, cells.n_obs):
            cells.obsp[storable_name(name)] = graph.transposed().T.tocsr()
    return cells


def _from_assay(assay: R, obs: pd.DataFrame) -> AnnData:
    layers = _layers(assay)
    whole = [layer.genes for kind in layers if kind != _SCALED for layer in layers[kind]]
    genes = pd.Index(assay["features"].dimnames()[0] or next(iter(whole), []), dtype=object)
    table = assay["meta.data" if assay["layers"] else "meta.features"].frame()
    var = table.set_axis(genes) if len(table) == len(genes) else pd.DataFrame(index=genes)
    if variable := (assay["var.features"] or assay["var.genes"]).strings():
        var["highly_variable"] = genes.isin(variable)
    scaled = layers.pop(_SCALED, [])
    matrices = {
        storable_name(kind): sum(
            (_placed(part, obs.index, genes) for part in parts[1:]),
            _placed(parts[0], obs.index, genes),
        )
        for kind, parts in layers.items()
    }
    first = next((kind for kind in ("counts", "data") if kind in matrices), "")
    cells = AnnData(matrices.pop(first, None), obs=obs, var=var, layers=matrices)
    if len(scaled) == 1 and scaled[0].cells == list(obs.index) and not scaled[0].matrix["i"]:
        cells.obsm["scale_data"] = np.ascontiguousarray(scaled[0].matrix.dense().T)
        cells.uns["scale_data_genes"] = np.array(scaled[0].genes, object)
    return cells


def _layers(assay: R) -> dict[str, list[_Layer]]:
    """The matrices by kind. Version 5 may split one by sample: "counts.a" and "counts.b"."""
    layers: dict[str, list[_Layer]] = {}
    for name, matrix in (stored := assay["layers"].elements).items():
        found = _LAYER_KIND.fullmatch(name)
        kind = found[1] if found and found[1] not in stored else name
        sides = _members(assay["features"], name), _members(assay["cells"], name)
        layers.setdefault(kind, []).append(_Layer(matrix, *sides))
    for kind, slot in ("counts", "raw.data"), ("counts",) * 2, ("data",) * 2, (_SCALED,) * 2:
        genes, cells = assay[slot].dimnames()
        if genes:
            layers[kind] = [_Layer(assay[slot], genes, cells)]
    return layers


def _members(logmap: R, layer: str) -> list[str]:
    names, layers = logmap.dimnames()
    return list(np.array(names, object)[logmap.dense()[:, layers.index(layer)] > 0])


def _placed(layer: _Layer, cells: pd.Index, genes: pd.Index) -> sparse.csr_matrix:
    """A layer that may have only some of the cells and genes, over all of them."""
    matrix = layer.matrix.transposed()
    if matrix.shape != (len(layer.cells), len(layer.genes)):
        raise CellkindError("A layer does not fit its cells and genes. Save the object again.")
    if layer.cells == list(cells) and layer.genes == list(genes):
        return matrix
    entries = matrix.tocoo()
    rows = cells.get_indexer(layer.cells)[entries.row]
    columns = genes.get_indexer(layer.genes)[entries.col]
    kept = (rows >= 0) & (columns >= 0)
    shape = len(cells), len(genes)
    return sparse.csr_matrix((entries.data[kept], (rows[kept], columns[kept])), shape=shape)


def _aligned(matrix: R, names: pd.Index, fill: float) -> np.ndarray:
    table = pd.DataFrame(matrix.dense(), index=matrix.dimnames()[0] or names)
    return table.reindex(names, fill_value=fill).to_numpy(np.float32, copy=True)
