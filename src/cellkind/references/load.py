"""The one way in for a reference, whether it is a name, a file or an AnnData."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData

from cellkind.columns import as_list
from cellkind.errors import CellkindError
from cellkind.io.files import reading, stem_of
from cellkind.io.read import read_as_stored
from cellkind.journal import step
from cellkind.references.catalogue import DEFAULTS, PANELS, STARTER, Panel, panel_name, unknown_name
from cellkind.references.labels import is_level_or_file
from cellkind.references.panels import cached_file, load_panel
from cellkind.references.prepare import MOST_PER_LABEL, Recipe, prepared
from cellkind.references.reference import Reference
from cellkind.references.starter import LIMITS, starter
from cellkind.references.store import as_anndata, is_reference_file, write_reference

Source: TypeAlias = str | Path | AnnData | Reference


def load_reference(
    source: Source,
    *,
    labels: str = "label",
    main_labels: str | None = None,
    scale: str | None = None,
    single_cell: bool | None = None,
    layer: str | None = None,
    drop: Iterable[str] = (),
    merge: Mapping[str, str] | None = None,
    most_per_label: int = MOST_PER_LABEL,
    genes_in: str | None = None,
    decimal: str | None = None,
    assay: str | None = None,
    r_object: str | None = None,
) -> Reference:
    """A reference that is ready for annotation.

    Args:
        source: A name from `list_references`, a file, or an AnnData with a row per sample.
        labels: The column of labels, a file of labels, or "FILE:COLUMN". "main" takes main labels.
        main_labels: The column of broader labels; `label_main` or `label.main` if there is one.
        scale: "counts", "linear" or "log"; told from the values by default.
        single_cell: Whether the samples are single cells; told from the values by default.
        layer: The matrix to use: "X", "raw" or a layer.
        drop: Labels, fine or main, whose samples are left out.
        merge: New names for labels. Labels that get the same name become one.
        most_per_label: A label with more samples is thinned to this many.
        genes_in, decimal, assay, r_object: As for `read`.
    """
    recipe = Recipe(
        labels, main_labels, scale, single_cell, layer, as_list(drop), merge or {}, most_per_label
    )
    if isinstance(source, AnnData):
        return prepared(source, None, recipe)
    if isinstance(source, str | Path):
        if str(source).lower().replace("_", "-") == STARTER:
            _check_labels_of_named(STARTER, labels)
            return prepared(starter(), STARTER, recipe)
        if (name := panel_name(source)) is None:
            return _from_file(
                source, recipe, genes_in=genes_in, decimal=decimal, assay=assay, r_object=r_object
            )
        _check_labels_of_named(name, labels)
        source = load_panel(name)
    if not isinstance(source, Reference):
        raise CellkindError(f"A reference is a name, a path or an AnnData, not {type(source)}.")
    return source if recipe == Recipe() else prepared(as_anndata(source), source.name, recipe)


@step
def build_reference(source: Source, output: str | Path, **options: Any) -> Reference:
    """Save a reference as a file that loads with no options. `options` are `load_reference`'s."""
    output = Path(output).expanduser()
    if output.suffix != ".h5ad":
        raise CellkindError(f"A reference file ends in .h5ad, and {output} does not. Change -o.")
    if isinstance(source, str | Path) and output.resolve() == Path(source).expanduser().resolve():
        raise CellkindError(f"{output} is the input. Choose another name with -o.")
    if output.exists() and not is_reference_file(output):
        raise CellkindError(f"{output} exists and is no built reference. Choose another with -o.")
    reference = replace(load_reference(source, **options), name=output.stem)
    write_reference(reference, output)
    return reference


def list_references() -> pd.DataFrame:
    """The references that go by name: species, size, labels, tissue, and whether they are here."""
    built_in = load_reference(STARTER)
    sizes = len(built_in.samples), len(set(built_in.labels)), len(set(built_in.labels))
    table = pd.DataFrame([*PANELS.values(), Panel("human", *sizes, LIMITS)], [*PANELS, STARTER])
    cached = [*(os.path.isfile(cached_file(name)) for name in PANELS), True]  # noqa: PTH113
    return table.assign(default=table.index.isin(DEFAULTS.values()), cached=cached)


def _check_labels_of_named(name: str, labels: str) -> None:
    if not is_level_or_file(labels):
        raise CellkindError(
            f"{name} has no column '{labels}'; its labels are 'label' (fine) or 'main'. To combine "
            f"it with a file whose labels are in '{labels}', first run: "
            f"cellkind reference build FILE --labels {labels}"
        )


def _from_file(source: str | Path, recipe: Recipe, **options: str | None) -> Reference:
    path = Path(source).expanduser()
    if path.name == str(source) and not path.suffix and not path.exists():
        raise CellkindError(unknown_name(path.name, "reference or file"))
    with reading(path):
        return prepared(read_as_stored(path, **options), stem_of(path.resolve()), recipe)
