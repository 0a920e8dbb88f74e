"""Quality control: every cell that came in, the limits, and the cells that they removed."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellkind.columns import column, made_by
from cellkind.errors import CellkindError, listing
from cellkind.plots import marks
from cellkind.plots.inputs import MOST_NAMES, at_most
from cellkind.plots.palette import MISSING_COLOR, PALETTE, colors_for
from cellkind.plots.sheet import Sheet
from cellkind.preprocess.qc_limits import MEASURE_TITLES, limits_of

_REMOVED = "#444444"
_LIMIT: dict[str, Any] = {"color": marks.ALERT, "linewidth": 1, "linestyle": (0, (3, 1.5))}


def qc_violins(cells: AnnData) -> Figure:
    """Genes, counts and percent mitochondrial per sample, with the limits and the removed cells."""
    table, limits = _all_cells(cells)
    at_most(len(limits), MOST_NAMES, "samples")
    colors = colors_for(cells, "sample")
    rows = limits.index.get_indexer(table["sample"])
    removed = table["removed"].to_numpy()
    sheet = Sheet()
    for place, measure in enumerate(_measured(table)):
        axes = sheet.panel(2.1, marks.height_of_rows(len(limits)), 0, place)
        values, log = table[measure].to_numpy(float), measure != "percent_mt"
        for row, sample in enumerate(limits.index):
            color = colors.get(sample, MISSING_COLOR)
            marks.violin(axes, values[(rows == row) & ~removed], row, color, log=log)
        heights, among = marks.jitter(rows[removed]), max(removed.sum(), 10_000)
        marks.dots(axes, values[removed], heights, among=among, color=_REMOVED, zorder=0)
        for sample, limit in _limits_on(limits, measure):
            row = limits.index.get_loc(sample)
            axes.plot([limit, limit], [row - 0.48, row + 0.48], **_LIMIT)
        marks.name_rows(axes, limits.index)
        axes.tick_params(axis="y", labelleft=place == 0)
        _describe(axes, "x", measure)
    limit_line = Line2D([], [], **_LIMIT)
    marks.key(
        axes, marks.swatches({f"Removed ({removed.sum():,})": _REMOVED}) | {"Limit": limit_line}
    )
    return sheet.arrange()


def qc_scatter(cells: AnnData, *, sample: str | None = None) -> Figure:
    """Genes and percent mitochondrial against counts, with the limits and the removed cells.

    Args:
        sample: Show only this sample. Otherwise all are drawn together, each with its limits.
    """
    table, limits = _all_cells(cells)
    if sample is not None:
        if str(sample) not in limits.index:
            raise CellkindError(
                f"There is no sample '{sample}'. The samples are: {listing(limits.index)}."
            )
        table, limits = table[table["sample"] == str(sample)], limits.loc[[str(sample)]]
    measures = _measured(table)
    across = "n_counts" if "n_counts" in measures else "n_genes"
    measures.remove(across)
    if not measures:
        raise CellkindError("Only genes per cell were measured, which ck.pl.qc_violins shows.")
    kinds = {
        f"Kept ({(~table['removed']).sum():,})": (table[~table["removed"]], PALETTE[0]),
        f"Removed ({table['removed'].sum():,})": (table[table["removed"]], _REMOVED),
    }
    sheet, alpha = Sheet(), 0.6 if len(table) < 100_000 else 0.15
    for place, measure in enumerate(measures):
        axes = sheet.panel(2.7, 2.7, 0, place)
        for part, color in kinds.values():
            marks.dots(
                axes, part[across], part[measure], among=len(table), color=color, alpha=alpha
            )
        for draw, name in (axes.axvline, across), (axes.axhline, measure):
            distinct = sorted({limit for _, limit in _limits_on(limits, name)})
            for limit in distinct:
                draw(limit, **_LIMIT | {"linewidth": 1 if len(distinct) < 5 else 0.3})
        _describe(axes, "x", across)
        _describe(axes, "y", measure)
    entries = marks.swatches({name: color for name, (_, color) in kinds.items()})
    marks.key(axes, entries | {"Limit": Line2D([], [], **_LIMIT)}, sample and marks.shown(sample))
    return sheet.arrange()


def _all_cells(cells: AnnData) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The measures of kept and removed cells, and the limits of their samples."""
    limits, removed = (made_by("qc", cells.uns, key) for key in ("qc_limits", "removed"))
    names = ["sample", *MEASURE_TITLES]
    kept = pd.DataFrame({name: column(cells.obs, name, "this plot") for name in names})
    parts = [kept.assign(removed=False), removed[names].assign(removed=True)]
    types = {"sample": str} | dict.fromkeys(MEASURE_TITLES, float)
    table = pd.concat([part.astype(types) for part in parts], ignore_index=True)
    # A log axis has no place for zero, so empty cells are drawn at 1.
    table[["n_genes", "n_counts"]] = table[["n_genes", "n_counts"]].clip(lower=1)
    return table, limits.reindex(limits.index.union(table["sample"].unique(), sort=False))


def _measured(table: pd.DataFrame) -> list[str]:
    return [measure for measure in MEASURE_TITLES if table[measure].notna().any()]


def _limits_on(limits: pd.DataFrame, measure: str) -> list[tuple[str, float]]:
    """The limits of a measure that are switched on, each with its sample."""
    return [
        (str(sample), limit)
        for name in limits_of(measure)
        for sample, limit in limits[name].items()
        if 0 < limit < np.inf
    ]


def _describe(axes: Axes, direction: str, measure: str) -> None:
    axes.set(**{f"{direction}label": MEASURE_TITLES[measure]})
    if measure != "percent_mt":
        marks.log_scale(axes, direction)
