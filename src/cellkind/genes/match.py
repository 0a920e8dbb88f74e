"""Matching one table of genes to another, by the surest evidence first."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellkind.genes import tables
from cellkind.genes.names import Names, folded, names_of, sampled
from cellkind.genes.species import MIXED, SPECIES, as_species, organism_of

_REPEAT = re.compile(r"(.+)[-.]\d\d?")
_SAMPLED_NAMES = 2000


class _Side(NamedTuple):
    names: Names
    species: str | None


# One way to name some rows of a table. Rows with the key "" take no part.
Keys = Callable[[_Side, list[int]], list[str]]


def match_genes(
    genes: pd.DataFrame, to: pd.DataFrame, *, orthologs: bool = False, aliases: bool = True
) -> np.ndarray:
    """For each row of `genes` its row in `to`, or -1. The result fits `Matrix.regrouped`.

    Rows are matched by Ensembl id, by name as written, by symbol in any case, and then by current
    symbol. A row of `to` that one of these has taken is closed to the later ones. Repeats of a
    symbol in `genes` all get the same row; of repeats in `to` the first is used.

    Args:
        orthologs: Match human genes to their mouse orthologs, or the reverse.
        aliases: Follow old symbols, and take "TBCE-1" or "TBCE.1" for a repeat of "TBCE".
    """
    order = np.arange(len(to))
    return match_names(names_of(genes), names_of(to), order, orthologs=orthologs, aliases=aliases)


def match_names(
    names: Names, to: Names, order: np.ndarray, *, orthologs: bool, aliases: bool
) -> np.ndarray:
    """`match_genes` for names already taken apart; `order` ranks the repeats in `to`."""
    ways = _ways(aliases)
    if _are_numbered(names) and _are_numbered(to):
        ways.remove(_written)
    elif names.written == to.written and len(set(to.written)) == len(to.written):
        return np.arange(len(to.written))
    organisms = organism_of(names), organism_of(to)
    first, second = map(as_species, organisms)
    covered = {*organisms} <= {*SPECIES, MIXED, None}
    source = _Side(names, (first or second) if covered else None)
    target = _Side(to, (second or first) if covered else None)
    crossing = orthologs and {*organisms} == {*SPECIES}
    places = np.full(len(names.written), -1)
    for keys in [_human_symbols] * crossing + ways:
        rows = np.flatnonzero(places < 0).tolist()
        open_rows = order[~_taken(places, len(order))[order]].tolist()
        if rows and open_rows:
            places[rows] = _look_up(keys, source, rows, target, open_rows)
    if aliases and source.species:
        for row, first_of_name in _repeats(source, places):
            # Genes that the ids tell apart stay apart.
            if not to.ids[places[first_of_name]] or not names.ids[row]:
                places[row] = places[first_of_name]
    return places


def find_genes(genes: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    """The row of each name that a user typed (a symbol in any case, an old one or an id), or -1."""
    row_of = {name: row for row, name in reversed(list(enumerate(genes.index.tolist())))}
    names = list(names)
    places = np.array([row_of.get(name, -1) for name in names], int)
    if (places >= 0).all():  # the gene tables take longer to load than most uses of a gene
        return places
    typed, known = names_of(pd.DataFrame(index=pd.Index(names))), names_of(genes)
    species = as_species(organism_of(known))
    source, target = _Side(typed, species), _Side(known, species)
    all_rows = list(range(len(genes)))
    for keys in _ways(aliases=True):
        if rows := np.flatnonzero(places < 0).tolist():
            places[rows] = _look_up(keys, source, rows, target, all_rows)
    return places


def symbols_of(genes: pd.DataFrame) -> pd.Index:
    """A name to show for each gene: its own, or its symbol if an id or a number names it."""
    names = names_of(genes)
    in_index = names_of(genes[[]])
    return pd.Index(
        [
            written if own and not own_id else symbol or _symbol_of_id(gene) or written
            for written, gene, symbol, own_id, own in zip(*names, *in_index[1:], strict=True)
        ]
    )


def labels_of(genes: pd.DataFrame) -> pd.Index:
    """Each gene's symbol, followed by its own name where several genes share the symbol."""
    symbols = symbols_of(genes)
    rows = zip(symbols.tolist(), genes.index.tolist(), symbols.duplicated(keep=False), strict=True)
    return pd.Index(
        [
            f"{symbol} ({name})" if repeated and symbol != name else symbol
            for symbol, name, repeated in rows
        ]
    )


