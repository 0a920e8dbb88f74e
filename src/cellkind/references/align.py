"""Lining up a reference's genes with the cells', and refusing a pair that does not fit."""

import numpy as np
import pandas as pd

from cellkind.errors import CellkindError, counted, listing
from cellkind.genes.match import match_names
from cellkind.genes.names import names_of, sampled
from cellkind.genes.species import MIXED, SPECIES, organism_of
from cellkind.journal import fact, note
from cellkind.references.reference import Reference, label_means

FEWEST_SHARED_GENES = 20
# Of the shorter list, so that a targeted panel passes and a clash of naming schemes does not.
LEAST_SHARED = 0.05
MARKERS_PER_LABEL = 100
FEWEST_MARKERS = 5
_LOW_MARKER_SHARE = 0.25


def align(
    reference: Reference, genes: pd.DataFrame, *, orthologs: bool = False, aliases: bool = True
) -> tuple[Reference, np.ndarray]:
    """The reference cut to the genes that the cells have, and each cell gene's column there or -1.

    The columns keep the reference's order and fit `Matrix.regrouped`. This refuses another species
    and too few shared genes or markers.
    """
    names, to = names_of(genes), names_of(reference.genes)
    _check_species(organism_of(names), reference.species or organism_of(to), reference, orthologs)
    means = label_means(reference.values, reference.labels)
    highest_first = np.argsort(-means.mean(axis=0), kind="stable")
    rows = match_names(names, to, highest_first, orthologs=orthologs, aliases=aliases)
    shared = np.unique(rows[rows >= 0])
    needed = max(FEWEST_SHARED_GENES, LEAST_SHARED * min(len(genes), len(reference.genes)))
    if len(shared) < needed:
        raise CellkindError(
            f"The cells ({len(genes):,} genes) and the reference {reference.name} "
            f"({len(reference.genes):,}) have only {len(shared):,} genes in common, and at least "
            f"{np.ceil(needed):,.0f} are needed. {_examples(genes.index, reference.genes.index)}"
        )
    _check_marker_share(reference, means, shared, genes)
    if repeats := np.count_nonzero(rows >= 0) - len(shared):
        note(
            f"Genes that the cells have more than once are summed: {counted(repeats, 'extra row')}."
        )
    return reference.with_genes(shared), np.where(rows >= 0, np.searchsorted(shared, rows), -1)


def _check_marker_share(
    reference: Reference, means: np.ndarray, shared: np.ndarray, genes: pd.DataFrame
) -> None:
    """Note the share of an uncut reference's marker genes that are among its rows `shared`.

    The classifier picks its genes among the shared ones, so it cannot tell what is missing. Here a
    label's markers are the genes whose `means` stand highest above the average of all labels.
    """
    lead = means - means.mean(axis=0)
    most = min(MARKERS_PER_LABEL, lead.shape[1])
    best = np.argpartition(-lead, most - 1, axis=1)[:, :most]
    markers = np.unique(best[np.take_along_axis(lead, best, 1) > 0])
    if not len(markers):
        raise CellkindError(
            f"All labels of {reference.name} have the same profile. Check its values."
        )
    present = np.isin(markers, shared)
    share = float(present.mean())
    found = f"{present.sum():,} of the {len(markers):,}" if share < 1 else "all"
    if present.sum() < min(FEWEST_MARKERS, len(markers)):
        missing = reference.genes.index[markers[~present]]
        raise CellkindError(
            f"The cells have only {found} marker genes of {reference.name}, too few to tell its "
            f"labels apart. {_examples(genes.index, missing)}"
        )
    warning = " Similar labels will be hard to tell apart." if share < _LOW_MARKER_SHARE else ""
    percent = f" ({min(share, 0.99):.0%})" if share < 1 else ""
    note(f"Found {found} marker genes of {reference.name}{percent}.{warning}")
    fact(f"marker share of {reference.name}", share)


def _check_species(
    of_cells: str | None, of_reference: str | None, reference: Reference, orthologs: bool
) -> None:
    if of_cells == of_reference:
        return
    both = f"The cells are {of_cells} and the reference {reference.name} is {of_reference}"
    if of_cells is None or of_reference is None:
        unsure = "the cells" if of_cells is None else reference.name
        note(
            f"The gene names of {unsure} do not tell the species. Matched them by name; "
            f"check that they are {of_cells or of_reference}."
        )
    elif MIXED in (of_cells, of_reference) and {of_cells, of_reference} <= {*SPECIES, MIXED}:
        note(f"{both}. Labels are only meaningful within one species.")
    elif not orthologs:
        raise CellkindError(
            f"{both}. Choose a {of_cells} reference, or add --orthologs to compare across species."
        )
    elif {of_cells, of_reference} == {*SPECIES}:
        note(f"{both}. Matched their genes as one-to-one orthologs.")
    else:
        note(f"{both}. Matched their genes by name, as only human and mouse orthologs are known.")


def _examples(of_cells: pd.Index, of_reference: pd.Index) -> str:
    first, second = (listing(sampled(list(names), 4)) for names in (of_cells, of_reference))
    return (
        f"The cells have names such as {first}; the reference has {second}. "
        "Give both gene symbols or Ensembl ids, or choose a reference that covers these genes."
    )
