"""Measuring cells and removing the poor ones."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind import journal
from cellkind.errors import CellkindError, listing
from cellkind.genes import is_mitochondrial
from cellkind.journal import note, step
from cellkind.matrix import Values, find_values
from cellkind.matrix.slots import RECIPES, get_slot, set_slot, slot_names
from cellkind.matrix.values import NOT_THE_COUNTS, kind_of, whole_layer
from cellkind.preprocess.qc_limits import USUAL_MIN_GENES, limits_per_sample, reasons
from cellkind.preprocess.survey import survey
from cellkind.presets import with_preset

# Results that describe the whole set of cells, and so do not hold for what is left of it.
_OUTDATED = {
    RECIPES,
    "cluster_labels",
    "log1p",
    "markers",
    "neighbors",
    "pca",
    "scale",
    "sctransform",
}


@step
def qc(
    cells: AnnData,
    *,
    preset: str | None = None,
    min_genes: int | None = None,
    max_genes: int | None = None,
    min_counts: float | None = None,
    max_counts: float | None = None,
    max_mt: float | None = None,
    min_cells: int | None = None,
    layer: str | None = None,
) -> AnnData:
    """Return the cells that pass quality control, as a new AnnData with their counts in `X`.

    A cell stays if `min <= value < max`. Unless given, `min_genes` and `max_mt` (percent) are
    fitted to each sample and the other limits are off. `min_cells` drops rarely seen genes.

    Writes `obs`: `sample`, `n_counts`, `n_genes`, `percent_mt`; `var["mt"]`;
    `uns["qc_limits"]`; and `uns["removed"]`, each dropped cell with its reason.
    """
    given = with_preset(
        preset,
        min_genes=min_genes,
        max_genes=max_genes,
        min_counts=min_counts,
        max_counts=max_counts,
        max_mt=max_mt,
        min_cells=min_cells,
    )
    limits_counts = bool({"min_counts", "max_counts"} & set(given))
    values = find_values(cells, whole_layer(cells, layer, needs_counts=limits_counts))
    if values.kind == "log" and limits_counts:
        raise CellkindError("A limit on counts needs counts, and these cells have only log values.")
    kept_genes, mt, measures = _measure(values, given.pop("min_cells", 0), given.get("min_genes"))
    matrix, genes = values.matrix.genes(kept_genes), values.genes[kept_genes].assign(mt=mt)
    if measures["n_counts"].dtype == np.int64:  # sums of fractions depend on their order
        matrix = replace(matrix, known_sums=measures["n_counts"].to_numpy(np.float64))
    measures["sample"] = _samples(cells)
    limits = limits_per_sample(measures, given)
    why = reasons(measures, limits)
    kept = why == ""
    if 0 < (most := given.get("max_mt", 0)) < 1 and (measures["percent_mt"] >= most).mean() > 0.9:
        raise CellkindError(
            f"--max-mt is a percent, and {most:g} % would remove over nine cells in ten. "
            f"For {most:.0%}, give {100 * most:g}."
        )
    _report(why[~kept], len(kept), limits, fitted={"min_genes", "max_mt"} - set(given))

    obs = cells.obs.assign(**{name: measures[name].array for name in measures})[kept].copy()
    passed = AnnData(obs=obs, var=genes, uns=_lasting_uns(cells))
    set_slot(passed, "X", matrix.cells(kept), sizes=obs["n_genes"].to_numpy())
    if values.kind == "linear":
        _mark_as_counts(passed)
    _carry_over(cells, passed, values, kept, kept_genes)
    passed.uns["qc_limits"] = limits
    removed = measures.assign(cell=cells.obs_names, reason=why)[~kept].reset_index(drop=True)
    passed.uns["removed"] = removed[
        ["cell", "sample", "reason", "n_counts", "n_genes", "percent_mt"]
    ].astype({"cell": "category", "reason": "category"})
    return passed


def _measure(
    values: Values, min_cells: int, min_genes: int | None
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The genes that stay, which of those are mitochondrial, and the cells' measures."""
    # As in Seurat, near-empty droplets do not vouch for a gene.
    least, is_log = min(min_genes or 0, USUAL_MIN_GENES), values.kind == "log"
    is_mt = is_mitochondrial(values.genes)
    kept, (totals, n_genes, mt) = survey(
        values.matrix, is_mt, is_log=is_log, min_cells=min_cells, least_genes=least
    )
    if not kept.any():
        raise CellkindError(
            f"No gene is seen in {min_cells} cells that have {least} genes or more. "
            "Lower --min-cells or --min-genes."
        )
    percent_mt = np.divide(mt, totals, out=np.full(len(mt), np.nan), where=totals > 0) * 100
    if not is_mt[kept].any():
        note("No mitochondrial gene was found, so percent_mt is empty and removes no cell.")
        percent_mt[:] = np.nan
    if is_log:
        note("There are only log values: n_counts is empty, and percent_mt undoes the log.")
        totals = np.full(len(totals), np.nan)
    elif np.all(totals == np.round(totals)):
        totals = totals.astype(np.int64)
    measures = {"n_counts": totals, "n_genes": n_genes.astype(np.int32), "percent_mt": percent_mt}
    return kept, is_mt[kept], pd.DataFrame(measures)


