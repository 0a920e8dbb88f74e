"""Variable genes and principal components."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cellkind.columns import as_list, made_by
from cellkind.errors import CellkindError, whole_number
from cellkind.matrix import counts
from cellkind.matrix.sums import mean_and_variance
from cellkind.plots import marks
from cellkind.plots.gene_labels import GeneLabels
from cellkind.plots.inputs import MOST_PANELS, at_most
from cellkind.plots.names import name_genes
from cellkind.plots.palette import PALETTE, UNKNOWN_COLOR
from cellkind.plots.sheet import INK, Sheet

_SCORES = {
    "residual_variance": "Residual variance",
    "variance_standardized": "Standardised variance",
    "variance": "Variance",
}


def variable_genes(cells: AnnData, *, top: int = 10) -> Figure:
    """Each gene's mean against the variance that it was chosen by, with the `top` genes named."""
    top = whole_number(top, "top", 0, 100)
    chosen = made_by("variable_genes", cells.var, "highly_variable").to_numpy(bool)
    # After more than one method, the score that chose the genes is the one they lead by.
    name = max(
        _SCORES,
        key=lambda name: (
            cells.var[name].fillna(0).rank()[chosen].sum() if name in cells.var else -1
        ),
    )
    score = made_by("variable_genes", cells.var, name).to_numpy(float)
    if "mean" in cells.var:
        mean = cells.var["mean"].to_numpy(float)
    else:
        mean, _ = mean_and_variance(counts(cells, "This plot"))
    varies = (mean > 0) & (score > 0)
    if not varies.any():
        raise CellkindError("None of these genes varies, so there is nothing to draw.")
    sheet = Sheet()
    axes = sheet.panel(4.2, 3.3)
    kinds = {
        f"Other ({np.sum(~chosen):,})": (varies & ~chosen, UNKNOWN_COLOR),
        f"Variable ({chosen.sum():,})": (varies & chosen, PALETTE[0]),
    }
    for genes, color in kinds.values():
        marks.dots(axes, mean[genes], score[genes], among=int(varies.sum()), s=6, color=color)
    axes.margins(0.08)
    axes.set_ylim(bottom=0)
    marks.log_scale(axes, "x")
    axes.set(xlabel="Mean expression", ylabel=_SCORES[name])
    marks.key(axes, marks.swatches({text: color for text, (_, color) in reversed(kinds.items())}))
    sheet.arrange()
    drawn = np.flatnonzero(varies)
    drawn = drawn[np.argsort(-score[drawn], kind="stable")]
    best = np.flatnonzero(chosen[drawn])[:top]
    names = GeneLabels(cells.var).at(drawn[best])
    name_genes(axes, np.column_stack([mean, score])[drawn], best, names)
    return sheet


def elbow(cells: AnnData) -> Figure:
    """The share of variance in each principal component, and how many the graph used."""
    share = 100 * np.asarray(made_by("pca", made_by("pca", cells.uns, "pca"), "variance_ratio"))
    sheet = Sheet()
    axes = sheet.panel(3.8, 2.5)
    marks.dots(axes, np.arange(1, len(share) + 1), share, s=12, color=PALETTE[0])
    if used := cells.uns.get("neighbors", {}).get("params", {}).get("n_pcs"):
        line = axes.axvline(used + 0.5, color=marks.ALERT, linewidth=1, linestyle=(0, (3, 1.5)))
        marks.key(axes, {f"{used} used for neighbours": line})
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Principal component", ylabel="Variance explained (%)", ylim=(0, None))
    return sheet.arrange()


def loadings(
    cells: AnnData, components: int | Sequence[int] | None = None, *, top: int = 8
) -> Figure:
    """The `top` genes at each end of some components, counted from 1 (by default the first 4)."""
    weights = np.asarray(made_by("pca", cells.varm, "PCs"))
    top = whole_number(top, "top", 1, 100)
    wanted = as_list(components) or list(range(1, min(weights.shape[1], 4) + 1))
    at_most(len(wanted), MOST_PANELS, "components")
    sheet, labels = Sheet(), GeneLabels(cells.var)
    for place, component in enumerate(wanted):
        weight = weights[:, whole_number(component, "A component", 1, weights.shape[1]) - 1]
        order = np.argsort(-weight, kind="stable")
        genes = np.concatenate([order[weight[order] > 0][:top], order[weight[order] < 0][-top:]])
        at_most(len(genes), 2 * top, f"genes that load on PC {component}")
        axes = sheet.panel(1.3, marks.ROW * len(genes), *divmod(place, 4))
        colors = np.where(weight[genes] > 0, marks.ALERT, PALETTE[0])
        axes.barh(range(len(genes)), weight[genes], height=0.7, color=colors)
        axes.axvline(0, color=INK, linewidth=0.6)
        marks.name_rows(axes, labels.at(genes), style="italic")
        marks.title(axes, f"PC {component}")
        axes.set_xlabel("Loading")
    return sheet.arrange()
