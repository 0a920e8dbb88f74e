"""Why SingleR gave one cell its label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cellkind.annotation.singler.explain import ExplainedRound, Explanation, explain
from cellkind.annotation.singler.results import PRIMARY
from cellkind.columns import as_list
from cellkind.errors import CellkindError, listing, whole_number
from cellkind.matrix.values import LARGEST_LOG_VALUE
from cellkind.plots import marks
from cellkind.plots.inputs import MOST_NAMES, MOST_PANELS, at_most
from cellkind.plots.names import name_genes
from cellkind.plots.palette import MISSING_COLOR, label_colors
from cellkind.plots.sheet import INK, Sheet

_SCORE = {"marker": "D", "ms": 4.5, "mfc": "white", "mec": INK, "mew": 0.9, "linestyle": ""}


def cell_vs_sample(
    cells: AnnData,
    cell: str | int,
    sample: str | None = None,
    *,
    top: int = 8,
    result: str = PRIMARY,
) -> Figure:
    """One cell against one reference sample, over the genes of SingleR's first pass.

    Args:
        cell: A name, or a position.
        sample: A reference sample, or a label for its best sample; by default the cell's label.
        top: How many of the cell's highest genes to name.
        result: Which labels: "singler", "singler_main" and so on.
    """
    top = whole_number(top, "top", 0, 100)
    why = _explanation(cells, cell, result)
    table, genes = why.rounds[0].correlations, why.rounds[0].genes
    wanted = why.label if sample is None else str(sample)
    fits = table[table["sample"] == wanted] if sample is not None else table.iloc[:0]
    fits = fits if len(fits) else table[table["label"] == wanted]
    if fits.empty:
        raise CellkindError(
            f"The reference has no sample or label '{sample}'. Its labels are: "
            f"{listing(why.rounds[0].scores.index)}."
        )
    row = fits["correlation"].idxmax()
    name, label, correlation = table.loc[row, ["sample", "label", "correlation"]]
    used = why.cell_values.index.isin(genes)
    x, y = why.reference_values.to_numpy()[row, used], why.cell_values.to_numpy()[used]
    is_log = y.max() <= LARGEST_LOG_VALUE and np.any(y != np.round(y))

    sheet = Sheet()
    axes = sheet.panel(3.5, 3.2)
    marks.dots(axes, x, y, s=10, color=label_colors(cells).get(label, INK), alpha=0.7)
    if not is_log:
        marks.count_scale(axes, y.max())
    axes.margins(0.07)
    axes.set_xlabel(f"Log expression in {marks.shown(name, 40)}\n({marks.shown(label)})")
    axes.set_ylabel(f"{'Log expression' if is_log else 'Counts'} in {marks.shown(why.cell, 30)}")
    marks.title(axes, f"Spearman correlation {correlation:.3f} over {len(x):,} genes")
    sheet.arrange()
    highest = np.argsort(-y, kind="stable")[: min(top, np.count_nonzero(y))]
    name_genes(axes, np.column_stack([x, y]), highest, why.cell_values.index[used][highest])
    return sheet


def tuning_rounds(
    cells: AnnData,
    cell: str | int,
    *,
    rounds: int | Sequence[int] | None = None,
    top: int = 15,
    result: str = PRIMARY,
) -> Figure:
    """A cell's correlations with each label's samples as box plots, in a panel for each round.

    Args:
        cell: A name, or a position.
        rounds: Which rounds; 0 is the first pass. By default all, or the first and last four.
        top: The most labels to show in a round, best first.
        result: Which labels: "singler", "singler_main" and so on.
    """
    top = whole_number(top, "top", 1, MOST_NAMES)
    why = _explanation(cells, cell, result)
    numbers = list(range(len(why.rounds)))
    chosen = as_list(rounds) or sorted({*numbers[:4], *numbers[-4:]})
    at_most(len(chosen), MOST_PANELS, "rounds")
    colors = dict.fromkeys(why.rounds[0].scores.index, MISSING_COLOR) | label_colors(cells)
    sheet = Sheet()
    for place, number in enumerate(chosen):
        this = why.rounds[whole_number(number, "A round", 0, numbers[-1])]
        scores = this.scores.iloc[:top]
        axes = sheet.panel(3.6, 0.2 * len(scores) + 0.05, row=place)
        _draw_round(axes, this, scores, colors)
        heading = f"Round {number}" if number else "First pass"
        cut = f"best {top} of " * (len(this.scores) > top)
        heading += f": {cut}{len(this.scores)} labels, {len(this.genes):,} genes"
        if place == 0:
            heading = f"{marks.shown(why.cell, 30)}: {marks.shown(why.label)}\n{heading}"
        marks.title(axes, heading)
    entries = {
        "Reference sample": Line2D([], [], marker="o", ms=2.5, mew=0, color=INK, linestyle=""),
        "Label's score": Line2D([], [], **_SCORE),  # type: ignore[arg-type]
        "Kept (others pale)": Patch(color="#777777"),
    }
    axes.set_xlabel("Spearman correlation")
    marks.key(sheet.axes[0], entries)
    return sheet.arrange()


def _explanation(cells: AnnData, cell: str | int, result: str) -> Explanation:
    why = explain(cells, cell, result=result)
    if not why.rounds:
        raise CellkindError(f"Cell {why.cell} has no count on any marker, and so no correlations.")
    return why


def _draw_round(
    axes: Axes, this: ExplainedRound, scores: pd.Series, colors: dict[str, str]
) -> None:
    axes.use_sticky_edges = False
    samples = this.correlations.groupby("label")["correlation"]
    for row, label in enumerate(scores.index):
        values, strength = samples.get_group(label).to_numpy(), 1 if label in this.kept else 0.35
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        line = {"color": INK, "linewidth": 0.6, "alpha": strength}
        axes.hlines(row, values.min(), values.max(), zorder=0.8, **line)  # type: ignore[arg-type]
        axes.barh(row, high - low, 0.7, low, color=colors[label], alpha=strength)
        axes.vlines(median, row - 0.35, row + 0.35, **line)  # type: ignore[arg-type]
        rows = marks.jitter(np.full(len(values), row), 0.25 * (len(values) > 1))
        marks.dots(axes, values, rows, s=4, color=INK, alpha=strength)
    axes.plot(scores.to_numpy(), range(len(scores)), **_SCORE)  # type: ignore[arg-type]
    marks.name_rows(axes, scores.index)
    marks.color_strip(axes, "y", [colors[label] for label in scores.index])
    for text, label in zip(axes.get_yticklabels(), scores.index, strict=True):
        text.set_color(INK if label in this.kept else "#808080")
    marks.guide_rows(axes)
