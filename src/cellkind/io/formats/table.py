"""Expression values as a text table or a sheet: wide in either orientation, or long."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from cellkind.errors import CellkindError, listing
from cellkind.io.decimals import readings
from cellkind.io.files import open_text
from cellkind.io.formats.delimited import Body
from cellkind.io.layout import TOTAL, UNNAMED, Layout, find_layout
from cellkind.io.options import Options
from cellkind.io.orientation import oriented
from cellkind.io.tables import MISSING, typed
from cellkind.journal import note

# Columns that describe a row even when they hold numbers.
_ANNOTATION = re.compile(
    r"|chr(om(osome)?)?|start|end|strand|(gene.?|effective.?)?length|description|entrez.*"
    rf"|gene.?(id|name|symbol)s?|symbol|basemean|{TOTAL.pattern}"
    r"|(seurat_)?clusters?|leiden|louvain|label|batch"
    r"|n_?(count|feature|gene|umi)s?(_.+)?|total_counts.*|(percent|pct)[._][a-z].*",
    re.IGNORECASE,
)
_CELL_HEADING = re.compile(r"(cell|barcode|sample)s?(.?(id|name|barcode))?", re.IGNORECASE)


def read_matrix_table(files: tuple[Path, ...], options: Options) -> AnnData:
    """Numbers go to `X`. Columns of text, and rows of text below the header, describe the sides."""
    with open_text(files[0]) as stream:
        layout = find_layout(stream, spaces=True)
        words = {text for text in set().union(*layout.head) if _is_word(text)}
        top = _rows_of_text(layout, words)
        is_text = _text_columns(layout, layout.head[len(top) :], words)
        if is_text.all():
            raise CellkindError(
                f"There are no expression values: no column holds numbers "
                f"({listing(layout.header, 5)}). A sample sheet needs a column called 'path'."
            )
        places = np.where(is_text, -1, np.cumsum(~is_text) - 1)
        values, texts = Body(layout, places, options.decimal, options.as_stored).read()
    side = pd.DataFrame(
        {layout.header[at] or UNNAMED + str(at or ""): t for at, t in texts.items() if any(t)},
        index=range(values.shape[0]),
        dtype=object,
    )
    columns = pd.Index(np.array(layout.header, object)[~is_text])
    if values.shape[1] == 1 and side.shape[1] == 2 and any(map(_CELL_HEADING.fullmatch, side)):
        return _from_long(values, side)
    if side.shape[1] and TOTAL.fullmatch(side.iat[-1, 0]):
        note(f"Left out the last row, '{side.iat[-1, 0]}'.")
        values, side = values[:-1], side[:-1]
    above = {row[0] or UNNAMED: np.array(row, object)[~is_text] for row in top}
    return oriented(values, side, typed(pd.DataFrame(above, index=columns, dtype=object)), options)


def _is_word(text: str) -> bool:
    return text not in MISSING and text.lower().lstrip("+-") != "inf" and not readings(text)


def _rows_of_text(layout: Layout, words: set[str]) -> list[list[str]]:
    """Take rows such as labels, between the header and the numbers, out of the layout's lines."""
    all_words = [all(text in words or text in MISSING for text in row[1:]) for row in layout.head]
    n_rows = all_words.index(False) if False in all_words else 0
    while n_rows and words.isdisjoint(layout.head[n_rows - 1][1:]):  # only missing numbers
        n_rows -= 1
    return [layout.fields(next(layout.lines)) for _ in range(n_rows)]


def _text_columns(layout: Layout, head: list[list[str]], words: set[str]) -> np.ndarray:
    header = layout.header
    # A ragged line, which is refused later, has no say.
    head = [row for row in head if len(row) >= len(header)]
    counted = Counter(at for row in head for at, text in enumerate(row) if text in words)
    is_text = np.array([bool(_ANNOTATION.fullmatch(name)) for name in header])
    for at, n_words in counted.items():
        if at < len(header):
            is_text[at] |= 2 * n_words >= sum(row[at] not in MISSING for row in head)
    # Numbers in the first column are names, such as Entrez ids, if they are whole and all differ.
    first = [row[0] for row in head]
    is_text[0] |= len(set(first)) == len(first) and all(map(str.isdigit, first))
    names = [name for name, text in zip(header, is_text, strict=True) if not text]
    if header[0] and len(set(names)) < len(names) and not any(map(_is_word, names)):
        raise CellkindError("The first line holds numbers. Add a header that names the columns.")
    return is_text


def _from_long(values: sparse.csr_matrix, side: pd.DataFrame) -> AnnData:
    """A row per gene and cell, as UMI-tools writes."""
    cell_key, gene_key = sorted(side, key=lambda key: not _CELL_HEADING.fullmatch(key))
    cells, cell_names = pd.factorize(side[cell_key])
    genes, gene_names = pd.factorize(side[gene_key])
    counts = sparse.csr_matrix((values.toarray().ravel(), (cells, genes)))
    return AnnData(counts, obs=pd.DataFrame(index=cell_names), var=pd.DataFrame(index=gene_names))
