"""How clear SingleR's calls are, over all cells."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from cellkind.annotation.singler.confidence import lead_over_median
from cellkind.annotation.singler.results import PRIMARY
from cellkind.annotation.singler.stored import scores_of
from cellkind.columns import made_by
from cellkind.errors import whole_number
from cellkind.plots import marks
from cellkind.plots.blocks import block_heatmap, sampled_cells
from cellkind.plots.inputs import MOST_NAMES, Groups, groups_of
from cellkind.plots.palette import MISSING_COLOR, label_colors
from cellkind.plots.sheet import INK, Sheet


def score_heatmap(
    cells: AnnData,
    *,
    groups: str | None = None,
    top: int = 40,
    scale: bool = True,
    result: str = PRIMARY,
) -> Figure:
    """First-pass scores of single cells for each reference label.

    Every group gets the same width, so that rare ones can be seen; large ones are sampled.

    Args:
        groups: The column of `obs` that groups the cells; by default SingleR's label.
        top: The most reference labels to show: those that come closest to winning in some group.
        scale: Stretch each cell's scores from 0 to 1 and cube them, which brings out the best.
        result: Which labels: "singler", "singler_main" and so on.
    """
    top = whole_number(top, "top", 1, MOST_NAMES)
    table = scores_of(cells, result)
    groups = groups or f"{result}_label"
    blocks = groups_of(cells, groups)
    scores = table.to_numpy()[sampled_cells(blocks)]
    low, spread = scores.min(axis=2, keepdims=True), np.ptp(scores, axis=2, keepdims=True)
    relative = ((scores - low) / np.where(spread > 0, spread, 1)) ** 3
    means = np.nan_to_num(relative).mean(axis=1)
    rows = np.argsort(-means.max(axis=0), kind="stable")[:top]
    # A label that names a group lies on the diagonal; any other goes where it is highest.
    own = pd.Index(blocks.names).get_indexer(table.columns[rows])
    places = np.where(own >= 0, own, means[:, rows].argmax(axis=0) + 0.5)
    rows = rows[np.argsort(places, kind="stable")]
    names = list(table.columns[rows])
    values = (relative if scale else scores)[..., rows]
    sheet, axes, image = block_heatmap(
        values, names, blocks, marks.ramp("score"), (0, 1) if scale else None
    )
    colors = label_colors(cells)
    marks.color_strip(axes, "y", [colors.get(name, MISSING_COLOR) for name in names])
    cut = f" (best {top} of {table.shape[1]})" * (top < table.shape[1])
    axes.set(xlabel=f"Cells by {marks.shown(groups)}", ylabel=f"Reference label{cut}")
    marks.color_bar(axes, image, "Score, scaled per cell" if scale else "Score")
    return sheet.arrange()


def deltas(cells: AnnData, *, result: str = PRIMARY) -> Figure:
    """For each label, how far its cells' scores lead, with the doubtful cells as dots.

    One panel has the lead over the median label, by which cells are pruned, and one the lead over
    the runner-up (`singler_delta`). Labels combined from several references have only the second.
    """
    scores = scores_of(cells, result)
    labels = groups_of(cells, f"{result}_label")
    delta, pruned = (
        made_by("annotate", cells.obs, f"{result}_{name}").to_numpy()
        for name in ("delta", "pruned")
    )
    leads = {"Lead over the runner-up": delta}
    if set(labels.names) <= set(scores.columns):
        leads = {"Lead over the median label": _leads_over_median(scores, labels), **leads}
    doubtful, members = pruned & (labels.codes >= 0), labels.members()
    sheet = Sheet()
    for place, (name, lead) in enumerate(leads.items()):
        axes = sheet.panel(2.4, marks.height_of_rows(len(members)), 0, place)
        for row, color in enumerate(labels.colors.values()):
            marks.violin(axes, lead[members[row]], row, color)
        rows = marks.jitter(labels.codes[doubtful])
        marks.dots(axes, lead[doubtful], rows, among=max(len(rows), 3000), color=INK, zorder=2)
        marks.name_rows(axes, map(marks.with_size, labels.names, labels.sizes))
        axes.tick_params(axis="y", labelleft=place == 0)
        marks.guide_rows(axes)
        axes.set_xlabel(name)
    marks.key(axes, marks.swatches({marks.with_size("Doubtful", doubtful.sum()): INK}))
    return sheet.arrange()


def _leads_over_median(scores: pd.DataFrame, labels: Groups) -> np.ndarray:
    leads = np.full(len(scores), np.nan)
    for name, members in zip(labels.names, labels.members(), strict=True):
        ordered = np.sort(scores.to_numpy()[members], axis=1)
        leads[members] = lead_over_median(ordered, scores[name].to_numpy()[members])
    return leads
