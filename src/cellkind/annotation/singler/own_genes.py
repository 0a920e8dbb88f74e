"""A user's own gene list or marker lists, in place of the genes that training would choose."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from cellkind.annotation.singler.gene_choice import MarkerLists
from cellkind.errors import CellkindError, listing
from cellkind.genes import find_genes, repair_dates
from cellkind.io.tables import read_table
from cellkind.journal import note
from cellkind.references.reference import Reference

Genes = str | PathLike[str] | Iterable[str] | Mapping[str, Any]
# The genes of each (label, label that it is compared with). None stands for every label.
OwnGenes = dict[tuple[str | None, str | None], list[str]]


def parse_genes(genes: Genes) -> str | OwnGenes:
    """The option `genes` as "de", "sd" or lists."""
    if isinstance(genes, str) and genes in ("de", "sd"):
        return genes
    if isinstance(genes, str | PathLike):
        if not Path(genes).expanduser().exists():
            raise CellkindError(f"--genes must be de, sd or a file of genes, not '{genes}'.")
        found = _from_table(read_table(Path(genes)))
        return {pair: repair_dates(names) for pair, names in found.items()}
    if not isinstance(genes, Mapping):
        return {(None, None): _names(genes)}
    lists: OwnGenes = {}
    for label, own in genes.items():
        against = own if isinstance(own, Mapping) else {None: own}
        for other, names in against.items():
            versus = None if other is None else str(other).strip()
            lists[str(label).strip(), versus] = _names(names)
    return lists


def is_per_label(genes: str | OwnGenes) -> TypeGuard[OwnGenes]:
    """Whether these are marker lists, which hold for one level of labels only."""
    return not isinstance(genes, str) and (None, None) not in genes


def check_labels(lists: OwnGenes, labels: set[str]) -> None:
    """Refuse marker lists that do not fit the labels of the references."""
    if strange := {label for pair in lists for label in pair if label is not None} - labels:
        raise CellkindError(
            f"The marker lists name labels that the reference lacks: {listing(sorted(strange))}. "
            f"Its labels are: {listing(sorted(labels))}."
        )
    if bare := labels - {label for label, _ in lists}:
        raise CellkindError(f"The marker lists have no genes for: {listing(sorted(bare))}.")


def own_lists(lists: OwnGenes, labels: np.ndarray, reference: Reference) -> MarkerLists:
    """The lists in terms of an aligned reference's labels and genes."""
    names = pd.Index(list(dict.fromkeys(name for names in lists.values() for name in names)))
    rows = find_genes(reference.genes, names)
    if (rows < 0).any():
        note(
            f"Left out {(rows < 0).sum():,} of the {len(names):,} genes given, which the cells or "
            f"{reference.name} lack: {listing(names[rows < 0], 5)}."
        )
    code_of = {label: code for code, label in enumerate(labels)}
    pairs = {}
    for (label, other), listed in lists.items():
        found = rows[names.get_indexer(listed)]
        for own in labels if label is None else [label]:
            if own in code_of and (other or own) in code_of:
                pairs[code_of[own], code_of[other or own]] = np.unique(found[found >= 0])
    return MarkerLists.of_pairs(pairs, len(labels), len(reference.genes))


def _names(genes: Iterable[str]) -> list[str]:
    if not isinstance(genes, Iterable):
        raise CellkindError(f"Genes must be given as a list of names, not as {genes!r}.")
    return [genes] if isinstance(genes, str) else [str(name) for name in genes]


def _from_table(table: pd.DataFrame) -> OwnGenes:
    """Columns `gene` and perhaps `label` and `versus`; a bare list; or a column for each label."""
    named = table.rename(columns=str.lower)
    if "gene" not in named:
        if table.shape[1] == 1:  # no header
            return {(None, None): [table.columns[0], *table.iloc[:, 0]]}
        return {(str(label), None): list(names[names != ""]) for label, names in table.items()}
    if "label" not in named and table.shape[1] > 1:
        note("The table of genes has no column 'label', so its genes count for every label.")
    lists: OwnGenes = {}
    rows = named.reindex(columns=["gene", "label", "versus"], fill_value="")
    for gene, label, other in rows.to_numpy():
        lists.setdefault((label or None, other or None), []).append(gene)
    if (None, None) in lists and len(lists) > 1:
        raise CellkindError("Some rows of the marker table have no label. Fill them in.")
    return lists
