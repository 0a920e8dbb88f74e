"""How good each step of a tool's job is, from the files that the scripts in jobs/ save."""

import subprocess

import anndata
import numpy as np
from harness import JOBS
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

from cellkind.graph.snn import snn_graph

SAMPLE = 1000


def quality(folder, ours):
    """A figure for each step. Only clusters are judged on cellkind's graph, which is Seurat's."""
    theirs, own = _load(folder), _load(ours)
    sample = np.random.default_rng(0).choice(len(theirs["pcs"]), SAMPLE)
    in_pcs = _nearest(theirs["pcs"], sample, 30)
    figures = {
        "variable genes shared with cellkind": f"{len(theirs['genes'] & own['genes']) / 2000:.3f}",
        "least canonical correlation of 5 PCs with cellkind's": "other cells",
        "neighbour recall": _overlap(in_pcs[:, :19], theirs["neighbors"][sample]),
        "modularity on cellkind's graph": "other cells",
        "UMAP: share of 30 neighbours kept": _overlap(in_pcs, _nearest(theirs["umap"], sample, 30)),
    }
    if len(theirs["pcs"]) == len(own["pcs"]):
        bases = [np.linalg.qr(each["pcs"][:, :5])[0] for each in (theirs, own)]
        correlations = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)
        figures["least canonical correlation of 5 PCs with cellkind's"] = f"{correlations[-1]:.4f}"
        figures["modularity on cellkind's graph"] = _modularity(_graph(own), theirs["clusters"])
    return figures


def seurat_on_our_graph(ours):
    """The modularity that Seurat's Louvain, best of 10 starts, reaches on cellkind's graph."""
    graph = _graph(_load(ours))
    for name in ("indptr", "indices", "data"):
        getattr(graph, name).astype(np.float64).tofile(ours / name)
    subprocess.run(["Rscript", JOBS / "seurat_louvain.R", ours], check=True, capture_output=True)
    return _modularity(graph, np.fromfile(ours / "labels"))


def largest_p_value_error(result):
    """Over 30 of a result's markers whose p-values do not underflow."""
    cells = anndata.read_h5ad(result / "result.h5ad")
    markers = cells.uns["markers"].query("p_value > 1e-300").sample(30, random_state=0)
    values = cells.X[:, cells.var_names.get_indexer(markers["gene"])].toarray().astype(float)
    errors = []
    for column, marker in zip(values.T, markers.itertuples(), strict=True):
        inside = (cells.obs["cluster"] == marker.cluster).to_numpy()
        exact = mannwhitneyu(column[inside], column[~inside], method="asymptotic").pvalue
        errors.append(abs(np.log(marker.p_value / exact)))
    return float(max(errors))


def _load(folder):
    n_cells = (folder / "clusters.bin").stat().st_size // 8
    arrays = {path.stem: np.fromfile(path).reshape(n_cells, -1) for path in folder.glob("*.bin")}
    return arrays | {"genes": set((folder / "genes.txt").read_text().replace("_", "-").split())}


def _graph(saved):
    lists = np.column_stack([np.arange(len(saved["pcs"])), saved["neighbors"]])
    return snn_graph(lists.astype(np.int32))


def _nearest(points, sample, k):
    return np.array([_smallest(cdist(points[[cell]], points)[0], k + 1)[1:] for cell in sample])


def _smallest(values, k):
    some = np.argpartition(values, k)[:k]
    return some[np.argsort(values[some])]


def _overlap(wanted, found):
    shares = [np.isin(a, b).mean() for a, b in zip(wanted, found, strict=True)]
    return f"{np.mean(shares):.3f}"


def _modularity(graph, labels, resolution=0.5):
    graph, labels = graph.tocoo(), labels.ravel().astype(int)
    weights = graph.data.astype(float) * (graph.row != graph.col)
    inside = weights[labels[graph.row] == labels[graph.col]].sum()
    degrees = np.bincount(labels[graph.row], weights)
    return f"{inside / weights.sum() - resolution * np.sum((degrees / weights.sum()) ** 2):.4f}"
