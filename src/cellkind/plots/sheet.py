"""A figure whose panels have fixed sizes, and which grows to hold whatever text surrounds them."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

FONT = 8.0
INK = "#222222"
PRINT_DPI = 300
_SCREEN_DPI = 110
_MARGIN, _GAP = 0.08, 0.2


class Sheet(Figure):
    """A Matplotlib figure that pyplot does not know of, so nothing global changes or leaks."""

    def __init__(self) -> None:
        super().__init__(figsize=(1, 1), dpi=_SCREEN_DPI, facecolor="white")
        self.set_layout_engine("none")
        FigureCanvasAgg(self)
        self._places: dict[Axes, tuple[int, int]] = {}

    def panel(self, width: float, height: float, row: int = 0, column: int = 0) -> Axes:
        """New axes of this many inches, at a place in the grid."""
        axes = self.add_axes((0, 0, width, height), facecolor="white")
        self._places[axes] = row, column
        style(axes)
        return axes

    def arrange(self) -> "Sheet":
        """Move the panels apart until their labels clear each other, and size the figure to fit."""
        panels = list(self._places)
        rows, columns = np.array(list(self._places.values())).T
        inner = np.array([axes.bbox.extents for axes in panels]) / self.dpi
        outer = np.array([axes.get_tightbbox().extents for axes in panels]) / self.dpi  # type: ignore[union-attr]
        left, bottom, right, top = np.abs(outer - inner).T
        widths, heights = (inner[:, 2:] - inner[:, :2]).T
        xs, width = _starts(columns, left, widths + right)
        ys, height = _starts(rows, top, heights + bottom)
        self.set_size_inches(width, height)
        boxes = np.column_stack([xs, height - ys - heights, widths, heights])
        for axes, box in zip(panels, boxes / [width, height, width, height], strict=True):
            axes.set_position(tuple(box))
        return self

    def savefig(self, fname: Any, **options: Any) -> None:  # type: ignore[override]
        """Matplotlib's `savefig`, by default at 300 dpi and including anything you added."""
        super().savefig(fname, **{"dpi": PRINT_DPI, "bbox_inches": "tight", **options})

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """What a notebook shows: twice the pixels, for sharp screens."""
        picture = BytesIO()
        self.savefig(picture, format="png", dpi=2 * _SCREEN_DPI)
        return picture.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}


def style(axes: Axes) -> None:
    """Thin lines and small type, set on the axes themselves and not through `rcParams`."""
    axes.grid(False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(linewidth=0.6, color=INK)
    axes.tick_params(labelsize=FONT, width=0.6, length=2.5, pad=2, colors=INK)
    axes.tick_params(which="minor", width=0.4, length=1.5, colors=INK)
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set(fontsize=FONT + 0.5, color=INK, parse_math=False)


def _starts(places: np.ndarray, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """Along one direction: where each panel starts, and the length of them all."""
    starts, end = np.zeros(len(places)), _MARGIN
    for place in np.unique(places):
        here = places == place
        starts[here] = start = end + before[here].max()
        end = start + after[here].max() + _GAP
    return starts, end - _GAP + _MARGIN