def known_share(names: Iterable[str]) -> float:
    """The share of the names that are Ensembl ids, or human or mouse symbols of any age."""
    sample = sampled(list(names), _SAMPLED_NAMES)
    _, ids, symbols = names_of(pd.DataFrame(index=pd.Index(sample)))
    unknown = [key for key, gene in zip(folded(symbols), ids, strict=True) if not gene]
    for species in SPECIES:
        for table in (tables.current_symbols, tables.symbols_by_alias):
            unknown = [key for key in unknown if key not in table(species)]
    return 1 - len(unknown) / len(sample) if sample else 0.0


def _are_numbered(names: Names) -> bool:
    """Whether columns name these genes, and their index may only count the rows."""
    return all(map(str.isdigit, names.written)) and any([*names.ids, *names.symbols])


def _ways(aliases: bool) -> list[Keys]:
    return [_ids, _written, _symbols, _folded_symbols, *[_current_symbols] * aliases]


def _look_up(
    keys: Keys, source: _Side, rows: list[int], target: _Side, open_rows: list[int]
) -> list[int]:
    wanted, backwards = keys(source, rows), open_rows[::-1]
    row_of = dict(zip(keys(target, backwards), backwards, strict=True)) if any(wanted) else {}
    row_of.pop("", None)
    return [row_of.get(key, -1) for key in wanted]


def _taken(places: np.ndarray, n_rows: int) -> np.ndarray:
    return np.bincount(places + 1, minlength=n_rows + 1)[1:] > 0


def _ids(side: _Side, rows: list[int]) -> list[str]:
    ids = side.names.ids
    return [ids[row] for row in rows]


def _written(side: _Side, rows: list[int]) -> list[str]:
    written = side.names.written
    return [written[row] for row in rows]


def _symbols(side: _Side, rows: list[int]) -> list[str]:
    _, ids, symbols = side.names
    return [symbols[row] or _symbol_of_id(ids[row]) for row in rows]


def _folded_symbols(side: _Side, rows: list[int]) -> list[str]:
    return folded(_symbols(side, rows))


def _current_symbols(side: _Side, rows: list[int]) -> list[str]:
    renamed = tables.symbols_by_alias(side.species) if side.species else {}
    _, ids, symbols = side.names
    keys = folded((ids[row] and _symbol_of_id(ids[row])) or symbols[row] for row in rows)
    return [renamed.get(key, key) for key in keys]


def _human_symbols(side: _Side, rows: list[int]) -> list[str]:
    symbols = _current_symbols(side, rows)
    if side.species == "human":
        return symbols
    orthologs = tables.human_orthologs()
    return [orthologs.get(symbol, "") for symbol in symbols]


def _symbol_of_id(gene: str) -> str:
    if gene.startswith("ENSG0"):
        return tables.symbols_by_id("human").get(gene, "")
    return tables.symbols_by_id("mouse").get(gene, "") if gene.startswith("ENSMUSG") else ""


def _repeats(side: _Side, places: np.ndarray) -> Iterator[tuple[int, int]]:
    """Unmatched rows that AnnData or R numbered to make unique, each with its matched first row."""
    symbols = side.names.symbols
    matched = {symbols[row]: row for row in np.flatnonzero(places >= 0).tolist()}
    for row in np.flatnonzero(places < 0).tolist():
        if (
            (found := _REPEAT.fullmatch(symbols[row]))
            and found[1] in matched
            and tables.current_symbols(side.species).isdisjoint(folded([symbols[row]]))
        ):
            yield row, matched[found[1]]
