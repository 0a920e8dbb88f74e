"""From SingleR's results to the fields that users read first."""

import numpy as np
import pandas as pd
from anndata import AnnData

from cellkind.annotation.call.query import Query
from cellkind.annotation.call.unknown_groups import describe_unknown
from cellkind.annotation.call.verdict import Verdict, judge
from cellkind.annotation.singler.results import PRIMARY, Result
from cellkind.errors import counted
from cellkind.journal import note
from cellkind.matrix import Values

UNKNOWN = "unknown"


def call_cell_types(
    cells: AnnData,
    values: Values,
    results: dict[str, Result],
    *,
    clusters: np.ndarray | None = None,
    reuse_graph: bool = True,
) -> None:
    """Write `obs`: `cell_type`, `confidence`, `unknown_group`; and `uns["unknown_groups"]`.

    Args:
        values: The values that were classified.
        results: SingleR's results for each cell.
        clusters: A code for each cell or -1. The cells of a cluster then share one call.
        reuse_graph: Whether the PCs and graph of the cells, if any, were made from these values.
    """
    query = Query.of(values, cells if reuse_graph else None)
    primary = results[PRIMARY]
    verdicts = [_judged(query, results[key]) for key in primary.parts or [PRIMARY]]
    verdict, labels = _combined(verdicts, _preferences(query, primary))

    names = pd.Index([*sorted(set(verdict.names) - {UNKNOWN}), UNKNOWN], object)
    unknown = len(names) - 1
    codes = np.where(verdict.known >= 0.5, names.get_indexer(verdict.names)[verdict.name], unknown)
    confidence = (verdict.chance * verdict.known).clip(0, 1)
    nearest = np.where(verdict.known > 0, verdict.nearest, -1)
    if clusters is not None:
        codes, confidence = _by_cluster(clusters, codes, confidence, unknown)
        nearest[clusters < 0] = -1
    units = query.neighborhoods.communities if clusters is None else clusters
    units = np.where(codes == unknown, units, -1)
    group, table = describe_unknown(
        query.counts, values.genes, units, nearest, labels, verdict.expected
    )
    if n_unknown := np.count_nonzero((units >= 0) & (nearest >= 0)):
        note(
            f"Called {counted(n_unknown, 'cell')} '{UNKNOWN}', as no label fits "
            "(singler_label has the nearest)."
        )
    cells.obs["cell_type"] = pd.Categorical.from_codes(codes, names).remove_unused_categories()
    cells.obs["confidence"] = confidence.astype(np.float32)
    cells.obs["unknown_group"] = group
    cells.uns["unknown_groups"] = table


def _judged(query: Query, result: Result) -> Verdict:
    assert result.trained is not None
    votes = result.table["label"].cat.codes.to_numpy(np.int32)
    return judge(query, result.trained, votes, result.scores.to_numpy())


def _preferences(query: Query, primary: Result) -> np.ndarray:
    """Cells x references: the share of the neighbourhood for which SingleR chose that reference."""
    if not primary.parts:
        return np.ones((query.counts.n_cells, 1), np.float32)
    chosen = primary.table["reference"].cat.codes.to_numpy(np.int32)
    return query.neighborhoods.votes(chosen, len(primary.parts), slice(None))


def _combined(verdicts: list[Verdict], preferences: np.ndarray) -> tuple[Verdict, pd.Index]:
    """Each cell's verdict from the preferred reference that knows its type, and the fine labels."""
    knows = np.column_stack([verdict.known >= 0.5 for verdict in verdicts])
    best = (2 * knows + preferences).argmax(axis=1)
    names, labels = pd.Index([], object), pd.Index([], object)
    fields = [np.zeros(len(best), kind) for kind in (np.int32, float, float, np.int32)]
    for number, each in enumerate(verdicts):
        own = (each.name + len(names), each.chance, each.known, each.nearest + len(labels))
        for field, part in zip(fields, own, strict=True):
            np.copyto(field, part, where=best == number)
        names, labels = names.append(each.names), labels.append(each.names[: len(each.expected)])
    name, chance, known, nearest = fields
    expected = np.vstack([verdict.expected for verdict in verdicts])
    return Verdict(names, name, chance, known, nearest, expected), labels


def _by_cluster(
    clusters: np.ndarray, codes: np.ndarray, confidence: np.ndarray, unknown: int
) -> tuple[np.ndarray, np.ndarray]:
    """The commonest call of each cluster, with a confidence that falls as its cells disagree."""
    rows = clusters.astype(np.int64) + 1
    tally = np.zeros((rows.max() + 1, unknown + 1))
    np.add.at(tally, (rows, codes), 1)
    shared = tally.argmax(axis=1)
    means = np.bincount(rows, confidence * (codes == shared[rows])) / tally.sum(axis=1).clip(min=1)
    shared[0], means[0] = unknown, 0
    return shared[rows], means[rows]