def _samples(cells: AnnData) -> pd.Categorical:
    if "sample" not in cells.obs:
        return pd.Categorical.from_codes(np.zeros(cells.n_obs, int), pd.Index(["sample"]))
    samples = pd.Categorical(cells.obs["sample"])
    return pd.Categorical(samples.astype(object).astype(str)) if samples.isna().any() else samples


def _report(why: np.ndarray, n_cells: int, limits: pd.DataFrame, fitted: set[str]) -> None:
    tally = Counter(reason for text in why for reason in text.split("; "))
    causes = listing((f"{count:,} for {reason}" for reason, count in tally.most_common()), 6)
    if len(why) == n_cells:
        raise CellkindError(
            f"Quality control leaves none of the {n_cells:,} cells: {causes}. "
            "Loosen those limits (--min-genes, --max-genes, --min-counts, --max-counts, --max-mt)."
        )
    for name in sorted(fitted, reverse=True):
        if len(finite := limits[name][np.isfinite(limits[name])].unique()):
            span = f"{finite.min():g}" + (f" to {finite.max():g}" if len(finite) > 1 else "")
            note(f"Fitted --{name.replace('_', '-')} to each sample: {span}.")
    if len(why):
        note(f"Removed {len(why):,} of {n_cells:,} cells: {causes}.")


def _lasting_uns(cells: AnnData) -> dict[str, object]:
    uns = {key: value for key, value in cells.uns.items() if key not in _OUTDATED}
    reading = {name: entry for name, entry in journal.record(cells).items() if name == "read"}
    return {**uns, journal.KEY: json.dumps(reading)}


def _mark_as_counts(cells: AnnData) -> None:
    """In `X` alone, fractional counts could be taken for logs, or lose to a layer of whole ones."""
    matrix, _ = get_slot(cells, "X")
    if matrix.lazy:
        set_slot(cells, "counts", matrix)
    else:
        cells.layers["counts"] = cells.X


def _carry_over(
    cells: AnnData, passed: AnnData, values: Values, kept: np.ndarray, kept_genes: np.ndarray
) -> None:
    """Keep what else is known of each cell, such as antibody counts and unspliced reads."""
    for name, table in cells.obsm.items():
        passed.obsm[name] = table[kept]
    if values.slot == "raw":
        return
    for name in sorted(set(slot_names(cells)) - {"X", "raw", "counts", values.slot}):
        matrix, _ = get_slot(cells, name)
        kind = kind_of(matrix)
        # Later steps would prefer such counts to the log values that the user asked for.
        is_rival = (values.kind, kind) == ("log", "counts") and name not in NOT_THE_COUNTS
        if kind and not is_rival:
            set_slot(passed, name, matrix.cells(kept).genes(kept_genes))
