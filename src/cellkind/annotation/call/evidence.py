"""What a cell's own counts and its neighbours' say for each label of one reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cellkind.annotation.call.cell_model import CellModel
from cellkind.annotation.call.neighborhoods import Neighborhoods
from cellkind.annotation.call.opinions import marker_genes, marker_readings, sharpness
from cellkind.annotation.call.profiles import Profiles, bulk_twins
from cellkind.annotation.call.query import Query
from cellkind.matrix import Matrix
from cellkind.parallel import over_ranges
from cellkind.preprocess.qc_limits import SD_PER_MAD

PIECE = 8192
SAMPLED_CELLS = 2000
LEAST_VOTE_SHARE = 0.004
VOTE_FLOOR = 0.02  # so that a label with no vote nearby can still win
OWN_VOTE = 0.7  # in log-odds: a cell's own label counts double
FAR_LEAD, CLEAR_LEAD = 5, 1.5  # in standard deviations
RARE_SHARE = 0.01
MODEL_FLOOR, LEAST_MODEL_WEIGHT = 1e-3, 0.3


@dataclass(frozen=True)
class Evidence:
    """Log-odds of the labels in play, worked out for a few cells at a time."""

    labels: np.ndarray  # those in play, as rows of the profiles; other fields count among these
    neighborhoods: Neighborhoods
    votes: np.ndarray  # SingleR's label of each cell, or -1
    readings: np.ndarray  # cells x labels
    twins: np.ndarray  # labels in play x all labels: whether the reference confuses the two
    model: np.ndarray | None = None  # cells x labels chances, for a reference of single cells
    trust: float = 0  # in the model

    def of(self, rows: slice) -> np.ndarray:
        """Cells x labels log-odds."""
        averaging = self.neighborhoods.averaging(rows)
        odds = np.log(self.neighborhoods.votes(self.votes, len(self.labels), rows) + VOTE_FLOOR)
        odds += averaging @ self.readings
        odds += OWN_VOTE * (self.votes[rows, None] == np.arange(len(self.labels)))
        # Votes and readings rest on the same counts, so they are not two witnesses but one.
        odds *= (1 - self.trust) / 2
        if self.model is not None:
            odds += max(self.trust, LEAST_MODEL_WEIGHT) * np.log(self.model[rows] + MODEL_FLOOR)
        return odds

    def best(self) -> np.ndarray:
        """Each cell's best label."""
        return _best_of(self.of, len(self.votes))


def gather_evidence(
    query: Query, profiles: Profiles, votes: np.ndarray, scores: np.ndarray
) -> Evidence:
    """The evidence, given SingleR's label (or -1) and first-pass scores of each cell."""
    n_labels, near = len(profiles.values), query.neighborhoods
    near = near.among_their_own(_rare_cells(near, votes, scores), votes)
    elected = _elected(near, votes, n_labels)
    sizes = np.bincount(elected[votes >= 0], minlength=n_labels)
    common = np.bincount(votes + 1, minlength=n_labels + 1)[1:] > LEAST_VOTE_SHARE * len(votes)
    labels = np.flatnonzero((sizes > 0) | common | isinstance(profiles.samples, Matrix))
    places = np.full(n_labels + 1, -1, np.int32)
    places[labels] = np.arange(len(labels))
    readings = _readings(query, profiles, labels, sizes[labels] / sizes.sum(), near, places[votes])
    found = partial(Evidence, labels, near, places[votes], readings)
    if not isinstance(profiles.samples, Matrix):
        return found(bulk_twins(profiles, labels))
    model = CellModel.fit(profiles.samples, profiles.codes)
    counts, gene_totals = query.counts.genes(profiles.genes), query.gene_totals[profiles.genes]
    return found(model.twins, *model.predict(counts, gene_totals, found(model.twins).best()))


def evenly(rows: np.ndarray) -> np.ndarray:
    """Enough of these rows to fit a number or two."""
    return rows[:: len(rows) // SAMPLED_CELLS + 1]


def _elected(near: Neighborhoods, votes: np.ndarray, n_labels: int) -> np.ndarray:
    return _best_of(partial(near.votes, votes, n_labels), len(votes))


def _best_of(table: Callable[[slice], np.ndarray], n_cells: int) -> np.ndarray:
    """The highest column of each row, of a table that is never held whole."""
    parts = over_ranges(lambda *edges: table(slice(*edges)).argmax(axis=1), n_cells, PIECE)
    return np.concatenate(parts)


def _rare_cells(near: Neighborhoods, votes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The outvoted cells that are more likely of a rare type than mislabelled.

    Such a cell's own label leads by far more than it does by chance; or it leads clearly, is rare
    overall, and yet is also a neighbour's.
    """
    elected, found = _elected(near, votes, scores.shape[1]), [np.empty(0, int)]
    is_rare = np.bincount(votes + 1)[1:] <= RARE_SHARE * len(votes)
    for label in np.unique(elected[votes >= 0]):
        members = np.flatnonzero((elected == label) & (votes >= 0))
        sample, outvoted = scores[evenly(members)], members[votes[members] != label]
        leads, own = sample - sample[:, [label]], votes[outvoted]
        usual = np.median(leads, axis=0)
        spread = SD_PER_MAD * np.median(np.abs(leads - usual), axis=0)[own]
        lead = scores[outvoted, own] - scores[outvoted, label] - usual[own]
        together = is_rare[own] & np.any(votes[near.cells[outvoted, 1:]] == own[:, None], axis=1)
        found.append(outvoted[lead > np.where(together, CLEAR_LEAD, FAR_LEAD) * spread])
    return np.concatenate(found)


def _readings(
    query: Query,
    profiles: Profiles,
    labels: np.ndarray,
    shares: np.ndarray,
    near: Neighborhoods,
    votes: np.ndarray,
) -> np.ndarray:
    """The mean of the marker readings, each scaled to how well it foretells SingleR's labels."""
    values = profiles.values[labels]
    columns = marker_genes(values, np.flatnonzero(query.is_detected[profiles.genes]))
    if not len(columns):
        return np.zeros((len(votes), len(labels)), np.float32)
    logs = query.counts.genes(profiles.genes[columns]).log_normalized(query.totals)
    readings = marker_readings(logs, values[:, columns], shares)
    rows = evenly(np.flatnonzero(votes >= 0))
    truth = votes[rows, None] == np.arange(len(labels))
    factors = [
        sharpness(pooled, truth) / 2 for pooled in np.hsplit(near.averaging(rows) @ readings, 2)
    ]
    return np.einsum(
        "crl,r->cl", readings.reshape(len(votes), 2, -1), np.array(factors, np.float32)
    )
