"""The step that names each cell's type."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.annotation.call import call_cell_types
from cellkind.annotation.singler import stored
from cellkind.annotation.singler.classifier import Classifier
from cellkind.annotation.singler.lengths import Lengths
from cellkind.annotation.singler.own_genes import Genes
from cellkind.annotation.singler.results import PRIMARY, Result
from cellkind.columns import groups
from cellkind.errors import CellkindError, counted
from cellkind.journal import describes, note, step
from cellkind.matrix import Matrix, find_values, group_sums
from cellkind.matrix.values import whole_layer
from cellkind.parallel import workers

MOST_CLUSTERS = 2000


@step
def annotate(
    cells: AnnData,
    reference: Any,
    *,
    method: str = "singler",
    genes: Genes = "de",
    labels: str = "label",
    clusters: str | None = None,
    singler_only: bool = False,
    layer: str | None = None,
    orthologs: bool = False,
    aliases: bool | None = None,
    main_labels: bool = True,
    quantile: float = 0.8,
    margin: float = 0.05,
    tune: bool = True,
    marker_method: str | None = None,
    marker_constant: float = 500,
    markers_per_pair: int | None = None,
    sd_threshold: float = 1,
    aggregate: bool | None = None,
    gene_lengths: Lengths | None = None,
    threads: int | None = None,
    scheduler: Any = None,
) -> AnnData:
    """Label every cell from a reference. No cell is removed, and an earlier annotation is replaced.

    Writes `singler_label`, `singler_first_label`, `singler_delta`, `singler_pruned` and
    `singler_p_value` to `obs`, first-pass scores to `obsm["singler_scores"]`, and what `explain`
    needs to `uns["singler"]`. Main labels get the same fields as `singler_main_*`, and each of
    several references as `singler_NAME_*`. If the cells have clusters, their labels go to
    `uns["cluster_labels"]`. Unless `singler_only` is set, `cell_type` and `confidence` follow.

    Args:
        reference: A catalogue name, a file or an AnnData, or several to combine: a list, or a
            dict that names them.
        method: The rules: "singler" (Bioconductor's) or "singler-2019" (the paper's).
        genes: "de" (markers of each pair of labels), "sd" (genes that vary among labels), a list
            of genes, marker lists (`{label: genes}` or `{label: {other label: genes}}`), or a
            file of either.
        labels: The reference's column of labels.
        clusters: A column of `obs`. Each cluster's summed values are labelled in place of its
            cells, and every cell carries its cluster's result.
        singler_only: Stop after SingleR's own columns.
        layer: The matrix to use; by default the least processed one.
        orthologs: Allow human cells with a mouse reference, and the reverse.
        aliases: Follow old gene symbols. On by default, except under the 2019 rules when both
            sides use the same kind of name.
        main_labels: Also annotate with the main labels of a reference that has two levels.
        quantile: The quantile of a label's correlations that is its score.
        margin: Labels this close to the best score go on to the next round.
        tune: Fine-tune after the first pass.
        marker_method: "medians", "auc" or "cohens-d"; by default "auc" for a single-cell
            reference and "medians" otherwise.
        marker_constant: With K labels, "medians" keeps constant x (2/3)^log2(K) genes per pair.
        markers_per_pair: A fixed number of genes per pair; by default 10 for "auc" and "cohens-d".
        sd_threshold: The standard deviation above which a gene is an "sd" gene.
        aggregate: Pool each label's n samples into sqrt(n) profiles; by default only for a
            single-cell reference of over 1,000 cells.
        gene_lengths: A GTF, a table or a mapping. Counts are divided by it, as full-length
            protocols such as Smart-seq need.
        threads: Threads to use; all cores by default.
        scheduler: A Dask scheduler's address or a Dask client.
    """
    with workers(threads=threads, scheduler=scheduler):
        classifier = Classifier(
            method=method,
            genes=genes,
            orthologs=orthologs,
            aliases=aliases,
            main_labels=main_labels,
            quantile=quantile,
            margin=margin,
            tune=tune,
            marker_method=marker_method,
            marker_constant=marker_constant,
            markers_per_pair=markers_per_pair,
            sd_threshold=sd_threshold,
            aggregate=aggregate,
            gene_lengths=gene_lengths,
        )
        grouping = _grouping(cells, clusters)
        reuse_graph, layer = layer is None, whole_layer(cells, layer)
        found = find_values(cells, layer)
        matrix = classifier.fit(reference, labels=labels).prepare(found)
        if grouping is not None:
            # A last row of zeros gets no label, which the cells in no cluster then carry.
            sums = group_sums(matrix, grouping.codes, len(grouping.categories) + 1)
            by_cluster = classifier.classify(Matrix.of(sums))
        codes = None if grouping is None or clusters is None else grouping.codes
        if codes is None:
            results = classifier.classify(matrix)
        else:
            results = {key: _spread(each, codes) for key, each in by_cluster.items()}
        _note_unlabelled(results[PRIMARY])

        stored.clear(cells)
        stored.store(
            cells, results, found.genes, classifier.settings, layer=layer, singler_only=singler_only
        )
        if grouping is not None:
            cells.uns["cluster_labels"] = _cluster_table(by_cluster, grouping)
            describes("cluster_labels", "cluster" if clusters is None else stored.CLUSTER)
        if clusters is not None:
            cells.obs[stored.CLUSTER] = grouping
        if not singler_only:
            by_cell = results if codes is None else classifier.classify(matrix)
            call_cell_types(cells, found, by_cell, clusters=codes, reuse_graph=reuse_graph)
    return cells


def _grouping(cells: AnnData, clusters: str | None) -> pd.Categorical | None:
    """The clusters to label: those asked for, or those that the cells have."""
    if clusters is None and "cluster" not in cells.obs:
        return None
    grouping = groups(cells.obs, "cluster" if clusters is None else clusters, "the clusters")
    if 0 < len(grouping.categories) <= MOST_CLUSTERS:
        return grouping
    if clusters is None:
        return None
    raise CellkindError(
        f"The column '{clusters}' has {len(grouping.categories):,} different values, and cluster "
        f"mode takes 1 to {MOST_CLUSTERS:,}. Check that --clusters names the column of clusters."
    )


def _spread(result: Result, codes: np.ndarray) -> Result:
    return result._replace(table=result.table.iloc[codes], scores=result.scores.iloc[codes])


def _cluster_table(results: dict[str, Result], grouping: pd.Categorical) -> pd.DataFrame:
    table = pd.concat([result.columns() for result in results.values()], axis=1).iloc[:-1]
    table.insert(0, "n_cells", grouping.value_counts().to_numpy())
    return table.set_axis(pd.Index([str(name) for name in grouping.categories], name="cluster"))


def _note_unlabelled(result: Result) -> None:
    if n_cells := result.table["label"].isna().sum():
        note(f"No label for {counted(n_cells, 'cell')} with no count on any marker, or no cluster.")
