"""The colour of each label, shared by the figures and the browser. Plain data, no Matplotlib."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd
from anndata import AnnData

from cellkind.columns import groups
from cellkind.errors import CellkindError

# After seven colours from Okabe and Ito and from Paul Tol, each is the one farthest (in CAM02-UCS)
# from the greys and all before it, under normal vision and the three kinds of colour blindness.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#882255", "#56b4e9", "#d55e00", "#332288", "#704818",
    "#c080b0", "#78d070", "#8880e8", "#705080", "#b04848", "#f07088", "#789848", "#08e0f0",
    "#e0d048", "#985878", "#5048b0", "#f0a8d0", "#183828", "#501050", "#600808", "#507860",
    "#305058", "#b0c8a0", "#707890", "#a05820", "#9850e0", "#88f0b0", "#804040", "#f878d8",
    "#a078c0", "#583040", "#484070", "#b8e880", "#404020", "#78a090", "#b0a850", "#087068",
    "#d04890", "#80d8c0", "#882890", "#a848b8", "#c07870", "#d88018", "#88a0c8", "#888058",
    "#70a0f8", "#702808", "#706038", "#98b8c0", "#d8a088", "#a8c048", "#581038", "#f0c0f8",
    "#5808b0", "#7090a0", "#183060", "#b02890", "#e090a0", "#28b8a0", "#e8c088", "#b0e0e8",
)  # fmt: skip
UNKNOWN_COLOR = "#b0b0b0"
MISSING_COLOR = "#dedede"

# Evenly spaced stops from low to high. "score" is viridis; "expression" lets zeros recede.
RAMPS = {
    "expression": ("#dedede", "#a9c4e0", "#7295d0", "#5a5cb5", "#57268d", "#36064d"),
    "score": (
        "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c",
        "#28ae80", "#5ec962", "#addc30", "#fde725",
    ),
    "diverging": ("#17508f", "#5b9bc9", "#bcd8e8", "#f7f7f7", "#f6c5a8", "#d96f52", "#9c1127"),
}  # fmt: skip

KEPT = "label_colors"
_COMPUTED = ("cell_type", "singler_label", "singler_first_label")
_MOST_LABELS = 300


def colors_for(cells: AnnData, column: str) -> dict[str, str]:
    """A hex colour for each label in a column of `obs`, by its text and in category order.

    A label has one colour in all columns, and cluster n always has colour n. "unknown" is
    `UNKNOWN_COLOR`; a missing value has no entry and is drawn in `MISSING_COLOR`.
    """
    labels = [str(label) for label in groups(cells.obs, column, "colours").categories]
    known = _extended(label_colors(cells), labels)
    present = set(labels)
    colors = {label: color for label, color in known.items() if label in present}
    # Labels from unrelated columns can meet here with one colour. The earlier one keeps it.
    if len(labels) <= len(PALETTE):
        uses, seen = Counter(colors.values()), set()
        for label, color in colors.items():
            if color in seen and color in PALETTE:
                colors[label] = _take_least_used(uses)
            seen.add(color)
    return {label: colors[label] for label in labels}


def label_colors(cells: AnnData) -> dict[str, str]:
    """The colours of the labels in all columns."""
    known = dict(cells.uns[KEPT][["label", "color"]].to_numpy()) if KEPT in cells.uns else {}
    # The commonest computed labels get the first colours, which are the easiest to tell apart.
    computed = [label for name in _COMPUTED if name in cells.obs for label in by_size(cells, name)]
    known = _extended(known, computed)
    for name, values in cells.obs.items():
        if name not in _COMPUTED and _holds_labels(values):
            known = _extended(known, map(str, groups(cells.obs, name, "colours").categories))
    return known


def keep_colors(cells: AnnData, colors: Mapping[str, str] | None = None) -> None:
    """Store every label's colour in `uns["label_colors"]`, so that subsets and copies keep them.

    `colors` sets some of your own, as in `{"B cell": "#1f77b4"}`.
    """
    own = {str(label): color for label, color in (colors or {}).items()}
    for label, color in own.items():
        if not re.fullmatch("#[0-9a-fA-F]{6}", str(color)):
            raise CellkindError(f"The colour of '{label}' must look like #1f77b4, not {color!r}.")
    kept = label_colors(cells) | own
    cells.uns[KEPT] = pd.DataFrame(
        {"label": list(kept), "color": list(kept.values())}, dtype=object
    )


def by_size(cells: AnnData, column: str) -> list[str]:
    """The labels in a column, commonest first and then by name."""
    sizes = groups(cells.obs, column, "labels").value_counts()
    return [label for _, label in sorted((-size, str(label)) for label, size in sizes.items())]


def _holds_labels(values: pd.Series) -> bool:
    """Whether a column is categories or text, and not one name per cell."""
    some = values.iloc[:2000]
    is_text = pd.api.types.infer_dtype(some) in ("categorical", "string")
    return is_text and some.nunique() <= _MOST_LABELS


def _extended(known: dict[str, str], labels: Iterable[str]) -> dict[str, str]:
    """`known` and a colour for each new label.

    Labels that have nothing in common with the known ones, such as sample names, start again at
    the first colour.
    """
    standard = {label: _standard_color(label) for label in labels}
    related = any(label in known for label, color in standard.items() if color is None)
    taken = [color for label, color in known.items() if related and not _standard_color(label)]
    uses = Counter([*standard.values(), *taken])
    return known | {
        label: color or _take_least_used(uses)
        for label, color in standard.items()
        if label not in known
    }


def _standard_color(label: str) -> str | None:
    if label.casefold() == "unknown":
        return UNKNOWN_COLOR
    return PALETTE[int(label) % len(PALETTE)] if re.fullmatch("[0-9]{1,3}", label) else None


def _take_least_used(uses: Counter) -> str:
    color = min(PALETTE, key=uses.__getitem__)
    uses[color] += 1
    return color
