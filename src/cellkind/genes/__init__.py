"""Gene names: Ensembl ids, symbols, old symbols, species and orthologs, all offline.

A table of genes is a data frame like AnnData's `var`: names in the index, and perhaps ids or
symbols in columns.
"""

from cellkind.genes.dates import repair_dates
from cellkind.genes.match import find_genes, known_share, labels_of, match_genes, symbols_of
from cellkind.genes.mitochondrial import is_mitochondrial
from cellkind.genes.species import species_of

__all__ = [
    "find_genes",
    "is_mitochondrial",
    "known_share",
    "labels_of",
    "match_genes",
    "repair_dates",
    "species_of",
    "symbols_of",
]
