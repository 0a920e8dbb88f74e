"""A trained reference, and classifying with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellkind.annotation.singler import confidence
from cellkind.annotation.singler.engine import Engine
from cellkind.annotation.singler.gene_choice import GeneChoice
from cellkind.annotation.singler.ranks import SortedSamples, sort_cells, sort_samples
from cellkind.annotation.singler.rules import Step, rounds, winners
from cellkind.annotation.singler.settings import Settings
from cellkind.matrix import Block, Matrix
from cellkind.matrix.blocked import BLOCK_CELLS
from cellkind.parallel import thread_count

# The more cells a block has, the more of them share a table of ranks. These bound its memory.
_LARGEST_BLOCK = 10_000
_SCORES_IN_A_BLOCK = 2**20
_VALUES_IN_ALL_BLOCKS = 2**25


class Calls(NamedTuple):
    """What a model makes of each cell. Labels are positions in `Model.labels`.

    A cell with no count on any marker has label -1, NaN for every number, and is pruned.
    """

    scores: np.ndarray  # cells x labels, from the first pass
    label: np.ndarray
    first_label: np.ndarray
    delta: np.ndarray  # the lead over the runner-up in the last round
    delta_median: np.ndarray  # the label's first-pass score less the cell's median score
    p_value: np.ndarray  # of the outlier test
    pruned: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """A reference trained for cells with one list of genes.

    `classify(Matrix.of(profiles))` scores and tunes any rows over those genes, such as pooled
    counts, at the cost of as many cells.
    """

    settings: Settings
    labels: np.ndarray  # sorted names
    sizes: np.ndarray  # the number of samples of each label
    samples: pd.Index  # label by label
    values: np.ndarray  # samples x the genes that some round may use
    choice: GeneChoice
    places: np.ndarray  # int32: for each gene of the cells, its column in `values` or -1
    lengths: np.ndarray  # float32: what a cell's value of each gene is divided by

    @cached_property
    def sorted_samples(self) -> SortedSamples:
        return sort_samples(self.values)

    def classify(self, matrix: Matrix) -> Calls:
        """Score, tune and prune every row."""
        calls = _blank_calls(matrix.n_cells, len(self.labels))
        self.sorted_samples  # noqa: B018  # once, not in every thread
        start = 0
        for part in matrix.map(self._call_block, size=self.block_size(matrix)):
            for whole, piece in zip(calls, part, strict=True):
                whole[start : start + len(piece)] = piece
            start += len(part.label)
        if self.settings.rules.prunes_by_outlier_test:
            calls.pruned[calls.p_value > confidence.SIGNIFICANCE] = True
        else:
            calls.pruned[confidence.low_for_their_label(calls.delta_median, calls.label)] = True
        return calls

    def block_size(self, matrix: Matrix) -> int:
        """Large blocks, as many for each thread. A cell's result does not depend on its block."""
        threads, first = thread_count(), matrix.cells(slice(64)).load()
        fitting = _VALUES_IN_ALL_BLOCKS * first.n_cells // (threads * len(first.genes) + 1)
        largest = min(
            max(fitting, BLOCK_CELLS), _SCORES_IN_A_BLOCK // len(self.labels), _LARGEST_BLOCK
        )
        return ceil(matrix.n_cells / (threads * ceil(matrix.n_cells / (threads * largest))))

    def engine(self, block: Block) -> Engine:
        """An engine for these cells."""
        cells = sort_cells(block, self.places, self.lengths)
        return Engine(
            cells, self.sorted_samples, self.sizes, self.choice.genes_for, self.settings.quantile
        )

    def rounds(self, engine: Engine) -> Iterator[Step]:
        """The first pass and each round of tuning."""
        in_play = np.ones((len(engine.cells.starts) - 1, len(self.labels)), bool)
        settings = self.settings
        return rounds(engine.score, in_play, settings.rules, settings.margin, settings.tune)

    def _call_block(self, block: Block) -> Calls:
        """All but the pruning, which needs every cell."""
        label, delta = np.empty(block.n_cells, np.int32), np.empty(block.n_cells)
        for number, step in enumerate(self.rounds(self.engine(block))):
            if number == 0:
                scores, _, empty = step.scored
            done = step.which[~step.goes_on]
            label[done], delta[done] = winners(step)
        scores[empty] = delta[empty] = np.nan
        ordered = np.sort(scores)
        return Calls(
            scores,
            np.where(empty, -1, label),
            np.where(empty, -1, scores.argmax(axis=1)),
            delta,
            confidence.lead_over_median(ordered, scores[np.arange(len(scores)), label]),
            confidence.outlier_p_values(ordered),
            empty,
        )


def _blank_calls(n_cells: int, n_labels: int) -> Calls:
    label, first_label = np.empty((2, n_cells), np.int32)
    delta, delta_median, p_value = np.empty((3, n_cells))
    scores, pruned = np.empty((n_cells, n_labels)), np.empty(n_cells, bool)
    return Calls(scores, label, first_label, delta, delta_median, p_value, pruned)
