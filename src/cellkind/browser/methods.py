"""A methods paragraph with citations, written from the record of the steps that were run."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import PureWindowsPath

from anndata import AnnData

from cellkind.browser.packing import Json
from cellkind.browser.summary import joined, reference_name
from cellkind.errors import counted, listing
from cellkind.journal import record
from cellkind.presets import with_preset

CITATIONS = {
    "seurat": "Stuart T, Butler A, et al. Comprehensive integration of single-cell data. "
    "Cell 177, 1888-1902 (2019).",
    "sctransform": "Hafemeister C, Satija R. Normalization and variance stabilization of "
    "single-cell RNA-seq data using regularized negative binomial regression. "
    "Genome Biology 20, 296 (2019).",
    "harmony": "Korsunsky I, et al. Fast, sensitive and accurate integration of single-cell data "
    "with Harmony. Nature Methods 16, 1289-1296 (2019).",
    "louvain": "Blondel VD, Guillaume J-L, Lambiotte R, Lefebvre E. Fast unfolding of communities "
    "in large networks. Journal of Statistical Mechanics P10008 (2008).",
    "leiden": "Traag VA, Waltman L, van Eck NJ. From Louvain to Leiden: guaranteeing "
    "well-connected communities. Scientific Reports 9, 5233 (2019).",
    "umap": "McInnes L, Healy J, Melville J. UMAP: Uniform Manifold Approximation and Projection "
    "for dimension reduction. arXiv:1802.03426 (2018).",
    "tsne": "van der Maaten L, Hinton G. Visualizing data using t-SNE. "
    "Journal of Machine Learning Research 9, 2579-2605 (2008).",
    "singler": "Aran D, Looney AP, et al. Reference-based analysis of lung single-cell sequencing "
    "reveals a transitional profibrotic macrophage. Nature Immunology 20, 163-172 (2019).",
}
_LIMITS = {
    "min_genes": "at least {} genes",
    "max_genes": "fewer than {} genes",
    "min_counts": "at least {} counts",
    "max_counts": "fewer than {} counts",
    "max_mt": "under {}% mitochondrial counts",
}


def methods(cells: AnnData) -> Json:
    """The paragraph, its citations in order, the choices made for the user and all settings."""
    steps = record(cells)
    settings = {name: entry["settings"] for name, entry in steps.items() if "settings" in entry}
    sentences = [
        f"Data were analysed with cellkind {version('cellkind')}.",
        *_preparation(cells, settings),
        *_structure(cells, settings),
        *_annotation(cells, settings),
    ]
    paragraph = " ".join(sentences)
    cited = list(dict.fromkeys(re.findall(rf"\[({'|'.join(CITATIONS)})\]", paragraph)))
    for number, key in enumerate(cited, 1):
        paragraph = paragraph.replace(f"[{key}]", f"[{number}]")
    choices = dict.fromkeys(text for each in steps.values() for text in each["choices"])
    inputs = settings.get("read", {}).get("paths", ())
    return {
        "paragraph": paragraph,
        "citations": [CITATIONS[key] for key in cited],
        "choices": [_without_folders(text, inputs) for text in choices],
        "steps": [
            {"step": name, "settings": _listed(given), "seconds": steps[name]["seconds"]}
            for name, given in settings.items()
        ],
    }


def _preparation(cells: AnnData, settings: dict[str, Json]) -> Iterator[str]:
    if "qc" in settings and (limits := _limits(cells)):
        yield f"Cells were kept if they had {joined(limits)}."
    qc = settings.get("qc", {})
    if least := with_preset(qc.get("preset"), min_cells=qc.get("min_cells")).get("min_cells"):
        yield f"Genes were kept if they were seen in at least {counted(least, 'cell')}."
    if "normalize" in settings and "n_counts" in cells.obs and cells.obs["n_counts"].notna().any():
        yield "Counts were scaled to 10,000 per cell and log-transformed, as in Seurat [seurat]."
    chooser = [name for name in settings if name in ("variable_genes", "sctransform")]
    if chooser and "highly_variable" in cells.var:
        criterion = "variance of log values"
        if chooser[-1] == "sctransform":
            criterion = "residual variance under sctransform [sctransform]"
        elif "variance_standardized" in cells.var:
            criterion = "standardised variance (vst)"
        yield f"The {cells.var['highly_variable'].sum():,} genes of highest {criterion} were used."
    if "pca" in settings and "X_pca" in cells.obsm:
        values = "Pearson residuals" if "sctransform" in cells.uns else "scaled values"
        regressed = list(cells.uns.get("scale", {}).get("regress", ()))
        after = f", after regressing out {joined(regressed)}" if regressed else ""
        yield f"Principal components were computed from their {values}{after}."
    if "harmony" in settings and "X_pca_harmony" in cells.obsm:
        batch = joined(settings["harmony"]["batch"])
        yield f"The components were corrected for {batch} with Harmony [harmony]."


def _structure(cells: AnnData, settings: dict[str, Json]) -> Iterator[str]:
    if "neighbors" in settings and "neighbors" in cells.uns:
        used = cells.uns["neighbors"]["params"]
        yield (
            f"Each cell's {used['n_neighbors']} nearest neighbours were found in the first "
            f"{used['n_pcs']} components."
        )
    if given := settings.get("cluster"):
        graph = "shared-nearest-neighbour" if given["graph"] == "snn" else "nearest-neighbour"
        yield (
            f"The {graph} graph was clustered with the {given['algorithm'].title()} algorithm "
            f"[{given['algorithm']}] at resolution {given['resolution']:g}."
        )
    layouts = {"umap": "UMAP [umap]", "tsne": "t-SNE [tsne]"}
    if drawn := [name for step, name in layouts.items() if step in settings]:
        yield f"Cells were laid out with {joined(drawn)}."
    if "markers" in settings and "markers" in cells.uns:
        yield (
            "Marker genes were found by two-sided Wilcoxon rank-sum tests of each group against "
            "all other cells, with Bonferroni correction."
        )


def _annotation(cells: AnnData, settings: dict[str, Json]) -> Iterator[str]:
    if not (given := settings.get("annotate")):
        return
    rules = "2019" if given["method"] == "singler-2019" else "Bioconductor"
    yield (
        f"{'Clusters' if given['clusters'] else 'Cells'} were labelled by Spearman correlation "
        f"with {reference_name(cells)}, using the SingleR method [singler] under its {rules} "
        f"rules, {'with' if given['tune'] else 'without'} fine-tuning."
    )
    if not given["singler_only"] and "cell_type" in cells.obs:
        yield (
            "The final cell types come from cellkind's own call, which also weighs the evidence of "
            "similar cells and marks those that fit no label as unknown."
        )


def _limits(cells: AnnData) -> list[str]:
    phrases = []
    for name, values in cells.uns.get("qc_limits", {}).items():
        if len(used := values[(values > 0) & (values < float("inf"))]):
            span = " to ".join(dict.fromkeys(f"{end:,g}" for end in (used.min(), used.max())))
            varies = values.nunique() > 1
            phrases.append(_LIMITS[name].format(span) + " (by sample)" * varies)
    return phrases


def _without_folders(text: str, paths: Iterable[str]) -> str:
    for path in filter(_shown, paths):  # "." has no name
        text = text.replace(path.rstrip("/\\"), _shown(path))
    return text


def _listed(settings: Json) -> str:
    given = {name: value for name, value in settings.items() if value is not None}
    return ", ".join(f"{name}={_shown(value)}" for name, value in given.items())


def _shown(value: object) -> str:
    """Of a path only the last part, since a report is sent to other people."""
    if isinstance(value, list):
        return f"[{listing(map(_shown, value))}]"
    # This kind of path splits at both kinds of slash, whichever system made the result.
    return PureWindowsPath(value).name if isinstance(value, str) else str(value)
