"""Finding, before the slow steps of a run, the mistakes that would stop it later."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import pandas as pd
from anndata import AnnData

import cellkind as ck
from cellkind import columns
from cellkind.errors import CellkindError, listing
from cellkind.journal import note, recording, unrecorded
from cellkind.matrix import counts, find_values
from cellkind.matrix.values import whole_layer
from cellkind.memory import bytes_for_run, check_fits

Names = str | Sequence[str] | None
_MADE_BY_QC = ("sample", "n_counts", "n_genes", "percent_mt")
_NOT_OF_SINGLER = ("labels", "clusters", "singler_only")


def n_labels(references: list[Any]) -> int:
    """How many scores each cell will get."""
    return sum(len(set(reference.labels)) for reference in references)


class Preflight:
    """Loads the references before the cells are read, and then checks the cells against them."""

    def __init__(self, reference: Any, annotate: bool, annotation: dict[str, Any]) -> None:
        self.annotate, self.annotation = annotate, dict(annotation)
        self.labels = self.annotation.pop("labels", "label")
        self.references: list[Any] = []
        self.unavailable: tuple[str, str] | None = None
        self.entry: dict[str, Any] = {}
        if annotation and (unknown := set(annotation) - set(signature(ck.annotate).parameters)):
            raise TypeError(f"run() has no option {listing(sorted(unknown))}")
        if annotate:
            from cellkind.annotation.singler.classifier import Classifier, load_references

            # Making one reads the files that the options name, and checks the rest.
            with unrecorded():
                Classifier(**{k: v for k, v in annotation.items() if k not in _NOT_OF_SINGLER})
            if reference is not None:
                with recording("reference", self.entry):
                    self.references = load_references(reference, self.labels)

    def check(
        self,
        cells: AnnData,
        layer: str | None,
        memory: str | float | None,
        regress: Names,
        batch: Names,
        needs_counts: str | None,
    ) -> str | None:
        """Refuse a run that cannot fit, names a column that is absent, or has the wrong species.

        `needs_counts` names what does, if anything. Returns the matrix for QC to take.
        """
        if not isinstance(cells, AnnData):
            raise CellkindError("ck.run takes an AnnData; ck.read makes one from a file.")
        with recording("check", self.entry):
            layer = whole_layer(cells, layer, needs_counts=bool(needs_counts))
            values = find_values(cells, layer)
            if needs_counts and values.kind == "log":
                counts(cells, needs_counts)
            later = pd.DataFrame(columns=[*dict.fromkeys([*cells.obs, *_MADE_BY_QC])])
            for name in columns.as_list(regress):
                columns.column(later, name, "--regress")
            if batch:
                from cellkind.preprocess.harmony import check_batches

                check_batches(cells.obs, batch)
            if self.annotate:
                self._check_references(values.genes)
            held, copies = values.matrix.bytes_held, 1 if values.matrix.lazy else 2
            needed = bytes_for_run(cells.n_obs, held, n_labels(self.references), copies)
            check_fits(needed, memory, "This run")
        return layer

    def _check_references(self, genes: pd.DataFrame) -> None:
        from cellkind.references.align import align
        from cellkind.references.catalogue import default_reference
        from cellkind.references.download import DownloadError

        if not self.references:
            name = default_reference(genes)
            try:
                self.references = [ck.load_reference(name, labels=self.labels)]
            except DownloadError as error:
                self.unavailable = name, str(error)
                note(f"{name} cannot be downloaded, so the analysis goes on without labels.")
        # Annotation aligns the genes that pass QC, and reports on those.
        with unrecorded():
            for reference in self.references:
                align(reference, genes, orthologs=self.annotation.get("orthologs", False))
