"""The whole job: the steps in order."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from anndata import AnnData

# Steps are reached through the package, so that only those in use are imported.
import cellkind as ck
from cellkind import journal
from cellkind.errors import CellkindError
from cellkind.io.result import write_result
from cellkind.plots.palette import keep_colors
from cellkind.preflight import Preflight
from cellkind.presets import with_preset

COMPONENTS = 50


class UnlabelledError(CellkindError):
    """The default reference could not be had. `cells` holds all of the analysis but the labels."""

    cells: AnnData
    reference: str


def run(
    cells: AnnData | Callable[[], AnnData],
    reference: Any = None,
    *,
    preset: str | None = None,
    layer: str | None = None,
    min_genes: int | None = None,
    max_genes: int | None = None,
    min_counts: float | None = None,
    max_counts: float | None = None,
    max_mt: float | None = None,
    min_cells: int | None = None,
    n_genes: int = 2000,
    variable_genes: str = "vst",
    sctransform: bool = False,
    regress: str | Sequence[str] | None = None,
    batch: str | Sequence[str] | None = None,
    pcs: int | None = None,
    neighbors: int = 20,
    recall: float = 0.99,
    resolution: float | None = None,
    starts: int | None = None,
    algorithm: str = "louvain",
    graph: str = "snn",
    tsne: bool = False,
    fold_change: str = "seurat4",
    seed: int = 0,
    annotate: bool = True,
    memory: str | float | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    **annotation: Any,
) -> AnnData:
    """From counts to clusters, a UMAP, markers and cell types, as a new AnnData.

    Options not described here are those of the step that uses them.

    Args:
        cells: The cells, which are left unchanged; or a function that reads them, so that the
            unfiltered counts can be freed after QC.
        reference: One or several, as for `ck.annotate`; by default the species' own panel.
        preset: "pbmc3k" gives the QC limits, PCs and resolution of Seurat's tutorial.
        variable_genes: How to choose genes: "vst", "variance" or "sctransform".
        sctransform: Choose genes by sctransform, and also give PCA its residuals.
        regress: Columns of `obs` to take out of each gene before PCA.
        batch: Columns of `obs` for which Harmony corrects the PCs.
        neighbors: Neighbours of each cell, counting itself.
        annotate: False stops before the labels.
        memory: A budget such as "8GB". A job that cannot fit is refused before it starts.
        annotation: Options of `ck.annotate`.

    Raises:
        UnlabelledError: No reference was given, and the default one cannot be downloaded.
    """
    dimensions = with_preset(preset, pcs=pcs)
    by_sctransform = sctransform or variable_genes == "sctransform"
    with ck.workers(threads=threads, scheduler=scheduler):
        preflight = Preflight(reference, annotate, annotation)
        cells = cells() if callable(cells) else cells
        count_limit = None if min_counts is max_counts is None else "A limit on counts"
        needs_counts = "sctransform" if by_sctransform else count_limit
        layer = preflight.check(cells, layer, memory, regress, batch, needs_counts)

        cells = ck.qc(
            cells,
            preset=preset,
            min_genes=min_genes,
            max_genes=max_genes,
            min_counts=min_counts,
            max_counts=max_counts,
            max_mt=max_mt,
            min_cells=min_cells,
            layer=layer,
        )
        journal.add_entry(cells, "check", preflight.entry)
        ck.normalize(cells)
        if by_sctransform:
            ck.sctransform(cells, n_genes=n_genes, residuals=sctransform)
        else:
            ck.variable_genes(cells, n_genes=n_genes, method=variable_genes)
        ck.scale(cells, regress=regress)
        ck.pca(cells, components=max(COMPONENTS, dimensions.get("pcs", 0)))
        if batch:
            ck.harmony(cells, batch, seed=seed, **dimensions)
        ck.neighbors(cells, k=neighbors, recall=recall, **dimensions)
        granularity = with_preset(preset, resolution=resolution)
        ck.cluster(cells, algorithm=algorithm, graph=graph, starts=starts, seed=seed, **granularity)
        ck.umap(cells, seed=seed)
        if tsne:
            ck.tsne(cells, seed=seed)
        ck.markers(cells, fold_change=fold_change)
        if preflight.references:
            ck.annotate(cells, preflight.references, **preflight.annotation)

    keep_colors(cells)
    if preflight.unavailable:
        name, cause = preflight.unavailable
        error = UnlabelledError(f"The cells are analysed but not labelled. {cause}")
        error.cells, error.reference = cells, name
        raise error
    return cells


def write(cells: AnnData, folder: str | Path, *, report: bool = True, **provenance: Any) -> None:
    """Write the result folder. An earlier result there stays whole until this one is.

    Args:
        report: False leaves out `report.html`.
        provenance: More entries for `run.json`.
    """
    if not isinstance(cells, AnnData):
        raise CellkindError("ck.write takes an AnnData and then a folder.")
    write_report = ck.write_report if report else None
    write_result(cells, Path(folder).expanduser(), report=write_report, **provenance)
