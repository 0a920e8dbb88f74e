"""Gene lengths, for protocols whose reads cover whole transcripts."""

import csv
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from cellkind.errors import CellkindError, counted, listing
from cellkind.genes import match_genes, repair_dates
from cellkind.io.files import existing, open_text, reading, suffix_of
from cellkind.io.tables import as_numbers, read_table
from cellkind.journal import note

Lengths: TypeAlias = str | PathLike[str] | Mapping[str, float] | pd.Series


def read_lengths(source: Lengths) -> pd.DataFrame:
    """A table of genes with a column `length`, from a GTF, a table or a mapping."""
    if not isinstance(source, str | PathLike):
        given = pd.Series(source)
        return _checked(pd.DataFrame({"length": given.to_numpy()}, given.index.astype(str)))
    path = existing(Path(source))
    with reading(path):
        return _checked(_from_gtf(path) if suffix_of(path) == ".gtf" else _from_table(path))


def lengths_of(genes: pd.DataFrame, table: pd.DataFrame | None) -> np.ndarray:
    """Each gene's length in `table`, 0 if it has none, or 1 for all if there is no table."""
    if table is None:
        return np.ones(len(genes))
    rows = match_genes(genes, table)
    if (rows < 0).all():
        raise CellkindError(
            f"The gene lengths ({listing(table.index, 3)}) fit none of the cells' genes "
            f"({listing(genes.index, 3)}). Give the GTF that the reads were counted with."
        )
    if (rows < 0).any():
        note(f"Left out {counted((rows < 0).sum(), 'gene')} with no length in --gene-lengths.")
    return np.append(table["length"], 0)[rows]


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    lengths = pd.to_numeric(table["length"], errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~((lengths > 0) & (lengths < 1e9))).any():
        raise CellkindError(
            f"Gene lengths must be positive numbers, and these are not: "
            f"{listing(table.index[bad], 5)}."
        )
    return table.assign(length=lengths)


def _from_table(path: Path) -> pd.DataFrame:
    """Lengths in the column named for them, or in the second; genes in the first of the others."""
    table = read_table(path)
    named = [name for name in table.columns if "length" in name.lower()]
    if table.shape[1] < 2 or (not named and table.shape[1] > 2):
        raise CellkindError(
            f"It needs genes and a column 'length', and has: {listing(table.columns)}."
        )
    length = (named or table.columns[1:])[0]
    rows = table[[table.columns.drop(length)[0], length]]
    if rows.columns[1].replace(".", "", 1).isdigit():  # no header
        rows = pd.concat([rows.columns.to_frame().T, rows])
    # Lengths are whole, so a mark before three digits sets thousands apart.
    lengths = as_numbers(rows[length], "." if rows[length].str.contains(",").any() else ",")
    return pd.DataFrame({"length": lengths.to_numpy()}, repair_dates(rows.iloc[:, 0]))


def _from_gtf(path: Path) -> pd.DataFrame:
    """A gene's length is the number of bases in any of its exons."""
    with open_text(path) as stream:
        rows = csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        found = [
            (_attribute(row[8], "gene_id"), _attribute(row[8], "gene_name"), row[0], *row[3:5])
            for row in rows
            if len(row) > 8 and row[2] == "exon"
        ]
    if not found:
        raise CellkindError("This GTF has no exon lines. Give the full annotation.")
    exons = pd.DataFrame(found, columns=["gene", "gene_name", "sequence", "start", "end"])
    exons = exons.astype({"start": int, "end": int})
    # A gene on two sequences, as on X and Y, is measured on the first.
    exons = exons[exons["sequence"] == exons.groupby("gene")["sequence"].transform("first")]
    exons = exons.sort_values("start")
    covered = exons.groupby("gene")["end"].cummax().groupby(exons["gene"]).shift(fill_value=0)
    exons["length"] = (exons["end"] - np.maximum(exons["start"] - 1, covered)).clip(lower=0)
    genes = exons.sort_index().groupby("gene", sort=False)
    return genes.agg({"gene_name": "first", "length": "sum"})


def _attribute(attributes: str, name: str) -> str:
    return f" {attributes}".partition(f" {name} ")[2].partition(";")[0].strip('" ')
