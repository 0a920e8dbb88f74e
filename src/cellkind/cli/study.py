"""Commands that ask further questions of a result. None of them changes it."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from cellkind.cli.options import Algorithm, Report, Threads, flag, number, output_flag
from cellkind.errors import CellkindError

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

_CELLS = "COLUMN=VALUE[,VALUE] or a file of cell names; repeat it to narrow the set."

Result = Annotated[Path, Argument(metavar="DIR", help="A result folder, or an h5ad file.")]
Table = Annotated[Path | None, output_flag("A CSV file to write, in place of printing.", "FILE")]
Folder = Annotated[Path, output_flag("The folder to write.", "DIR")]
By = Annotated[str, flag("The column that names samples or conditions.", metavar="COLUMN")]
Groups = Annotated[
    str | None,
    flag("The column of types; the best labels there are by default.", metavar="COLUMN"),
]


def proportions(
    result: Result,
    output: Table = None,
    by: By = "sample",
    groups: Groups = None,
    counts: Annotated[bool, flag("Give numbers of cells, not shares.", "--counts")] = False,
) -> None:
    """The share of each cell type in each sample or condition."""
    from cellkind.study.proportions import proportions

    cells = _read(result, output, values=False)
    table = proportions(cells, by=by, groups=groups or _usual_groups(cells), counts=counts)
    _write(table.reset_index(allow_duplicates=True), output)


def pseudobulk(
    result: Result,
    output: Folder,
    by: By = "sample",
    groups: Groups = None,
    min_cells: Annotated[int, number("Leave out sums of fewer cells than this.")] = 1,
    threads: Threads = None,
) -> None:
    """Counts summed per sample and cell type, for DESeq2 or edgeR."""
    import pandas as pd

    from cellkind.parallel import workers
    from cellkind.study.pseudobulk import pseudobulk

    with workers(threads=threads):
        cells = _read(result, None)
        sums = pseudobulk(cells, by=by, groups=groups or _usual_groups(cells), min_cells=min_cells)
    tables = {
        "counts": pd.DataFrame(sums.X.T, sums.var_names.rename("gene"), sums.obs_names),
        "samples": sums.obs.rename_axis("name"),
    }
    for name, table in tables.items():
        _write(table.reset_index(allow_duplicates=True), output / f"pseudobulk_{name}.csv")


def compare(
    result: Result,
    first: Annotated[list[str], flag(_CELLS, metavar="CELLS")],
    second: Annotated[
        list[str] | None, flag("The same; all other cells by default.", metavar="CELLS")
    ] = None,
    output: Table = None,
    min_fold_change: Annotated[float, number("The least absolute log2 fold change.")] = 0.25,
    min_detected: Annotated[
        float, number("The least share of cells with the gene, on either side.")
    ] = 0.1,
    threads: Threads = None,
) -> None:
    """The genes that differ between two sets of cells."""
    from cellkind.differential.markers import compare
    from cellkind.io.result_tables import with_symbols
    from cellkind.parallel import workers
    from cellkind.study.selection import select

    with workers(threads=threads):
        cells = _read(result, output, [*first, *(second or ())])
        table = compare(
            cells,
            select(cells.obs, first),
            select(cells.obs, second) if second else None,
            min_fold_change=min_fold_change,
            min_detected=min_detected,
        )
    _write(with_symbols(table, cells), output)


def crosstab(
    result: Result,
    first: Annotated[str, Argument(metavar="FIRST", help="The column for the rows.")] = "cluster",
    second: Annotated[
        str | None,
        Argument(
            metavar="SECOND", help="The column across; the labels, or with --other the same one."
        ),
    ] = None,
    other: Annotated[
        Path | None, flag("Another result to take the second column from.", metavar="DIR")
    ] = None,
    output: Table = None,
) -> None:
    """Cross-table and adjusted Rand index of two groupings."""
    from cellkind.columns import column
    from cellkind.study.clusterings import compare_clusterings

    cells = _read(result, output, values=False)
    second = second or (first if other else _best_labels(cells, but=first))
    if other:
        theirs = column(_read(other, output, values=False).obs, second, "comparing")
        second = f"{second} of {other}"
        cells.obs[second] = theirs.reindex(cells.obs_names)
    table, index = compare_clusterings(cells, first, second)
    _write(table.reset_index(allow_duplicates=True), output)
    print(f"Adjusted Rand index: {index:.4f}", file=sys.stdout if output else sys.stderr)


def recluster(
    result: Result,
    chosen: Annotated[list[str], flag(_CELLS, "--cells", metavar="CELLS")],
    output: Folder,
    resolution: Annotated[float | None, number("Higher gives more clusters.", min=0)] = None,
    pcs: Annotated[int | None, number("Principal components to use.", min=1)] = None,
    algorithm: Annotated[Algorithm | None, flag("How to cluster.")] = None,
    report: Report = True,
    threads: Threads = None,
) -> None:
    """Cluster some cells again on their own genes.

    The settings are the result's by default.
    """
    from cellkind.io.read import input_files
    from cellkind.io.result import check_output
    from cellkind.parallel import workers
    from cellkind.pipeline import write
    from cellkind.study.recluster import recluster
    from cellkind.study.selection import select

    check_output(output, input_files(result))
    with workers(threads=threads):
        cells = _read(result, None)
        which = select(cells.obs, chosen)
        subset = recluster(cells, which, resolution=resolution, pcs=pcs, algorithm=algorithm)
        write(subset, output, report=report, subset_of={"result": result, "cells": chosen})
    clusters = subset.obs["cluster"].nunique()
    print(f"Wrote {subset.n_obs:,} cells in {clusters:,} clusters to {output}", file=sys.stderr)


def score(
    result: Result,
    gene_sets: Annotated[
        list[Path] | None, Argument(metavar="FILE", help="GMT files, or files of gene names.")
    ] = None,
    genes: Annotated[
        str | None, flag("One set's genes, separated by commas.", metavar="A,B")
    ] = None,
    cycle: Annotated[bool, flag("Call each cell's phase.", "--cell-cycle")] = False,
    output: Table = None,
    max_rank: Annotated[int, number("A gene ranked this low counts as undetected.")] = 1500,
    min_z: Annotated[float, number("The evidence that S or G2M needs; 0 is Seurat's.")] = 3.0,
    threads: Threads = None,
) -> None:
    """Score gene sets in each cell, or call its cell-cycle phase."""
    from cellkind.journal import record
    from cellkind.parallel import workers
    from cellkind.study.cycle import cell_cycle
    from cellkind.study.gene_sets import read_gene_sets
    from cellkind.study.scores import score_gene_sets

    sets = {"genes": genes.replace(",", " ").split()} if genes else {}
    for path in gene_sets or ():
        for name, members in read_gene_sets(path).items():
            if sets.setdefault(name, members) != members:
                raise CellkindError(f"{path} has a second set called '{name}'. Rename one.")
    if not sets and not cycle:
        raise CellkindError("Give a file of gene sets, --genes or --cell-cycle.")
    with workers(threads=threads):
        cells, names = _read(result, output, gene_sets or ()), []
        if sets:
            score_gene_sets(cells, sets, max_rank=max_rank)
            names += record(cells)["score_gene_sets"]["facts"]["scores"]
        if cycle:
            cell_cycle(cells, min_z=min_z)
            names += ["s_score", "g2m_score", "phase"]
    _write(cells.obs[names].reset_index(names="cell"), output)


COMMANDS = (proportions, pseudobulk, compare, crosstab, recluster, score)


def _read(
    result: Path, output: Path | None, inputs: Iterable[str | Path] = (), *, values: bool = True
) -> "AnnData":
    """The cells, once it is sure that writing `output` replaces no input."""
    from cellkind.io import saved_labels
    from cellkind.io.read import read
    from cellkind.io.result import FILES, is_result
    from cellkind.journal import unrecorded

    if output:
        kept = [result, *map(Path, inputs)]
        if is_result(output.parent):
            kept += [output.parent / name for name in (*FILES, saved_labels.FILE)]
        if output.resolve() in [path.resolve() for path in kept]:
            raise CellkindError(f"{output} is an input or part of a result. Choose another name.")
    if values or not is_result(result):
        return read(result)
    with unrecorded():  # how the values are read is no news when none is used
        return read(result, on_disk=True)


def _best_labels(cells: "AnnData", but: str = "") -> str:
    from cellkind.columns import best_labels
    from cellkind.io.saved_labels import COLUMN

    names = set(cells.obs) - {but}
    return COLUMN if COLUMN in names else best_labels(names) or "cell_type"


def _usual_groups(cells: "AnnData") -> str:
    from cellkind.columns import column
    from cellkind.journal import note

    column(cells.obs, name := _best_labels(cells), "the types; name one with --groups")
    if name != "cell_type":
        note(f"The cells are grouped by '{name}' (--groups chooses another column).")
    return name


def _write(table: "pd.DataFrame", output: Path | None) -> None:
    from cellkind.io.atomic import explaining_write_errors, replacing
    from cellkind.io.export import write_table

    if output is None:
        write_table(table, sys.stdout.buffer)  # as UTF-8, which a pipe on Windows is not
        return
    if output.is_dir():
        raise CellkindError(f"{output} is a folder. Give -o the name of a CSV file.")
    with explaining_write_errors(output):
        output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as unfinished:
        write_table(table, unfinished)
    print(f"Wrote {output}", file=sys.stderr)
