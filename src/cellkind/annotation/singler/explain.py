"""Why one cell got its label, retraced from a stored result."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.annotation.singler.engine import Engine
from cellkind.annotation.singler.model import Model
from cellkind.annotation.singler.results import PRIMARY
from cellkind.annotation.singler.rules import Step, winners
from cellkind.annotation.singler.stored import (
    CLUSTER,
    scores_of,
    stored_layer,
    stored_model,
    stored_results,
)
from cellkind.errors import CellkindError, listing
from cellkind.genes import labels_of
from cellkind.matrix import Matrix, find_values, group_sums

_SAME_SCORE = 1e-4


class ExplainedRound(NamedTuple):
    """The first pass, or one round of fine-tuning."""

    scores: pd.Series  # of the labels in play, best first
    kept: list[str]  # the labels that survived, best first
    genes: pd.Index
    correlations: pd.DataFrame  # `sample`, `label` and `correlation`, for the labels in play


class Explanation(NamedTuple):
    """A cell's label and how it came about. Genes go by symbol, as in the plots."""

    cell: str
    reference: str
    label: str | None  # None, with no rounds, for a cell with no count on any marker
    rounds: list[ExplainedRound]
    cell_values: pd.Series  # on every gene that a round may use
    reference_values: pd.DataFrame  # samples x those genes, log scale


def explain(cells: AnnData, cell: str | int, *, result: str = PRIMARY) -> Explanation:
    """Retrace the rounds that gave a cell its label. The reference itself is not needed.

    For a call that combines references, these are the rounds of the one that won. In cluster mode
    they are those of the cell's cluster.

    Args:
        cell: A name, or a position.
        result: Which labels: "singler", "singler_main" or another key of `stored_results`.
    """
    row, found = _position(cells, cell), find_values(cells, stored_layer(cells))
    listed = {each.key: each for each in stored_results(cells)}
    if result in listed and (parts := listed[result].parts):
        winner = cells.obs[f"{result}_reference"].iloc[row]
        result = next((part for part in parts if listed[part].reference == winner), parts[0])
    model = stored_model(cells, result, found.genes)
    block = _profile(cells, found.matrix, row).load()
    places, first_rows = np.unique(model.places, return_index=True)
    genes = labels_of(found.genes)[first_rows[places >= 0]]
    engine = model.engine(block)
    steps = list(model.rounds(engine))
    is_empty = steps[0].scored.flat[0]
    if CLUSTER in cells.obs and not is_empty:
        stored = scores_of(cells, result).iloc[row]
        if not np.allclose(steps[0].scored.scores[0], stored, atol=_SAME_SCORE):
            raise CellkindError(
                "This label was given to a whole cluster, some of whose cells are now gone. "
                "Explain it in the full result, or annotate these cells again."
            )
    totals = np.bincount(model.places[block.genes] + 1, block.values, len(genes) + 1)[1:]
    return Explanation(
        str(cells.obs_names[row]),
        listed[result].reference,
        None if is_empty else str(model.labels[winners(steps[-1])[0][0]]),
        [] if is_empty else [_explained(step, model, engine, genes) for step in steps],
        pd.Series(totals / model.lengths, genes),
        pd.DataFrame(model.values, model.samples, genes),
    )


def _position(cells: AnnData, cell: str | int) -> int:
    if not isinstance(cell, str):
        if not isinstance(cell, int | np.integer) or not 0 <= cell < cells.n_obs:
            raise CellkindError(f"There is no cell {cell}: positions run to {cells.n_obs - 1}.")
        return int(cell)
    rows = np.flatnonzero(cells.obs_names == cell)
    if len(rows) != 1:
        raise CellkindError(
            f"{len(rows)} cells are named '{cell}'. Give a position, or a name such as "
            f"{listing(cells.obs_names, 2)}"
        )
    return int(rows[0])


def _profile(cells: AnnData, matrix: Matrix, row: int) -> Matrix:
    if CLUSTER not in cells.obs:
        return matrix.cells(np.array([row]))
    codes = cells.obs[CLUSTER].cat.codes.to_numpy()
    members = matrix.cells((codes == codes[row]) & (codes >= 0))
    return Matrix.of(group_sums(members, np.zeros(members.n_cells, np.int64), 1))


def _explained(step: Step, model: Model, engine: Engine, genes: pd.Index) -> ExplainedRound:
    in_play, used = step.in_play[0], model.choice.genes_for(step.in_play)
    samples = in_play.repeat(model.sizes)
    # A label with one sample scores that sample's correlation.
    one_each = Engine(
        engine.cells, engine.samples, np.ones(len(samples), np.int64), lambda _: used, 0
    )
    correlations = one_each.score(step.which, samples[None]).scores[0]
    scores = pd.Series(step.scored.scores[0], model.labels.tolist())[in_play]
    scores = scores.sort_values(ascending=False, kind="stable")
    table = {
        "sample": model.samples,
        "label": model.labels.repeat(model.sizes).tolist(),
        "correlation": correlations,
    }
    return ExplainedRound(
        scores,
        [label for label in scores.index if label in model.labels[step.left[0]]],
        genes[used[0]],
        pd.DataFrame(table)[samples].reset_index(drop=True),
    )
