"""The whole job beside each installed peer, step by step, with a quality figure for each step.

    python benchmarks/whole_job.py [--cells 100000] [--depth 1] [--seed 0] [--repeats 1]
                                   [--peers scranpy ...]

The settings are the tutorial's QC limits, 2000 genes, 50 PCs computed and 30 used, 20 neighbours
and resolution 0.5; otherwise each tool's defaults. Each tool runs alone, in a process of its own.
With repeats, the tools take turns and each figure is a median.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import anndata
import numpy as np
from harness import JOBS, measured_process, print_header, print_row, workload
from quality import largest_p_value_error, quality, seurat_on_our_graph

PCS = 30
STEPS = {
    "genes": "QC, normalising, variable genes",
    "pca": "scaling and PCA",
    "neighbors": "neighbours and graph",
    "clusters": "clusters",
    "umap": "UMAP",
    "markers": "markers",
    "whole": "whole job, reading included",
    "memory": "peak memory, GB",
}


def installed_peers():
    return [name for name in ("scranpy", "scanpy") if find_spec(name)] + ["seurat"] * has_seurat()


def has_seurat():
    check = ["Rscript", "-e", "library(Seurat)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def run_job(tool, path, folder, threads, pcs=PCS, **environment):
    """Seconds for each step and for the process, and peak memory."""
    folder.mkdir()
    if tool == "seurat":
        command = ["Rscript", JOBS / "with_seurat.R", as_raw_arrays(path, folder / "input")]
    else:
        command = [sys.executable, JOBS / f"with_{tool}.py", path]
    process, memory = measured_process([*command, folder, pcs, threads], **environment)
    laps = (line.split() for line in (folder / "seconds.txt").read_text().splitlines())
    seconds = {step: float(each) for step, each in laps if step != "import"}
    return seconds | {"whole": sum(seconds.values()), "process": process, "memory": memory}


def run_command(path, folder, threads):
    """The same figures for `cellkind run`, whose whole job includes start-up and writing."""
    command = [sys.executable, "-m", "cellkind", "run", path, "-o", folder, "--threads", threads]
    flags = ["--preset", "pbmc3k", "--pcs", PCS, "--no-annotate", "--no-report"]
    whole, memory = measured_process([*command, *flags])
    steps = json.loads((folder / "run.json").read_text())["steps"]
    parts = {
        "genes": ["qc", "normalize", "variable_genes"],
        "pca": ["scale", "pca"],
        "clusters": ["cluster"],
        **{name: [name] for name in ("neighbors", "umap", "markers")},
    }
    seconds = {row: sum(steps[name]["seconds"] for name in names) for row, names in parts.items()}
    return seconds | {"whole": whole, "memory": memory}


def one_round(peers, path, scratch, threads):
    """The figures of each tool, by the name of the folder that it writes."""
    for earlier in scratch.iterdir():
        shutil.rmtree(earlier)
    return {
        "cellkind": run_job("cellkind", path, scratch / "cellkind", threads),
        "streamed": run_job("cellkind", path, scratch / "streamed", threads, STREAM=1),
        "result": run_command(path, scratch / "result", threads),
        **{peer: run_job(peer, path, scratch / peer, threads) for peer in peers},
    }


def as_raw_arrays(path, folder):
    folder.mkdir()
    cells = anndata.read_h5ad(path)
    for name, dtype in (("indptr", np.int32), ("indices", np.int32), ("data", np.float32)):
        getattr(cells.X, name).astype(dtype).tofile(folder / f"{name}.bin")
    (folder / "genes.txt").write_text("\n".join(cells.var_names) + "\n")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--depth", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--peers", nargs="*", choices=["scranpy", "scanpy", "seurat"])
    options = parser.parse_args()
    peers = installed_peers() if options.peers is None else options.peers
    tools = ["cellkind", *peers]
    path = workload("cells", options.cells, depth=options.depth, seed=options.seed)

    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        for tool in {"cellkind", "scanpy"} & {*tools}:  # so that cached kernels are compiled
            run_job(tool, workload("cells", 20_000), scratch / f"warm-{tool}", options.threads)
        rounds = [one_round(peers, path, scratch, options.threads) for _ in range(options.repeats)]
        times = {
            tool: {step: median(each[tool][step] for each in rounds) for step in steps}
            for tool, steps in rounds[0].items()
        }
        print_header(["seconds", "in memory", "streamed", "command", *peers, "best peer over ours"])
        for step, title in STEPS.items():
            ours = [times[way][step] for way in ("cellkind", "streamed", "result")]
            theirs = [times[peer].get(step, "not run") for peer in peers]
            best = min((each for each in theirs if each != "not run"), default=None)
            leads = [f"{best / each:.1f}x" for each in ours if best]
            print_row(title, *ours, *theirs, ", ".join(leads))

        figures = {tool: quality(scratch / tool, scratch / "cellkind") for tool in tools}
        print_header(["quality", *tools])
        for title in figures["cellkind"]:
            print_row(title, *(figures[tool][title] for tool in tools))
        error = largest_p_value_error(scratch / "result")
        print_row("markers: largest error in log p against SciPy", error, *[""] * len(peers))
        if has_seurat():
            modularity = seurat_on_our_graph(scratch / "cellkind")
            print(f"\nSeurat's Louvain, run on cellkind's graph, reaches {modularity}.")


if __name__ == "__main__":
    main()
