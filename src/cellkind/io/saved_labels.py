"""Labels that a user gave to cells, kept beside the result as a list of edits.

Edits name their cells, so they still apply after a new run of those cells into the same folder.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.columns import best_labels
from cellkind.errors import CellkindError, counted
from cellkind.io.atomic import replacing
from cellkind.journal import note

FILE = "saved_labels.json"
FORMAT = 1
COLUMN = "edited_label"
UNLABELLED = "unlabelled"
LONGEST_LABEL = 200
# Unrelated samples have up to a few percent of their barcodes in common.
_LEAST_SHARED = 0.1
_WITNESSES = 100


class Edit(NamedTuple):
    """One label given to some cells."""

    label: str
    cells: list[str]
    among: list[str]  # some cells of the result, since a few cells cannot tell samples apart


def read_edits(folder: str | Path) -> list[Edit]:
    """The edits saved in a result folder, oldest first."""
    path = Path(folder) / FILE
    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        if version == FORMAT:
            return [_edit(edit) for edit in stored["edits"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CellkindError(
            f"The saved labels in {path} cannot be read ({error}). "
            "Repair the file, or move it away to go on without them."
        ) from error
    raise CellkindError(
        f"{path} has format {version}, and this cellkind reads format {FORMAT}. Upgrade cellkind."
    )


def save_label(
    folder: str | Path, label: str, cells: list[str], all_cells: Sequence[str] = ()
) -> None:
    """Give the named cells, out of a result's `all_cells`, a label, at once and on disk."""
    label = re.sub("[\xa0\u2000-\u200a\u202f]", " ", label).strip()  # the spaces of pasted text
    if not 0 < len(label) <= LONGEST_LABEL or not label.isprintable():
        raise CellkindError(f"A label is one line of 1 to {LONGEST_LABEL} characters.")
    if not cells:
        raise CellkindError("Select the cells to label first.")
    among = list(all_cells[:: max(1, len(all_cells) // _WITNESSES)])
    _write(folder, [*read_edits(folder), Edit(label, cells, among)])


def undo_label(folder: str | Path) -> None:
    """Take back the latest edit."""
    if not (edits := read_edits(folder)):
        raise CellkindError("There is no saved label to undo.")
    _write(folder, edits[:-1])


def apply_saved_labels(cells: AnnData, folder: str | Path) -> AnnData:
    """Add `obs["edited_label"]` if labels were saved in `folder`. No computed column changes."""
    saved = read_edits(folder)
    edits = _about(cells, saved)
    _set_column(cells, edits, folder)
    if others := len(saved) - len(edits):
        note(f"Left out {counted(others, 'edit')} of {FILE}, made on other cells than these.")
    if edits:
        named = pd.Index([name for edit in edits for name in edit.cells])
        absent = len(named.difference(cells.obs_names, sort=False))
        note(
            f"The labels saved in {FILE} are in the column '{COLUMN}'."
            + (f" {absent:,} of their cells are not in this result." if absent else "")
        )
    return cells


def refresh_column(cells: AnnData, folder: str | Path) -> list[Edit]:
    """Make `obs["edited_label"]` agree with the saved edits, and return those."""
    saved = read_edits(folder)
    _set_column(cells, _about(cells, saved), folder)
    return saved


def _edit(stored: dict[str, Any]) -> Edit:
    cells, among = stored["cells"], stored.get("among", ())
    return Edit(str(stored["label"]), [*map(str, cells)], [*map(str, among)])


def _about(cells: AnnData, edits: list[Edit]) -> list[Edit]:
    """The edits that were made on these cells, and not on another sample run into this folder."""
    if not edits:
        return []
    known = {*cells.obs_names, *cells.uns.get("removed", {}).get("cell", ())}

    def is_known(names: set[str]) -> bool:
        return len(names & known) >= _LEAST_SHARED * min(len(names), len(known))

    return [edit for edit in edits if is_known({*edit.cells, *edit.among})]


def _set_column(cells: AnnData, edits: list[Edit], folder: str | Path) -> None:
    if edits:
        cells.obs[COLUMN] = _edited_labels(cells, edits)
    elif COLUMN in cells.obs and (Path(folder) / FILE).exists():  # all were undone
        del cells.obs[COLUMN]


def _edited_labels(cells: AnnData, edits: list[Edit]) -> pd.Categorical:
    """The computed labels with the edits laid over them."""
    computed = best_labels(cells.obs)
    start = pd.Categorical(cells.obs[computed] if computed else np.full(cells.n_obs, UNLABELLED))
    names = pd.Index([*map(str, start.categories), *(edit.label for edit in edits)]).unique()
    codes = start.codes.astype(np.int32)
    for edit in edits:
        rows = cells.obs_names.get_indexer_for(edit.cells)
        codes[rows[rows >= 0]] = names.get_loc(edit.label)
    return pd.Categorical.from_codes(codes, names).remove_unused_categories()


def _write(folder: str | Path, edits: list[Edit]) -> None:
    stored = {"format": FORMAT, "edits": [edit._asdict() for edit in edits]}
    try:
        with replacing(Path(folder) / FILE) as unfinished:
            unfinished.write_text(json.dumps(stored, ensure_ascii=False), encoding="utf-8")
    except CellkindError as error:
        raise CellkindError(
            f"The change was not saved. {error} Copy the result to a folder that you can write."
        ) from error
