"""Cells on a UMAP, t-SNE or PCA, coloured by labels, genes or scores."""

from collections.abc import Sequence
from math import ceil
from numbers import Real

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy import sparse
from scipy.ndimage import gaussian_filter

from cellkind.annotation.singler.results import PRIMARY
from cellkind.annotation.singler.stored import scores_of
from cellkind.columns import as_list, best_labels, column, made_by
from cellkind.errors import CellkindError, listing, whole_number
from cellkind.matrix import Block, log_values
from cellkind.matrix.values import with_all_genes
from cellkind.plots import marks
from cellkind.plots.gene_labels import GeneLabels
from cellkind.plots.inputs import MOST_PANELS, Groups, at_most, groups_of
from cellkind.plots.names import write_names
from cellkind.plots.palette import MISSING_COLOR, PALETTE
from cellkind.plots.sheet import Sheet

MOST_EDGES = 100_000
_AXIS_NAMES = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PC", "pca_harmony": "Harmony PC"}
_GRID = 64
# Beyond this many letters in all, names would hide the cells, and numbers stand in for them.
_MOST_LETTERS = 240


def embedding(
    cells: AnnData,
    color: str | Sequence[str] | None = None,
    *,
    scores: str | Sequence[str] | None = None,
    basis: str = "umap",
    components: tuple[int, int] = (1, 2),
    graph: bool = False,
    names: bool = True,
    limits: tuple[float, float] | None = None,
    result: str = PRIMARY,
) -> Figure:
    """The cells in two dimensions, with a panel for each thing that they are coloured by.

    Args:
        color: Columns of `obs` or genes. By default `cell_type`, `singler_label` or `cluster`.
        scores: Reference labels whose SingleR scores to colour by.
        basis: "umap", "tsne", "pca" or another key of `obsm`.
        components: Which two dimensions, counted from 1.
        graph: Draw the neighbour graph beneath the cells.
        names: Write each label where its cells gather.
        limits: The ends of the colour scale for numbers.
        result: Whose `scores`: "singler", "singler_main" and so on.
    """
    points, axis_names = _coordinates(cells, basis, components)
    panels = _colorings(cells, as_list(color), as_list(scores), result)
    ends = [end for end in as_list(limits) if isinstance(end, Real)]
    if limits is not None and not (len(ends) == 2 and -np.inf < limits[0] < limits[1] < np.inf):
        raise CellkindError(f"limits must be a low and a higher number, not {limits!r}.")
    edges = points[_edges(cells)] if graph else None
    # In random order, so that no sample or label hides the others by coming last.
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(points).all(axis=1)))
    points = points[order]
    labelled = [len(values.colors) for *_, values in panels if isinstance(values, Groups)]
    side = float(np.clip(3.3 + 0.1 * max(labelled, default=0), 4.2, 6))
    side = side if labelled or len(panels) == 1 else 2.5
    across = ceil(len(panels) / ceil(len(panels) / (2 if labelled else 3)))

    sheet, to_write = Sheet(), []
    for place, (heading, scale, values) in enumerate(panels):
        axes = sheet.panel(side, side, *divmod(place, across))
        if edges is not None:
            lines = LineCollection(edges, colors="#b8b8b8", linewidths=0.2, alpha=0.3, zorder=0)  # type: ignore[arg-type]
            axes.add_collection(lines, autolim=False).set(rasterized=True, in_layout=False)
        if isinstance(values, Groups):
            groups = values._replace(codes=values.codes[order])
            to_write.append((axes, groups, *_draw_labels(axes, points, groups, names)))
        elif values is None:
            marks.dots(axes, *points.T, color=PALETTE[0])
        else:
            _draw_numbers(axes, points, values[order], scale, limits)
        marks.title(axes, marks.shown(heading), style="italic" if scale == "expression" else None)
        axes.set(xlabel=axis_names[0], ylabel=axis_names[1])
        _square(axes, points)
        if not basis.startswith("pca"):
            axes.set(xticks=[], yticks=[])
    sheet.arrange()
    for axes, groups, homes, texts in to_write:
        # Each label weighs the same, so a name may lie on a large group but not hide a small one.
        weights = 1 / np.append(groups.sizes, len(points))[groups.codes]
        write_names(axes, homes, texts, points, weights)
    return sheet


def _coordinates(
    cells: AnnData, basis: str, components: tuple[int, int]
) -> tuple[np.ndarray, list[str]]:
    name = str(basis).removeprefix("X_")
    key = basis if basis in cells.obsm else f"X_{name}"
    if name not in ("umap", "tsne", "pca") and key not in cells.obsm:
        raise CellkindError(
            f"There is no embedding '{basis}'. These cells have: {listing(cells.obsm)}."
        )
    table = np.asarray(made_by(name, cells.obsm, key))
    pair = [whole_number(each, "A component", 1, table.shape[1]) for each in as_list(components)]
    if len(pair) != 2:
        raise CellkindError(f"components must be two numbers, not {components!r}.")
    points = table[:, np.subtract(pair, 1)].astype(np.float64)
    if not np.isfinite(points).all(axis=1).any():
        raise CellkindError(f"No cell has a position in '{key}'.")
    return points, [f"{_AXIS_NAMES.get(name, name)} {each}" for each in pair]


