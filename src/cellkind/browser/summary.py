"""What a result holds, in plain words."""

import pandas as pd
from anndata import AnnData

from cellkind.annotation.call.fields import UNKNOWN
from cellkind.annotation.singler.stored import stored_results, was_called
from cellkind.browser.packing import Json
from cellkind.columns import as_list
from cellkind.errors import counted

_NAMED_TYPES = 3


def summary(cells: AnnData) -> Json:
    """A title, a few large figures and a few sentences. Only the computed labels count."""
    column = "cell_type" if was_called(cells) else "singler_label"
    labels, clusters, samples = (_sizes(cells, name) for name in (column, "cluster", "sample"))
    types = labels.drop(UNKNOWN, errors="ignore")
    sizes = {"cell": cells.n_obs, "cell type": len(types), "cluster": len(clusters)}
    sentences = [_about_cells(cells, len(samples)), *_about_labels(cells, types)]
    if UNKNOWN in labels:
        sentences.append(
            f"{counted(labels[UNKNOWN], 'cell')} ({_percent(labels[UNKNOWN] / cells.n_obs)}) could "
            "not be matched to any label in the reference. They are called unknown."
        )
    return {
        "title": _title(cells, sorted(samples.index)),
        "figures": [counted(size, noun).split(" ", 1) for noun, size in sizes.items() if size],
        "sentences": sentences,
    }


def reference_name(cells: AnnData) -> str:
    """The reference behind the labels, as words that can follow "with"."""
    results = stored_results(cells)
    if not results:
        return "a reference"
    names = results[0].reference.replace(" + ", " and ")
    return f"the references {names}" if results[0].parts else f"the reference {names}"


def joined(items: str | list[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = as_list(items)
    return f"{', '.join(first)} and {last}" if first else last


def _title(cells: AnnData, samples: list[str]) -> str:
    if samples in ([], ["sample"]):  # the name of cells that came with none
        return counted(cells.n_obs, "cell")
    return ", ".join(samples) if len(samples) <= 2 else counted(len(samples), "sample")


def _about_cells(cells: AnnData, n_samples: int) -> str:
    origin = f" from {n_samples:,} samples" if n_samples > 1 else ""
    text = f"This result holds {counted(cells.n_obs, 'cell')}{origin}."
    if (removed := cells.uns.get("removed")) is not None:
        total = cells.n_obs + len(removed)
        text = f"All {total:,} cells{origin} passed quality control."
        if len(removed):
            text = (
                f"Of {total:,} cells{origin}, {cells.n_obs:,} "
                f"({_percent(cells.n_obs / total)}) passed quality control."
            )
    if "n_genes" in cells.obs.select_dtypes("number"):
        text += f" A typical cell has {cells.obs['n_genes'].median():,.0f} genes detected."
    return text


def _about_labels(cells: AnnData, types: pd.Series) -> list[str]:
    if "singler_label" not in cells.obs:
        return ["cellkind has not labelled these cells. To do so, use cellkind annotate."]
    shares = [
        f"{name} ({_percent(size / cells.n_obs)})" for name, size in types[:_NAMED_TYPES].items()
    ]
    text = f"Each cell was compared with {reference_name(cells)}."
    if len(shares) > 1:
        text += f" The commonest types are {joined(shares)}."
    elif shares:
        text += f" The only type found is {shares[0]}."
    return [text]


def _sizes(cells: AnnData, column: str) -> pd.Series:
    sizes = cells.obs.get(column, pd.Series()).value_counts()
    return sizes[sizes > 0].set_axis(sizes.index[sizes > 0].astype(str))


def _percent(share: float) -> str:
    if not 0.001 <= share <= 0.999 and share != 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share == 1 else f"{share:.1%}"
