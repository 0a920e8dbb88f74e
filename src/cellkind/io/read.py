"""The one way in: files, folders and sample sheets to one AnnData."""

import warnings
from importlib import import_module
from pathlib import Path

from anndata import AnnData

from cellkind.errors import CellkindError, listing
from cellkind.io.droplets import without_empty_droplets
from cellkind.io.features import only_genes, only_genome
from cellkind.io.files import existing, reading
from cellkind.io.inputs import Input, find_inputs
from cellkind.io.join import join
from cellkind.io.metadata import add_metadata, add_sample
from cellkind.io.names import name_uniquely, repair_gene_names
from cellkind.io.options import Options
from cellkind.io.saved_labels import apply_saved_labels
from cellkind.journal import note, step
from cellkind.matrix import find_values, row_totals
from cellkind.matrix.slots import layer_of_slot
from cellkind.matrix.values import whole_layer

# Modules load when their format is met, because some bring a slow library with them.
_READERS = {
    "mtx": ("mtx", "read_mtx"),
    "10x h5": ("tenx_h5", "read_tenx_h5"),
    "h5ad": ("h5ad", "read_anndata"),
    "zarr": ("h5ad", "read_anndata"),
    "result": ("h5ad", "read_anndata"),
    "loom": ("loom", "read_loom"),
    "r": ("r_objects", "read_r"),
    "table": ("table", "read_matrix_table"),
}


@step
def read(
    *paths: str | Path,
    metadata: str | Path | None = None,
    layer: str | None = None,
    genes_in: str | None = None,
    decimal: str | None = None,
    genome: str | None = None,
    assay: str | None = None,
    r_object: str | None = None,
    unfiltered: bool = False,
    min_droplet_counts: int | None = None,
    on_disk: bool | None = None,
    memory: str | float | None = None,
) -> AnnData:
    """Read cells from files, folders or sample sheets, and join them if there are several.

    Writes `obs["sample"]`, and gives cells and genes unique names. Features that are not genes go
    to `obsm[type]`, with their names in `uns["features"][type]`. An existing analysis keeps all
    that it holds.

    Args:
        paths: 10x, STARsolo, kallisto, Parse or GEO folders; .h5, .h5ad, .zarr, .loom, .rds or
            .rda files; tables of counts; sample sheets; or result folders.
        metadata: A table with a row per cell, whose columns are added to the cells by name.
        layer: The matrix with the values ("X", "raw" or a layer); by default the least processed.
        genes_in: "rows" or "columns", for a table whose names do not tell.
        decimal: "." or ",", for a table whose numbers do not tell.
        genome: Keep only this genome of a file that has several.
        assay: The assay of a Seurat object that holds the genes; by default RNA.
        r_object: The object to read from an R file that holds several.
        unfiltered: Keep every droplet, and do not turn to a filtered matrix beside the input.
        min_droplet_counts: Keep the droplets with this many counts, instead of finding the knee.
        on_disk: Leave the values of an h5ad or zarr on disk; by default if they are large.
        memory: The memory that the run may use, such as "8G"; it decides what is large.
    """
    options = Options(genes_in, decimal, genome, assay, r_object, unfiltered, on_disk, memory)
    if min_droplet_counts is not None and (unfiltered or min_droplet_counts < 0):
        raise CellkindError("--min-droplet-counts must be 0 or more, and not with --unfiltered.")
    inputs = find_inputs(paths, options)
    metadata = None if metadata is None else existing(metadata)
    if len(inputs) > 1:
        note(f"Read {len(inputs)} inputs: {listing((each.sample for each in inputs), 8)}.")
    if on_disk and (len(inputs) > 1 or inputs[0].format not in ("h5ad", "zarr", "result")):
        note("Only a single h5ad or zarr can stay on disk, so these values are in memory.")
    samples = {}
    for each in inputs:
        with reading(each.files[0]):
            cells = _read_input(each, options, layer)
            if not cells.n_vars:
                raise CellkindError("There are no genes.")
            name_uniquely(cells)
            values = find_values(cells, layer)
            if not values.matrix.on_disk and not row_totals(values.matrix).any():
                raise CellkindError("There are no expression values: every count is zero.")
            if values.kind != "log" and not unfiltered and each.format != "result":
                cells = without_empty_droplets(cells, values.matrix, min_droplet_counts)
            add_sample(cells, each.sample, each.metadata)
            to_join = whole_layer(cells, layer) if len(inputs) > 1 else layer
            samples[each.sample] = cells, find_values(cells, to_join)
    if len(samples) > 1:
        cells = join(samples)
        if layer not in (None, "X"):  # so that later steps find the values under the same name
            cells.layers[layer_of_slot(layer)] = cells.X
    if metadata is not None:
        with reading(metadata):
            add_metadata(cells, metadata)
    return cells


def read_as_stored(
    path: str | Path,
    *,
    genes_in: str | None = None,
    decimal: str | None = None,
    assay: str | None = None,
    r_object: str | None = None,
) -> AnnData:
    """One file or folder as samples x genes, with no judgement of its values; for references.

    Missing and negative values, repeated names and empty samples all stay. A table's text columns
    go to `var`, or to `obs` if its rows are samples.
    """
    options = Options(genes_in, decimal, assay=assay, r_object=r_object, as_stored=True)
    first, *others = find_inputs((path,), options)
    if others:
        raise CellkindError(f"{path} holds {len(others) + 1} matrices. Give one of them.")
    with reading(first.files[0]):
        return _read_input(first, options, None)


def input_files(
    *paths: str | Path, genome: str | None = None, unfiltered: bool = False
) -> list[Path]:
    """The files that `read` would open, found without reading their values."""
    inputs = find_inputs(paths, Options(genome=genome, unfiltered=unfiltered))
    listed = dict.fromkeys(path for each in inputs for path in (each.sheet, *each.files) if path)
    inside = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in listed)
    return [path for paths in inside for path in paths if path.is_file()]


def _read_input(source: Input, options: Options, layer: str | None) -> AnnData:
    for choice in source.choices:
        note(choice)
    module, function = _READERS[source.format]
    reader = getattr(import_module(f"cellkind.io.formats.{module}"), function)
    # Libraries warn of repeated names and old versions, which are dealt with here.
    with warnings.catch_warnings(action="ignore"):
        cells = reader(source.files, options)
        if source.format == "result":
            return apply_saved_labels(cells, source.files[0].parent)
        cells = only_genome(only_genes(cells, layer), options.genome)
        repair_gene_names(cells)
    return cells
