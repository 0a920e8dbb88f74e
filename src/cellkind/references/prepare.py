"""From labelled expression values of any kind to a `Reference`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.errors import CellkindError, counted, listing, whole_number
from cellkind.genes import species_of
from cellkind.journal import note
from cellkind.references.labels import LABEL, MAIN_LABEL, edited, find_labels
from cellkind.references.reference import Reference
from cellkind.references.store import stamp_of
from cellkind.references.values import (
    SCALES,
    complete_genes,
    looks_single_cell,
    on_log_scale,
    values_and_genes,
)

MOST_PER_LABEL = 5000


@dataclass(frozen=True)
class Recipe:
    """See `cellkind.references.load.load_reference` for what each option means."""

    labels: str = LABEL
    main_labels: str | None = None
    scale: str | None = None
    single_cell: bool | None = None
    layer: str | None = None
    drop: list[str] = field(default_factory=list)
    merge: Mapping[str, str] = field(default_factory=dict)
    most_per_label: int = MOST_PER_LABEL

    def __post_init__(self) -> None:
        if self.scale not in (None, *SCALES):
            raise CellkindError(f"--scale must be one of {listing(SCALES)}, not '{self.scale}'.")
        whole_number(self.most_per_label, "--most-per-label", 1)


def prepared(data: AnnData, name: str | None, recipe: Recipe) -> Reference:
    """The labelled samples and complete genes of `data`, on a log scale. `data` is not changed."""
    stamp = stamp_of(data)
    name = name or stamp.get("name", "reference")
    table = find_labels(data.obs, recipe.labels, recipe.main_labels)
    table = edited(table, recipe.drop, recipe.merge)
    rows = _thinned(table[LABEL].to_numpy(object), recipe.most_per_label)
    labels = table[LABEL].to_numpy(object)[rows]
    main_labels = table.get(MAIN_LABEL, table[LABEL]).to_numpy(object)[rows]
    has_main = len(set(main_labels)) > 1 and (main_labels != labels).any()

    values, genes = values_and_genes(data, rows, recipe.layer)
    if not len(genes):
        raise CellkindError("The reference has no genes. Give a file with expression values.")
    if len(columns := complete_genes(values, genes)) < len(genes):
        values, genes = values[:, columns], genes.iloc[columns]
    single_cell = stamp.get("single_cell") if recipe.single_cell is None else recipe.single_cell
    if single_cell is None:
        single_cell = looks_single_cell(values, labels)
        if single_cell:
            note(f"Took {name} as single cells ('cellkind reference build --bulk' overrides this).")
    return Reference(
        name=name,
        values=on_log_scale(values, name, recipe.scale or ("log" if stamp else None), single_cell),
        genes=genes.copy(),
        samples=data.obs_names[rows],
        labels=labels,
        main_labels=main_labels if has_main else None,
        single_cell=single_cell,
        species=species_of(genes),
    )


def _thinned(labels: np.ndarray, most: int) -> np.ndarray:
    """The rows that have a label, and of a label with more than `most` an evenly spaced choice."""
    groups = [rows for label, rows in pd.Series(labels).groupby(labels).indices.items() if label]
    if large := sum(len(rows) > most for rows in groups):
        note(
            f"Thinned {counted(large, 'large label')} to {most:,} evenly spaced cells "
            "('cellkind reference build --most-per-label' changes this)."
        )
    kept = [rows[np.linspace(0, len(rows) - 1, min(len(rows), most), dtype=int)] for rows in groups]
    return np.sort(np.concatenate(kept))