def _colorings(
    cells: AnnData, color: list[str], scores: list[str], result: str
) -> list[tuple[str, str, Groups | np.ndarray | None]]:
    """For each panel its heading, the kind of colour scale, and the cells' values."""
    if not color and not scores:
        color = as_list(best_labels(cells.obs))
        if not color:
            return [("", "", None)]
    at_most(len(color) + len(scores), MOST_PANELS, "panels")
    genes = [name for name in color if name not in cells.obs]
    if genes:
        whole = with_all_genes(cells)
        labels = GeneLabels(whole.var)
        rows = labels.rows(genes)
        if rows.min() < 0:
            raise CellkindError(
                f"'{genes[rows.argmin()]}' is neither a gene nor a column (for a label's SingleR "
                f"score, use scores=). The columns are: {listing(cells.obs.columns)}."
            )
        distinct = pd.unique(rows)
        values = log_values(whole).genes(distinct).collect(Block.to_dense)
        expression = pd.DataFrame(values, columns=distinct)
    panels: list[tuple[str, str, Groups | np.ndarray | None]] = []
    for name in color:
        if name in genes:
            row = rows[genes.index(name)]
            panels.append((labels.shown[row], "expression", expression[row].to_numpy()))
        elif cells.obs[name].dtype.kind in "iuf":
            panels.append((name, "number", cells.obs[name].to_numpy(float, na_value=np.nan)))
        else:
            panels.append((name, "", groups_of(cells, name)))
    if scores:
        table = scores_of(cells, result)
        panels += [(name, "score", column(table, name, "scores").to_numpy()) for name in scores]
    return panels


def _edges(cells: AnnData) -> np.ndarray:
    """Pairs of neighbours; of a large graph, those of evenly spread cells."""
    graph = sparse.csr_matrix(made_by("neighbors", cells.obsp, "connectivities"))
    stride = max(ceil(graph.nnz / 2 / MOST_EDGES), 1)
    part = graph[::stride].tocoo()
    pairs = np.column_stack([part.row * stride, part.col])
    return pairs[pairs[:, 0] < pairs[:, 1]]


def _square(axes: Axes, points: np.ndarray) -> None:
    """Limits with one scale on both axes, so that distances are not stretched."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre, half = (low + high) / 2, 0.54 * (high - low).max() or 1
    axes.set(xlim=(centre[0] - half, centre[0] + half), ylim=(centre[1] - half, centre[1] + half))


def _draw_numbers(
    axes: Axes, points: np.ndarray, values: np.ndarray, scale: str, limits: Sequence[float] | None
) -> None:
    known = values[np.isfinite(values)]
    # The ends leave out the extreme 1 %, so that a few cells do not use up the whole scale.
    spanned = known[known > 0] if scale == "expression" else known
    low, high = np.quantile(spanned, [0.01, 0.99], method="nearest") if len(spanned) else (0, 1)
    low = 0 if scale == "expression" else low
    if low == high:
        low, high = known.min(), known.max() if np.ptp(known) else low + 1
    low, high = (low, high) if limits is None else limits
    ramp = marks.ramp("expression" if scale == "expression" else "score")
    drawn = marks.dots(
        axes, *points.T, c=values, cmap=ramp, vmin=low, vmax=high, plotnonfinite=True
    )
    beyond = np.any(known < low) + 2 * np.any(known > high)
    label = {"expression": "Log expression", "score": "SingleR score"}.get(scale, "")
    marks.color_bar(axes, drawn, label, extend=("neither", "min", "max", "both")[beyond])


def _draw_labels(
    axes: Axes, points: np.ndarray, groups: Groups, with_names: bool
) -> tuple[np.ndarray, list[str]]:
    """Draw the cells and the legend; return where to write what, largest group first."""
    colors = to_rgba_array([*groups.colors.values(), MISSING_COLOR])
    marks.dots(axes, *points.T, c=colors[groups.codes])
    homes = _homes(points, groups) if with_names and len(groups.colors) > 1 else {}
    texts, entries = groups.names, list(map(marks.with_size, groups.names, groups.sizes))
    if sum(len(texts[code]) for code in homes) > _MOST_LETTERS and not "".join(texts).isdigit():
        texts = [str(number) for number in range(1, len(texts) + 1)]
        entries = [f"{text}: {entry}" for text, entry in zip(texts, entries, strict=True)]
    legend = dict(zip(entries, groups.colors.values(), strict=True))
    if missing := np.sum(groups.codes < 0):
        legend[f"no label ({missing:,})"] = MISSING_COLOR
    marks.key(axes, marks.swatches(legend))
    return np.array(list(homes.values())), [texts[code] for code in homes]


def _homes(points: np.ndarray, groups: Groups) -> dict[int, np.ndarray]:
    """For each label, a cell in the thick of it. A label mixed evenly with others has no home."""
    low, span = points.min(axis=0), np.ptp(points, axis=0).max() or 1
    bins = ((points - low) / span * (_GRID - 1)).astype(int) @ [_GRID, 1]

    def density(of: np.ndarray) -> np.ndarray:
        counts = np.bincount(of, minlength=_GRID**2).reshape(_GRID, _GRID)
        return gaussian_filter(counts.astype(float), 2, mode="constant").ravel()

    everyone, members, homes = density(bins), groups.members(), {}
    for code in np.argsort(-groups.sizes, kind="stable"):
        if len(own := bins[members[code]]):
            here = density(own)[own]
            purity, share = here / everyone[own], len(own) / len(bins)
            best = np.argmax(here * purity)
            if purity[best] >= share + 0.2 * (1 - share) - 1e-9:
                homes[int(code)] = points[members[code][best]]
    return homes
