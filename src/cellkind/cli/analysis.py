"""`run`, `annotate` and `demo`: their flags."""

from pathlib import Path
from typing import Annotated, Literal

from cellkind.cli import options as shared
from cellkind.cli.options import CLUSTERS, DEFAULT_OUTPUT, LABELS, PCA, QC, flag, number
from cellkind.cli.startup import import_anndata_alone
from cellkind.io.hashes import InputHashes

Columns = list[str] | None


def run(
    inputs: shared.Inputs,
    reference: shared.References = None,
    output: shared.Output = DEFAULT_OUTPUT,
    preset: Annotated[Literal["pbmc3k"] | None, flag("The settings of Seurat's tutorial.")] = None,
    annotate: Annotated[
        bool, flag("Label the cells; without -r, by the default reference for human or mouse.")
    ] = True,
    report: shared.Report = True,
    min_genes: Annotated[
        int | None,
        number("Keep cells with at least N genes; by default set per sample.", min=0, **QC),
    ] = None,
    max_genes: Annotated[int | None, number("Keep cells with under N genes.", min=1, **QC)] = None,
    min_counts: Annotated[
        float | None, number("Keep cells with at least N counts.", min=0, **QC)
    ] = None,
    max_counts: Annotated[
        float | None, number("Keep cells with under N counts.", min=0, **QC)
    ] = None,
    max_mt: Annotated[
        float | None,
        number("Keep cells under N percent mitochondrial; by default set per sample.", min=0, **QC),
    ] = None,
    min_cells: Annotated[
        int | None, number("Keep genes seen in N cells or more.", min=0, **QC)
    ] = None,
    n_genes: Annotated[int, number("Variable genes to keep.", min=2, max=10_000, **PCA)] = 2000,
    variable_genes: Annotated[
        Literal["vst", "variance", "sctransform"], flag("How to choose them.", **PCA)
    ] = "vst",
    sctransform: Annotated[
        bool, flag("Use sctransform for genes and PCA.", "--sctransform", **PCA)
    ] = False,
    regress: Annotated[
        Columns, flag("Regress this out before PCA.", metavar="COLUMN", **PCA)
    ] = None,
    batch: Annotated[
        Columns, flag("Correct the PCs with Harmony.", metavar="COLUMN", **PCA)
    ] = None,
    pcs: Annotated[
        int | None, number("Principal components to use; 30 by default.", min=2, **PCA)
    ] = None,
    resolution: Annotated[
        float | None, number("Higher gives more clusters; 0.5 by default.", min=0, **CLUSTERS)
    ] = None,
    neighbors: Annotated[int, number("Neighbours of each cell.", min=2, **CLUSTERS)] = 20,
    recall: Annotated[
        float, number("The share of true neighbours to find.", min=0.5, max=1, **CLUSTERS)
    ] = 0.99,
    starts: Annotated[
        int | None, number("Random starts of clustering; by default 2 to 10.", min=1, **CLUSTERS)
    ] = None,
    algorithm: Annotated[shared.Algorithm, flag("How to cluster.", **CLUSTERS)] = "louvain",
    graph: Annotated[Literal["snn", "knn"], flag("The graph to cluster.", **CLUSTERS)] = "snn",
    tsne: Annotated[bool, flag("Also compute t-SNE.", "--tsne", **CLUSTERS)] = False,
    fold_change: Annotated[
        Literal["seurat4", "seurat5"], flag("Whose fold change the markers have.", **CLUSTERS)
    ] = "seurat4",
    seed: Annotated[int, number("Seeds clustering and embeddings.", min=0, **CLUSTERS)] = 0,
    labels: shared.Labels = "label",
    method: shared.Method = "singler",
    genes: shared.Genes = "de",
    singler_only: shared.SinglerOnly = False,
    orthologs: shared.Orthologs = False,
    aliases: shared.Aliases = None,
    gene_lengths: shared.GeneLengths = None,
    marker_method: shared.MarkerMethod = None,
    aggregate: shared.Aggregate = None,
    metadata: shared.Metadata = None,
    layer: shared.Layer = None,
    genes_in: shared.GenesIn = None,
    decimal: shared.Decimal = None,
    genome: shared.Genome = None,
    assay: shared.Assay = None,
    r_object: shared.RObject = None,
    unfiltered: shared.Unfiltered = False,
    min_droplet_counts: shared.MinDropletCounts = None,
    on_disk: shared.OnDisk = None,
    memory: shared.Memory = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """From counts to clusters, markers, cell types and a report."""
    flags, hashes = dict(locals()), InputHashes(inputs)
    import_anndata_alone()
    from cellkind.cli.jobs import run_job

    run_job(flags, hashes)


def annotate(
    inputs: shared.Inputs,
    reference: shared.References,
    output: shared.Output = DEFAULT_OUTPUT,
    report: shared.Report = True,
    labels: shared.Labels = "label",
    method: shared.Method = "singler",
    genes: shared.Genes = "de",
    clusters: Annotated[
        str | None, flag("Label these clusters instead of single cells.", metavar="COLUMN")
    ] = None,
    singler_only: shared.SinglerOnly = False,
    orthologs: shared.Orthologs = False,
    aliases: shared.Aliases = None,
    gene_lengths: shared.GeneLengths = None,
    main_labels: Annotated[bool, flag("Also give the reference's broad labels.", **LABELS)] = True,
    quantile: Annotated[
        float, number("The quantile that is a label's score.", min=0, max=1, **LABELS)
    ] = 0.8,
    margin: Annotated[
        float, number("Labels this near the best are tuned.", min=0, **LABELS)
    ] = 0.05,
    tune: Annotated[bool, flag("Score close labels again on their own markers.", **LABELS)] = True,
    marker_method: shared.MarkerMethod = None,
    marker_constant: Annotated[
        float, number("Scales the markers of each pair of labels.", min=1, **LABELS)
    ] = 500,
    markers_per_pair: Annotated[
        int | None, number("A fixed number of them.", min=1, **LABELS)
    ] = None,
    sd_threshold: Annotated[
        float, number("The least standard deviation for --genes sd.", min=0, **LABELS)
    ] = 1,
    aggregate: shared.Aggregate = None,
    metadata: shared.Metadata = None,
    layer: shared.Layer = None,
    genes_in: shared.GenesIn = None,
    decimal: shared.Decimal = None,
    genome: shared.Genome = None,
    assay: shared.Assay = None,
    r_object: shared.RObject = None,
    unfiltered: shared.Unfiltered = False,
    min_droplet_counts: shared.MinDropletCounts = None,
    on_disk: shared.OnDisk = None,
    memory: shared.Memory = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Label every cell, and keep all that the input holds."""
    flags, hashes = dict(locals()), InputHashes(inputs)
    import_anndata_alone()
    from cellkind.cli.jobs import annotate_job

    annotate_job(flags, hashes)


def demo(
    output: shared.Output = Path("cellkind-demo"),
    pbmc3k: Annotated[
        bool, flag("Download Seurat's tutorial data and Blueprint+ENCODE instead.", "--pbmc3k")
    ] = False,
    threads: shared.Threads = None,
) -> None:
    """Try the whole job on real blood cells, with no network."""
    import_anndata_alone()
    from cellkind.cli.jobs import demo_job

    demo_job(output, pbmc3k, threads)
