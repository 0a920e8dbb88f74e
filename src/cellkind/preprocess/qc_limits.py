"""The limits that a cell must keep to, and the reason when it does not."""

import numpy as np
import pandas as pd

USUAL_MIN_GENES = 200
USUAL_MAX_MT = 10.0
_MADS = 4
SD_PER_MAD = 1.4826

MEASURE_TITLES = {
    "n_genes": "Genes per cell",
    "n_counts": "Counts per cell",
    "percent_mt": "Mitochondrial counts (%)",
}
# Each limit's measure, and how a reason words it. A lower limit is allowed and an upper one is not.
_RULES = {
    "min_genes": ("n_genes", "fewer than {:g} genes"),
    "max_genes": ("n_genes", "{:g} genes or more"),
    "min_counts": ("n_counts", "fewer than {:g} counts"),
    "max_counts": ("n_counts", "{:g} counts or more"),
    "max_mt": ("percent_mt", "{:g} % mitochondrial or more"),
}


def limits_of(measure: str) -> list[str]:
    """The names of the limits on a measure."""
    return [name for name, (limited, _) in _RULES.items() if limited == measure]


def limits_per_sample(measures: pd.DataFrame, given: dict[str, float]) -> pd.DataFrame:
    """A row of limits for each sample: the given ones, and the others fitted to its cells."""
    rows = {
        str(sample): {**_fitted(cells), **given}
        for sample, cells in measures.groupby("sample", observed=True)
    }
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float)


def reasons(measures: pd.DataFrame, limits: pd.DataFrame) -> np.ndarray:
    """For each cell, every limit that it breaks; an empty text if it stays."""
    why = np.full(len(measures), "", object)
    row = limits.index.get_indexer(measures["sample"].cat.categories.astype(str))
    row = row[measures["sample"].cat.codes]
    for name, (measure, wording) in _RULES.items():
        values, limit = measures[measure].to_numpy(), limits[name].to_numpy()[row]
        broken = values < limit if name.startswith("min") else values >= limit
        why[broken] += np.array([f"; {wording.format(each)}" for each in limit[broken]], object)
    why[why != ""] = [text.removeprefix("; ") for text in why[why != ""]]
    why[measures["n_genes"] == 0] = "no counts"
    return why


def _fitted(cells: pd.DataFrame) -> dict[str, float]:
    # Platelets and neutrophils lie many MADs below a sample's median, so the gene limit is not an
    # outlier test. It is the usual 200, lower for shallow data and higher for very deep data.
    detected = cells["n_genes"][cells["n_genes"] > 0]
    typical = detected.median() if len(detected) else 0
    min_genes = max(1, np.floor(min(typical / 4, max(USUAL_MIN_GENES, typical / 20))))
    mt = cells["percent_mt"][cells["n_genes"] >= min_genes].dropna()
    max_mt = np.inf
    if len(mt):
        spread = SD_PER_MAD * (mt - mt.median()).abs().median()
        max_mt = max(USUAL_MAX_MT, np.floor(10 * (mt.median() + _MADS * spread) + 1) / 10)
    return {
        "min_genes": min_genes,
        "max_genes": np.inf,
        "min_counts": 0,
        "max_counts": np.inf,
        "max_mt": max_mt,
    }
