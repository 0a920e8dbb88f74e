"""SingleR's results as fields of an AnnData, with all that `explain` needs to retrace them."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from cellkind.annotation.singler.gene_choice import MarkerLists, SpreadGenes
from cellkind.annotation.singler.model import Model
from cellkind.annotation.singler.results import PRIMARY, Result
from cellkind.annotation.singler.settings import Settings
from cellkind.columns import made_by
from cellkind.errors import CellkindError, listing
from cellkind.io.tables import storable_names

VERSION = 1
KEY = "singler"
CLUSTER, SCORE_CLUSTER = "singler_cluster", "singler_score_cluster"
_FIELDS = ("label", "first_label", "delta", "pruned", "p_value", "reference")
_CALL_COLUMNS = ("cell_type", "confidence", "unknown_group")


class StoredResult(NamedTuple):
    """One set of labels: `obs[f"{key}_label"]`, `scores_of(cells, key)` and so on."""

    key: str
    reference: str  # several are joined by " + "
    level: str  # "fine" or "main"
    parts: list[str]  # if several references were combined, the keys of their own results


def stored_results(cells: AnnData) -> list[StoredResult]:
    """The sets of labels that the cells have, the primary one ("singler") first."""
    if KEY not in cells.uns:
        return []
    return [StoredResult(*fields) for fields in _header(cells)["results"]]


def scores_of(cells: AnnData, key: str = PRIMARY) -> pd.DataFrame:
    """First-pass scores, cells x labels, under the labels' true names."""
    names = _result(cells, key)["score_columns"]
    scores = made_by("annotate", cells.obsm, f"{key}_scores")
    return pd.DataFrame(np.asarray(scores), cells.obs_names, list(names), copy=False)


def store(
    cells: AnnData,
    results: dict[str, Result],
    genes: pd.DataFrame,
    settings: Settings,
    *,
    layer: str | None,
    singler_only: bool,
) -> None:
    """Write the results, which have a row for each cell, into `obs`, `obsm` and `uns`."""
    listed, stored = [], {}
    for key, result in results.items():
        for name, column in result.columns().items():
            cells.obs[name] = column.array
        # Only the primary scores are kept in full precision, since a million cells have many.
        scores = result.scores.to_numpy(np.float64 if key == PRIMARY else np.float32)
        names = storable_names(result.scores.columns)
        cells.obsm[f"{key}_scores"] = pd.DataFrame(scores, cells.obs_names, names, copy=False)
        stored[key] = {"score_columns": result.scores.columns.to_numpy(object)}
        if result.trained is not None:
            stored[key] |= _model_fields(result.trained.model, genes)
        sources = [results[part].trained for part in result.parts or [key]]
        references = " + ".join(each.reference.name for each in sources if each is not None)
        level = "main" if key.endswith("_main") else "fine"
        listed.append(StoredResult(key, references, level, result.parts))
    header = {"results": listed, "settings": asdict(settings), "layer": layer}
    text = json.dumps(header, default=lambda number: number.item())
    cells.uns[KEY] = {
        "version": VERSION,
        "header": text,
        "called": not singler_only,
        "results": stored,
    }


def clear(cells: AnnData) -> None:
    """Remove what an earlier annotation wrote, and nothing that the cells came with."""
    if KEY not in cells.uns:
        return
    keys = list(cells.uns[KEY].get("results", ()))
    stale = [CLUSTER, SCORE_CLUSTER, *(f"{key}_{field}" for key in keys for field in _FIELDS)]
    stale += _CALL_COLUMNS * was_called(cells)
    for name in cells.obs.columns.intersection(stale):
        del cells.obs[name]
    for key in keys:
        cells.obsm.pop(f"{key}_scores", None)
    for name in ["cluster_labels", "unknown_groups", *(f"{name}_colors" for name in stale)]:
        cells.uns.pop(name, None)


def stored_layer(cells: AnnData) -> str | None:
    """The `layer` with which the cells were annotated."""
    return _header(cells)["layer"]


def was_called(cells: AnnData) -> bool:
    """Whether the cells' `cell_type` comes from an annotation, and not from the user."""
    return KEY in cells.uns and bool(cells.uns[KEY].get("called"))


def stored_model(cells: AnnData, key: str, genes: pd.DataFrame) -> Model:
    """The model behind a result of one reference, for values with this table of genes."""
    fields = _result(cells, key)
    rows = _unique_names(genes).get_indexer(fields["cell_genes"])
    if (rows < 0).any():
        raise CellkindError(
            f"The labels rest on genes now gone: {listing(fields['cell_genes'][rows < 0], 5)}. "
            "Annotate these cells again."
        )
    places = np.full(len(genes), -1, np.int32)
    places[rows] = fields["places"]
    settings, values = Settings(**_header(cells)["settings"]), np.asarray(fields["values"])
    if "medians" in fields:
        choice: MarkerLists | SpreadGenes = SpreadGenes(fields["medians"], settings.sd_threshold)
    else:
        starts, depths = (fields[name].astype(np.int64) for name in ("list_starts", "list_depths"))
        choice = MarkerLists(starts, fields["lists"].astype(np.uint32), depths, values.shape[1])
    return Model(
        settings,
        np.array(list(fields["score_columns"])),
        fields["sizes"].astype(np.int64),
        pd.Index(list(fields["samples"])),
        values,
        choice,
        places,
        fields["lengths"].astype(np.float32),
    )


def _model_fields(model: Model, genes: pd.DataFrame) -> dict[str, np.ndarray]:
    used, choice = model.places >= 0, model.choice
    fields = {
        "sizes": model.sizes,
        "samples": model.samples.astype(str).to_numpy(object),
        "values": model.values,
        "cell_genes": _unique_names(genes)[used].to_numpy(object),
        "places": model.places[used],
        "lengths": model.lengths,
    }
    if isinstance(choice, SpreadGenes):
        return fields | {"medians": choice.medians}
    lists = choice.genes.astype(np.min_scalar_type(choice.n_genes))
    return fields | {"lists": lists, "list_starts": choice.starts, "list_depths": choice.depths}


def _unique_names(genes: pd.DataFrame) -> pd.Index:
    return make_index_unique(genes.index.astype(str))


def _header(cells: AnnData) -> dict[str, Any]:
    stored = made_by("annotate", cells.uns, KEY)
    if stored["version"] != VERSION:
        raise CellkindError(
            f"These labels are stored in format {stored['version']}, and this cellkind reads "
            f"format {VERSION}. Update cellkind, or annotate the cells again."
        )
    return json.loads(stored["header"])


def _result(cells: AnnData, key: str) -> dict[str, np.ndarray]:
    keys = [fields[0] for fields in _header(cells)["results"]]
    if key not in keys:
        raise CellkindError(f"There is no result '{key}'. The results are: {listing(keys)}.")
    return cells.uns[KEY]["results"][key]
