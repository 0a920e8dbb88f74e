"""Marker genes across groups of cells."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from anndata import AnnData
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellkind.columns import as_list, made_by
from cellkind.errors import CellkindError, whole_number
from cellkind.matrix import Block, Matrix
from cellkind.matrix.sums import add_rows
from cellkind.matrix.values import with_all_genes
from cellkind.plots import marks
from cellkind.plots.blocks import block_heatmap, sampled_cells
from cellkind.plots.inputs import MOST_NAMES, at_most, gene_values, groups_of
from cellkind.plots.sheet import INK, Sheet

_FULL_DOT = 10.5  # points across
_Z_LIMIT = 2.5


def dot_plot(
    cells: AnnData,
    genes: str | Sequence[str] | None = None,
    *,
    groups: str = "cluster",
    top: int | None = None,
    scale: bool = True,
) -> Figure:
    """A dot per gene and group: its area is the share of cells that detect it, its colour the mean.

    Args:
        genes: By default the most distinctive stored markers of each cluster.
        groups: The column of `obs` that gives the rows.
        top: How many markers to take per cluster; by default fewer the more clusters there are.
        scale: Divide each gene's means by its highest, so that weak genes show too.
    """
    rows = groups_of(cells, groups)
    matrix, names = _genes(cells, genes, top, room=45)
    sums = matrix.sum(partial(_sums, n_groups=len(rows.colors)), rows.codes)
    means, shares = sums / rows.sizes[:, None]
    order = marks.by_peak(means) if genes is None else np.arange(len(names))
    means, shares = means[:, order], shares[:, order]
    if scale:
        means = means / np.where(means.any(axis=0), means.max(axis=0), 1)

    sheet = Sheet()
    axes = sheet.panel(marks.ROW * max(len(names), 2), 0.2 * max(len(means), 2))
    y, x = np.indices(means.shape).reshape(2, -1)
    drawn = marks.dots(
        axes,
        x,
        y,
        s=shares.ravel() * _FULL_DOT**2,
        c=means.ravel(),
        cmap=marks.ramp("expression"),
        vmin=0,
        vmax=means.max() or 1,
    )
    marks.name_rows(axes, rows.names)
    marks.name_columns(axes, np.array(names)[order], style="italic")
    marks.color_strip(axes, "y", rows.colors.values())
    axes.set_ylabel(marks.shown(groups))
    sizes = {
        f"{share:.0%}": Line2D([], [], ls="", marker="o", ms=_FULL_DOT * share**0.5, mew=0, c=INK)
        for share in (1, 0.5, 0.1)
    }
    marks.key(axes, sizes, "Cells that\ndetect it")
    label = "Mean log expression" + ",\nrelative to highest" * scale
    marks.color_bar(axes, drawn, label, down=0.95)
    return sheet.arrange()


def marker_heatmap(
    cells: AnnData,
    genes: str | Sequence[str] | None = None,
    *,
    groups: str = "cluster",
    top: int | None = None,
) -> Figure:
    """Genes in single cells, as z-scores over the cells shown. Options are those of `dot_plot`.

    Every group gets the same width, so that rare ones can be seen; large ones are sampled.
    """
    blocks = groups_of(cells, groups)
    matrix, names = _genes(cells, genes, top, room=60)
    shown = sampled_cells(blocks)
    distinct, places = np.unique(shown.ravel(), return_inverse=True)
    values = matrix.cells(distinct).collect(Block.to_dense)[places].astype(np.float64)
    spread = values.std(axis=0)
    scores = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    scores = scores.reshape(*shown.shape, -1)
    order = marks.by_peak(scores.mean(axis=1)) if genes is None else np.arange(len(names))
    sheet, axes, image = block_heatmap(
        scores[..., order],
        [names[gene] for gene in order],
        blocks,
        marks.ramp("diverging"),
        (-_Z_LIMIT, _Z_LIMIT),
    )
    for label in axes.get_yticklabels():
        label.set_fontstyle("italic")
    axes.set_xlabel(marks.shown(groups))
    marks.color_bar(axes, image, "Expression (z-score)", extend="both")
    return sheet.arrange()


def _genes(
    cells: AnnData, genes: str | Sequence[str] | None, top: int | None, room: int
) -> tuple[Matrix, list[str]]:
    """The genes named, or else each cluster's best markers: about `room` of them in all."""
    whole = with_all_genes(cells)
    if genes is None:
        table = made_by("markers", cells.uns, "markers")
        table = table[(table["log2_fold_change"] > 0) & table["gene"].isin(whole.var_names)]
        if table.empty:
            raise CellkindError(
                "No cluster has a marker among these genes. Name the genes to show."
            )
        if top is None:
            top = int(np.clip(room // table["cluster"].nunique(), 1, 8))
        # By p-value alone, the largest clusters would show genes that every cell has.
        contrast = table["log2_fold_change"] * (table["pct_in"] - table["pct_out"])
        table = table.iloc[np.argsort(-contrast.to_numpy(), kind="stable")]
        best = table.groupby("cluster", observed=True).head(whole_number(top, "top", 1, MOST_NAMES))
        genes = list(best["gene"].unique())
    at_most(len(as_list(genes)), MOST_NAMES, "genes")
    return gene_values(whole, as_list(genes))


def _sums(block: Block, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Per group and gene, the sum of values and the number of cells that detect it."""
    rows, detected = codes.astype(np.int64), block._replace(values=np.ones_like(block.values))
    return np.stack([add_rows(each, rows, n_groups) for each in (block, detected)])
