"""Joining samples: genes by id, cells under names that tell the samples apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError, listing
from cellkind.genes import match_genes, species_of, symbols_of
from cellkind.io.features import FEATURES
from cellkind.io.names import without_repeats
from cellkind.journal import note
from cellkind.matrix import Values
from cellkind.matrix.blocked import as_one_csr
from cellkind.matrix.slots import layer_of_slot

_NAMING_COLUMNS = ("gene_ids", "gene_symbols", "feature_types", "genome")


def join(samples: dict[str, tuple[AnnData, Values]]) -> AnnData:
    """All cells and all genes of the samples. A gene that a sample lacks counts as zero there."""
    parts, values = zip(*samples.values(), strict=True)
    scales = ["log" if each.kind == "log" else "unlogged" for each in values]
    _refuse_mixture(list(samples), scales, "Give counts for all of them.")
    if not all(each.genes.equals(values[0].genes) for each in values):
        species = [species_of(each.genes) for each in values]
        _refuse_mixture(list(samples), species, "Run each species on its own.")
    genes, places = _union([_named(each.genes) for each in values])
    matrix = as_one_csr(
        [each.matrix.regrouped(at, len(genes)) for each, at in zip(values, places, strict=True)]
    )
    if (fewest := min(len(each.genes) for each in values)) < len(genes):
        note(
            f"Joined {len(parts)} inputs on {len(genes):,} genes; one has only {fewest:,}. "
            "A gene that an input lacks counts as zero in its cells."
        )
    genes = genes[[name for name in _NAMING_COLUMNS if name in genes]]
    genes = (
        genes.astype(object).fillna("").astype(str).set_axis(without_repeats(genes.index, "gene"))
    )
    cells = AnnData(matrix, obs=_joined_obs(list(samples), parts), var=genes)
    if any(each.kind == "linear" for each in values):
        cells.layers["counts"] = cells.X  # in `X` alone, small fractions would pass for logs
    aside = dict.fromkeys(key for part in parts for key in part.uns.get(FEATURES, ()))
    for key in aside:
        tables = [part.uns.get(FEATURES, {}).get(key, pd.DataFrame()) for part in parts]
        arrays = [part.obsm.get(key, sparse.csr_matrix((part.n_obs, 0))) for part in parts]
        table, places = _union(tables, exact=True)
        cells.obsm[key] = _stacked(arrays, places, len(table))
        cells.uns.setdefault(FEATURES, {})[key] = table.astype(object).fillna("").astype(str)
    lost = {key for part in parts for key in (*part.obsm, *part.obsp, *part.layers) if key}
    if lost := lost - set(aside) - {layer_of_slot(each.slot) for each in values}:
        note(f"Left out {listing(sorted(lost))}, which the inputs computed each on its own.")
    return cells


def _named(genes: pd.DataFrame) -> pd.DataFrame:
    """A row number means another gene in each file, so symbols take the place of numbers."""
    return genes.set_axis(symbols_of(genes)) if genes.index.str.isdigit().all() else genes


def _refuse_mixture(names: list[str], kinds: Sequence[str | None], way_out: str) -> None:
    first_of = {kind: name for name, kind in reversed(list(zip(names, kinds, strict=True))) if kind}
    if len(first_of) > 1:
        told = " and ".join(f"{name} is {kind}" for kind, name in first_of.items())
        raise CellkindError(f"The samples cannot be joined: {told}. {way_out}")


def _union(
    tables: list[pd.DataFrame], exact: bool = False
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """The rows of all tables, and where among them each table's rows are."""
    union, places = tables[0], [np.arange(len(tables[0]))]
    for table in tables[1:]:
        found = _rows_in(union, table, exact)
        if not exact and found.max(initial=-1) < 0:
            raise CellkindError(
                f"The samples share no gene: one has {listing(union.index, 3)} and another "
                f"{listing(table.index, 3)}. Give them the same kind of gene names."
            )
        new = found < 0
        found[new] = len(union) + np.arange(new.sum())
        if new.any():
            union = pd.concat([union, table[new]]) if len(union) else table
        places.append(found)
    return union, places


def _stacked(
    arrays: list[sparse.csr_matrix], places: list[np.ndarray], width: int
) -> sparse.csr_matrix:
    """For features other than genes, which may be negative and so are no `Matrix`."""
    moved = [
        sparse.csr_matrix((array.data, place[array.indices], array.indptr), (array.shape[0], width))
        for array, place in zip(arrays, places, strict=True)
    ]
    return sparse.vstack(moved, "csr", np.float32).sorted_indices()


def _rows_in(union: pd.DataFrame, table: pd.DataFrame, exact: bool) -> np.ndarray:
    """For each gene of a table, its row in the union so far, or -1."""
    if table.equals(union):
        return np.arange(len(table))
    ours, theirs = _ids(union), _ids(table)
    if ours is not None and theirs is not None:
        return _positions(theirs, ours)
    found = _positions(table.index, union.index)
    if not exact and (left := found < 0).any():
        # Ids on one side and symbols on the other, or symbols in another case.
        free = np.setdiff1d(np.arange(len(union)), found)
        found[left] = np.append(free, -1)[match_genes(table[left], union.iloc[free], aliases=False)]
    return found


def _ids(genes: pd.DataFrame) -> pd.Index | None:
    """Ensembl ids without their versions, if every gene has one, or some other id."""
    if "gene_ids" in genes:
        if genes["gene_ids"].isna().any():
            return None
        ids = pd.Index(genes["gene_ids"].astype(str))
    else:
        ids = genes.index
    if not len(ids) or ids.str.contains("ENS").mean() < 0.5:
        return None
    return ids.str.replace(r"(ENS[A-Z]*\d+)\.\d+", r"\1", regex=True)


def _positions(names: pd.Index, among: pd.Index) -> np.ndarray:
    """`get_indexer`, where the second of a repeated name meets the second."""

    def numbered(index: pd.Index) -> pd.MultiIndex:
        turn = pd.Series(0, index).groupby(level=0, sort=False).cumcount()
        return pd.MultiIndex.from_arrays([index.astype(object), turn.to_numpy()])

    return numbered(among).get_indexer(numbered(names))


def _joined_obs(inputs: list[str], parts: Sequence[AnnData]) -> pd.DataFrame:
    obs = pd.concat([part.obs.astype(object) for part in parts])
    for name in obs:
        kinds = [part.obs[name].dtype for part in parts if name in part.obs]
        if all(map(pd.api.types.is_bool_dtype, kinds)):
            obs[name] = obs[name].astype("boolean" if obs[name].isna().any() else bool)
        elif all(map(pd.api.types.is_numeric_dtype, kinds)):
            obs[name] = pd.to_numeric(obs[name])
        else:
            text = obs[name].map(str, na_action="ignore")
            obs[name] = pd.Categorical(text, text.dropna().unique())
    origins = np.repeat(np.array(inputs, object), [part.n_obs for part in parts])
    if "input" not in obs and np.any(origins != obs["sample"].to_numpy(object)):
        obs["input"] = pd.Categorical(origins, inputs)
    if not obs.index.is_unique:
        note(
            "Some cell names occur in several samples, so each now starts with its sample and "
            "'_'. The column 'barcode' has the names as they were."
        )
        obs["barcode"] = obs.index.astype(object)
        obs.index = without_repeats(pd.Index(origins + "_" + obs.index.to_numpy(object)), "cell")
    return obs
