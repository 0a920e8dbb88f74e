"""Gene sets as users give them: a list, a dictionary, a GMT file or a file of names."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cellkind.errors import CellkindError, listing
from cellkind.genes import find_genes, repair_dates
from cellkind.io.files import existing, open_text, reading, stem_of
from cellkind.io.layout import Line, read_lines, split
from cellkind.journal import note

GeneSets = str | PathLike[str] | Iterable[str] | Mapping[str, Iterable[str]]


def named_sets(gene_sets: GeneSets, name: str) -> dict[str, list[str]]:
    """Each set's gene names. A bare list of genes is one set called `name`."""
    if isinstance(gene_sets, str | PathLike):
        return read_gene_sets(Path(gene_sets))
    sets = gene_sets if isinstance(gene_sets, Mapping) else {name: gene_sets}
    return {
        str(key): [genes] if isinstance(genes, str) else [str(gene) for gene in genes]
        for key, genes in sets.items()
    }


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """The sets of a GMT file, or the names in any other file as one set called after it."""
    path = existing(path)
    with reading(path):
        if path.is_dir():
            raise CellkindError("This is a folder. Give a GMT file or a file of gene names.")
        with open_text(path) as stream:
            lines = [line for line in read_lines(stream) if not line.text.startswith("#")]
        # A spreadsheet may have saved the tabs as semicolons or commas.
        separator = max("\t;,", key=lambda each: sum(each in line.text for line in lines))
        if ".gmt" in map(str.lower, path.suffixes):
            sets = _gmt(lines, separator)
        else:
            sets = {stem_of(path): _names(lines, separator)}
        if not any(sets.values()):
            raise CellkindError(
                "There are no genes in it. A .gmt file has a line for each set: its name, a "
                "description and its genes, separated by tabs. Any other file is one set."
            )
    return {name: repair_dates(genes) for name, genes in sets.items()}


def locate(sets: Mapping[str, list[str]], genes: pd.DataFrame) -> dict[str, np.ndarray]:
    """The rows in `genes` of each set that has any."""
    names = list(dict.fromkeys(gene for members in sets.values() for gene in members))
    rows = dict(zip(names, find_genes(genes, names), strict=True))
    absent = [name for name in names if rows[name] < 0]
    if len(absent) == len(names):
        raise CellkindError(
            f"These cells have none of the genes asked for ({listing(names, 5)}). "
            f"Their genes have names such as {listing(genes.index, 5)}."
        )
    if absent:
        note(
            f"Left out {len(absent):,} of {len(names):,} genes that these cells lack: "
            f"{listing(absent, 8)}."
        )
    found = {
        name: np.unique([rows[gene] for gene in members if rows[gene] >= 0])
        for name, members in sets.items()
    }
    if empty := [name for name, members in found.items() if not len(members)]:
        note(f"Left out the sets with no gene in these cells: {listing(empty, 8)}.")
    return {name: members for name, members in found.items() if len(members)}


def _gmt(lines: list[Line], separator: str) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for line in lines:
        name, *rest = split(line.text, separator)
        # Some libraries write a weight after each gene, as in "CD3E,1.0".
        genes = [field.partition(",")[0] for field in rest[1:] if field]
        if not genes:
            note(f"Skipped line {line.number} of the gene sets ('{name[:40]}'): it has no genes.")
        elif not name:
            raise CellkindError(f"Line {line.number} has genes but no name for their set.")
        elif sets.setdefault(name, genes) != genes:
            raise CellkindError(f"Line {line.number} is a second set called '{name}'. Rename one.")
    return sets


def _names(lines: list[Line], separator: str) -> list[str]:
    rows = [[field for field in split(line.text, separator) if field] for line in lines]
    wide = [line.number for line, row in zip(lines, rows, strict=True) if len(row) > 1]
    if len(wide) > 1:
        raise CellkindError(
            f"Line {wide[0]} has several columns. Give one gene on each line; or, if each line is "
            "a set's name, description and genes, end the file's name in .gmt."
        )
    return [name for row in rows for field in row for name in field.split()]
