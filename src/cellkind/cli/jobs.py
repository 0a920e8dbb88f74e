"""`run`, `annotate` and `demo`: checking, reading, calling the Python API and writing."""

import os
import shlex
import subprocess
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from anndata import AnnData

import cellkind as ck
from cellkind import journal
from cellkind.cli.display import print_table, printable
from cellkind.columns import best_labels
from cellkind.errors import CellkindError
from cellkind.io.files import reading
from cellkind.io.hashes import InputHashes
from cellkind.io.read import input_files
from cellkind.io.result import REPORT, check_output, is_result, result_file
from cellkind.io.stored import LARGEST_FOR_COMMANDS, should_stream
from cellkind.matrix import find_values
from cellkind.matrix.slots import without_copies
from cellkind.memory import bytes_for_labels, check_fits
from cellkind.pipeline import UnlabelledError
from cellkind.plots.palette import keep_colors
from cellkind.preflight import n_labels

_MOST_ROWS = 15
_ANNOTATION_FLAGS = (
    "labels",
    "method",
    "genes",
    "singler_only",
    "orthologs",
    "aliases",
    "gene_lengths",
    "marker_method",
    "aggregate",
)


class _Job:
    """The part that the commands share: early checks, then reading, and at last writing."""

    def __init__(self, command: str, flags: dict[str, Any], hashes: InputHashes) -> None:
        self.command, self.flags, self.output = command, flags, flags["output"]
        files = input_files(*flags["inputs"], **self.options_of(input_files))
        references = flags["reference"] or ()
        others = [*references, *(result_file(each) for each in references if is_result(each))]
        others += [flags["labels"], flags["labels"].rpartition(":")[0], flags["genes"]]
        others += [flags["metadata"], flags["gene_lengths"]]
        files += [Path(each) for each in others if each and os.path.isfile(each)]  # noqa: PTH113
        check_output(self.output, files)
        hashes.start(files)
        self.described_inputs = partial(hashes.of, files)

    def options_of(self, function: Callable[..., Any]) -> dict[str, Any]:
        """The flags that are keyword options of this function."""
        keywords = signature(function).parameters.values()
        names = {each.name for each in keywords if each.kind == each.KEYWORD_ONLY}
        return {name: value for name, value in self.flags.items() if name in names}

    def read(self) -> AnnData:
        options = self.options_of(ck.read)
        first, *others = self.flags["inputs"]
        if options["on_disk"] is None and not others and first.suffix in (".h5ad", ".zarr"):
            with reading(first := first.expanduser()):
                options["on_disk"] = should_stream(first, options["memory"], LARGEST_FOR_COMMANDS)
        return ck.read(first, *others, **options)

    def finish(self, cells: AnnData) -> None:
        inputs = self.described_inputs()
        provenance = {"command": self.command, "settings": self.flags, "inputs": inputs}
        ck.write(cells, self.output, report=self.flags["report"], **provenance)
        _summarize(cells, self.output)


def run_job(flags: dict[str, Any], hashes: InputHashes) -> None:
    """`cellkind run`."""
    job = _Job("run", flags, hashes)
    annotation = {name: flags[name] for name in _ANNOTATION_FLAGS if flags["annotate"]}
    try:
        cells = ck.run(
            lambda: without_copies(job.read()),
            flags["reference"],
            **job.options_of(ck.run),
            **annotation,
        )
    except UnlabelledError as error:
        job.finish(error.cells)
        labelled = job.output.resolve().with_name(f"{job.output.resolve().name}-labelled")
        command = _command("annotate", job.output, "-r", error.reference, "-o", labelled)
        raise CellkindError(f"{error}\nThen this finishes the job:\n  {command}") from None
    job.finish(cells)


def annotate_job(flags: dict[str, Any], hashes: InputHashes) -> None:
    """`cellkind annotate`."""
    job = _Job("annotate", flags, hashes)
    with ck.workers(threads=flags["threads"], scheduler=flags["scheduler"]):
        with journal.recording("reference") as loading:
            references = [
                ck.load_reference(each, labels=flags["labels"]) for each in flags["reference"]
            ]
        cells = job.read()
        with journal.unrecorded():
            held = find_values(cells, flags["layer"]).matrix.bytes_held
        needed = bytes_for_labels(cells.n_obs, held, n_labels(references))
        check_fits(needed, flags["memory"], "Labelling")
        journal.add_entry(cells, "reference", loading)
        done: dict[str, Any] = {"labels": "label", "threads": None, "scheduler": None}
        ck.annotate(cells, references, **job.options_of(ck.annotate) | done)
    keep_colors(cells)
    job.finish(cells)


def demo_job(output: Path, pbmc3k: bool, threads: int | None) -> None:
    """`cellkind demo`."""
    from cellkind.references.download import fetch_pbmc3k
    from cellkind.references.starter import demo_split

    check_output(output)
    if pbmc3k:
        folder = fetch_pbmc3k()
        cells = ck.run(ck.read(folder), "blueprint_encode", preset="pbmc3k", threads=threads)
    else:
        cells, reference = demo_split()
        print(
            f"Labelling {cells.n_obs} blood cells (10x Genomics; Zheng et al. 2017) "
            "with a reference made from other cells of that study.",
            flush=True,
        )
        cells = ck.run(cells, reference, pcs=10, threads=threads)
    ck.write(cells, output, command="demo")
    _summarize(cells, output)
    if "published_label" in cells.obs:
        matches = cells.obs["cell_type"].astype(str) == cells.obs["published_label"].astype(str)
        share = f"{matches.sum()} of {len(matches)} labels ({matches.mean():.0%})"
        print(f"{share} match the published ones.")


def _summarize(cells: AnnData, output: Path) -> None:
    titles = {"cell_type": "cell type", "singler_label": "SingleR label", "cluster": "cluster"}
    name = best_labels(journal.computed_columns(cells)) or str(best_labels(cells.obs))
    sizes = cells.obs[name].astype(object).fillna("(no label)").value_counts()
    rows = [(str(label), int(size)) for label, size in sizes.items()]
    if len(rows) > _MOST_ROWS + 1:
        rows[_MOST_ROWS:] = [
            (f"{len(rows) - _MOST_ROWS} others", int(sizes.iloc[_MOST_ROWS:].sum()))
        ]
    print()
    print_table(
        [titles[name], "cells", "share"],
        [(label, f"{size:,}", f"{size / cells.n_obs:.1%}") for label, size in rows],
    )
    first = output / REPORT if (output / REPORT).exists() else output
    print(printable(f"\nWrote {first}. Explore it with: {_command('view', output)}"))


def _command(*words: object) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["cellkind", *map(str, words)])
