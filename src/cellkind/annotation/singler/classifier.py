"""SingleR as an object that is trained once and labels any number of data sets."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from cellkind.annotation.singler.combining import pooled_models
from cellkind.annotation.singler.lengths import Lengths, lengths_of, read_lengths
from cellkind.annotation.singler.own_genes import Genes, check_labels, is_per_label, parse_genes
from cellkind.annotation.singler.results import (
    PRIMARY,
    Result,
    combined_result,
    reference_keys,
    single_result,
)
from cellkind.annotation.singler.settings import Settings
from cellkind.annotation.singler.shared_genes import shared_genes
from cellkind.annotation.singler.training import Trained, train
from cellkind.errors import CellkindError
from cellkind.genes.names import names_of
from cellkind.matrix import Matrix, Values, find_values
from cellkind.matrix.values import whole_layer
from cellkind.references.load import load_reference
from cellkind.references.reference import Reference


class Classifier:
    """SingleR with `fit` and `predict`. It takes the options of `ck.annotate`, and can be pickled.

    Markers are chosen among the genes that cells and reference share, so training is done for a
    list of genes: the one given to `fit`, or that of the first cells. It is done again only for
    cells with another list.
    """

    def __init__(
        self,
        *,
        genes: Genes = "de",
        gene_lengths: Lengths | None = None,
        main_labels: bool = True,
        orthologs: bool = False,
        aliases: bool | None = None,
        **settings: Any,
    ) -> None:
        self.settings = Settings(**settings)
        self.genes = parse_genes(genes)
        self.gene_lengths = None if gene_lengths is None else read_lengths(gene_lengths)
        self.main_labels, self.orthologs, self.aliases = main_labels, orthologs, aliases
        self.references: list[Reference] = []
        self.trained_for: pd.DataFrame | None = None

    def fit(
        self, reference: Any, *, labels: str = "label", genes: pd.DataFrame | None = None
    ) -> Self:
        """Take one or several references, and train if `genes`, the cells' `var`, is given."""
        self.references = _in_fixed_order(load_references(reference, labels))
        if is_per_label(self.genes):
            known = {str(label) for each in self.references for label in each.labels}
            check_labels(self.genes, known)
        self.trained_for = None
        if genes is not None:
            self._train(genes)
        return self

    def predict(self, cells: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """The `singler_*` columns that `ck.annotate` would write; the cells are not changed."""
        results = self.classify(self.prepare(find_values(cells, whole_layer(cells, layer))))
        table = pd.concat([result.columns() for result in results.values()], axis=1)
        return table.set_axis(cells.obs_names)

    def scores(self, cells: AnnData, *, layer: str | None = None) -> pd.DataFrame:
        """The first-pass score of each cell for each label."""
        scores = self.classify(self.prepare(find_values(cells, whole_layer(cells, layer))))[
            PRIMARY
        ].scores
        return scores.set_axis(cells.obs_names)

    def prepare(self, values: Values) -> Matrix:
        """Train for the genes of these values unless that is done, and return their matrix."""
        if not self.references:
            raise CellkindError("This classifier has no reference yet. Call fit first.")
        if self.gene_lengths is not None and values.kind == "log":
            raise CellkindError(
                "--gene-lengths needs counts, and these cells have only log values."
            )
        if self.trained_for is None or names_of(self.trained_for) != names_of(values.genes):
            self._train(values.genes)
        return values.matrix

    def classify(self, matrix: Matrix) -> dict[str, Result]:
        """Every result, the primary one first, for any rows over the genes trained for."""
        results = {
            key: single_result(key, trained, trained.model.classify(matrix))
            for key, trained in self.trained.items()
        }
        names = [reference.name for reference in self.references]
        combined = {
            key: combined_result(key, [results[part] for part in parts], names, pooled, matrix)
            for key, (parts, pooled) in self._pooled.items()
        }
        return combined | results

    def _train(self, genes: pd.DataFrame) -> None:
        self.trained_for = None
        lengths = lengths_of(genes, self.gene_lengths)
        fine_keys, main_keys = reference_keys([each.name for each in self.references]), []
        self.trained: dict[str, Trained] = {}
        for key, whole in zip(fine_keys, self.references, strict=True):
            reference, places = shared_genes(
                whole,
                genes,
                lengths > 0,
                orthologs=self.orthologs,
                aliases=self.aliases,
                as_in_2019=self.settings.rules.matches_genes_as_in_2019,
            )
            main = reference.main_labels
            self.trained[key] = train(
                reference, reference.labels, places, lengths, self.genes, self.settings
            )
            if self.main_labels and main is not None and len(set(main)) > 1:
                key += "_main"
                choice = "de" if is_per_label(self.genes) else self.genes
                self.trained[key] = train(reference, main, places, lengths, choice, self.settings)
            main_keys.append(key)
        levels = {PRIMARY: fine_keys}
        if main_keys != fine_keys:
            levels[f"{PRIMARY}_main"] = main_keys
        self._pooled = {
            key: (parts, pooled_models([self.trained[part] for part in parts], lengths))
            for key, parts in levels.items()
            if len(parts) > 1
        }
        self.trained_for = genes.copy()


def load_references(given: Any, labels: str) -> list[Reference]:
    """One reference, a list of them, or a dict that names them."""
    if isinstance(given, Mapping):
        references = load_references(list(given.values()), labels)
        return [replace(each, name=str(name)) for name, each in zip(given, references, strict=True)]
    sources = given if isinstance(given, list | tuple) else [given]
    if not sources or any(source is None for source in sources):
        raise CellkindError("There is no reference. See the choices with: cellkind reference list")
    return [load_reference(source, labels=labels) for source in sources]


def _in_fixed_order(references: list[Reference]) -> list[Reference]:
    """Sorted and uniquely named, so that the order in which they were given cannot matter."""
    if len(references) == 1:
        return references

    def identity(reference: Reference) -> tuple[str, str]:
        content = [list(reference.labels), list(reference.genes.index), reference.values.sum()]
        return reference.name, hashlib.sha256(repr(content).encode()).hexdigest()

    ordered = sorted(references, key=identity)
    names = make_index_unique(pd.Index([reference.name for reference in ordered]))
    return [replace(each, name=name) for each, name in zip(ordered, names, strict=True)]
