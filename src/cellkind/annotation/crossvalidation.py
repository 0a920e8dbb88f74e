"""Testing a reference on itself, to see which of its labels it cannot tell apart."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cellkind.annotation.singler.classifier import Classifier
from cellkind.annotation.singler.results import PRIMARY
from cellkind.errors import counted, whole_number
from cellkind.journal import note, step, unrecorded
from cellkind.matrix import Matrix
from cellkind.references.load import Source, load_reference
from cellkind.references.reference import Reference, dense

SIMULATED_CELLS, SIMULATED_MOLECULES = 20, 2000
NO_LABEL = "(no label)"


class ReferenceCheck(NamedTuple):
    """How often each label's own samples were given that label.

    `labels` has a row per label, worst first: `samples`, `test` ("held out" or "simulated"),
    `correct` (a share), `mistaken_for` (the commonest wrong label, or "") and `mistaken` (its
    share). `confusion` counts the calls, with true labels in rows.
    """

    labels: pd.DataFrame
    confusion: pd.DataFrame

    @property
    def accuracy(self) -> float:
        """The share that was right, as a mean over labels."""
        return float(self.labels["correct"].mean())


@step
def check_reference(
    reference: Source, *, labels: str = "label", folds: int = 5, seed: int = 0, **options: Any
) -> ReferenceCheck:
    """Cross-validate a reference: label each sample with a classifier that has not seen it.

    A label with one sample cannot be held out. It is tested on cells drawn at random from its
    profile, which shows the labels it is close to but flatters it. `options` are `ck.annotate`'s.
    """
    folds, seed = whole_number(folds, "--folds", 2), whole_number(seed, "--seed", 0)
    whole, random = load_reference(reference, labels=labels), np.random.default_rng(seed)
    classifier = Classifier(main_labels=False, **options)
    sizes = pd.Series(whole.labels).value_counts().sort_index()
    fold_of = _folds(whole.labels, folds, random)
    truths: list[np.ndarray] = []
    calls: list[np.ndarray] = []
    for fold in np.unique(fold_of):
        held = fold_of == fold
        if fold < 0:
            note(
                f"Tested {counted(held.sum(), 'label')} with one sample on cells of "
                f"{SIMULATED_MOLECULES:,} molecules drawn from it. Real cells will do worse."
            )
            known, (values, truth) = whole, _simulated(whole.with_samples(held), random)
        else:
            known, values, truth = whole.with_samples(~held), whole.values[held], whole.labels[held]
        if values.min() < 0:  # only the order within a sample counts
            values = values - values.min(axis=1, keepdims=True)
        with unrecorded() if calls else nullcontext():  # every fold would say much the same
            result = classifier.fit(known, genes=whole.genes).classify(Matrix.of(values))[PRIMARY]
        calls.append(result.columns()[f"{PRIMARY}_label"].to_numpy(object, na_value=NO_LABEL))
        truths.append(truth)
    confusion = pd.crosstab(np.concatenate(truths), np.concatenate(calls))
    confusion = confusion.reindex(columns=sizes.index.union(confusion.columns), fill_value=0)
    confusion = confusion.rename_axis(index="label", columns="call")
    return ReferenceCheck(_summary(confusion, sizes), confusion)


def _folds(labels: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Each sample's fold, with every label spread over the folds; -1 for a label's only sample."""
    fold_of = np.full(len(labels), -1)
    for rows in pd.Series(labels).groupby(labels).indices.values():
        if len(rows) > 1:
            fold_of[random.permutation(rows)] = np.arange(len(rows)) % min(folds, len(rows))
    return fold_of


def _simulated(profiles: Reference, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Counts of shallow cells, taking the profiles for log2 values, and each cell's label."""
    cells = []
    for profile in dense(profiles.values).astype(np.float64):
        # The lowest value is the zero of a sequenced sample, or the background of an array.
        shares = np.exp2(profile - profile.max())
        shares -= shares.min()
        molecules = SIMULATED_MOLECULES if shares.any() else 0
        counts = random.multinomial(molecules, shares / (shares.sum() or 1), SIMULATED_CELLS)
        cells.append(counts.astype(np.float32))
    return np.concatenate(cells), np.repeat(profiles.labels, SIMULATED_CELLS)


def _summary(confusion: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    shares = confusion.div(confusion.sum(axis=1), axis=0)
    right = shares.index.to_numpy()[:, None] == shares.columns.to_numpy()
    wrong = shares.mask(right, 0)
    table = pd.DataFrame(
        {
            "samples": sizes,
            "test": np.where(sizes > 1, "held out", "simulated"),
            "correct": shares.to_numpy()[right],
            "mistaken_for": wrong.idxmax(axis=1).where(wrong.max(axis=1) > 0, ""),
            "mistaken": wrong.max(axis=1),
        }
    )
    return table.rename_axis("label").sort_values("correct", kind="stable")
